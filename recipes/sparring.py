"""What a PPO learner trains on: its opponents, its starting positions and its rewards."""

from functools import partial
from typing import Any

import numpy as np

from bonspiel.agents.agent import Agent
from bonspiel.agents.negamax import AlphaBeta, is_decided
from bonspiel.agents.storage import Weights
from bonspiel.agents.trained import agent_from
from bonspiel.envs.board import BoardGame
from bonspiel.envs.compiling import Array
from bonspiel.envs.contract import ENDING, RESULT, Ending, Game, sign_of
from bonspiel.envs.games import Games, Start
from bonspiel.envs.interrupts import Threads
from bonspiel.envs.streams import draw_below
from bonspiel.wrappers.one_player import OnePlayerGames

_DRILL_CANDIDATES = 2**18


class PastSelves(Agent):
    """Earlier copies of the learner, each sampling its policy on its own share of the batch."""

    def __init__(self, game: Game, size: int) -> None:
        super().__init__(game)
        self.size = size
        self.members: list[Any] = []

    def add(self, weights: Weights) -> None:
        """A full pool drops its oldest member: against weak ones the learner would keep unsound traps."""
        self.members = [*self.members, agent_from(weights, 0, sample=True)][-self.size :]

    def act(self, games: Games, rows: Array) -> Array:
        actions = games.new_actions(len(rows))
        for number, member in enumerate(self.members):
            if (own := rows % len(self.members) == number).any():
                actions[own] = member.act(games, rows[own])
        return actions


class Threaded(Agent):
    """Shares a search's games among threads. Each game has its own random stream, so the moves stay the same."""

    def __init__(self, agent: Agent, threads: Threads) -> None:
        super().__init__(agent.game)
        self.agent, self.threads = agent, threads

    def act(self, games: Games, rows: Array) -> Array:
        return np.concatenate(
            self.threads.map(partial(self.agent.act, games), np.array_split(rows, self.threads.count))
        )


def drill_positions(game: Game, most_plies: int, undecided_plies: int, seed: int) -> Array:
    """Positions after 0 to `most_plies` random plies, without those that a short search already decides."""
    games = Games(game, _DRILL_CANDIDATES)
    games.seed(seed * _DRILL_CANDIDATES)
    games.play_randomly(games.rows % (most_plies + 1))
    rows = games.rows[~games.over(games.rows)]
    if undecided_plies and isinstance(game, BoardGame):
        rows = rows[~is_decided(AlphaBeta(game, depth=undecided_plies).search(games, rows)[1])]
    return games.states[rows] if len(rows) else games.start[None]


class SparringGames(OnePlayerGames):
    """The first `drills` games start from `positions`, and are called drawn after `drill_moves` moves, if set.

    Every move costs `move_cost`. Without drills and that cost, a duellist learns to hide until the ply limit.
    """

    def __init__(
        self, game: Game, size: int, positions: Array, drills: int, drill_moves: int, move_cost: float
    ) -> None:
        super().__init__(game, size, seat="random")
        self.positions, self.drills, self.drill_moves, self.move_cost = positions, drills, drill_moves, move_cost
        self.moves = np.zeros(size, np.int64)
        self.results: list[float] = []
        """Of the games from the usual start that have ended, for the trainer to read and clear."""

    def begin(self, rows: Array, start: Start) -> None:
        super().begin(rows, start)
        drills = rows[rows < self.drills]
        self.games.states[drills] = self.positions[draw_below(self.games.choice, drills, len(self.positions))]
        self.seats[drills] = self.games.movers(drills)
        self.moves[rows] = 0

    def play(self, rows: Array, actions: Array) -> Array:
        rewards, ended = super().play(rows, actions), self.games.over(rows)
        whole = rows[ended & (rows >= self.drills)]
        self.results += (self.games.states[whole, RESULT] * sign_of(self.seats[whole])).tolist()
        self.moves[rows] += 1
        spent = (rows < self.drills) & ~ended & (self.moves[rows] == self.drill_moves)
        self.games.states[rows[spent], ENDING] = Ending.PLY_LIMIT
        return rewards - self.move_cost

    def arrays(self) -> list[Any]:
        """The arrays that make up this batch's state, to save or to overwrite."""
        turns = [view.which for view in self.views if hasattr(view, "which")]
        games = self.games
        return [games.states, games.chance, games.choice, self.seats, self.moves, *self.latest.sight, *turns]
