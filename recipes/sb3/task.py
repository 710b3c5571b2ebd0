"""What a PPO learner trains on: its network, its starting positions and its rewards."""

from typing import Any

import numpy as np
from torch import Tensor, nn

from bonspiel.agents.networks.board import Network
from bonspiel.agents.networks.stored import StoredNetwork
from bonspiel.agents.search.alphabeta import AlphaBeta, is_decided
from bonspiel.envs.core import ENDING, RESULT, Batch, BoardGame, Ending, Game, InputError, Start, sign_of
from bonspiel.envs.core.batch import Trail
from bonspiel.envs.core.views import View
from bonspiel.envs.kernels import Array, draw_below
from bonspiel.recipes.run.trainer import RecipeProfile
from bonspiel.wrappers.single_agent.opponent_batch import OpponentBatch

_RANDOM_GAMES = 2**18


class PolicyTask:
    """For a board game. Another kind of game names its own in its `RecipeProfile`."""

    network_class: type[StoredNetwork] = Network

    def __init__(self, game: Any, settings: Any) -> None:
        self.game, self.settings = game, settings

    def new_network(self) -> StoredNetwork:
        if self.settings.grid:
            raise InputError("grid is for games with continuous actions")
        return Network(self.game, self.settings.network)

    def new_batch(self) -> OpponentBatch:
        shape = self.settings.network
        games = TrainingBatch(self.game, self.settings).transformed(View("extra_planes", {"names": shape.planes}))
        games = games.transformed(View("threat_planes", {})) if shape.threats else games
        return games.transformed(View("canonical_symmetry", {})) if shape.canonical else games

    @staticmethod
    def for_stock_model(network: Any) -> tuple[nn.Module, list[View]]:
        """A module that does as much of its own encoding as it can, and the wrappers that it still needs."""
        names = network.architecture.planes
        return _SelfEncoding(network), [] if set(names) <= {"ones"} else [View("extra_planes", {"names": names})]

    def unused_settings(self) -> list[str]:
        return ["network.depth"] * (self.settings.network.kind == "study")


def task_class(game: Game) -> Any:
    return RecipeProfile.of(game).policy_task or PolicyTask


class _SelfEncoding(nn.Module):
    """Takes plain observations, and turns its logits back, so that nobody has to know of the network's symmetry."""

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        network, space = self.network, self.network.game.observation_space()
        planes = observations.cpu().numpy().astype(space.dtype).reshape(len(observations), *space.shape[:2], -1)
        planes = network.with_threats(
            network.extra_planes.append(planes) if planes.shape[1:] == space.shape else planes
        )
        if not network.architecture.canonical:
            return network(network.tensor(planes))
        which = network.symmetries.canonical(planes)
        logits, values = network(network.tensor(network.symmetries.turn_observations(planes, which)))
        return logits.gather(1, network.tensor(np.argsort(network.symmetries.actions)[which]).long()), values


def random_positions(game: Game, most_plies: int, undecided_plies: int, seed: int) -> Array:
    """Positions after 0 to `most_plies` random plies, without those that a short search already decides."""
    games = Batch(game, _RANDOM_GAMES)
    games.seed(seed * _RANDOM_GAMES)
    games.play_randomly(games.rows % (most_plies + 1))
    rows = games.unfinished()
    if undecided_plies and isinstance(game, BoardGame):
        rows = rows[~is_decided(AlphaBeta(game, depth=undecided_plies).search(games, rows).values)]
    return games.states[rows] if len(rows) else games.start[None]


class TrainingBatch(OpponentBatch):
    """The first rows have exploring starts: random positions, whose games may be called drawn after a few moves.

    Without those and a cost for each move, a learner that can stall learns to do so until the ply limit.
    """

    def __init__(self, game: Game, settings: Any) -> None:
        super().__init__(game, settings.envs, seat="random")
        self.settings, self.explorers = settings, round(settings.exploring_starts * settings.envs)
        limits = settings.exploring_plies, settings.exploring_undecided
        self.positions = random_positions(game, *limits, settings.seed) if self.explorers else self.games.start[None]
        self.moves = np.zeros(settings.envs, np.int64)
        self.results: list[float] = []
        """Of the games from the usual start that have ended, for the trainer to read and clear."""

    def begin(self, rows: Array, start: Start) -> None:
        super().begin(rows, start)
        exploring = rows[rows < self.explorers]
        self.games.states[exploring] = self.positions[draw_below(self.games.choice, exploring, len(self.positions))]
        self.seats[exploring] = self.games.movers(exploring)
        self.moves[rows] = 0
        for row in exploring if self.games.trails else ():
            self.games.trails[row] = Trail(self.games.states[row].copy())

    def play(self, rows: Array, actions: Array) -> Array:
        rewards, ended = super().play(rows, actions), self.games.over(rows)
        whole = rows[ended & (rows >= self.explorers)]
        self.results += (self.games.states[whole, RESULT] * sign_of(self.seats[whole])).tolist()
        self.moves[rows] += 1
        spent = (rows < self.explorers) & ~ended & (self.moves[rows] == self.settings.exploring_moves)
        self.games.states[rows[spent], ENDING] = Ending.PLY_LIMIT
        return rewards - self.settings.move_cost

    def arrays(self) -> list[Any]:
        """The arrays that make up this batch's state, to save or to overwrite."""
        turns = [each.which for each in self.stack.transforms if hasattr(each, "which")]
        games = self.games
        return [games.states, games.chance, games.choice, self.seats, self.moves, *self.latest.observed, *turns]
