"""A Gomoku board as the bits of its rows, columns and diagonals, which tactics and the networks both read.

A line is one 64-bit number, with Black's stones in its low half and White's in its high half. A place beyond the edge
is set in both. A *window* is a run of cells as long as a winning line. It is a player's if the other has none of it.
"""

import functools
from typing import NamedTuple

import numpy as np

from bonspiel.agents.networks.line_patterns import REACH
from bonspiel.envs.core import copy_state
from bonspiel.envs.core.lines import CELLS, DIRECTIONS, STONES
from bonspiel.envs.gomoku.rules import Gomoku
from bonspiel.envs.kernels import Array, i64, jit, u64
from bonspiel.envs.kernels.bits import ALL, bit
from bonspiel.envs.kernels.streams import scrambled
from bonspiel.envs.kernels.vectors import Vector, aligned, loader

HALF = 32
LOW_HALF = u64(2**HALF - 1)
LINES_A_VECTOR = 8
load_lines = loader(LINES_A_VECTOR)

_PLACE = np.dtype([("line", np.uint8), ("bit", np.uint8)])
_COURSE = np.dtype([("origin", np.int16), ("step", np.int16)])
"""The cell of a line's bit is the origin plus so many steps."""


class LineBoard(NamedTuple):
    state: Array
    """Its cells and its number of stones follow the moves. Its header is that of the position set up."""
    lines: Array  # the rows from the top down, and then the others, longest first
    key: Array  # one entry, which tells positions apart
    places: Array  # [cell, direction]
    courses: Array  # [line]
    long_lines: int  # those that can hold a window, rounded up to whole vectors


@functools.cache
def _layout(size: int) -> tuple[Array, Array, Array, list[int]]:
    """The empty lines, the places, the courses, and each line's length."""
    found = []
    for direction, (down, right) in enumerate(DIRECTIONS):
        for row, column in np.ndindex(size, size):
            if not (0 <= row - down < size and 0 <= column - right < size):
                points = ((row + down * step, column + right * step) for step in range(size))
                cells = [size * y + x for y, x in points if y < size and 0 <= x < size]
                found.append((direction, down * size + right, cells))
    found.sort(key=lambda line: -len(line[2]))

    lines = np.full(len(found) + LINES_A_VECTOR, ALL)
    places = np.zeros((size * size, len(DIRECTIONS)), _PLACE)
    courses = np.zeros(len(lines), _COURSE)
    for line, (direction, step, cells) in enumerate(found):
        on_the_board = (2 ** len(cells) - 1) << REACH
        lines[line] ^= u64(on_the_board | on_the_board << HALF)
        places[cells, direction] = [(line, REACH + place) for place in range(len(cells))]
        courses[line] = cells[0] - REACH * step, step
    return lines, places, courses, [len(cells) for _, _, cells in found]


def new_line_board(game: Gomoku) -> LineBoard:
    lines, places, courses, lengths = _layout(game.size)
    long_lines = sum(length >= game.connect for length in lengths)
    return LineBoard(
        state=game.start(),
        lines=aligned(lines, np.uint64),
        key=np.zeros(1, np.uint64),
        places=places,
        courses=courses,
        long_lines=long_lines + -long_lines % LINES_A_VECTOR,
    )


@jit
def set_up(board: LineBoard, state: Array) -> None:
    for cell in range(len(board.places)):
        old_stone = board.state[CELLS + cell]
        if old_stone != state[CELLS + cell]:
            if old_stone:
                take_stone(board, cell, old_stone - 1)
            if state[CELLS + cell]:
                put_stone(board, cell, state[CELLS + cell] - 1)
    copy_state(state, board.state)


@jit
def put_stone(board: LineBoard, cell: int, player: int) -> None:
    board.state[u64(CELLS + cell)] = player + 1
    board.state[STONES] += 1
    _toggle(board, cell, player)


@jit
def take_stone(board: LineBoard, cell: int, player: int) -> None:
    board.state[u64(CELLS + cell)] = 0
    board.state[STONES] -= 1
    _toggle(board, cell, player)


@jit
def _toggle(board: LineBoard, cell: int, player: int) -> None:
    board.key[0] ^= scrambled(u64(2 * cell + player + 1))
    for direction in range(4):
        place = board.places[u64(cell), direction]
        board.lines[place.line] ^= bit(place.bit + HALF * player)


@jit
def cell_at(board: LineBoard, line: int, bit_in_half: int) -> int:
    course = board.courses[u64(line)]
    return i64(course.origin) + i64(course.step) * bit_in_half


@jit
def half_of(bits: Vector, player: int) -> Vector:
    """These functions take one line or a vector of them."""
    return (bits >> u64(HALF * player)) & LOW_HALF


@jit
def halves_exchanged(line: Vector) -> Vector:
    return (line << u64(HALF)) | (line >> u64(HALF))


@jit
def stones_in(line: Vector) -> Vector:
    return line & (halves_exchanged(line) ^ ALL)


@jit
def gaps_in(line: Vector) -> Vector:
    """The empty cells, in both halves."""
    return (line | halves_exchanged(line)) ^ ALL


@jit
def windows_in(line: Vector, length: int) -> tuple[Vector, Vector, Vector, Vector, Vector]:
    """The first bits of the windows that lack one stone, two, and so on up to five. Each player's are in its half."""
    stones = stones_in(line)
    gaps = gaps_in(line)
    full = stones
    one = gaps
    two = three = four = five = line ^ line
    for _ in range(length - 1):
        stones = stones >> u64(1)
        gaps = gaps >> u64(1)
        five = (five & stones) | (four & gaps)
        four = (four & stones) | (three & gaps)
        three = (three & stones) | (two & gaps)
        two = (two & stones) | (one & gaps)
        one = (one & stones) | (full & gaps)
        full = full & stones
    return one, two, three, four, five
