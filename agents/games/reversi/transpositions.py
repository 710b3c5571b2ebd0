"""What a Reversi search has found out about positions, two to a cache line."""

from typing import Any

import numpy as np

from bonspiel.agents.games.reversi.evaluation import DISC
from bonspiel.envs.kernels import GOLDEN_RATIO, Array, i64, jit, u64
from bonspiel.envs.kernels.vectors import aligned_zeros, prefetch

BEYOND, NO_SQUARE = 65 * DISC, 64
_HASH_OTHER = u64(0xC2B2AE3D27D4EB4F)
_ENTRY = np.dtype(
    [
        ("own", np.uint64),
        ("other", np.uint64),
        ("age", np.int64),  # the number of the search that wrote it
        ("lower", np.int16),
        ("upper", np.int16),
        ("depth", np.int8),
        ("level", np.int8),  # of selectivity
        ("square", np.int8),
    ],
    align=True,
)


def new_table(bits: int) -> Array:
    return aligned_zeros(1 << bits, _ENTRY)


@jit
def _pair(table: Array, own: int, other: int) -> int:
    mixed = own * GOLDEN_RATIO + (other * _HASH_OTHER ^ other >> u64(29))
    return i64(((mixed ^ mixed >> u64(32)) * GOLDEN_RATIO) >> u64(36) & u64(len(table) - 2))


@jit
def expect(table: Array, own: int, other: int) -> None:
    """Start to fetch a position's entry from memory."""
    prefetch(table, _pair(table, own, other))


@jit
def recall(table: Array, meter: Any, own: int, other: int, depth: int, level: int) -> tuple[int, int, int]:
    """The bounds that hold for a search of this depth and level, and the best square from any search."""
    first = _pair(table, own, other)
    for place in range(first, first + 2):
        entry = table[u64(place)]
        if entry.own == own and entry.other == other and entry.age >= meter.oldest:
            if entry.depth >= depth and entry.level >= level:
                return i64(entry.lower), i64(entry.upper), i64(entry.square)
            return -BEYOND, BEYOND, i64(entry.square)
    return -BEYOND, BEYOND, NO_SQUARE


@jit
def remember(
    table: Array, meter: Any, own: int, other: int, depth: int, level: int, lower: int, upper: int, square: int
) -> None:
    """It takes the place of a lesser search of the same position, or else of the entry that cost less."""
    first, place, least = _pair(table, own, other), 0, 2**62
    for each in range(first, first + 2):
        entry = table[u64(each)]
        worth = 0 if entry.age < meter.oldest else 1 + entry.depth + 64 * (entry.age == meter.age)
        worth = -1 if worth and entry.own == own and entry.other == other else worth
        if worth < least:
            place, least = each, worth
    entry = table[u64(place)]
    if least < 0 and (entry.depth, entry.level) > (depth, level):
        return
    if least < 0 and entry.depth == depth and entry.level == level and lower <= entry.upper and upper >= entry.lower:
        lower, upper = max(lower, i64(entry.lower)), min(upper, i64(entry.upper))
    entry.own, entry.other, entry.age, entry.depth, entry.level = own, other, meter.age, depth, level
    entry.lower, entry.upper, entry.square = lower, upper, square
