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

REACH, _EDGE = 4, 3
_SIDES = np.array(
    [
        [*cells[::-1], *[_EDGE] * (REACH - room)]
        for room in range(REACH + 1)
        for cells in itertools.product(range(3), repeat=room)
    ]
)
"""All that may lie on one side of a cell, nearest first: nothing (0), an own stone, the other's, or the edge."""
PLACE_VALUES = np.outer([len(_SIDES), 1], 3 ** np.arange(REACH)).ravel()
"""What an own stone adds to a pattern's number, at each place ahead and then behind. The other's adds twice that."""
_PAIRS = np.transpose(np.triu_indices(len(_SIDES)))
ROW_OF = np.zeros((len(_SIDES), len(_SIDES)), np.uint16)
"""A pattern and its reverse share a row of the table."""
ROW_OF[*_PAIRS.T] = ROW_OF[*_PAIRS.T[::-1]] = np.arange(len(_PAIRS))
PATTERNS = _SIDES[_PAIRS].reshape(len(_PAIRS), 2 * REACH)
"""[row of the table, place]"""
ONE_HOT_PATTERNS = (PATTERNS[..., None] == np.arange(1, 4)).reshape(len(PATTERNS), -1).astype(np.float32)
_SWAPPED_SIDES = (np.array([0, 2, 1, _EDGE])[_SIDES][:, None] == _SIDES).all(axis=2).argmax(axis=1)
ROWS_BY_PLAYER = np.stack([ROW_OF, ROW_OF[np.ix_(_SWAPPED_SIDES, _SWAPPED_SIDES)]]).reshape(2, -1)
"""[player, pattern], where patterns are numbered as player 0 sees them."""


class Lines(NamedTuple):
    neighbours: Array  # [cell, direction, place] -> a cell, or the number of cells where that is off the board
    empty_patterns: Array  # [cell, direction]


@functools.cache
def lines_of(rows: int, columns: int) -> Lines:
    numbers = np.pad(np.arange(rows * columns).reshape(rows, columns), REACH, constant_values=rows * columns)
    steps = np.outer([1, -1], np.arange(1, REACH + 1)).ravel()
    cells = np.indices((rows, columns)).reshape(2, -1, 1, 1) + REACH
    neighbours = numbers[*cells + np.transpose(DIRECTIONS)[:, None, :, None] * steps]
    room = (neighbours < rows * columns).reshape(-1, len(DIRECTIONS), 2, REACH).sum(axis=3)
    return Lines(np.ascontiguousarray(neighbours), (3**room - 1) // 2 @ [len(_SIDES), 1])
