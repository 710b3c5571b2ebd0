"""What the end of a Reversi game needs beside a search: stable discs, parity, and the last few squares.

Margins here are in whole discs.
"""

import numpy as np

from bonspiel.envs.kernels import jit, recursive
from bonspiel.envs.kernels.bits import NONE, ONE, bit, count_bits, lowest_bit, u64, without_lowest
from bonspiel.envs.kernels.vectors import union_of_lanes
from bonspiel.envs.reversi.bitboards import STEPS, flips, load_lines, margin, place, placements

_BEYOND_ANY_MARGIN = 65
_MIN_LEAD_TO_COUNT_STABLE_DISCS = 6
"""Not all of a side's discs are stable, so it needs this much more than the window asks before counting can pay."""
_MIN_EMPTIES_TO_COUNT_STABLE_DISCS = 5
_NOT_LEFT_EDGE = u64(0xFEFEFEFEFEFEFEFE)
_NOT_RIGHT_EDGE = u64(0x7F7F7F7F7F7F7F7F)
_QUADRANTS = np.array([0x0F0F0F0F << shift for shift in (0, 4, 32, 36)], np.uint64)
_QUADRANT_OF = np.array([_QUADRANTS[square // 32 * 2 + square % 8 // 4] for square in range(64)])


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
def around(discs: int) -> int:
    """The discs, and the squares next to them."""
    wide = discs | ((discs << ONE) & _NOT_LEFT_EDGE) | ((discs >> ONE) & _NOT_RIGHT_EDGE)
    return wide | (wide << u64(8)) | (wide >> u64(8))


@jit
def odd_regions(empty: int) -> int:
    """The quadrants with an odd number of empty squares, where the mover may get the last word."""
    odd = NONE
    for quadrant in range(4):
        odd |= _QUADRANTS[quadrant] * u64(count_bits(empty & _QUADRANTS[quadrant]) & 1)  # a product needs no branch
    return odd


@jit
def is_in_odd_region(square: int, empty: int) -> bool:
    return count_bits(empty & _QUADRANT_OF[u64(square)]) & 1 == 1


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
        return _BEYOND_ANY_MARGIN
    return squares - 2 * count_bits(stable_discs(other, empty))


@recursive
def solve_few(own: int, other: int, empty: int, odd: int, alpha: int, beta: int) -> tuple[int, int]:
    """The margin and the nodes searched, with three or more empty squares. Moves in `odd` regions go first."""
    if count_bits(empty) >= _MIN_EMPTIES_TO_COUNT_STABLE_DISCS:
        ceiling = best_margin(own, other, empty, alpha)
        if ceiling <= alpha:
            return ceiling, 1

    squares = placements(own, other, empty)
    if not squares:
        if not placements(other, own, empty):
            return margin(own, other, own | other | empty), 1
        value, nodes = solve_few(other, own, empty, odd, -beta, -alpha)
        return -value, nodes + 1

    best = -_BEYOND_ANY_MARGIN
    nodes = 1
    while squares and best < beta:
        preferred = squares & odd
        square = lowest_bit(preferred if preferred else squares)
        squares ^= bit(square)
        next_own, next_other = place(own, other, square)
        left = empty ^ bit(square)
        floor = max(alpha, best)
        if count_bits(left) > 2:
            value, searched = solve_few(next_own, next_other, left, odd ^ _QUADRANT_OF[u64(square)], -beta, -floor)
            nodes += searched
        else:
            value = _two_squares(next_own, next_other, left, -floor)
            nodes += 2
        best = max(best, -value)
    return best, nodes


@jit
def _two_squares(own: int, other: int, empty: int, beta: int) -> int:
    best = _best_of_two(own, other, empty, beta)
    if best > -_BEYOND_ANY_MARGIN:
        return best
    after_pass = _best_of_two(other, own, empty, _BEYOND_ANY_MARGIN)
    if after_pass > -_BEYOND_ANY_MARGIN:
        return -after_pass
    return margin(own, other, own | other | empty)


@jit
def _best_of_two(own: int, other: int, empty: int, beta: int) -> int:
    """Below any margin if the mover can play on neither square."""
    best = -_BEYOND_ANY_MARGIN
    squares = empty
    while squares:
        square = lowest_bit(squares)
        squares = without_lowest(squares)
        flipped = flips(own, other, square)
        if flipped:
            best = max(best, -_last_square(other ^ flipped, own | flipped | bit(square), empty ^ bit(square)))
            if best >= beta:
                break
    return best


@jit
def _last_square(own: int, other: int, empty: int) -> int:
    """Both sides' flips are counted, which is quicker than a branch."""
    square = lowest_bit(empty)
    lead = count_bits(own) - count_bits(other)
    our_flips = count_bits(flips(own, other, square))
    their_flips = count_bits(flips(other, own, square))
    if_we_cannot_play = lead - 2 * their_flips - 1 if their_flips else lead + np.sign(lead)
    return lead + 2 * our_flips + 1 if our_flips else if_we_cannot_play
