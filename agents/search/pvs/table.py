"""The transposition table: what PVS has found out about positions, two to a cache line.

Threads share it without a lock. An entry's two keys are stored with its facts mixed in, so an entry that two threads
wrote at once, or that is read while it is being written, matches no position.
"""

from typing import NamedTuple

import numpy as np

from bonspiel.agents.search.evaluators.contract import NO_MOVE
from bonspiel.agents.search.evaluators.for_pvs import GREATEST_GUESS, INFINITY, is_decided
from bonspiel.envs.kernels import GOLDEN_RATIO, Array, Record, i64, jit, u64, vectors
from bonspiel.envs.kernels.atomics import load_whole, store_whole
from bonspiel.envs.kernels.bits import SECOND_MULTIPLIER

# The words of an entry.
_KEY_0 = 0
_KEY_1 = 1
_ORIGIN = 2  # the generation of the search that stored it, above its move
_FINDINGS = 3  # 16 bits each: the level of selectivity, the depth, the upper bound and the lower bound
_WORDS = 4
ENTRY_BYTES = 8 * _WORDS

_GENERATIONS = np.dtype([("latest", np.int64), ("oldest_valid", np.int64)])
_BUCKET_SIZE = 2
_WORTH_OF_BEING_RECENT = 64
"""In plies of depth, so that an entry of the present search outweighs any earlier one."""
_CLAIMS = 2**12
_NOT_FOUND = -1

Key = tuple[int, int]


class Table(NamedTuple):
    words: Array
    generations: Record


class _Entry(NamedTuple):
    generation: int
    move: int
    level: int
    depth: int
    upper: int
    lower: int


def new_table(bits: int) -> Table:
    """Its words end with those in which threads claim the positions that they are searching."""
    return Table(vectors.aligned_zeros((_WORDS << bits) + _CLAIMS, np.uint64), np.ones(1, _GENERATIONS)[0])


@jit
def begin_search(table: Table, keeps_entries: bool) -> None:
    """Entries of earlier generations are ignored, which clears the table without writing to it."""
    table.generations["latest"] += 1
    if not keeps_entries:
        table.generations["oldest_valid"] = table.generations["latest"]


@jit
def prefetch(table: Table, key: Key) -> None:
    vectors.prefetch(table.words, _bucket(table, key))


@jit
def probe(table: Table, key: Key, depth: int, level: int, ply: int) -> tuple[int, int, int]:
    """The lower and upper bounds that hold for a search of this depth and level, and the best move of any search."""
    place, entry = _find(table, key)
    if place == _NOT_FOUND:
        return -INFINITY, INFINITY, NO_MOVE
    # A win or a loss that a search has found holds at every depth.
    is_deep_enough = entry.depth >= depth or entry.lower > GREATEST_GUESS or entry.upper < -GREATEST_GUESS
    if is_deep_enough and entry.level >= level:
        return _delayed(entry.lower, ply), _delayed(entry.upper, ply), entry.move
    return -INFINITY, INFINITY, entry.move


@jit
def store(table: Table, key: Key, depth: int, level: int, ply: int, lower: int, upper: int, move: int) -> None:
    # The position may come up again at another ply, so a win is stored by its distance from here.
    lower = _delayed(lower, -ply)
    upper = _delayed(upper, -ply)
    place, entry = _find(table, key)
    if place == _NOT_FOUND:
        place = _least_worth(table, _bucket(table, key))
    elif (entry.depth, entry.level) > (depth, level):
        return
    elif entry.depth == depth and entry.level == level and lower <= entry.upper and upper >= entry.lower:
        lower = max(lower, entry.lower)
        upper = min(upper, entry.upper)

    origin = u64(table.generations.latest << 32 | move & 0xFFFFFFFF)
    findings = u64(level << 48 | depth << 32 | (upper & 0xFFFF) << 16 | lower & 0xFFFF)
    seal = _seal(origin, findings)
    store_whole(table.words, place + _KEY_0, key[0] ^ seal)
    store_whole(table.words, place + _KEY_1, key[1] ^ seal)
    store_whole(table.words, place + _ORIGIN, origin)
    store_whole(table.words, place + _FINDINGS, findings)


@jit
def is_claimed(table: Table, key: Key) -> bool:
    return load_whole(table.words, _claim_place(table, key)) == _mixed(key)


@jit
def claim(table: Table, key: Key, is_wanted: bool) -> None:
    """Tell the other threads that one is searching a position, or has ended. A claim that is lost only wastes time."""
    store_whole(table.words, _claim_place(table, key), _mixed(key) if is_wanted else u64(0))


@jit
def _claim_place(table: Table, key: Key) -> int:
    return len(table.words) - _CLAIMS + i64(_mixed(key) >> u64(36)) % _CLAIMS


@jit
def _mixed(key: Key) -> int:
    mixed = key[0] * GOLDEN_RATIO + ((key[1] * SECOND_MULTIPLIER) ^ (key[1] >> u64(29)))
    return (mixed ^ (mixed >> u64(32))) * GOLDEN_RATIO


@jit
def _bucket(table: Table, key: Key) -> int:
    """The place of its first word."""
    entries = u64(len(table.words) - _CLAIMS) // u64(_WORDS)
    return _WORDS * i64((_mixed(key) >> u64(36)) & (entries - u64(_BUCKET_SIZE)))


@jit
def _seal(origin: int, findings: int) -> int:
    return origin * GOLDEN_RATIO ^ findings


@jit
def _unpacked(origin: int, findings: int) -> _Entry:
    return _Entry(
        generation=i64(origin >> u64(32)),
        move=i64(np.int32(origin)),
        level=i64(findings >> u64(48)),
        depth=i64(np.int16(findings >> u64(32))),
        upper=i64(np.int16(findings >> u64(16))),
        lower=i64(np.int16(findings)),
    )


@jit
def _find(table: Table, key: Key) -> tuple[int, _Entry]:
    """The place of a position's entry and what that holds, or `_NOT_FOUND`."""
    first = _bucket(table, key)
    for number in range(_BUCKET_SIZE):
        place = first + _WORDS * number
        origin = load_whole(table.words, place + _ORIGIN)
        findings = load_whole(table.words, place + _FINDINGS)
        seal = _seal(origin, findings)
        if load_whole(table.words, place + _KEY_0) ^ seal == key[0]:
            entry = _unpacked(origin, findings)
            is_valid = entry.generation >= table.generations.oldest_valid
            if is_valid and load_whole(table.words, place + _KEY_1) ^ seal == key[1]:
                return place, entry
    return i64(_NOT_FOUND), _unpacked(u64(0), u64(0))


@jit
def _least_worth(table: Table, bucket: int) -> int:
    second = bucket + _WORDS
    return second if _worth(table, second) < _worth(table, bucket) else bucket


@jit
def _worth(table: Table, place: int) -> int:
    entry = _unpacked(load_whole(table.words, place + _ORIGIN), load_whole(table.words, place + _FINDINGS))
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
