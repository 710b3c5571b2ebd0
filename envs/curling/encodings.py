"""Other forms of curling's observations and actions: the mirror, and the planes and grid of the KR-DL-UCT study."""

import functools

import numpy as np

from bonspiel.envs.curling.aiming import aim_at_stop
from bonspiel.envs.curling.entries import SEEN_SHOT
from bonspiel.envs.curling.sheet import (
    DC1,
    HALF_WIDTH,
    RADIUS,
    STONES,
    TEAM_STONES,
    Physics,
    from_official,
    to_official,
)
from bonspiel.envs.kernels import Array

GRID = 32
"""The rows and the columns of the planes, and of the grid of shots."""
PLANES = 29

# Lengths in metres, in the official frame of `dc1`.
_CELL_WIDTH = 2 * HALF_WIDTH / GRID
_PLANE_CELL_LENGTH = 0.2571875
_SHOT_CELL_LENGTH = 0.28125
_BACK_LINE = 3.05
_TAKE_OUT_COLUMNS = 7
_TAKE_OUT_OVERSHOOT = 6
"""A shot in one of the columns of take-outs would stop this much further on than its cell."""

# Plane 0 marks the observer's stones, and plane 1 the other team's.
_EMPTY_PLANE = 2
_ONES_PLANE = 3
_PLANE_OF_SHOT = np.array([4, 8, 4, 9, 5, 9, 5, 9, 5, 9, 5, 9, 6, 10, 7, 11])
"""One of planes 4 to 11 is all ones, according to the number of the stone to throw."""
_IN_HOUSE_PLANE = 12
# The rest rank the stones by nearness to the tee. The last plane of each group also takes all the later ranks.
_TEAM_RANK_PLANES = 13  # within the observer's team, and then within the other
_TEAM_RANKS = 4
_OVERALL_RANK_PLANES = 21
_OVERALL_RANKS = 8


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
    count = len(observations)
    planes = np.zeros((count, GRID, GRID, PLANES), np.int8)
    planes[..., _EMPTY_PLANE : _ONES_PLANE + 1] = 1
    shots = np.rint(observations[:, SEEN_SHOT] * (STONES - 1)).astype(int)
    shots = shots.clip(0, STONES - 1)
    planes[np.arange(count), :, :, _PLANE_OF_SHOT[shots]] = 1

    stones = observations[:, :SEEN_SHOT].reshape(-1, STONES, 3).astype(np.float64)
    points = stones[..., :2] * (HALF_WIDTH, physics.hog_line)
    present = stones[..., 2] > 0
    _mark_stones(physics, points, present, planes)
    return planes


def _mark_stones(physics: Physics, points: Array, present: Array, planes: Array) -> None:
    distances = np.where(present, np.hypot(points[..., 0], points[..., 1]), np.inf)
    overall_ranks = _ranks(distances)
    team_ranks = _ranks(distances.reshape(-1, 2, TEAM_STONES)).reshape(-1, STONES)

    game, stone = np.nonzero(present)
    row, column = _cells_of(points[game, stone]).T
    team = stone // TEAM_STONES
    team_rank = team_ranks[game, stone].clip(max=_TEAM_RANKS - 1)
    overall_rank = overall_ranks[game, stone].clip(max=_OVERALL_RANKS - 1)
    planes[game, row, column, _EMPTY_PLANE] = 0
    planes[game, row, column, team] = 1
    planes[game, row, column, _IN_HOUSE_PLANE] = distances[game, stone] < physics.house + RADIUS
    planes[game, row, column, _TEAM_RANK_PLANES + _TEAM_RANKS * team + team_rank] = 1
    planes[game, row, column, _OVERALL_RANK_PLANES + overall_rank] = 1


def _cells_of(points: Array) -> Array:
    from_corner = to_official(DC1, points) - (0, _BACK_LINE)
    cells = from_corner / (_CELL_WIDTH, _PLANE_CELL_LENGTH)
    return cells.astype(int).clip(0, GRID - 1)


def _ranks(distances: Array) -> Array:
    return distances.argsort(axis=-1, kind="stable").argsort(axis=-1)


@functools.cache
def grid_actions(physics: Physics) -> Array:
    """The action for each index `2 * (32 * row + column) + flag`: 7 columns of take-outs, then 25 of draws."""
    actions = np.empty((GRID, GRID, 2, 3))
    for row, column in np.ndindex(GRID, GRID):
        x = (row + 0.5) * _CELL_WIDTH
        y = (column + 0.5) * _SHOT_CELL_LENGTH
        if column < _TAKE_OUT_COLUMNS:
            y -= _TAKE_OUT_OVERSHOOT
        stop = complex(*from_official(DC1, np.array([x, y])))
        across, along = aim_at_stop(physics, stop)
        actions[row, column, 0] = across, along, 1
        actions[row, column, 1] = across, along, -1
    return actions.reshape(-1, 3)
