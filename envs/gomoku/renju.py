"""Renju's forbidden moves: Black may not make an overline, two fours or two open threes, except with a five.

A line is read as two sets of 11 bits, Black's stones and the empty cells, with the new stone at bit 5.
"""

from bonspiel.envs.core.lines import CELLS, DIRECTIONS
from bonspiel.envs.kernels import Array, count_bits, i64, jit, kernel, lowest_bit, recursive, stack_matrix, u64
from bonspiel.envs.kernels.deferred import deferred

_BLACK = 1
"""A cell that holds one of Black's stones has this value."""
_MIDDLE = 5
"""The new stone's bit in a line."""
_LARGEST_SIZE = 20

# The verdicts on a move.
_ALLOWED = 0
_FIVE = 1
_OVERLINE = 2
_TWO_FOURS = 3
_TWO_THREES = 4
_FOULS_IN_WORDS = {_OVERLINE: "a line of six or more", _TWO_FOURS: "two fours", _TWO_THREES: "two open threes"}

_FEWEST_NEIGHBOURS = 4
"""Two threes through a cell need this many other stones, and so do two fours in one line."""


@deferred
def is_forbidden(state: Array, size: int, cell: int) -> int:
    """1 if Black may not play on an empty cell, and otherwise 0."""
    row, column = divmod(cell, size)
    if _black_neighbours(state, size, row, column) < _FEWEST_NEIGHBOURS:
        return 0
    board = stack_matrix(_LARGEST_SIZE, _LARGEST_SIZE)  # stones are tried on a copy, since threads may share a state
    _copy_cells(state, size, board)
    return int(_verdict(board, size, row, column) > _FIVE)


def foul_in_words(state: Array, size: int, cell: int) -> str:
    """What a stone of Black's would make on a forbidden cell."""
    return _FOULS_IN_WORDS[_verdict_on(state, size, cell)]


@kernel
def _verdict_on(state: Array, size: int, cell: int) -> int:
    row, column = divmod(cell, size)
    board = stack_matrix(_LARGEST_SIZE, _LARGEST_SIZE)
    _copy_cells(state, size, board)
    return _verdict(board, size, row, column)


@jit
def has_two_threes(state: Array, size: int, cell: int) -> bool:
    """Whether a stone of Black's would make threes in two lines, be they true ones or false."""
    row, column = divmod(cell, size)
    board = stack_matrix(_LARGEST_SIZE, _LARGEST_SIZE)
    _copy_cells(state, size, board)
    lines_with_a_three = 0
    for down, right in DIRECTIONS:
        black, empty = _line(board, size, row, column, down, right)
        lines_with_a_three += _open_four_cells(black, empty) != 0
    return lines_with_a_three > 1


@jit
def _copy_cells(state: Array, size: int, board: Array) -> None:
    for row in range(size):
        for column in range(size):
            board[row, column] = state[CELLS + row * size + column]


@jit
def _black_neighbours(state: Array, size: int, row: int, column: int) -> int:
    """The number of Black's stones that are near enough to share a five with a cell."""
    neighbours = 0
    for down, right in DIRECTIONS:
        for step in range(-4, 5):
            at_row = row + step * down
            at_column = column + step * right
            if u64(at_row) < u64(size) and u64(at_column) < u64(size):
                neighbours += state[CELLS + at_row * size + at_column] == _BLACK
    return neighbours


@recursive
def _verdict(board: Array, size: int, row: int, column: int) -> int:
    fours = 0
    lines_with_a_three = 0
    has_overline = False
    for down, right in DIRECTIONS:
        black, empty = _line(board, size, row, column, down, right)
        length = _run_length(black)
        if length == 5:
            return i64(_FIVE)
        has_overline |= length > 5
        fours += _count_fours(black, empty)
        lines_with_a_three += _open_four_cells(black, empty) != 0
    if has_overline or fours > 1:
        return i64(_OVERLINE if has_overline else _TWO_FOURS)
    if lines_with_a_three < 2:
        return i64(_ALLOWED)

    # A three counts only if the move that makes it an open four is itself allowed, and is no five.
    board[row, column] = _BLACK
    threes = 0
    for down, right in DIRECTIONS:
        black, empty = _line(board, size, row, column, down, right)
        cells = _open_four_cells(black, empty)
        while cells:
            step = i64(lowest_bit(u64(cells))) - _MIDDLE
            if _verdict(board, size, row + step * down, column + step * right) == _ALLOWED:
                threes += 1
                break
            cells &= cells - 1
    board[row, column] = 0
    return i64(_TWO_THREES if threes > 1 else _ALLOWED)


@jit
def _line(board: Array, size: int, row: int, column: int, down: int, right: int) -> tuple[int, int]:
    """Black's stones and the empty cells on one line through a cell, with a new stone on that cell."""
    black = empty = 0
    for bit in range(2 * _MIDDLE + 1):
        step = bit - _MIDDLE
        at_row = row + step * down
        at_column = column + step * right
        if u64(at_row) < u64(size) and u64(at_column) < u64(size):
            black |= (board[at_row, at_column] == _BLACK) << bit
            empty |= (board[at_row, at_column] == 0) << bit
    new_stone = 1 << _MIDDLE
    return black | new_stone, empty & ~new_stone


@jit
def _run_length(black: int) -> int:
    """The length of the unbroken run through the new stone."""
    first = last = _MIDDLE
    while first > 0 and black >> (first - 1) & 1:
        first -= 1
    while black >> (last + 1) & 1:
        last += 1
    return last - first + 1


@jit
def _count_fours(black: int, empty: int) -> int:
    """The fours in a line. An open four fills two windows with the same stones, and counts once."""
    count = 0
    counted_stones = 0
    for first in range(1, _MIDDLE + 1):
        window = 0b11111 << first
        ends = 0b1000001 << (first - 1)  # a stone on one of these would make the five an overline
        stones = black & window
        if count_bits(u64(stones)) == 4 and empty & window and not black & ends and stones != counted_stones:
            count += 1
            counted_stones = stones
    return count


@jit
def _open_four_cells(black: int, empty: int) -> int:
    """Where one more stone would give four in a row that can become exactly five at both ends."""
    cells = 0
    for first in range(2, _MIDDLE + 1):
        window = 0b1111 << first
        ends = 0b100001 << (first - 1)
        beyond = 0b10000001 << (first - 2)
        if count_bits(u64(black & window)) == 3 and empty & ends == ends and not black & beyond:
            cells |= empty & window
    return cells
