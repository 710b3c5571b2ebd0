"""What a PPO learner trains on: its network, its starting positions and its rewards."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Generic, TypeVar

import numpy as np
from torch import Tensor, nn

from bonspiel.agents import Architecture
from bonspiel.agents.networks.board import Network
from bonspiel.agents.networks.stored import StoredNetwork
from bonspiel.envs.core import (
    ENDING,
    RESULT,
    Amount,
    BoardGame,
    CountOrZero,
    Ending,
    Game,
    InputError,
    Range,
    Share,
    Start,
    sign_of,
)
from bonspiel.envs.core.batch import Trail
from bonspiel.envs.core.views import View
from bonspiel.envs.kernels import Array, draw_below
from bonspiel.recipes.run.settings import DeviceSettings
from bonspiel.recipes.run.starts import random_positions
from bonspiel.recipes.run.trainer import GameT, RecipeProfile
from bonspiel.wrappers.single_agent.opponent_batch import OpponentBatch
from bonspiel.wrappers.transforms.batched import Symmetry

_RANDOM_GAMES = 2**18
"""The tries at exploring starts that a run makes, once."""
_RANDOM_GAMES_IN_PYTHON = 2**12
"""The same, where the rules are not compiled."""
_RESNET = Architecture("resnet", width=16, depth=2, planes=("ones",), bounded_value=False)

NetworkT = TypeVar("NetworkT", bound=StoredNetwork)


@dataclass(frozen=True)
class TaskSettings(DeviceSettings):
    """The settings of `ppo` that say what it trains on."""

    network: Architecture = _RESNET
    """Where actions are continuous, only its width and depth count."""
    grid: bool = False
    """Where actions are continuous, choose among the numbered ones of the game's grid."""
    envs: Annotated[int, Range(1, 65536)] = 256

    move_cost: Amount = 0.0
    exploring_starts: Share = 0.0
    """The share of envs that start from random positions."""
    exploring_plies: Annotated[int, Range(0, 400)] = 0
    """Those positions lie up to this many random plies from the start."""
    exploring_undecided: Annotated[int, Range(0, 4)] = 0
    """They are not won or lost within this many plies."""
    exploring_moves: CountOrZero = 0
    """If above 0, their games end after this many moves."""


class PolicyTask(Generic[GameT, NetworkT]):
    """A game that is not a board game names its own in its `RecipeProfile`."""

    network_class: type[NetworkT]

    def __init__(self, game: GameT, settings: TaskSettings) -> None:
        self.game = game
        self.settings = settings

    def new_network(self) -> NetworkT:
        raise NotImplementedError

    def new_batch(self) -> "TrainingBatch":
        raise NotImplementedError

    @staticmethod
    def for_stock_model(network: NetworkT) -> tuple[nn.Module, list[View]]:
        """A module that does as much of its own encoding as it can, and the wrappers that it still needs."""
        raise NotImplementedError

    def unused_settings(self) -> list[str]:
        return self.settings.network.unused()


class BoardTask(PolicyTask[BoardGame, Network]):
    network_class = Network

    def new_network(self) -> Network:
        if self.settings.grid:
            raise InputError("grid is for games with continuous actions")
        return Network(self.game, self.settings.network)

    def new_batch(self) -> "TrainingBatch":
        shape = self.settings.network
        games = TrainingBatch(self.game, self.settings).transformed(View("extra_planes", {"names": shape.planes}))
        if shape.threats:
            games = games.transformed(View("threat_planes", {}))
        if shape.canonical:
            games = games.transformed(View("canonical_symmetry", {}))
        return games

    @staticmethod
    def for_stock_model(network: Network) -> tuple[nn.Module, list[View]]:
        names = network.architecture.planes
        views = [] if set(names) <= {"ones"} else [View("extra_planes", {"names": names})]
        return _SelfEncoding(network), views


def task_class(game: Game) -> type[PolicyTask]:
    return RecipeProfile.of(game).policy_task or BoardTask


def task_for(game: Game, settings: TaskSettings) -> PolicyTask:
    return task_class(game)(game, settings)


class _SelfEncoding(nn.Module):
    """Takes plain observations, and turns its logits back, so that nobody has to know of the network's symmetry."""

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        network = self.network
        space = network.game.observation_space()
        planes = observations.cpu().numpy().astype(space.dtype).reshape(len(observations), *space.shape[:2], -1)
        if planes.shape[1:] == space.shape:  # no wrapper has added the extra planes
            planes = network.extra_planes.append(planes)
        planes = network.with_threats(planes)
        if not network.architecture.canonical:
            return network(network.tensor(planes))
        which = network.symmetries.canonical(planes)
        logits, values = network(network.tensor(network.symmetries.turn_observations(planes, which)))
        turned_back = np.argsort(network.symmetries.actions)[which]
        return logits.gather(1, network.tensor(turned_back).long()), values


class TrainingBatch(OpponentBatch):
    """The first rows have exploring starts: random positions, whose games may be called drawn after a few moves.

    Without those and a cost for each move, a learner that can stall learns to do so until the ply limit.
    """

    def __init__(self, game: Game, settings: TaskSettings) -> None:
        super().__init__(game, settings.envs, seat="random")
        self.settings = settings
        self.explorers = round(settings.exploring_starts * settings.envs)
        self.positions = self.games.start[None]
        if self.explorers:
            seed = settings.seed * _RANDOM_GAMES
            tries = _RANDOM_GAMES if game.compiled else _RANDOM_GAMES_IN_PYTHON
            self.positions = random_positions(game, tries, settings.exploring_plies, settings.exploring_undecided, seed)
        self.moves = np.zeros(settings.envs, np.int64)
        self.results: list[float] = []
        """Of the games against the opponent from the usual start that have ended, for the trainer to read and clear."""
        self.two_sided = np.zeros(settings.envs, bool)
        self.last_seats = self.seats.copy()
        """Those in which the learner made its latest moves."""

    def play_both_sides(self, share: float) -> None:
        """In this share of the games, which are spread over the kinds of start and over a pool's members."""
        self.two_sided[:] = np.random.default_rng(0).permutation(len(self.rows)) < share * len(self.rows)

    def begin(self, rows: Array, start: Start) -> None:
        super().begin(rows, start)
        exploring = rows[rows < self.explorers]
        self.games.states[exploring] = self.positions[draw_below(self.games.choice, exploring, len(self.positions))]
        self._take_movers_seat(rows[(rows < self.explorers) | self.two_sided[rows]])
        self.moves[rows] = 0
        if self.games.trails:
            for row in exploring:
                self.games.trails[row] = Trail(self.games.states[row].copy())

    def play(self, rows: Array, actions: Array) -> Array:
        rewards = super().play(rows, actions)
        ended = self.games.over(rows)
        self.last_seats[rows] = self.seats[rows]
        self._take_movers_seat(rows[self.two_sided[rows]])
        whole = rows[ended & (rows >= self.explorers) & ~self.two_sided[rows]]
        self.results += (self.games.states[whole, RESULT] * sign_of(self.seats[whole])).tolist()
        self.moves[rows] += 1
        spent = (rows < self.explorers) & ~ended & (self.moves[rows] == self.settings.exploring_moves)
        self.games.states[rows[spent], ENDING] = Ending.PLY_LIMIT
        return rewards - self.settings.move_cost

    def _take_movers_seat(self, rows: Array) -> None:
        self.seats[rows] = self.games.movers(rows)

    def opponent_is_due(self, rows: Array) -> Array:
        return super().opponent_is_due(rows) & ~self.two_sided[rows]

    def arrays(self) -> list[Array]:
        """The arrays that make up this batch's state. Each has a row for each game."""
        turns = [each.which for each in self.stack.transforms if isinstance(each, Symmetry)]
        games = self.games
        return [games.states, games.chance, games.choice, self.seats, self.moves, *self.latest.observed, *turns]

    def take(self, rows: Array) -> list[Array]:
        return [array[rows] for array in self.arrays()]

    def put(self, rows: Array, taken: Sequence[Array]) -> None:
        for array, part in zip(self.arrays(), taken, strict=True):
            array[rows] = part
