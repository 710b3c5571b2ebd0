"""What a PPO learner trains on: its network, its starting positions and its rewards."""

from typing import Any

import numpy as np
from torch import Tensor, nn

from bonspiel.agents.networks.board import Network
from bonspiel.agents.networks.stored import StoredNetwork
from bonspiel.envs.core import ENDING, RESULT, Ending, Game, InputError, Start, sign_of
from bonspiel.envs.core.batch import Trail
from bonspiel.envs.core.views import View
from bonspiel.envs.kernels import Array, draw_below
from bonspiel.recipes.run.starts import random_positions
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
        return self.settings.network.unused()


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


class TrainingBatch(OpponentBatch):
    """The first rows have exploring starts: random positions, whose games may be called drawn after a few moves.

    Without those and a cost for each move, a learner that can stall learns to do so until the ply limit.
    """

    def __init__(self, game: Game, settings: Any) -> None:
        super().__init__(game, settings.envs, seat="random")
        self.settings, self.explorers = settings, round(settings.exploring_starts * settings.envs)
        self.positions = self.games.start[None]
        if self.explorers:
            limits = settings.exploring_plies, settings.exploring_undecided
            self.positions = random_positions(game, _RANDOM_GAMES, *limits, settings.seed * _RANDOM_GAMES)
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
        for row in exploring if self.games.trails else ():
            self.games.trails[row] = Trail(self.games.states[row].copy())

    def play(self, rows: Array, actions: Array) -> Array:
        rewards, ended = super().play(rows, actions), self.games.over(rows)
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

    def arrays(self) -> list[Any]:
        """The arrays that make up this batch's state, to save or to overwrite."""
        turns = [each.which for each in self.stack.transforms if hasattr(each, "which")]
        games = self.games
        return [games.states, games.chance, games.choice, self.seats, self.moves, *self.latest.observed, *turns]
