"""Every place on a board where a winning line could lie, and planes that count how full those places are."""

import functools
from typing import NamedTuple

import numpy as np

from bonspiel.envs.bits import u64
from bonspiel.envs.compiling import Array, kernel
from bonspiel.envs.gomoku.rules import Gomoku
from bonspiel.envs.lines import DIRECTIONS

THREAT_PLANES = 14
_PLANE_OF = np.array([[0, -1, -1, -1], [1, 2, -1, -1], [3, 4, 5, -1], [-1, 6, -1, -1]])
"""[stones lacking - 1, stretches of one direction - 1] -> one of a side's planes, or -1."""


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


def with_threat_planes(game: Gomoku, observations: Array) -> Array:
    """Appends, for each side and empty cell, half the number of directions with enough stretches that lack few stones.

    Two stretches of one direction make an open line, and two directions make a fork. `_PLANE_OF` lists the planes.
    """
    count, channels, cells = len(observations), observations.shape[3], game.size**2
    planes, seen = np.empty((count, cells, channels + THREAT_PLANES), np.float32), np.empty((cells, 32), np.int8)
    _count(
        game, observations.reshape(count, cells, channels), stretches_of(game.size, game.connect).cells, seen, planes
    )
    return planes.reshape(*observations.shape[:3], channels + THREAT_PLANES)


@kernel
def _count(game: Gomoku, stones: Array, stretches: Array, seen: Array, planes: Array) -> None:
    channels, counts = stones.shape[2], seen.flat
    for row in range(len(stones)):
        entries = planes[row].flat
        for entry in range(planes[row].size):
            entries[entry] = 0
        for entry in range(seen.size):
            counts[entry] = 0
        for cell in range(len(seen)):
            for channel in range(channels):
                planes[row, cell, channel] = stones[row, cell, channel]
        for cells in stretches:
            own = other = 0
            for cell in cells:
                own, other = own + stones[row, u64(cell), 0], other + stones[row, u64(cell), 1]
            lacking, side, step = game.connect - own - other, int(own == 0), cells[1] - cells[0]
            if (own == 0) != (other == 0) and 1 <= lacking <= 4:
                kind = u64(16 * side + 4 * (lacking - 1) + (0 if step == 1 else step - game.size + 2))
                for cell in cells:
                    plane = _PLANE_OF[u64(lacking - 1), u64(min(seen[u64(cell), kind], 3))]
                    seen[u64(cell), kind] += 1
                    if plane >= 0 and stones[row, u64(cell), u64(side)] == 0:
                        planes[row, u64(cell), u64(channels + side * THREAT_PLANES // 2 + plane)] += 0.5
