"""An evaluator's recent evaluations. A search meets many of the last move's positions again."""

import numpy as np

from bonspiel.agents.search.guided import Evaluator
from bonspiel.agents.search.tree import Evaluation
from bonspiel.envs.core import ENDING, Array, Batch


class EvaluationCache:
    """Each position has one slot, and takes it from whatever was there."""

    def __init__(self, evaluate: Evaluator, games: Batch, slots: int) -> None:
        self.evaluate, actions = evaluate, games.mask_size
        self._mixers = np.random.default_rng(0).integers(2**63, size=len(games.start), dtype=np.uint64) * 2 + 1
        self._states = np.zeros((slots, len(games.start)), games.start.dtype)
        self._states[:, ENDING] = -1  # like no position
        masks, logits = np.empty((slots, actions), np.int8), np.empty((slots, actions), np.float32)
        self._evaluations = Evaluation(masks, logits, values=np.empty(slots, np.float32), proofs=np.empty(slots, int))

    def __call__(self, games: Batch, rows: Array) -> Evaluation:
        states = games.states[rows]
        slots = (states.astype(np.uint64) @ self._mixers >> 32) % len(self._states)
        evaluation = Evaluation(*(part[slots] for part in self._evaluations))
        if (new := (self._states[slots] != states).any(axis=1)).any():
            self._states[slots[new]] = states[new]
            for part, stored, found in zip(evaluation, self._evaluations, self.evaluate(games, rows[new]), strict=True):
                part[new] = stored[slots[new]] = found
        return evaluation
