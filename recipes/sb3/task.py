"""What a PPO learner trains on: its network, its starting positions and its rewards."""

from functools import partial
from typing import Any

import numpy as np

from bonspiel.agents.networks.board import Network
from bonspiel.agents.networks.stored import StoredNetwork
from bonspiel.agents.search.alphabeta import AlphaBeta, is_decided
from bonspiel.envs.core import ENDING, RESULT, Batch, BoardGame, Ending, Game, InputError, Start, sign_of
from bonspiel.envs.kernels import Array, draw_below
from bonspiel.wrappers.single_agent.opponent_batch import OpponentBatch
from bonspiel.wrappers.transforms.batched import CanonicalSymmetry, ExtraPlanes

_RANDOM_GAMES = 2**18


class PolicyTask:
    """For a board game. Another kind of game names its own in its `RecipeProfile`."""

    def __init__(self, game: Any, settings: Any) -> None:
        self.game, self.settings = game, settings

    def new_network(self) -> StoredNetwork:
        if self.settings.grid:
            raise InputError("grid is for games with continuous actions")
        if self.settings.network.threats:
            raise InputError("threat planes are for the alphazero recipe")
        return Network(self.game, self.settings.network)

    def new_batch(self) -> OpponentBatch:
        games: OpponentBatch = TrainingBatch(self.game, self.settings)
        games = games.transformed(partial(ExtraPlanes, names=self.settings.network.planes))
        return games.transformed(CanonicalSymmetry) if self.settings.network.canonical else games

    def unused_settings(self) -> list[str]:
        return ["network.depth"] * (self.settings.network.kind == "study")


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
        turns = [each.which for each in self.transforms if hasattr(each, "which")]
        games = self.games
        return [games.states, games.chance, games.choice, self.seats, self.moves, *self.latest.observed, *turns]
