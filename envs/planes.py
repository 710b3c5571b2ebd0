"""Extra planes for board games."""

import numpy as np

from bonspiel.envs.board import BoardGame
from bonspiel.envs.compiling import Array
from bonspiel.envs.errors import unknown

EXTRA_PLANES = ("last_move", "legal_moves", "first_player", "ones")


class ExtraPlanes:
    """Appends named planes to channels-last observations."""

    def __init__(self, game: BoardGame, names: tuple[str, ...]) -> None:
        for name in names:
            if name not in EXTRA_PLANES:
                raise unknown("plane", name, EXTRA_PLANES)
        self.names = names
        rows, columns = game.board_shape()
        # The row after the last action stays empty, so that -1, no move yet, marks nothing.
        self._cells = np.zeros((game.action_count() + 1, rows * columns), np.float32)
        for action in range(game.action_count()):
            if (cell := game.cell_of(action)) is not None:
                self._cells[action, cell] = 1

    def append(self, observations: Array, masks: Array, last_moves: Array, players: Array) -> Array:
        if not self.names:
            return observations
        count, rows, columns, channels = observations.shape
        planes = np.empty((count, rows * columns, channels + len(self.names)), observations.dtype)
        planes[..., :channels] = observations.reshape(count, rows * columns, channels)
        for channel, name in enumerate(self.names, channels):
            if name == "last_move":
                planes[..., channel] = self._cells[last_moves]
            elif name == "legal_moves":
                planes[..., channel] = masks @ self._cells[:-1] > 0
            else:
                planes[..., channel] = (players == 0)[:, None] if name == "first_player" else 1
        return planes.reshape(count, rows, columns, planes.shape[-1])
