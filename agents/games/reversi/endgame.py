"""The exact margin of a Reversi endgame, by the expert's search."""

import functools
from typing import NamedTuple

import numpy as np

from bonspiel.agents import Agent, AgentProfile, Analysis, Solution, Solver, Weights
from bonspiel.agents.games.reversi import deepening
from bonspiel.agents.games.reversi.analysis import empty_cells, rate_moves
from bonspiel.agents.games.reversi.evaluation import Evaluator, evaluator_of, no_evaluator
from bonspiel.agents.games.reversi.pvs import Searcher, new_searcher
from bonspiel.agents.search.budget import Budget
from bonspiel.agents.search.expert import Findings
from bonspiel.agents.search.solver import MoveValues
from bonspiel.envs.core import ENDING, MOVER, Array, Batch, Game, InputError, sign_of
from bonspiel.envs.reversi.rules import Reversi

_MOST_EXAM_EMPTIES, _LEAST_JUDGED_EMPTIES = 12, 14


class Endgame(NamedTuple):
    action: int
    margin: int
    """For the mover, with the empty cells going to the winner."""
    nodes: int


def solve_endgame(game: Reversi, state: Array) -> Endgame:
    found = Findings.blank(game, 1)
    deepening.search(game, _searcher_for(game, state), state[None], Budget(), False, True, found)
    return Endgame(int(found.actions[0]), int(found.values[0]), int(found.evaluations[0]))


def _searcher_for(game: Reversi, state: Array) -> Searcher:
    empties = empty_cells(game, state)
    evaluator = _shipped_evaluator() if game.size == 8 and empties >= _LEAST_JUDGED_EMPTIES else no_evaluator()
    return new_searcher(evaluator, table_bits=min(max(empties - 1, 4), 22))


@functools.cache
def _shipped_evaluator() -> Evaluator:
    return evaluator_of(Weights.load(AgentProfile(Reversi()).expert_weights()))


class EndgameSolver(Solver):
    """Its values are margins. Each further empty cell costs about 2.5 times the time."""

    game: Reversi
    deterministic = solves_endgames = True
    depth_unit = "empty cells"

    @classmethod
    def plays(cls, game: Game) -> bool:
        return True

    def prepare(self) -> None:
        solve_endgame(smallest := Reversi(size=4), smallest.start())
        if self.game.size == 8:
            _shipped_evaluator()

    def reaches(self, state: Array) -> bool:
        return empty_cells(self.game, state) <= self.empties

    def solve(self, states: Array) -> Solution:
        values = np.array([self.game.black_margin(state) or 0 for state in states]) * sign_of(states[:, MOVER])
        rows = np.flatnonzero(states[:, ENDING] == 0)
        values[rows] = [endgame.margin for endgame in self._endgames(states[rows])]
        return Solution(values, np.zeros_like(values))

    def act(self, games: Batch, rows: Array) -> Array:
        return np.array([endgame.action for endgame in self._endgames(games.states[rows])])

    def analyse(self, games: Batch, row: int) -> Analysis:
        self._check_reach(games.states[[row]])
        state = games.states[row]
        rated = rate_moves(self.game, _searcher_for(self.game, state), state, Budget())
        margin = int(rated.margins[rated.best])
        is_best = rated.margins == margin
        return Analysis(rated.best, margin, policy=is_best / is_best.sum(), move_values=rated.margins)

    def _endgames(self, states: Array) -> list[Endgame]:
        self._check_reach(states)
        return [solve_endgame(self.game, state) for state in states]

    def _check_reach(self, states: Array) -> None:
        if (most := max((empty_cells(self.game, state) for state in states), default=0)) > self.empties:
            raise InputError(
                f"perfect solves Reversi positions with at most {self.empties} empty cells (its option empties), "
                f"and this one has {most}"
            )

    def exam_plies(self, wanted: int, rng: np.random.Generator) -> Array:
        """Few positions hold a choice between outcomes, but all are slow to solve."""
        return self.game.size**2 - 4 - rng.integers(2, _MOST_EXAM_EMPTIES, 5 * wanted, endpoint=True)

    def exam_depths(self, states: Array, moves: MoveValues) -> Array:
        return np.array([empty_cells(self.game, state) for state in states])

    def best_response_tries(self, agent: Agent) -> int:
        return 0
