"""A network's recent evaluations. A search meets many of the last move's positions again."""

import numpy as np

from bonspiel.agents.search.puct.batched import Rater
from bonspiel.agents.search.puct.leaves import Evaluation, copy_evaluation, empty_evaluation
from bonspiel.envs.core import ENDING, Array, Batch, BoardGame, copy_state
from bonspiel.envs.kernels import cached, jit, u64

_BYTES_AN_ACTION = 5
"""One for the mask, and four for the logit."""


class EvaluationCache:
    """Each position has one slot, and takes it from whatever was there."""

    def __init__(self, game: BoardGame, slots: int) -> None:
        start = game.start()
        self._odd_multipliers = np.random.default_rng(0).integers(2**63, size=len(start), dtype=np.uint64) * 2 + 1
        self._states = np.zeros((slots, len(start)), start.dtype)
        self._evaluations = empty_evaluation(slots, game.action_count())
        self.clear()

    @staticmethod
    def slot_bytes(game: BoardGame) -> int:
        return game.start().nbytes + _BYTES_AN_ACTION * game.action_count()

    def clear(self) -> None:
        self._states[:, ENDING] = -1  # no real position has this

    def get(self, evaluate: Rater, games: Batch, rows: Array) -> Evaluation:
        found = empty_evaluation(len(rows), games.mask_size)
        slots, missing = _look_up(self._states, self._evaluations, self._odd_multipliers, games.states, rows, found)
        if len(missing):
            missing_rows = rows[missing]
            fresh = evaluate(games, missing_rows)
            _store(self._states, self._evaluations, games.states, missing_rows, fresh, slots, missing, found)
        return found


@cached
def _look_up(
    keys: Array, stored: Evaluation, multipliers: Array, states: Array, rows: Array, found: Evaluation
) -> tuple[Array, Array]:
    """Returns the slot of each position, and the places in `found` that are still to be filled."""
    slots = np.empty(len(rows), np.int64)
    for place in range(len(rows)):
        digest = u64(0)
        for entry in range(states.shape[1]):
            digest += u64(states[rows[place], entry]) * multipliers[entry]
        slots[place] = (digest >> u64(32)) % u64(len(keys))
    # With all the slots known, the processor can fetch several at once.
    is_missing = np.array([_differ(keys, slots[place], states, rows[place]) for place in range(len(rows))])
    for place in range(len(rows)):
        if not is_missing[place]:
            copy_evaluation(stored, slots[place], found, place)
    return slots, np.flatnonzero(is_missing)


@jit
def _differ(keys: Array, slot: int, states: Array, row: int) -> bool:
    differs = False
    for entry in range(states.shape[1]):
        differs |= keys[slot, entry] != states[row, entry]
    return differs


@cached
def _store(
    keys: Array,
    stored: Evaluation,
    states: Array,
    rows: Array,
    fresh: Evaluation,
    slots: Array,
    places: Array,
    found: Evaluation,
) -> None:
    for index, place in enumerate(places):
        copy_state(states[rows[index]], keys[slots[place]])
        copy_evaluation(fresh, index, stored, slots[place])
        copy_evaluation(fresh, index, found, place)
