"""One network that learns several sets of a game's options at once, such as sizes and rules."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bonspiel.agents.networks.board import Network
from bonspiel.agents.networks.stored import own_generator
from bonspiel.envs.core import Array, BoardGame, InputError, game_name, game_spec, located, make_game
from bonspiel.recipes.selfplay.replay_buffer import ReplayBuffer
from bonspiel.recipes.selfplay.rounds import Moves, Round, RoundSettings, WorkerState, play_round
from bonspiel.recipes.selfplay.trainer import SelfPlayJob
from bonspiel.storage.checkpoint import Tree


class Variant(NamedTuple):
    network: Network
    """For this game. All the variants' networks hold the very same weights."""
    buffer: ReplayBuffer
    workers: list[WorkerState]

    def state_of_workers(self) -> Tree:
        return [{"generator": each.generator, "states": each.states, **each.moves._asdict()} for each in self.workers]

    def restore_workers(self, state: Tree) -> None:
        self.workers.clear()
        for worker in state:
            moves = Moves(*(worker[name] for name in Moves._fields))
            self.workers.append(WorkerState(worker["generator"], worker["states"], moves))


def variant_game(game: BoardGame, spec: str) -> BoardGame:
    with located(f"the variant {spec}"):
        other = make_game(spec)
        if not isinstance(other, BoardGame) or type(other) is not type(game):
            raise InputError(f"it must be {game_name(game)} with other options")
    return other


def network_for(game: BoardGame, network: Network) -> Network:
    """A network for other options of the game, which shares its weights with the given one."""
    with own_generator():
        other = Network(game, network.architecture)
    weights = network.state_dict(keep_vars=True)
    if {name: each.shape for name, each in other.state_dict().items()} != {n: w.shape for n, w in weights.items()}:
        kind = network.architecture.kind
        raise InputError(f"a {kind} network for {game_spec(network.game)} does not fit the variant {game_spec(game)}")
    other.load_state_dict(weights, assign=True)
    return other


def play_variant(jobs: Sequence[SelfPlayJob[RoundSettings]], task: tuple[int, WorkerState]) -> Round:
    """All the variants' rounds share one queue, so that no core waits for a variant to end."""
    number, worker = task
    return play_round(jobs[number], worker)


class MixedBuffer:
    """It draws each batch from one variant's buffer, and adds that variant's number as a last part."""

    def __init__(self, variants: Sequence[Variant]) -> None:
        self._buffers = [variant.buffer for variant in variants]
        self.added = max(buffer.added for buffer in self._buffers)

    def __len__(self) -> int:
        return min(map(len, self._buffers))

    def sample(self, count: int, window: int, rng: np.random.Generator) -> list[Array]:
        number = rng.integers(len(self._buffers))
        buffer = self._buffers[number]
        return [*buffer.sample(count, -(-window * buffer.added // self.added), rng), np.asarray(number)]
