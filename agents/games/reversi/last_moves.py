"""What the end of a Reversi game needs beside a search: stable discs, parity, and the last few squares."""

import numpy as np

from bonspiel.envs.kernels import jit, recursive
from bonspiel.envs.kernels.bits import NONE, ONE, bit, count_bits, lowest_bit, u64, without_lowest
from bonspiel.envs.kernels.vectors import union_of_lanes
from bonspiel.envs.reversi.bitboards import STEPS, flips, load_lines, margin, place, placements

_BEYOND, _UNSTABLE_LEAD = 65, 6
_NOT_LEFT, _NOT_RIGHT = u64(0xFEFEFEFEFEFEFEFE), u64(0x7F7F7F7F7F7F7F7F)
_QUADRANTS = np.array([0x0F0F0F0F << shift for shift in (0, 4, 32, 36)], np.uint64)
_QUADRANT_OF = np.array([_QUADRANTS[square // 32 * 2 + square % 8 // 4] for square in range(64)])


def _reached(down: int, right: int) -> int:
    """The squares that a step this long may end on."""
    return sum(1 << square for square in range(64) if 0 <= square // 8 - down < 8 and 0 <= square % 8 - right < 8)


_LINES = (0, 1), (1, -1), (1, 0), (1, 1)
_REACHED = np.array([[_reached(size * down, size * right) for down, right in _LINES] for size in (1, 2, 4)], np.uint64)
_INSIDE = np.array([_reached(down, right) & _reached(-down, -right) for down, right in _LINES], np.uint64)


@jit
def around(discs: int) -> int:
    wide = discs | ((discs << ONE) & _NOT_LEFT) | ((discs >> ONE) & _NOT_RIGHT)
    return wide | wide << u64(8) | wide >> u64(8)


@jit
def odd_regions(empty: int) -> int:
    """The quadrants with an odd number of empty squares, where the mover may get the last word."""
    odd = NONE
    for quadrant in range(4):
        odd |= _QUADRANTS[quadrant] * u64(count_bits(empty & _QUADRANTS[quadrant]) & 1)
    return odd


@jit
def stable_discs(discs: int, empty: int) -> int:
    """Some that can never turn: along each line they are at its end, beside another such disc, or the line is full."""
    step = load_lines(STEPS, 0)
    open_lines = step - step | empty
    for doublings in range(3):
        reached, jump = load_lines(_REACHED, 4 * doublings), step << doublings
        open_lines |= open_lines << jump & reached | (open_lines & reached) >> jump
    exposed, stable = open_lines & load_lines(_INSIDE, 0), NONE
    while True:
        more = discs & ~union_of_lanes(exposed ^ exposed & (stable << step | stable >> step))
        if more == stable:
            return stable
        stable = more


@jit
def best_margin(own: int, other: int, empty: int, alpha: int) -> int:
    """The most that the other side's stable discs leave the mover. They are sought only if that could be `alpha`."""
    squares = count_bits(own | other | empty)
    if squares - 2 * count_bits(other) + min(count_bits(empty), _UNSTABLE_LEAD) > alpha:
        return _BEYOND
    return squares - 2 * count_bits(stable_discs(other, empty))


@recursive
def solve_few(own: int, other: int, empty: int, odd: int, alpha: int, beta: int) -> tuple[int, int]:
    """The margin and the nodes searched, with three or more empty squares. Moves in `odd` regions go first."""
    most = best_margin(own, other, empty, alpha) if count_bits(empty) > 4 else _BEYOND
    if most <= alpha:
        return most, 1
    best, nodes, squares = -_BEYOND, 1, placements(own, other, empty)
    while squares and best < beta:
        preferred = squares & odd
        square = lowest_bit(preferred if preferred else squares)
        (next_own, next_other), rest, squares = place(own, other, square), empty ^ bit(square), squares ^ bit(square)
        if count_bits(rest) > 2:
            next_odd = odd ^ _QUADRANT_OF[u64(square)]
            value, searched = solve_few(next_own, next_other, rest, next_odd, -beta, -max(alpha, best))
        else:
            value, searched = _two_squares(next_own, next_other, rest, -max(alpha, best)), 2
        best, nodes = max(best, -value), nodes + searched
    if best > -_BEYOND:
        return best, nodes
    if not placements(other, own, empty):
        return margin(own, other, own | other | empty), nodes
    value, searched = solve_few(other, own, empty, odd, -beta, -alpha)
    return -value, searched + 1


@jit
def _two_squares(own: int, other: int, empty: int, beta: int) -> int:
    sign = 1
    for _ in range(2):  # the second time after a pass
        best, squares = -_BEYOND, empty
        while squares and (best < beta or sign < 0 or best == -_BEYOND):
            square, squares = lowest_bit(squares), without_lowest(squares)
            flipped = flips(own, other, square)
            if flipped:
                best = max(best, -_last_square(other ^ flipped, own | flipped | bit(square), empty ^ bit(square)))
        if best > -_BEYOND:
            return sign * best
        own, other, sign = other, own, -1
    return margin(own, other, own | other | empty)


@jit
def _last_square(own: int, other: int, empty: int) -> int:
    """Both sides' flips are counted, which is quicker than a branch."""
    lead, square = count_bits(own) - count_bits(other), lowest_bit(empty)
    ours, theirs = count_bits(flips(own, other, square)), count_bits(flips(other, own, square))
    without_us = lead - 2 * theirs - 1 if theirs else lead + np.sign(lead)
    return lead + 2 * ours + 1 if ours else without_us
