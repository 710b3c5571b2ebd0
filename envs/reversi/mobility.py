"""Planes of the cells where each side could place a disc, which a small network is slow to work out for itself."""

import numpy as np

from bonspiel.envs.core import BoardGame
from bonspiel.envs.kernels import Array, kernel, u64
from bonspiel.envs.kernels.bits import NONE, has_bit
from bonspiel.envs.reversi.bitboards import BOARDS, placements

MOBILITY_PLANES = 2


def with_mobility_planes(game: BoardGame, observations: Array) -> Array:
    count, size, _, channels = observations.shape
    planes = np.empty((count, size, size, channels + MOBILITY_PLANES), observations.dtype)
    _append(game, np.ascontiguousarray(observations), planes)
    return planes


@kernel
def _append(game: BoardGame, observations: Array, planes: Array) -> None:
    size, _ = game.board_shape()
    channels = observations.shape[3]
    board = BOARDS[u64(size)]
    for index in range(len(planes)):
        own = other = NONE
        for row in range(size):
            for column in range(size):
                for channel in range(channels):
                    planes[index, row, column, channel] = observations[index, row, column, channel]
                square = u64(8 * row + column)
                own |= u64(observations[index, row, column, 0] != 0) << square
                other |= u64(observations[index, row, column, 1] != 0) << square
        own_moves = placements(own, other, board)
        other_moves = placements(other, own, board)
        for row in range(size):
            for column in range(size):
                planes[index, row, column, channels] = has_bit(own_moves, 8 * row + column)
                planes[index, row, column, channels + 1] = has_bit(other_moves, 8 * row + column)
