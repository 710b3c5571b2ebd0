"""Reversi moves on 64-bit sets. Square `8 * row + column` is that bit at every board size."""

import numpy as np

from bonspiel.envs.kernels import count_bits, jit
from bonspiel.envs.kernels.bits import bit
from bonspiel.envs.kernels.vectors import Vector, loader, union_of_lanes

load_lines = loader(4)
"""The four lines through a square are worked on at once, in the lanes of a vector."""
STEPS = np.array([1, 7, 8, 9], np.uint64)
"""The shift from a square to the next on each line: the row, one diagonal, the column and the other diagonal."""
_ALL_SQUARES = 2**64 - 1
_INNER_COLUMNS = 0x7E7E7E7E7E7E7E7E
_RUN_SQUARES = np.array([_INNER_COLUMNS, _INNER_COLUMNS, _ALL_SQUARES, _INNER_COLUMNS], np.uint64)
"""For each line, where a run of discs may lie without wrapping round the side of the board."""
_TOWARDS_HIGHER_BITS = ((0, 1), (1, -1), (1, 0), (1, 1))
"""The same four lines as steps down and right."""


def _ray(square: int, down: int, right: int) -> int:
    """The squares that lie beyond a square in one direction."""
    ray = 0
    for distance in range(1, 8):
        row = square // 8 + down * distance
        column = square % 8 + right * distance
        if 0 <= row < 8 and 0 <= column < 8:
            ray |= 1 << (8 * row + column)
    return ray


def _rays_from(square: int) -> list[int]:
    upward = [_ray(square, down, right) for down, right in _TOWARDS_HIGHER_BITS]
    downward = [_ray(square, -down, -right) for down, right in _TOWARDS_HIGHER_BITS]
    return upward + downward


def _board(size: int) -> int:
    first_row = (1 << size) - 1
    return sum(first_row << (8 * row) for row in range(size))


_RAYS = np.array([_rays_from(square) for square in range(64)], np.uint64)
"""For each square, its four rays towards higher bits, and then the four towards lower bits."""
BOARDS = np.array([_board(size) for size in range(9)], np.uint64)
"""The squares of a board, by its size."""


@jit
def placements(own: int, other: int, board: int) -> int:
    """The squares where `own` may place a disc: just past a run of `other` that starts next to one of its own."""
    step = load_lines(STEPS, 0)
    flippable = load_lines(_RUN_SQUARES, 0) & other
    # Grow each run from its first disc, towards higher bits and towards lower ones, to a length of two.
    up = flippable & (own << step)
    down = flippable & (own >> step)
    up |= flippable & (up << step)
    down |= flippable & (down >> step)
    # Then grow it by two discs at a time, to the longest possible length of six.
    pairs_up = flippable & (flippable << step)
    pairs_down = pairs_up >> step
    double_step = step + step
    for _ in range(2):
        up |= pairs_up & (up << double_step)
        down |= pairs_down & (down >> double_step)
    just_past = (up << step) | (down >> step)
    return union_of_lanes(just_past) & board & ~(own | other)


@jit
def flips(own: int, other: int, square: int) -> int:
    """The discs that turn when `own` places one on `square`."""
    return union_of_lanes(_flips_up(own, other, square) | _flips_down(own, other, square))


@jit
def _flips_up(own: int, other: int, square: int) -> Vector:
    """The discs that turn on each of the four rays towards higher bits."""
    rays = load_lines(_RAYS, 8 * square)
    stops = rays & ~other
    first_stop = stops & (0 - stops)
    anchor = first_stop & own
    # In a vector, true is -1. So this subtracts 1 from an anchor, which sets all the bits below it.
    below_anchor = anchor + (anchor != 0)
    return below_anchor & rays


@jit
def _flips_down(own: int, other: int, square: int) -> Vector:
    """The discs that turn on each of the four rays towards lower bits."""
    rays = load_lines(_RAYS, 8 * square + 4)
    step = load_lines(STEPS, 0)
    # No subtraction isolates the highest bit, so each stop is smeared down its ray.
    from_first_stop = rays & ~other
    for doublings in range(3):
        from_first_stop |= from_first_stop >> (step << doublings)
    run = rays ^ (rays & from_first_stop)
    anchor = (run >> step) & rays & own
    return run & (anchor != 0)  # true has every bit set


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
