"""A dense residual network that respects the eight symmetries of a square board exactly.

Each unit exists once for each symmetry, and the copies share their weights, so every position teaches all eight of
its images. In the Fourier basis of that group, a layer between such units falls into blocks that take 12/64 of the
work of a plain dense layer. Features have the shape [8, batch, units].
"""

import math

import numpy as np
import torch
from torch import Tensor, nn

from bonspiel.agents.networks.fourier import fourier_basis
from bonspiel.agents.networks.layers import keep_constant, normal_weights, only_plays
from bonspiel.envs.kernels import Array

# The sizes of the first weights. A block's second layer and the heads start small, as in `layers.py`.
_FIRST_GAIN = 1.4
_SECOND_GAIN = 0.2
_HEADS_SPREAD = 0.01


def _mix(matrix: Tensor, features: Tensor) -> Tensor:
    return (matrix @ features.flatten(1)).view(features.shape)


def _activated(images: Tensor, bias: Tensor) -> Tensor:
    return images.add_(bias.to(images.dtype)).relu_()  # a sum of bfloat16 and float32 is several times as slow


def _rows(weights: Tensor, which: Tensor) -> Tensor:
    """`weights[which]`, whose gradient threads would add up in no fixed order, so that runs would not repeat."""
    return nn.functional.embedding(which, weights)


class _Layer(nn.Module):
    """From the Fourier basis to itself. The symmetries act on the matrices' columns, so rows may mix."""

    def __init__(self, units: int, gain: float) -> None:
        super().__init__()
        self.characters = normal_weights(gain / math.sqrt(units), 4, units, units)
        self.rows = normal_weights(gain / math.sqrt(2 * units), 2 * units, 2 * units)

    def forward(self, features: Tensor) -> Tensor:
        units = features.shape[2]
        characters, rows = features.reshape(2, 2, -1, units)
        characters = torch.bmm(characters.view(4, -1, units), self.characters).view(2, -1, units)
        side_by_side = rows.transpose(0, 1).flatten(1)
        rows = (side_by_side @ self.rows).view(-1, 2, units).transpose(0, 1)
        return torch.cat([characters, rows]).view(features.shape)


class SymmetricDense(nn.Module):
    """Entry `[k, i]` of `inputs` and of `outputs` says where item `i` of image `k` comes from."""

    basis: Tensor
    input_places: Tensor
    output_places: Tensor

    def __init__(self, inputs: Array, outputs: Array, units: int, blocks: int) -> None:
        super().__init__()
        keep_constant(self, basis=fourier_basis().astype(np.float32))
        keep_constant(self, input_places=np.argsort(inputs), output_places=np.argsort(outputs))
        self.stem = normal_weights(1 / math.sqrt(inputs.shape[1]), inputs.shape[1], units)
        self.first = nn.ModuleList(_Layer(units, _FIRST_GAIN) for _ in range(blocks))
        self.second = nn.ModuleList(_Layer(units, _SECOND_GAIN) for _ in range(blocks))
        self.biases = nn.ParameterList(torch.zeros(units) for _ in range(blocks + 1))
        self.heads = normal_weights(_HEADS_SPREAD, outputs.shape[1], units)
        self._frozen_ends: tuple[Tensor, Tensor] | None = None

    def _ends(self) -> tuple[Tensor, Tensor]:
        """The stem and the heads for all eight images. A loaded network keeps them: they cost a small batch's time."""
        is_frozen = only_plays(self)
        if is_frozen and self._frozen_ends:
            return self._frozen_ends
        stem = _rows(self.stem, self.input_places)
        heads = _rows(self.heads, self.output_places)
        ends = _mix(self.basis, stem), heads.transpose(1, 2).flatten(0, 1)
        self._frozen_ends = ends if is_frozen else None
        return ends

    def forward(self, planes: Tensor) -> Tensor:
        basis = self.basis
        stem, heads = self._ends()
        features = planes.flatten(1) @ stem
        for first, second, bias in zip(self.first, self.second, self.biases, strict=False):
            hidden = _activated(_mix(basis.T, first(features)), bias)
            features = second(_mix(basis, hidden)).add_(features)
        hidden = _activated(_mix(basis.T, features), self.biases[-1])
        return hidden.transpose(0, 1).flatten(1) @ heads
