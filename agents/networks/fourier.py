"""The geometry of a symmetric network, which its trained and its compiled form share."""

import math

import numpy as np

from bonspiel.envs.core import Array, InputError, Permutations
from bonspiel.envs.core.symmetry import turn_grid

SYMMETRIES = 8
"""Those of a square."""


def fourier_basis() -> Array:
    """Orthonormal rows: the group's four characters, then the entries of its 2x2 matrices, row by row."""
    matrices = np.array([_matrix_of(which) for which in range(SYMMETRIES)])
    determinants = np.linalg.det(matrices)
    keeps_axes = np.where(matrices[:, 0, 0] != 0, 1, -1)
    characters = np.array([np.ones(SYMMETRIES), determinants, keeps_axes, determinants * keeps_axes])
    entries = matrices.reshape(SYMMETRIES, 4).T
    return np.vstack([characters / math.sqrt(SYMMETRIES), entries / 2])


def _matrix_of(which: int) -> Array:
    """What a symmetry does to a step down and to a step right, read off a turned 3x3 grid of offsets."""
    offsets = np.moveaxis(np.indices((3, 3)) - 1, 0, -1)
    turned = turn_grid(offsets, which)
    return np.array([turned[2, 1], turned[1, 2]])


def turned_outputs(symmetries: Permutations, ownership: bool) -> Array:
    """For each symmetry, where its value, its logits and its cells' owners come from."""
    if len(symmetries) != SYMMETRIES:
        raise InputError("a symmetric network needs a game with eight symmetries")
    parts = [np.zeros((SYMMETRIES, 1), int), 1 + symmetries.actions]
    if ownership:
        first_owner = 1 + symmetries.actions.shape[1]
        parts.append(first_owner + symmetries.cells)
    return np.hstack(parts)
