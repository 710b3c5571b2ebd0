"""Extra planes for board games."""

from typing import Any, Literal, get_args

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
        rows, columns = game.board_shape()
        cells = [game.cell_of(action) for action in range(game.action_count())]
        # One entry more at the end of each, so that -1 stands for no move.
        self._cell_of = np.array([-1 if cell is None else cell for cell in [*cells, None]])
        onto = [np.flatnonzero(self._cell_of == cell) for cell in range(rows * columns)]
        self._actions_onto = np.full((max(map(len, onto)), rows * columns), -1)
        for cell, actions in enumerate(onto):
            self._actions_onto[: len(actions), cell] = actions

    def append(self, observations: Array, masks: Any = None, last_moves: Any = None, players: Any = None) -> Array:
        """What no plane needs may be left out."""
        if not self.names:
            return observations
        count, rows, columns, channels = observations.shape
        planes = np.empty((count, rows * columns, channels + len(self.names)), observations.dtype)
        for channel in range(channels):  # several times faster than one copy of such short rows
            planes[..., channel] = observations[..., channel].reshape(count, rows * columns)
        for channel, name in enumerate(self.names, channels):
            if name == "last_move":
                planes[..., channel] = self._cell_of[last_moves, None] == np.arange(rows * columns)
            elif name == "legal_moves":
                padded = np.column_stack([masks, np.zeros(count, masks.dtype)])
                planes[..., channel] = padded.take(self._actions_onto, axis=1).any(axis=1)
            else:
                planes[..., channel] = (players == 0)[:, None] if name == "first_player" else 1
        return planes.reshape(count, rows, columns, planes.shape[-1])
