"""The transposition table: what PVS has found out about positions, two to a cache line."""

from typing import NamedTuple

import numpy as np

from bonspiel.agents.search.evaluators.contract import NO_MOVE
from bonspiel.agents.search.evaluators.for_pvs import GREATEST_GUESS, INFINITY, is_decided
from bonspiel.envs.kernels import GOLDEN_RATIO, Array, Record, i64, jit, u64, vectors

_ENTRY = np.dtype(
    [
        ("key_0", np.uint64),
        ("key_1", np.uint64),
        ("generation", np.int32),  # of the search that stored it
        ("move", np.int32),
        ("lower", np.int16),
        ("upper", np.int16),
        ("depth", np.int8),
        ("level", np.int8),  # of selectivity
    ],
    align=True,
)
_GENERATIONS = np.dtype([("latest", np.int64), ("oldest_valid", np.int64)])
_BUCKET_SIZE = 2
_SECOND_MULTIPLIER = u64(0xC2B2AE3D27D4EB4F)
"""One of xxHash's primes."""
_WORTH_OF_BEING_RECENT = 64
"""In plies of depth, so that an entry of the present search outweighs any earlier one."""

Key = tuple[int, int]


class Table(NamedTuple):
    entries: Array
    generations: Record


def new_table(bits: int) -> Table:
    return Table(vectors.aligned_zeros(1 << bits, _ENTRY), np.ones(1, _GENERATIONS)[0])


@jit
def begin_search(table: Table, keeps_entries: bool) -> None:
    """Entries of earlier generations are ignored, which clears the table without writing to it."""
    table.generations.latest += 1
    if not keeps_entries:
        table.generations.oldest_valid = table.generations.latest


@jit
def prefetch(table: Table, key: Key) -> None:
    vectors.prefetch(table.entries, _bucket(table, key))


@jit
def probe(table: Table, key: Key, depth: int, level: int, ply: int) -> tuple[int, int, int]:
    """The lower and upper bounds that hold for a search of this depth and level, and the best move of any search."""
    first = _bucket(table, key)
    for place in range(first, first + _BUCKET_SIZE):
        entry = table.entries[u64(place)]
        if _holds(table, entry, key):
            # A win or a loss that a search has found holds at every depth.
            is_deep_enough = entry.depth >= depth or entry.lower > GREATEST_GUESS or entry.upper < -GREATEST_GUESS
            if is_deep_enough and entry.level >= level:
                return _delayed(i64(entry.lower), ply), _delayed(i64(entry.upper), ply), i64(entry.move)
            return -INFINITY, INFINITY, i64(entry.move)
    return -INFINITY, INFINITY, NO_MOVE


@jit
def store(table: Table, key: Key, depth: int, level: int, ply: int, lower: int, upper: int, move: int) -> None:
    # The position may come up again at another ply, so a win is stored by its distance from here.
    lower = _delayed(lower, -ply)
    upper = _delayed(upper, -ply)
    entry = table.entries[u64(_place_for(table, key))]
    if _holds(table, entry, key):
        if (entry.depth, entry.level) > (depth, level):
            return
        is_same_search = entry.depth == depth and entry.level == level
        if is_same_search and lower <= entry.upper and upper >= entry.lower:
            lower = max(lower, i64(entry.lower))
            upper = min(upper, i64(entry.upper))
    entry.key_0, entry.key_1 = key
    entry.generation = table.generations.latest
    entry.move = move
    entry.lower = lower
    entry.upper = upper
    entry.depth = depth
    entry.level = level


@jit
def _bucket(table: Table, key: Key) -> int:
    mixed = key[0] * GOLDEN_RATIO + ((key[1] * _SECOND_MULTIPLIER) ^ (key[1] >> u64(29)))
    mixed = (mixed ^ (mixed >> u64(32))) * GOLDEN_RATIO
    return i64((mixed >> u64(36)) & u64(len(table.entries) - _BUCKET_SIZE))


@jit
def _holds(table: Table, entry: Record, key: Key) -> bool:
    return entry.key_0 == key[0] and entry.key_1 == key[1] and entry.generation >= table.generations.oldest_valid


@jit
def _place_for(table: Table, key: Key) -> int:
    """The position's own entry, or else the one in its bucket that is worth less."""
    first = _bucket(table, key)
    for place in range(first, first + _BUCKET_SIZE):
        if _holds(table, table.entries[u64(place)], key):
            return place
    if _worth(table, table.entries[u64(first + 1)]) < _worth(table, table.entries[u64(first)]):
        return first + 1
    return first


@jit
def _worth(table: Table, entry: Record) -> int:
    if entry.generation < table.generations.oldest_valid:
        return 0
    if entry.generation == table.generations.latest:
        return 1 + entry.depth + _WORTH_OF_BEING_RECENT
    return 1 + entry.depth


@jit
def _delayed(score: int, plies: int) -> int:
    """The score of a win or a loss that comes so many plies later. Any other score stays as it is."""
    if is_decided(score) and abs(score) != INFINITY:
        return score - plies if score > 0 else score + plies
    return score
