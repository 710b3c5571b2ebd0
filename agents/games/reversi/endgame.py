"""The exact margin of a Reversi endgame, by the expert's search."""

import functools
from typing import Annotated

import numpy as np

from bonspiel.agents import Agent, AgentProfile, Analysis, Solution, Solver, Weights
from bonspiel.agents.games.reversi.evaluator import ReversiEvaluator
from bonspiel.agents.games.reversi.tables import Tables, no_tables, tables_of
from bonspiel.agents.limits import NO_LIMITS
from bonspiel.agents.search.crew import ThreadCount
from bonspiel.agents.search.pvs.root import MOST_TABLE_BITS, Pvs
from bonspiel.agents.search.result import SearchResult
from bonspiel.agents.search.solver import MoveValues
from bonspiel.envs.core import EMPTY, ENDING, MOVER, Array, Batch, Game, InputError, Range, sign_of
from bonspiel.envs.reversi.rules import Reversi

USUAL_EMPTIES = 26
_MOST_EXAM_EMPTIES = 12
_MIN_EMPTIES_TO_LOAD_TABLES = 14
"""A smaller endgame is solved about as fast without the expert's evaluator to order its moves."""
_MIN_EMPTIES_FOR_THREADS = 15
"""A smaller endgame is solved in about the time that a thread takes to start."""
_LEAST_TABLE_BITS = 4


def empty_cells(game: Reversi, state: Array) -> int:
    return game.cells(state).count(EMPTY)


def endgame_search(game: Reversi, state: Array, threads: int = 1) -> Pvs:
    """A search that suits the number of empty cells. Without limits, it runs to the exact margin."""
    empties = empty_cells(game, state)
    tables = _shipped_tables() if game.size == 8 and empties >= _MIN_EMPTIES_TO_LOAD_TABLES else no_tables()
    table_bits = min(max(empties - 1, _LEAST_TABLE_BITS), MOST_TABLE_BITS)
    threads = threads if empties >= _MIN_EMPTIES_FOR_THREADS else 1
    return Pvs([ReversiEvaluator.new(game, tables) for _ in range(threads)], table_bits)


def solve_endgame(game: Reversi, state: Array, threads: int = 1) -> SearchResult:
    """Its value is the mover's margin, with the empty cells going to the winner."""
    return endgame_search(game, state, threads).run(state[None], NO_LIMITS, in_full=True)


def _analysis_of(solved: SearchResult) -> Analysis:
    margins = solved.action_values[0]
    is_best = margins == solved.values[0]
    is_best[solved.actions[0]] = True  # a search for the best move alone rates none
    policy = is_best / is_best.sum()
    return Analysis(
        int(solved.actions[0]), int(solved.values[0]), policy=policy, move_values=margins, is_margin=True, is_exact=True
    )


@functools.cache
def _shipped_tables() -> Tables:
    return tables_of(Weights.load(AgentProfile(Reversi()).expert_weights()))


class EndgameSolver(Solver):
    """Its values are margins. It takes on at most `empties` empty cells, and each costs about 2.5 times the time."""

    game: Reversi
    counts_plies = False
    depth_unit = "empty cells"

    def __init__(
        self, game: Reversi, *, empties: Annotated[int, Range(1, 36)] = USUAL_EMPTIES, threads: ThreadCount = 1
    ) -> None:
        super().__init__(game, threads=threads)
        self.empties = empties
        self.deterministic = self.threads == 1  # several may find another of the best moves

    @classmethod
    def plays(cls, game: Game) -> bool:
        return True

    def prepare(self) -> None:
        smallest = Reversi(size=4)
        solve_endgame(smallest, smallest.start())
        if self.game.size == 8:
            _shipped_tables()

    def reaches(self, state: Array) -> bool:
        return empty_cells(self.game, state) <= self.empties

    def solve(self, states: Array) -> Solution:
        black_margins = np.array([self.game.black_margin(state) or 0 for state in states])
        values = black_margins * sign_of(states[:, MOVER])
        unfinished = np.flatnonzero(states[:, ENDING] == 0)
        values[unfinished] = [found.values[0] for found in self._solve_each(states[unfinished])]
        return Solution(values, np.zeros_like(values))

    def act(self, games: Batch, rows: Array) -> Array:
        return np.array([found.actions[0] for found in self._solve_each(games.states[rows])])

    def analyse(self, games: Batch, row: int) -> Analysis:
        return _analysis_of(self._search_for(games.states[row]).analyse(games.states[[row]], NO_LIMITS))

    def analyse_move(self, games: Batch, row: int, action: int) -> Analysis:
        return _analysis_of(self._search_for(games.states[row]).analyse_move(games.states[row], action, NO_LIMITS))

    def _search_for(self, state: Array) -> Pvs:
        self._check_reach(state[None])
        return endgame_search(self.game, state, self.threads)

    def _solve_each(self, states: Array) -> list[SearchResult]:
        self._check_reach(states)
        return [solve_endgame(self.game, state, self.threads) for state in states]

    def _check_reach(self, states: Array) -> None:
        most = max((empty_cells(self.game, state) for state in states), default=0)
        if most > self.empties:
            raise InputError(
                f"perfect solves Reversi positions with at most {self.empties} empty cells (its option empties), "
                f"and this one has {most}"
            )

    def exam_plies(self, wanted: int, rng: np.random.Generator) -> Array:
        """Few positions hold a choice between outcomes, but all are slow to solve."""
        empties_at_the_start = self.game.size**2 - 4
        return empties_at_the_start - rng.integers(2, _MOST_EXAM_EMPTIES, 5 * wanted, endpoint=True)

    def exam_depths(self, states: Array, moves: MoveValues) -> Array:
        return np.array([empty_cells(self.game, state) for state in states])

    def best_response_tries(self, agent: Agent) -> int:
        return 0
