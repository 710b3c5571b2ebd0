"""The last few squares of a Reversi game, where sorting moves and hashing positions cost more than they save.

Margins here are in whole discs. Each search asks only whether the mover's margin is above `alpha`, and returns a bound.
"""

import numpy as np

from bonspiel.agents.games.reversi.stability import BEYOND_ANY_MARGIN, best_margin
from bonspiel.envs.kernels import jit, recursive
from bonspiel.envs.kernels.bits import NONE, bit, count_bits, i64, lowest_bit, u64, without_lowest
from bonspiel.envs.reversi.bitboards import flips, margin, place, placements

_MIN_EMPTIES_TO_COUNT_STABLE_DISCS = 5
_QUADRANTS = np.array([0x0F0F0F0F << shift for shift in (0, 4, 32, 36)], np.uint64)
_QUADRANT_OF = np.array([_QUADRANTS[square // 32 * 2 + square % 8 // 4] for square in range(64)])
_FIRST_COLUMN = u64(0x0101010101010101)
"""A product with it gathers a diagonal in the top byte."""
_COLUMN_TO_TOP_BYTE = u64(0x0102040810204080)


def _diagonal(square: int, slope: int) -> int:
    return sum(1 << other for other in range(64) if other // 8 - square // 8 == slope * (other % 8 - square % 8))


def _flips_in_a_full_line(place: int, own: int) -> int:
    below = [place - other - 1 for other in range(place) if own >> other & 1]
    above = [other - place - 1 for other in range(place + 1, 8) if own >> other & 1]
    return min(below, default=0) + min(above, default=0)


_DIAGONALS = np.array([[_diagonal(square, slope) for slope in (1, -1)] for square in range(64)], np.uint64)
_LAST_FLIPS = np.array([[_flips_in_a_full_line(place, own) for own in range(256)] for place in range(8)], np.uint8)
"""[place in a line, the mover's discs there as a byte]"""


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


@recursive
def solve_few(own: int, other: int, empty: int, odd: int, alpha: int) -> tuple[int, int]:
    """The bound and the nodes searched, with four or more empty squares. Moves in `odd` regions go first."""
    empties = count_bits(empty)
    if empties >= _MIN_EMPTIES_TO_COUNT_STABLE_DISCS:
        ceiling = best_margin(own, other, empty, alpha)
        if ceiling <= alpha:
            return ceiling, 1

    squares = placements(own, other, empty)
    if not squares:
        if not placements(other, own, empty):
            return margin(own, other, own | other | empty), 1
        value, nodes = solve_few(other, own, empty, odd, -alpha - 1)
        return -value, nodes + 1

    best = -BEYOND_ANY_MARGIN
    nodes = 1
    while squares and best <= alpha:
        square = _first_by_parity(squares, odd)
        squares ^= bit(square)
        next_own, next_other = place(own, other, square)
        next_odd = odd ^ _QUADRANT_OF[u64(square)]
        if empties > 4:
            value, searched = solve_few(next_own, next_other, empty ^ bit(square), next_odd, -alpha - 1)
        else:
            value, searched = _three_squares(next_own, next_other, empty ^ bit(square), next_odd, -alpha - 1)
        nodes += searched
        best = max(best, -value)
    return best, nodes


@jit
def _first_by_parity(squares: int, odd: int) -> int:
    preferred = squares & odd
    return lowest_bit(preferred if preferred else squares)


@jit
def _three_squares(own: int, other: int, empty: int, odd: int, alpha: int) -> tuple[int, int]:
    sign = 1
    squares = placements(own, other, empty)
    if not squares:
        squares = placements(other, own, empty)
        if not squares:
            return margin(own, other, own | other | empty), 1
        own, other = other, own
        alpha = -alpha - 1
        sign = -1

    best = -BEYOND_ANY_MARGIN
    nodes = 1
    while squares and best <= alpha:
        square = _first_by_parity(squares, odd)
        squares ^= bit(square)
        next_own, next_other = place(own, other, square)
        best = max(best, -_two_squares(next_own, next_other, empty ^ bit(square)))
        nodes += 3
    return sign * best, nodes


@jit
def _two_squares(own: int, other: int, empty: int) -> int:
    """Both moves are always tried, which is quicker than the branches of a cut-off."""
    best = _best_of_two(own, other, empty)
    if best > -BEYOND_ANY_MARGIN:
        return best
    after_pass = _best_of_two(other, own, empty)
    if after_pass > -BEYOND_ANY_MARGIN:
        return -after_pass
    return margin(own, other, own | other | empty)


@jit
def _best_of_two(own: int, other: int, empty: int) -> int:
    """Below any margin if the mover can play on neither square."""
    first = lowest_bit(empty)
    second = lowest_bit(without_lowest(empty))
    return max(_in_turn(own, other, first, second), _in_turn(own, other, second, first))


@jit
def _in_turn(own: int, other: int, square: int, last: int) -> int:
    flipped = flips(own, other, square)
    value = -_last_square(other ^ flipped, own | flipped | bit(square), last)
    return value if flipped else -BEYOND_ANY_MARGIN


@jit
def _last_square(own: int, other: int, square: int) -> int:
    lead = count_bits(own) - count_bits(other)
    our_flips = _count_last_flips(own, square)
    their_flips = _count_last_flips(other, square)
    if_we_cannot_play = lead - 2 * their_flips - 1 if their_flips else lead + np.sign(lead)
    return lead + 2 * our_flips + 1 if our_flips else if_we_cannot_play


@jit
def _count_last_flips(own: int, square: int) -> int:
    """Every other square is full, so the mover's discs alone tell."""
    row = u64(square) >> u64(3)
    column = u64(square) & u64(7)
    count = i64(_LAST_FLIPS[column, (own >> (u64(8) * row)) & u64(255)])
    count += _LAST_FLIPS[row, ((own >> column) & _FIRST_COLUMN) * _COLUMN_TO_TOP_BYTE >> u64(56)]
    for slope in range(2):
        count += _LAST_FLIPS[column, (own & _DIAGONALS[u64(square), slope]) * _FIRST_COLUMN >> u64(56)]
    return count
