"""Extra planes for board games."""

from typing import Literal, get_args

import numpy as np

from bonspiel.envs.core.board import BoardGame
from bonspiel.envs.errors import unknown
from bonspiel.envs.kernels import Array

PlaneName = Literal["last_move", "legal_moves", "first_player", "ones"]
EXTRA_PLANES = get_args(PlaneName)


class NamedPlanes:
    """Appends named planes to channels-last observations."""

    def __init__(self, game: BoardGame, names: tuple[str, ...]) -> None:
        for name in names:
            if name not in EXTRA_PLANES:
                raise unknown("plane", name, EXTRA_PLANES)
        self.names = names
        self._cell_of = cells_of_actions(game)
        self._actions_onto = _actions_onto_cells(game, self._cell_of)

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
        cells = rows * columns
        planes = np.empty((count, cells, channels + len(self.names)), observations.dtype)
        for channel in range(channels):  # this is several times faster than one copy of such short rows
            planes[..., channel] = observations[..., channel].reshape(count, cells)
        for channel, name in enumerate(self.names, channels):
            if name == "last_move":
                assert last_moves is not None
                planes[..., channel] = self._cell_of[last_moves, None] == np.arange(cells)
            elif name == "legal_moves":
                assert masks is not None
                planes[..., channel] = self._legal_cells(masks)
            elif name == "first_player":
                assert players is not None
                planes[..., channel] = players[:, None] == 0
            else:
                planes[..., channel] = 1
        return planes.reshape(count, rows, columns, planes.shape[-1])

    def _legal_cells(self, masks: Array) -> Array:
        """Whether some legal action points at each cell."""
        padded = np.column_stack([masks, np.zeros(len(masks), masks.dtype)])  # the action -1 is never legal
        return np.asarray(padded.take(self._actions_onto, axis=1).any(axis=1))


def cells_of_actions(game: BoardGame) -> Array:
    """[action] -> the cell that it points at, or -1. An extra last entry lets the action -1 stand for no move."""
    cells = np.full(game.action_count() + 1, -1)
    for action in range(game.action_count()):
        cell = game.cell_of(action)
        if cell is not None:
            cells[action] = cell
    return cells


def _actions_onto_cells(game: BoardGame, cell_of: Array) -> Array:
    """A column for each cell, which lists the actions that point at it and is padded with -1."""
    rows, columns = game.board_shape()
    actions_by_cell = [np.flatnonzero(cell_of == cell) for cell in range(rows * columns)]
    most_actions = max(len(actions) for actions in actions_by_cell)
    table = np.full((most_actions, rows * columns), -1)
    for cell, actions in enumerate(actions_by_cell):
        table[: len(actions), cell] = actions
    return table
