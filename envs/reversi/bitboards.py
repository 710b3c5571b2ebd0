"""Reversi moves on 64-bit sets. Square `8 * row + column` is that bit at every board size."""

import numpy as np

from bonspiel.envs.kernels import count_bits, jit
from bonspiel.envs.kernels.bits import bit
from bonspiel.envs.kernels.vectors import loader, union_of_lanes

load_lines = loader(4)
"""The four lines through a square are worked on at once, in the lanes of a vector."""
STEPS = np.array([1, 7, 8, 9], np.uint64)
_INNER = np.array([2**64 - 1 if step == 8 else 0x7E7E7E7E7E7E7E7E for step in STEPS], np.uint64)
"""Where a run may lie without wrapping round the side of the board."""


def _ray(square: int, down: int, right: int) -> int:
    cells = ((square // 8 + down * step, square % 8 + right * step) for step in range(1, 8))
    return sum(1 << (8 * row + column) for row, column in cells if 0 <= row < 8 and 0 <= column < 8)


_TOWARDS_HIGHER_BITS = ((0, 1), (1, -1), (1, 0), (1, 1))
_DIRECTIONS = [(sign * down, sign * right) for sign in (1, -1) for down, right in _TOWARDS_HIGHER_BITS]
_RAYS = np.array([[_ray(square, *direction) for direction in _DIRECTIONS] for square in range(64)], np.uint64)
BOARDS = np.array([sum(((1 << size) - 1) << 8 * row for row in range(size)) for size in range(9)], np.uint64)
"""The squares of a board, by its size."""


@jit
def placements(own: int, other: int, board: int) -> int:
    """The squares where `own` may place a disc: just past a run of `other` that starts next to one of its own."""
    step, runs = load_lines(STEPS, 0), load_lines(_INNER, 0) & other
    up, down = runs & (own << step), runs & (own >> step)
    up, down = up | runs & (up << step), down | runs & (down >> step)
    pairs, double = runs & (runs << step), step + step
    for _ in range(2):
        up, down = up | pairs & (up << double), down | (pairs >> step) & (down >> double)
    return union_of_lanes(up << step | down >> step) & board & ~(own | other)


@jit
def flips(own: int, other: int, square: int) -> int:
    """The discs that turn when `own` places one on `square`."""
    up, down, step = load_lines(_RAYS, 8 * square), load_lines(_RAYS, 8 * square + 4), load_lines(STEPS, 0)
    stops = up & ~other
    anchors = stops & (0 - stops) & own
    beyond = down & ~other
    for doublings in range(3):
        beyond |= beyond >> (step << doublings)
    runs = down ^ (down & beyond)
    return union_of_lanes((anchors + (anchors != 0)) & up | runs & ((runs >> step & down & own) != 0))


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
