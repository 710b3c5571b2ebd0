"""What the duel's two exact solvers share."""

import numpy as np

from bonspiel.agents import Solution, Solver
from bonspiel.envs.core import ENDING, LAST_MOVE, MOVER, RESULT, Array, sign_of
from bonspiel.envs.duel.rules import PLIES_LEFT

LONGEST_LINE = 16
"""The plies of the slowest forced loss that there is."""
_LONGEST_EXAM_WALK = 60


class DuelSolver(Solver):
    ignored_entries = LAST_MOVE, PLIES_LEFT

    def reaches(self, state: Array) -> bool:
        return True

    def solve(self, states: Array) -> Solution:
        values = (states[:, RESULT] * sign_of(states[:, MOVER])).astype(np.int64)
        plies = np.zeros(len(states), int)
        rows = np.flatnonzero(states[:, ENDING] == 0)
        needed = self.plies_to_end(states[rows])
        # A win that would come after the ply limit is a draw.
        is_decided = (needed > 0) & (needed <= states[rows, PLIES_LEFT])
        plies[rows] = np.where(is_decided, needed, 0)
        values[rows] = np.where(is_decided, np.where(needed % 2, 1, -1), 0)
        return Solution(values, plies)

    def exam_plies(self, wanted: int, rng: np.random.Generator) -> Array:
        return rng.integers(_LONGEST_EXAM_WALK, size=30 * wanted)

    def plies_to_end(self, states: Array) -> Array:
        """For unfinished positions, without the ply limit: odd if the mover wins, even if it loses, 0 for a draw."""
        raise NotImplementedError
