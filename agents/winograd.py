"""Wide 3x3 convolutions on a small board by Winograd's minimal filtering (Lavin and Gray), for networks that only play.

A tile of 5x5 outputs takes 49 products for each pair of channels, where the direct way takes 225.
"""

from collections.abc import Iterable
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils import fuse_conv_bn_weights

from bonspiel.envs.compiling import Array, cached

_TILE = 5
_POINTS = _TILE + 2
_CACHED_CELLS = 3200
"""The features of more cells at once would not stay in the processor's cache."""
_vectorised = partial(cached, fastmath=True)


def _powers(terms: int) -> Array:
    """Evaluates a polynomial at points spread evenly round the projective line, which keeps rounding errors small."""
    angles, degrees = np.pi * np.arange(_POINTS)[:, None] / _POINTS, np.arange(terms)
    return np.sin(angles) ** degrees * np.cos(angles) ** degrees[::-1]


_THERE, _BACK, _SPREAD = (
    np.ascontiguousarray(matrix, np.float32)
    for matrix in (np.linalg.inv(_powers(_POINTS)).T, _powers(_TILE).T, _powers(3))
)


class FrozenConvolutions:
    """Pairs of convolution and batch norm, each followed by a ReLU, with the weights that they have now."""

    def __init__(self, layers: Iterable[Any]) -> None:
        self.layers, spread = [], torch.from_numpy(_SPREAD)
        for convolution, norm in layers:
            weight, bias = fuse_conv_bn_weights(
                convolution.weight, convolution.bias, norm.running_mean, norm.running_var, norm.eps, *norm.parameters()
            )
            at_points = torch.einsum("pr,qc,oirc->pqio", spread, spread, weight).flatten(0, 1).contiguous()
            self.layers.append((at_points, bias.detach().numpy()))

    def __call__(self, planes: Tensor) -> Tensor:
        """Channels are last."""
        boards = max(_CACHED_CELLS // (planes.shape[1] * planes.shape[2]), 1)
        return torch.cat([torch.from_numpy(self._convolve(part.numpy())) for part in planes.split(boards)])

    def _convolve(self, planes: Array) -> Array:
        boards, rows, columns, channels = planes.shape
        down, across = -(-rows // _TILE), -(-columns // _TILE)
        padded, board = (boards, down * _TILE + 2, across * _TILE + 2), np.s_[:, 1 : rows + 1, 1 : columns + 1]
        corners = np.argwhere(np.ones((boards, down, across))) * (1, _TILE, _TILE)
        features = np.zeros((*padded, channels), np.float32)
        features[board] = planes
        for weight, bias in self.layers:
            products = torch.bmm(torch.from_numpy(_to_points(features, corners)).transpose(0, 1), weight)
            features = np.zeros((*padded, len(bias)), np.float32)
            _to_cells(products.numpy(), bias, corners, rows, columns, features)
        return features[board]


@_vectorised
def _to_points(features: Array, corners: Array) -> Array:
    """[tile, point, channel]"""
    channels = features.shape[3]
    points = np.empty((len(corners), _POINTS**2, channels), np.float32)
    half = np.empty((_POINTS, channels), np.float32)
    for tile, (board, top, left) in enumerate(corners):
        for down in range(_POINTS):
            for column in range(_POINTS):
                for channel in range(channels):
                    total = np.float32(0)
                    for row in range(_POINTS):
                        total += _THERE[down, row] * features[board, top + row, left + column, channel]
                    half[column, channel] = total
            for across in range(_POINTS):
                for channel in range(channels):
                    total = np.float32(0)
                    for column in range(_POINTS):
                        total += _THERE[across, column] * half[column, channel]
                    points[tile, down * _POINTS + across, channel] = total
    return points


@_vectorised
def _to_cells(products: Array, bias: Array, corners: Array, rows: int, columns: int, features: Array) -> None:
    """From [point, tile, channel], with the bias and the ReLU. The padding stays zero."""
    half = np.empty((_POINTS, len(bias)), np.float32)
    for tile, (board, top, left) in enumerate(corners):
        for row in range(min(_TILE, rows - top)):
            for across in range(_POINTS):
                for channel in range(len(bias)):
                    total = np.float32(0)
                    for down in range(_POINTS):
                        total += _BACK[row, down] * products[down * _POINTS + across, tile, channel]
                    half[across, channel] = total
            for column in range(min(_TILE, columns - left)):
                for channel in range(len(bias)):
                    total = bias[channel]
                    for across in range(_POINTS):
                        total += _BACK[column, across] * half[across, channel]
                    features[board, top + row + 1, left + column + 1, channel] = max(total, np.float32(0))
