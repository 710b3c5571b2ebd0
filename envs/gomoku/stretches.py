"""Every place on a board where a winning line could lie, and planes that count how full those places are."""

import functools
from typing import NamedTuple

import numpy as np

from bonspiel.envs.compiling import Array, kernel
from bonspiel.envs.gomoku.rules import Gomoku
from bonspiel.envs.lines import DIRECTIONS

THREAT_PLANES = 8


class Stretches(NamedTuple):
    cells: Array  # [stretch] -> its cells
    through: Array  # [cell] -> its stretches, the first `counts[cell]` entries
    counts: Array
    all: Array


@functools.cache
def stretches_of(size: int, length: int) -> Stretches:
    cells = np.array(
        [
            [(row + down * step) * size + column + right * step for step in range(length)]
            for row, column in np.ndindex(size, size)
            for down, right in DIRECTIONS
            if row + down * (length - 1) < size and 0 <= column + right * (length - 1) < size
        ]
    )
    through, counts = np.zeros((size * size, 4 * length), np.int64), np.zeros(size * size, np.int64)
    for stretch, line in enumerate(cells):
        through[line, counts[line]] = stretch
        counts[line] += 1
    return Stretches(cells, through, counts, np.arange(len(cells)))


def threat_planes(game: Gomoku, observations: Array) -> Array:
    """For each side and empty cell: its stretches that lack only 1, 2, 3 or 4 stones, as a quarter of their number."""
    planes = np.zeros((len(observations), game.size**2, THREAT_PLANES), np.float32)
    stones = observations.reshape(len(observations), game.size**2, 2)
    _count(game, stones, stretches_of(game.size, game.connect).cells, planes)
    return planes.reshape(len(observations), game.size, game.size, THREAT_PLANES)


@kernel
def _count(game: Gomoku, stones: Array, stretches: Array, planes: Array) -> None:
    for row in range(len(stones)):
        for cells in stretches:
            own = other = 0
            for cell in cells:
                own, other = own + stones[row, np.uint64(cell), 0], other + stones[row, np.uint64(cell), 1]
            lacking = game.connect - own - other
            if (own == 0) != (other == 0) and 1 <= lacking <= 4:
                for cell in cells:
                    empty = 1 - stones[row, np.uint64(cell), 0] - stones[row, np.uint64(cell), 1]
                    planes[row, np.uint64(cell), np.uint64(4 * (own == 0) + lacking - 1)] += 0.25 * empty
