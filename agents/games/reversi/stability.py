"""Discs that can never turn, which set a limit to the margin."""

import numpy as np

from bonspiel.envs.kernels import jit
from bonspiel.envs.kernels.bits import NONE, count_bits
from bonspiel.envs.kernels.vectors import union_of_lanes
from bonspiel.envs.reversi.bitboards import STEPS, load_lines

BEYOND_ANY_MARGIN = 65
_MIN_LEAD_TO_COUNT_STABLE_DISCS = 6
"""Not all of a side's discs are stable, so it needs this much more than the window asks before counting can pay."""


def _reached(down: int, right: int) -> int:
    """The squares that a step this long may end on."""
    squares = 0
    for square in range(64):
        row, column = divmod(square, 8)
        if 0 <= row - down < 8 and 0 <= column - right < 8:
            squares |= 1 << square
    return squares


_LINES = (0, 1), (1, -1), (1, 0), (1, 1)
_REACHED = np.array([[_reached(size * down, size * right) for down, right in _LINES] for size in (1, 2, 4)], np.uint64)
_INSIDE = np.array([_reached(down, right) & _reached(-down, -right) for down, right in _LINES], np.uint64)
"""For each line, the squares that are not at either end of it."""


@jit
def stable_discs(discs: int, empty: int) -> int:
    """Some discs that can never turn: along each line they are at its end, or beside another, or the line is full."""
    step = load_lines(STEPS, 0)
    open_lines = (step - step) | empty  # `empty` in every lane
    for doublings in range(3):
        reached = load_lines(_REACHED, 4 * doublings)
        jump = step << doublings
        open_lines |= ((open_lines << jump) & reached) | ((open_lines & reached) >> jump)
    exposed = open_lines & load_lines(_INSIDE, 0)

    stable = NONE
    while True:
        sheltered = (stable << step) | (stable >> step)
        more = discs & ~union_of_lanes(exposed ^ (exposed & sheltered))
        if more == stable:
            return stable
        stable = more


@jit
def best_margin(own: int, other: int, empty: int, alpha: int) -> int:
    """The most that the other side's stable discs leave the mover. They are sought only if that could be `alpha`."""
    squares = count_bits(own | other | empty)
    if_all_were_stable = squares - 2 * count_bits(other)
    if if_all_were_stable + min(count_bits(empty), _MIN_LEAD_TO_COUNT_STABLE_DISCS) > alpha:
        return BEYOND_ANY_MARGIN
    return squares - 2 * count_bits(stable_discs(other, empty))
