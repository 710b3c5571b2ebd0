"""Windows, the runs of cells in which a winning line could lie, and planes that count how full they are."""

import functools
from typing import NamedTuple

import numpy as np

from bonspiel.envs.core.lines import DIRECTIONS, LineGame
from bonspiel.envs.kernels import Array, kernel, u64

THREAT_PLANES = 14
_PLANE_OF = np.array([[0, -1, -1, -1], [1, 2, -1, -1], [3, 4, 5, -1], [-1, 6, -1, -1]])
"""[stones lacking - 1, windows of one direction - 1] -> one of a side's planes, or -1."""


class Windows(NamedTuple):
    cells: Array  # [window] -> its cells
    through: Array  # [cell] -> its windows, the first `counts[cell]` entries
    counts: Array


@functools.cache
def windows_of(size: int, length: int) -> Windows:
    cells = np.array(
        [
            [(row + down * step) * size + column + right * step for step in range(length)]
            for row, column in np.ndindex(size, size)
            for down, right in DIRECTIONS
            if row + down * (length - 1) < size and 0 <= column + right * (length - 1) < size
        ]
    )
    through, counts = np.zeros((size * size, 4 * length), np.int64), np.zeros(size * size, np.int64)
    for window, line in enumerate(cells):
        through[line, counts[line]] = window
        counts[line] += 1
    return Windows(cells, through, counts)


def with_threat_planes(game: LineGame, observations: Array) -> Array:
    """Appends, for each side and empty cell, half the number of directions with enough windows that lack few stones.

    Two windows of one direction make an open line, and two directions make a fork. `_PLANE_OF` lists the planes.
    """
    (count, size, _, channels), cells = observations.shape, game.action_count()
    planes, seen = np.empty((count, cells, channels + THREAT_PLANES), np.float32), np.empty((cells, 32), np.int8)
    _count(game, observations.reshape(count, cells, channels), windows_of(size, game.line_length()).cells, seen, planes)
    return planes.reshape(count, size, size, channels + THREAT_PLANES)


@kernel
def _count(game: LineGame, stones: Array, windows: Array, seen: Array, planes: Array) -> None:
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
        for cells in windows:
            own = other = 0
            for cell in cells:
                own, other = own + stones[row, u64(cell), 0], other + stones[row, u64(cell), 1]
            lacking, side, step = game.line_length() - own - other, int(own == 0), cells[1] - cells[0]
            if (own == 0) != (other == 0) and 1 <= lacking <= 4:
                kind = u64(16 * side + 4 * (lacking - 1) + (0 if step == 1 else step - game.board_shape()[0] + 2))
                for cell in cells:
                    plane = _PLANE_OF[u64(lacking - 1), u64(min(seen[u64(cell), kind], 3))]
                    seen[u64(cell), kind] += 1
                    if plane >= 0 and stones[row, u64(cell), u64(side)] == 0:
                        planes[row, u64(cell), u64(channels + side * THREAT_PLANES // 2 + plane)] += 0.5
