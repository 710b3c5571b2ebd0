"""An evaluator's recent evaluations. A search meets many of the last move's positions again."""

import numpy as np

from bonspiel.agents.search.guided import Rater
from bonspiel.agents.search.tree import Evaluation
from bonspiel.envs.core import ENDING, Array, Batch, BoardGame


class EvaluationCache:
    """Each position has one slot, and takes it from whatever was there."""

    def __init__(self, game: BoardGame, slots: int) -> None:
        start, actions = game.start(), game.action_count()
        self._mixers = np.random.default_rng(0).integers(2**63, size=len(start), dtype=np.uint64) * 2 + 1
        self._states = np.zeros((slots, len(start)), start.dtype)
        masks, logits = np.empty((slots, actions), np.int8), np.empty((slots, actions), np.float32)
        self._evaluations = Evaluation(masks, logits, values=np.empty(slots, np.float32), proofs=np.empty(slots, int))
        self.clear()

    @staticmethod
    def slot_bytes(game: BoardGame) -> int:
        return game.start().nbytes + 5 * game.action_count()

    def clear(self) -> None:
        self._states[:, ENDING] = -1  # like no position

    def get(self, evaluate: Rater, games: Batch, rows: Array) -> Evaluation:
        states = games.states[rows]
        slots = (states.astype(np.uint64) @ self._mixers >> 32) % len(self._states)
        evaluation = Evaluation(*(part[slots] for part in self._evaluations))
        if (new := (self._states[slots] != states).any(axis=1)).any():
            for part, stored, found in zip(evaluation, self._evaluations, evaluate(games, rows[new]), strict=True):
                part[new] = stored[slots[new]] = found
            self._states[slots[new]] = states[new]
        return evaluation
