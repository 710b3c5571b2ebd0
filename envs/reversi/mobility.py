"""Planes of the cells where each side could place a disc, which a small network is slow to work out for itself."""

from typing import Any

import numpy as np

from bonspiel.envs.kernels import Array, kernel, u64
from bonspiel.envs.kernels.bits import NONE, has_bit
from bonspiel.envs.reversi.bitboards import BOARDS, placements

MOBILITY_PLANES = 2


def with_mobility_planes(game: Any, observations: Array) -> Array:
    count, size, _, channels = observations.shape
    planes = np.empty((count, size, size, channels + MOBILITY_PLANES), observations.dtype)
    _append(game, np.ascontiguousarray(observations), planes)
    return planes


@kernel
def _append(game: Any, observations: Array, planes: Array) -> None:
    channels, board = observations.shape[3], BOARDS[u64(game.size)]
    for index in range(len(planes)):
        own = other = NONE
        for row in range(game.size):
            for column in range(game.size):
                for channel in range(channels):
                    planes[index, row, column, channel] = observations[index, row, column, channel]
                own |= u64(observations[index, row, column, 0] != 0) << u64(8 * row + column)
                other |= u64(observations[index, row, column, 1] != 0) << u64(8 * row + column)
        ours, theirs = placements(own, other, board), placements(other, own, board)
        for row in range(game.size):
            for column in range(game.size):
                planes[index, row, column, channels] = has_bit(ours, 8 * row + column)
                planes[index, row, column, channels + 1] = has_bit(theirs, 8 * row + column)
