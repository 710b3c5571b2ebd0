"""A network's recent evaluations. A search meets many of the last move's positions again."""

import numpy as np

from bonspiel.agents.search.puct.batched import Rater
from bonspiel.agents.search.puct.leaves import Evaluation
from bonspiel.envs.core import ENDING, Array, Batch, BoardGame

_BYTES_AN_ACTION = 5
"""One for the mask, and four for the logit."""


class EvaluationCache:
    """Each position has one slot, and takes it from whatever was there."""

    def __init__(self, game: BoardGame, slots: int) -> None:
        start = game.start()
        actions = game.action_count()
        self._odd_multipliers = np.random.default_rng(0).integers(2**63, size=len(start), dtype=np.uint64) * 2 + 1
        self._states = np.zeros((slots, len(start)), start.dtype)
        self._evaluations = Evaluation(
            masks=np.empty((slots, actions), np.int8),
            logits=np.empty((slots, actions), np.float32),
            values=np.empty(slots, np.float32),
            proofs=np.empty(slots, np.int64),
        )
        self.clear()

    @staticmethod
    def slot_bytes(game: BoardGame) -> int:
        return game.start().nbytes + _BYTES_AN_ACTION * game.action_count()

    def clear(self) -> None:
        self._states[:, ENDING] = -1  # no real position has this

    def get(self, evaluate: Rater, games: Batch, rows: Array) -> Evaluation:
        states = games.states[rows]
        hashes = states.astype(np.uint64) @ self._odd_multipliers
        slots = (hashes >> 32) % len(self._states)
        evaluation = Evaluation(*(part[slots] for part in self._evaluations))
        is_missing = (self._states[slots] != states).any(axis=1)
        if is_missing.any():
            fresh = evaluate(games, rows[is_missing])
            for part, stored, found in zip(evaluation, self._evaluations, fresh, strict=True):
                part[is_missing] = found
                stored[slots[is_missing]] = found
            self._states[slots[is_missing]] = states[is_missing]
        return evaluation
