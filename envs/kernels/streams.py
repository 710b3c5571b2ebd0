"""Random numbers for compiled code: SplitMix64, with a stream of its own for each game in a batch.

A stream is a uint64 array of one entry, so a game's luck never depends on the batch that it is in.
"""

import math
import secrets
from collections.abc import Sequence
from enum import IntEnum

import numpy as np

from bonspiel.envs.errors import InputError
from bonspiel.envs.kernels.bits import GOLDEN_RATIO, i64, u64
from bonspiel.envs.kernels.compiling import Array, cached, jit

Seed = int | Sequence[int | None] | None

# The two multipliers of SplitMix64.
_MIX_1 = u64(0xBF58476D1CE4E5B9)
_MIX_2 = u64(0x94D049BB133111EB)
_SEED_MULTIPLIER = 0xD1342543DE82EF95
"""An odd number that sets the streams of neighbouring seeds far apart."""


class Purpose(IntEnum):
    """Streams of one seed are independent when their purposes differ."""

    CHANCE = 1
    CHOICE = 2
    VIEW = 3


def seeds_for(seed: Seed, size: int) -> list[int | None]:
    """One seed a game. As in Gymnasium, a single seed counts up through the batch."""
    if seed is None:
        return [None] * size
    seeds: list[int | None] = list(seed) if isinstance(seed, Sequence | np.ndarray) else [seed]
    for each in seeds:
        if each is not None and not (isinstance(each, int | np.integer) and each >= 0):
            raise InputError(f"a seed is a whole number from 0 up, not {each!r}")
    if isinstance(seed, int | np.integer):
        return list(range(int(seed), int(seed) + size))
    if len(seeds) != size:
        raise InputError(f"got {len(seeds)} seeds for {size} games")
    return seeds


def new_streams(size: int) -> Array:
    return np.frombuffer(bytearray(secrets.token_bytes(8 * size)), np.uint64).reshape(size, 1)


def reseed(streams: Array, seeds: Sequence[int | None], purpose: Purpose) -> None:
    """Restart the streams that have a seed, and let the others run on."""
    offset = purpose.value
    firsts = streams[:, 0]
    for row, seed in enumerate(seeds):
        if seed is not None:
            firsts[row] = (int(seed) * 4 + offset) * _SEED_MULTIPLIER % 2**64


@jit
def next_bits(stream: Array) -> int:
    stream[0] += GOLDEN_RATIO
    return scrambled(stream[0])


@jit
def scrambled(bits: int) -> int:
    """Each bit of the result depends on all those of the unsigned number that is given."""
    bits = (bits ^ (bits >> u64(30))) * _MIX_1
    bits = (bits ^ (bits >> u64(27))) * _MIX_2
    return bits ^ (bits >> u64(31))


@jit
def random_below(stream: Array, limit: int) -> int:
    """A whole number from 0 to `limit - 1`, each as likely."""
    return i64(scaled_below(next_bits(stream), limit))


@jit
def scaled_below(bits: int, limit: int) -> int:
    return ((bits >> u64(32)) * u64(limit)) >> u64(32)


@jit
def random_uniform(stream: Array) -> float:
    """A number strictly between 0 and 1."""
    return (i64(next_bits(stream) >> u64(12)) + 0.5) / 2.0**52


@jit
def normal(stream: Array) -> float:
    return math.sqrt(-2.0 * math.log(random_uniform(stream))) * math.cos(2.0 * math.pi * random_uniform(stream))


@jit
def shuffle(stream: Array, items: Array, count: int) -> None:
    for last in range(count - 1, 0, -1):
        other = random_below(stream, last + 1)
        items[last], items[other] = items[other], items[last]


@cached
def draw_uniform(streams: Array, rows: Array) -> Array:
    """One number between 0 and 1 from each of some streams, for Python callers."""
    return np.array([random_uniform(streams[row]) for row in rows])


def draw_below(streams: Array, rows: Array, limit: int) -> Array:
    return (draw_uniform(streams, rows) * limit).astype(np.int64)
