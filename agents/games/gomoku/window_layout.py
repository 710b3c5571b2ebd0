"""What the `windows` network and its tables agree on. It needs no torch."""

import numpy as np

from bonspiel.envs.gomoku.rules import Gomoku
from bonspiel.envs.kernels import Array

KIND = "windows"
NEAR = 3
"""An empty cell is rated if a stone lies within so many steps along one of its lines."""
WINDOW_KINDS = 6
"""The mover's windows that lack one stone, two and three, and then the other side's."""
RULE_ROWS = 4


def rule_rows(game: Gomoku) -> list[int]:
    """The rows of the network's biases for Black to move, and for White. Caro takes those of the nearest rule."""
    return [2, 3] if game.renju else [int(game.exact)] * 2


def far_logits(size: int) -> Array:
    """For the cells that are not rated. They fall away from the centre, so a game begins near that."""
    distances = abs(np.arange(size, dtype=np.float32) - (size - 1) / 2)
    return -np.add.outer(distances, distances).ravel()
