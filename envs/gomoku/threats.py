"""Windows, the runs of cells in which a winning line could lie, and planes that count how full they are."""

import functools
from typing import NamedTuple

import numpy as np

from bonspiel.envs.core.lines import DIRECTIONS, LineGame
from bonspiel.envs.kernels import Array, jit, kernel, u64

_PLANES_A_SIDE = 7
THREAT_PLANES = 2 * _PLANES_A_SIDE
_PLANE_OF = np.array(
    [
        [0, -1, -1, -1],
        [1, 2, -1, -1],
        [3, 4, 5, -1],
        [-1, 6, -1, -1],
    ]
)
"""[stones lacking - 1, windows of one direction - 1] -> one of a side's planes, or -1."""
_MOST_LACKING = 4
"""A window that lacks more stones than this is no threat."""
_WINDOW_KINDS = 2 * _MOST_LACKING * len(DIRECTIONS)
"""Windows are counted apart for each side, number of stones lacking, and direction."""


class Windows(NamedTuple):
    cells: Array  # [window] -> its cells
    through: Array  # [cell] -> its windows, the first `counts[cell]` entries
    counts: Array  # [cell] -> the number of its windows


@functools.cache
def windows_of(size: int, length: int) -> Windows:
    windows = []
    for row, column in np.ndindex(size, size):
        for down, right in DIRECTIONS:
            last_row = row + down * (length - 1)
            last_column = column + right * (length - 1)
            if last_row < size and 0 <= last_column < size:
                windows.append([(row + down * step) * size + column + right * step for step in range(length)])
    cells = np.array(windows)
    through = np.zeros((size * size, len(DIRECTIONS) * length), np.int64)
    counts = np.zeros(size * size, np.int64)
    for window, line in enumerate(cells):
        through[line, counts[line]] = window
        counts[line] += 1
    return Windows(cells, through, counts)


def with_threat_planes(game: LineGame, observations: Array) -> Array:
    """Appends, for each side and empty cell, half the number of directions with enough windows that lack few stones.

    Two windows of one direction make an open line, and two directions make a fork. `_PLANE_OF` lists the planes.
    """
    count, size, _, channels = observations.shape
    cells = game.cell_count()
    stones = observations.reshape(count, cells, channels)
    windows = windows_of(size, game.line_length()).cells
    tallies = np.empty((cells, _WINDOW_KINDS), np.int8)
    planes = np.empty((count, cells, channels + THREAT_PLANES), np.float32)
    _fill_planes(game, stones, windows, tallies, planes)
    return planes.reshape(count, size, size, channels + THREAT_PLANES)


@kernel
def _fill_planes(game: LineGame, stones: Array, windows: Array, tallies: Array, planes: Array) -> None:
    """`tallies` is scratch space, which counts the windows of each kind through each cell."""
    channels = stones.shape[2]
    for row in range(len(stones)):
        _clear(planes[row])
        _clear(tallies)
        for cell in range(len(tallies)):
            for channel in range(channels):
                planes[row, cell, channel] = stones[row, cell, channel]
        for window in windows:
            _add_window(game, stones[row], window, tallies, planes[row])


@jit
def _clear(array: Array) -> None:
    entries = array.flat
    for entry in range(array.size):
        entries[entry] = 0


@jit
def _add_window(game: LineGame, stones: Array, window: Array, tallies: Array, planes: Array) -> None:
    """If just one side has stones in a window, count it as a threat of that side's on each of its empty cells."""
    own = 0
    other = 0
    for cell in window:
        own += stones[u64(cell), 0]
        other += stones[u64(cell), 1]
    lacking = game.line_length() - own - other
    has_one_side = (own == 0) != (other == 0)
    if not (has_one_side and 1 <= lacking <= _MOST_LACKING):
        return
    side = int(own == 0)
    kind = u64((side * _MOST_LACKING + lacking - 1) * len(DIRECTIONS) + _direction_of(game, window))
    first_plane = stones.shape[1] + side * _PLANES_A_SIDE
    for cell in window:
        earlier_windows = min(tallies[u64(cell), kind], 3)
        plane = _PLANE_OF[u64(lacking - 1), u64(earlier_windows)]
        tallies[u64(cell), kind] += 1
        if plane >= 0 and stones[u64(cell), u64(side)] == 0:
            planes[u64(cell), u64(first_plane + plane)] += 0.5


@jit
def _direction_of(game: LineGame, window: Array) -> int:
    """0, 1, 2 or 3, for a window whose cells are 1, size - 1, size or size + 1 apart."""
    size, _ = game.board_shape()
    step = window[1] - window[0]
    return 0 if step == 1 else step - size + 2
