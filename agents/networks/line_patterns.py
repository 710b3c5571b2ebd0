"""The patterns along the four lines through each empty cell.

A pattern is the four cells on each side of a cell. Its number is that of the side ahead times the number of possible
sides, plus that of the side behind.
"""

import functools
import itertools
from typing import NamedTuple

import numpy as np

from bonspiel.envs.core.lines import DIRECTIONS
from bonspiel.envs.kernels import Array

REACH = 4
"""The cells that a pattern covers on each side."""
# What a place of a pattern may hold.
_EMPTY = 0
_OWN = 1
_OTHER = 2
_EDGE = 3


def _all_sides() -> Array:
    """[side, place]: all that may lie on one side of a cell, nearest first. The edge fills the places beyond it."""
    sides = []
    for room in range(REACH + 1):
        for farthest_first in itertools.product((_EMPTY, _OWN, _OTHER), repeat=room):
            off_the_board = [_EDGE] * (REACH - room)
            sides.append([*reversed(farthest_first), *off_the_board])
    return np.array(sides)


def _table_rows(pairs: Array) -> Array:
    """[side ahead, side behind]: a pattern and its reverse share a row of the table."""
    rows = np.zeros((len(_SIDES), len(_SIDES)), np.uint16)
    ahead, behind = pairs.T
    rows[ahead, behind] = np.arange(len(pairs))
    rows[behind, ahead] = np.arange(len(pairs))
    return rows


_SIDES = _all_sides()
_PAIRS = np.transpose(np.triu_indices(len(_SIDES)))
"""[row of the table]: the numbers of its two sides, the lower one first."""
ROW_OF = _table_rows(_PAIRS)
PLACE_VALUES = np.outer([len(_SIDES), 1], 3 ** np.arange(REACH)).ravel()
"""What an own stone adds to a pattern's number, at each place ahead and then behind. The other's adds twice that."""
PATTERNS = _SIDES[_PAIRS].reshape(len(_PAIRS), 2 * REACH)
"""[row of the table, place]"""
ONE_HOT_PATTERNS = (PATTERNS[..., None] == [_OWN, _OTHER, _EDGE]).reshape(len(PATTERNS), -1).astype(np.float32)


@functools.cache
def rows_by_bits() -> Array:
    """The row for nine bits of own stones and then nine of the other side's, with the edge set in both."""
    ahead = 2 ** np.arange(REACH + 1, 2 * REACH + 1)
    behind = 2 ** np.arange(REACH)[::-1]
    both_planes = np.isin(_SIDES, (_OWN, _EDGE)) + 2 ** (2 * REACH + 1) * np.isin(_SIDES, (_OTHER, _EDGE))
    rows = np.zeros(4 ** (2 * REACH + 1), np.uint16)
    rows[(both_planes @ ahead)[:, None] + both_planes @ behind] = ROW_OF
    return rows


class Lines(NamedTuple):
    neighbours: Array  # [cell, direction, place] -> a cell, or the number of cells where that is off the board
    empty_patterns: Array  # [cell, direction]
    places: Array  # [cell] -> its place in a flat board with empty cells around it, on which no line wraps round
    steps: Array  # [direction] -> the distance between neighbours on that board


@functools.cache
def lines_of(rows: int, columns: int) -> Lines:
    cells = rows * columns
    padded = np.pad(np.arange(cells).reshape(rows, columns), REACH, constant_values=cells)
    distances = np.outer([1, -1], np.arange(1, REACH + 1)).ravel()  # ahead, and then behind
    origins = np.indices((rows, columns)).reshape(2, cells, 1, 1) + REACH
    offsets = np.transpose(DIRECTIONS)[:, None, :, None] * distances
    at_rows, at_columns = origins + offsets
    neighbours = padded[at_rows, at_columns]

    room = (neighbours < cells).reshape(cells, len(DIRECTIONS), 2, REACH).sum(axis=3)
    empty_sides = (3**room - 1) // 2  # an empty side comes right after all the sides that have less room
    stride = columns + REACH
    places = ((origins[0] * stride + origins[1]).ravel()).astype(np.uint64)
    steps = np.dot(DIRECTIONS, [stride, 1])
    return Lines(np.ascontiguousarray(neighbours), empty_sides @ [len(_SIDES), 1], places, steps)
