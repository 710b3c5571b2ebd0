"""Other forms of curling's observations and actions: the mirror, and the planes and grid of the KR-DL-UCT study."""

import functools

import numpy as np

from bonspiel.envs.curling.aiming import aim_at_stop
from bonspiel.envs.curling.rules import SEEN_SHOT
from bonspiel.envs.curling.sheet import DC1, HALF_WIDTH, RADIUS, STONES, Physics, from_official, to_official
from bonspiel.envs.kernels import Array

GRID = 32
PLANES = 29
_CELL = (4.75 / GRID, 0.2571875)
_BACK_LINE = 3.05
_PLANE_OF_SHOT = np.array([4, 8, 4, 9, 5, 9, 5, 9, 5, 9, 5, 9, 6, 10, 7, 11])


class Mirror:
    """Symmetry 1 swaps left and right."""

    def __len__(self) -> int:
        return 2

    def turn_observations(self, observations: Array, which: Array) -> Array:
        turned = observations.copy()
        turned[which == 1, 0:SEEN_SHOT:3] *= -1
        return turned

    def turn_actions(self, actions: Array, which: Array) -> Array:
        mirrored = actions * (-1, 1, -1)
        mirrored[actions[:, 2] == 0, 2] = -1  # a turn of zero is spin +1, and so is minus zero
        return np.where(which[:, None] == 1, mirrored, actions)

    restore_actions = turn_actions

    def turn_masks(self, masks: Array, which: Array) -> Array:
        return masks

    restore_masks = turn_masks


def study_planes(physics: Physics, observations: Array) -> Array:
    """32x32x29 planes from flat observations. Rows run across the sheet and columns along it, as in `dc1`."""
    stones = observations[:, :SEEN_SHOT].reshape(-1, STONES, 3).astype(np.float64)
    points, present = stones[..., :2] * (HALF_WIDTH, physics.hog_line), stones[..., 2] > 0
    distances = np.where(present, np.hypot(points[..., 0], points[..., 1]), np.inf)
    cells = ((to_official(DC1, points) - (0, _BACK_LINE)) / _CELL).astype(int).clip(0, GRID - 1)
    overall_ranks = _ranks(distances)
    team_ranks = _ranks(distances.reshape(-1, 2, STONES // 2)).reshape(-1, STONES)

    planes = np.zeros((len(observations), GRID, GRID, PLANES), np.int8)
    planes[..., 2:4] = 1
    shots = np.rint(observations[:, SEEN_SHOT] * (STONES - 1)).astype(int).clip(0, STONES - 1)
    planes[np.arange(len(shots)), :, :, _PLANE_OF_SHOT[shots]] = 1
    game, stone = np.nonzero(present)
    at, team = (game, *cells[game, stone].T), stone // (STONES // 2)
    planes[*at, 2] = 0
    planes[*at, team] = 1
    planes[*at, 12] = distances[game, stone] < physics.house + RADIUS
    planes[*at, 13 + 4 * team + team_ranks[game, stone].clip(max=3)] = 1
    planes[*at, 21 + overall_ranks[game, stone].clip(max=7)] = 1
    return planes


def _ranks(distances: Array) -> Array:
    return distances.argsort(axis=-1, kind="stable").argsort(axis=-1)


@functools.cache
def grid_actions(physics: Physics) -> Array:
    """The action for each index `2 * (32 * row + column) + flag`: 7 columns of take-outs, then 25 of draws."""
    actions = np.empty((GRID, GRID, 2, 3))
    for row, column in np.ndindex(GRID, GRID):
        official = (row + 0.5) * _CELL[0], (column + 0.5) * 0.28125 - (6 if column < 7 else 0)
        across, along = aim_at_stop(physics, complex(*from_official(DC1, np.array(official))))
        actions[row, column] = (across, along, 1), (across, along, -1)
    return actions.reshape(-1, 3)
