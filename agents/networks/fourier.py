"""The geometry of a symmetric network, which its trained and its compiled form share."""

import math

import numpy as np

from bonspiel.envs.core import Array, InputError, Permutations
from bonspiel.envs.core.symmetry import turn_grid


def fourier_basis() -> Array:
    """Orthonormal rows: the group's four characters, then the entries of its 2x2 matrices, row by row."""
    points = np.moveaxis(np.indices((3, 3)) - 1, 0, -1)
    matrices = np.array([[turn_grid(points, which)[at] for at in ((2, 1), (1, 2))] for which in range(8)])
    turns, keeps_axes = np.linalg.det(matrices), 2 * abs(matrices[:, 0, 0]) - 1
    characters = np.array([np.ones(8), turns, keeps_axes, turns * keeps_axes])
    return np.vstack([characters / math.sqrt(8), matrices.reshape(8, 4).T / 2])


def turned_outputs(symmetries: Permutations, ownership: bool) -> Array:
    """For each symmetry, where its value, its logits and its cells' owners come from."""
    if len(symmetries) != 8:
        raise InputError("a symmetric network needs a game with eight symmetries")
    owners = [1 + symmetries.actions.shape[1] + symmetries.cells] * ownership
    return np.hstack([np.zeros((8, 1), int), 1 + symmetries.actions, *owners])
