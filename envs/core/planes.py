"""Extra planes for board games."""

from typing import Literal, get_args

import numpy as np

from bonspiel.envs.core.board import BoardGame
from bonspiel.envs.errors import unknown
from bonspiel.envs.kernels import Array, cached, u64

PlaneName = Literal["last_move", "legal_moves", "first_player", "ones"]
EXTRA_PLANES = get_args(PlaneName)
_LAST_MOVE, _LEGAL_MOVES, _FIRST_PLAYER, _ONES = range(len(EXTRA_PLANES))


class NamedPlanes:
    """Appends named planes to channels-last observations."""

    def __init__(self, game: BoardGame, names: tuple[str, ...]) -> None:
        for name in names:
            if name not in EXTRA_PLANES:
                raise unknown("plane", name, EXTRA_PLANES)
        self.names = names
        self._cell_of = cells_of_actions(game)
        self._kinds = np.array([EXTRA_PLANES.index(name) for name in names], np.int64)

    def append(
        self,
        observations: Array,
        masks: Array | None = None,
        last_moves: Array | None = None,
        players: Array | None = None,
    ) -> Array:
        """An argument may be left out if none of the planes needs it."""
        if not self.names:
            return observations
        count, rows, columns, channels = observations.shape
        planes = np.empty((count, rows, columns, channels + len(self.names)), observations.dtype)
        _append(
            np.ascontiguousarray(observations).reshape(count, rows * columns, channels),
            self._kinds,
            self._cell_of,
            _given(masks, "legal_moves" in self.names, (count, len(self._cell_of) - 1), np.int8),
            _given(last_moves, "last_move" in self.names, (count,), np.int64),
            _given(players, "first_player" in self.names, (count,), np.int64),
            planes.reshape(count, rows * columns, planes.shape[-1]),
        )
        return planes


def _given(array: Array | None, is_needed: bool, shape: tuple[int, ...], dtype: type) -> Array:
    """An argument of the one type that the kernel is compiled for, which is empty if no plane reads it."""
    if not is_needed:
        return np.empty((0,) * len(shape), dtype)
    assert array is not None
    return np.ascontiguousarray(array, dtype).reshape(shape)


@cached
def _append(
    observations: Array, kinds: Array, cell_of: Array, masks: Array, last_moves: Array, players: Array, planes: Array
) -> None:
    count, cells, channels = observations.shape
    for row in range(count):
        for channel in range(channels):
            for cell in range(cells):
                planes[row, cell, channel] = observations[row, cell, channel]
        for number, kind in enumerate(kinds):
            channel = u64(channels + number)
            is_full = kind == _ONES or (kind == _FIRST_PLAYER and players[row] == 0)
            for cell in range(cells):
                planes[row, cell, channel] = is_full
            if kind == _LAST_MOVE and 0 <= last_moves[row] < len(cell_of) and cell_of[last_moves[row]] >= 0:
                planes[row, cell_of[last_moves[row]], channel] = 1
            for action in range(masks.shape[1] if kind == _LEGAL_MOVES else 0):
                if cell_of[action] >= 0:  # it takes the larger and does not branch, since masks are hard to predict
                    cell = u64(cell_of[action])
                    planes[row, cell, channel] = max(planes[row, cell, channel], np.int8(masks[row, action] != 0))


def cells_of_actions(game: BoardGame) -> Array:
    """[action] -> the cell that it points at, or -1. An extra last entry lets the action -1 stand for no move."""
    cells = np.full(game.action_count() + 1, -1)
    for action in range(game.action_count()):
        cell = game.cell_of(action)
        if cell is not None:
            cells[action] = cell
    return cells
