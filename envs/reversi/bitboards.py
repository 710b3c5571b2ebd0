"""Reversi moves on 64-bit sets. Square `8 * row + column` is that bit at every board size."""

import numpy as np

from bonspiel.envs.kernels import count_bits, jit, u64
from bonspiel.envs.kernels.bits import NONE, ONE, bit, leading_zeros

_INNER_COLUMNS = u64(0x7E7E7E7E7E7E7E7E)
_TOP_BIT = u64(1 << 63)


def _ray(square: int, down: int, right: int) -> int:
    cells = ((square // 8 + down * step, square % 8 + right * step) for step in range(1, 8))
    return sum(1 << (8 * row + column) for row, column in cells if 0 <= row < 8 and 0 <= column < 8)


_TOWARDS_HIGHER_BITS = ((0, 1), (1, -1), (1, 0), (1, 1))
_DIRECTIONS = [(sign * down, sign * right) for sign in (1, -1) for down, right in _TOWARDS_HIGHER_BITS]
_RAYS = np.array([[_ray(square, *direction) for direction in _DIRECTIONS] for square in range(64)], np.uint64)
BOARDS = np.array([sum(((1 << size) - 1) << 8 * row for row in range(size)) for size in range(9)], np.uint64)
"""The squares of a board, by its size."""


@jit
def _beyond_runs(own: int, other: int, step: int) -> int:
    """The squares just past each run of `other` that starts next to `own`, both ways along one line."""
    shift, double = u64(step), u64(2 * step)
    up, down = other & (own << shift), other & (own >> shift)
    up |= other & (up << shift)
    down |= other & (down >> shift)
    pairs = other & (other << shift)
    for _ in range(2):
        up |= pairs & (up << double)
        down |= (pairs >> shift) & (down >> double)
    return (up << shift) | (down >> shift)


@jit
def placements(own: int, other: int, board: int) -> int:
    """The squares where `own` may place a disc."""
    inner = other & _INNER_COLUMNS
    beyond = _beyond_runs(own, inner, 1) | _beyond_runs(own, inner, 7)
    beyond |= _beyond_runs(own, other, 8) | _beyond_runs(own, inner, 9)
    return beyond & board & ~(own | other)


@jit
def flips(own: int, other: int, square: int) -> int:
    """The discs that turn when `own` places one on `square`."""
    flipped = NONE
    for direction in range(4):
        ray = _RAYS[u64(square), direction]
        stops = ray & ~other
        anchor = stops & (~stops + ONE) & own
        flipped |= (anchor - u64(anchor != NONE)) & ray

        ray = _RAYS[u64(square), direction + 4]
        anchor = (_TOP_BIT >> u64(leading_zeros((ray & ~other) | ONE))) & own & ray
        flipped |= ((~anchor + ONE) << ONE) & ray
    return flipped


@jit
def place(own: int, other: int, square: int) -> tuple[int, int]:
    """The discs of the next mover and of the other side, after `own` places one on `square`."""
    flipped = flips(own, other, square)
    return other ^ flipped, own | flipped | bit(square)


@jit
def margin(own: int, other: int, board: int) -> int:
    """The disc difference of a finished game, with the empty squares going to the winner."""
    lead = count_bits(own) - count_bits(other)
    return lead + np.sign(lead) * count_bits(board & ~(own | other))
