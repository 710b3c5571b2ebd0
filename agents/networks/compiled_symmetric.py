"""A trained symmetric network as one kernel, for agents that only play.

For the few positions of a search step, torch takes longer to dispatch its operations than to do them, and importing
it takes longer than a short match.
"""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from bonspiel.agents.models import finite_outputs
from bonspiel.agents.networks.architecture import Architecture
from bonspiel.agents.networks.encoding import EncodedModel
from bonspiel.agents.networks.fourier import fourier_basis, turned_outputs
from bonspiel.agents.weights import Weights, refusing_misfits
from bonspiel.envs.core import BoardGame
from bonspiel.envs.kernels import Array, cached, jit, u64
from bonspiel.envs.kernels.numba_internals import processor_features, reference_counting
from bonspiel.envs.kernels.vectors import aligned, aligned_zeros, larger, loader, padded, store

_LANES = 32 if "+avx512f" in processor_features() else 16
"""Four rows of this many sums fit in the registers. A cached kernel is for these same features."""
_POSITIONS = 8
"""They pass through the network together, so that each weight is loaded once for them all."""
_MOST_WEIGHTS = 2**20
"""Larger networks overflow the processor's cache, and torch's blocked products are then faster."""
# The rows of the Fourier basis that each block of a layer joins.
_SOURCES = (0, 1, 2, 3, 4, 5, 4, 5, 6, 7, 6, 7)
_TARGETS = (0, 1, 2, 3, 4, 5, 6, 7, 4, 5, 6, 7)
# The three buffers that a pass works in.
_FEATURES, _FOURIER, _IMAGES = range(3)
_load = loader(_LANES)


class _Layers(NamedTuple):
    """Units and outputs are padded to whole vectors."""

    stem: Array  # [row of the basis, input, unit]
    blocks: Array  # [layer, block, unit, unit]
    biases: Array  # [activation, unit]
    heads: Array  # [image, unit, output]
    to_fourier: Array
    to_images: Array


class CompiledSymmetric(EncodedModel):
    def __init__(self, weights: Weights) -> None:
        assert isinstance(weights.game, BoardGame)
        with refusing_misfits("network"):
            self.set_encoding(weights.game, Architecture(**weights.model))
            self.layers = self._laid_out(weights.arrays)
        weights.check_finite()
        self._weights = weights

    @staticmethod
    def reads(weights: Weights) -> bool:
        return weights.kind == "symmetric" and sum(each.size for each in weights.arrays.values()) <= _MOST_WEIGHTS

    def exportable(self) -> EncodedModel:
        from bonspiel.agents.networks.board import Network

        return Network.from_weights(self._weights)

    def _laid_out(self, arrays: dict[str, Array]) -> _Layers:
        units = math.ceil(self.architecture.width / 8)
        depth = self.architecture.depth
        basis = fourier_basis()
        inputs = self.symmetries.entries()
        outputs = turned_outputs(self.symmetries, self.architecture.ownership)
        unread = dict(arrays)

        def take(name: str, *shape: int) -> Array:
            array = unread.pop(f"body.layers.{name}")
            if array.shape != shape:
                raise ValueError(f"{name} has the shape {array.shape}, and not {shape}")
            return array

        def blocks_of(layer: str) -> Array:
            rows = take(f"{layer}.rows", 2 * units, 2 * units).reshape(2, units, 2, units).swapaxes(1, 2)
            characters = take(f"{layer}.characters", 4, units, units)
            return np.vstack([characters, rows.reshape(4, units, units).repeat(2, axis=0)])

        stem = np.tensordot(basis, take("stem", inputs.shape[1], units)[np.argsort(inputs)], 1)
        heads = take("heads", outputs.shape[1], units)[np.argsort(outputs)[:, : 1 + self.game.action_count()]]
        blocks = np.array([blocks_of(f"{half}.{block}") for block in range(depth) for half in ("first", "second")])
        biases = np.array([take(f"biases.{each}", units) for each in range(depth + 1)])
        if unread:
            raise ValueError(f"it has no {', '.join(unread)}")
        return _Layers(
            stem=aligned(padded(stem, _LANES), np.float32),
            blocks=aligned(padded(blocks, _LANES, last_axes=2), np.float32),
            biases=aligned(padded(biases, _LANES), np.float32),
            heads=aligned(padded(heads.swapaxes(1, 2), _LANES, last_axes=2), np.float32),
            to_fourier=aligned(basis, np.float32),
            to_images=aligned(basis.T, np.float32),
        )

    def outputs(self, planes: Array) -> tuple[Array, Array]:
        groups = math.ceil(len(planes) / _POSITIONS)
        _, units, width = self.layers.heads.shape
        inputs = np.zeros((groups, _POSITIONS, math.prod(self.input_shape)), np.float32)
        inputs.reshape(-1, *self.input_shape)[: len(planes)] = planes
        work = aligned_zeros(3 * 8 * _POSITIONS * units, np.float32).reshape(3, 8, -1)
        outputs = np.zeros((groups, _POSITIONS, width), np.float32)
        _forward(self.layers, inputs, work, work.reshape(3, 8, _POSITIONS, units), outputs)
        outputs = finite_outputs(outputs.reshape(-1, width)[: len(planes), : 1 + self.game.action_count()])
        values = np.tanh(outputs[:, 0]) if self.architecture.bounded_value else outputs[:, 0]
        return outputs[:, 1:], values


@partial(cached, error_model="numpy", **reference_counting(False))
def _forward(layers: _Layers, inputs: Array, flat: Array, work: Array, outputs: Array) -> None:
    """`work` is [buffer, image or row of the basis, position, unit], and `flat` the same with the last two joined."""
    depth = len(layers.biases) - 1
    for group in range(len(inputs)):
        _clear(flat[_FEATURES])
        for row in range(8):
            _add_product(inputs[group], layers.stem[row], work[_FEATURES, row])
        for block in range(depth):
            _clear(flat[_FOURIER])
            _add_layer(work[_FEATURES], layers.blocks[2 * block], work[_FOURIER])
            _activate(layers.to_images, flat[_FOURIER], layers.biases[block], flat[_IMAGES])
            _clear(flat[_FOURIER])
            _add_product(layers.to_fourier, flat[_IMAGES], flat[_FOURIER])
            _add_layer(work[_FOURIER], layers.blocks[2 * block + 1], work[_FEATURES])
        _activate(layers.to_images, flat[_FEATURES], layers.biases[depth], flat[_IMAGES])
        for image in range(8):
            _add_product(work[_IMAGES, image], layers.heads[image], outputs[group])


@jit
def _clear(matrix: Array) -> None:
    for entry in range(matrix.size):
        matrix.flat[entry] = 0


@jit
def _add_layer(features: Array, blocks: Array, sums: Array) -> None:
    for block in range(len(blocks)):
        _add_product(features[_SOURCES[block]], blocks[block], sums[_TARGETS[block]])


@jit
def _activate(to_images: Array, features: Array, biases: Array, images: Array) -> None:
    _clear(images)
    _add_product(to_images, features, images)
    for unit in range(0, len(biases), _LANES):
        for at in range(unit, images.size, len(biases)):
            store(images, at, larger(_load(images, at) + _load(biases, unit), 0))


@jit
def _add_product(left: Array, right: Array, sums: Array) -> None:
    """Four rows at a time, whose sums stay in registers."""
    width = right.shape[1]
    for column in range(0, width, _LANES):
        for row in range(0, len(left), 4):
            at = row * width + column
            a = _load(sums, at)
            b = _load(sums, at + width)
            c = _load(sums, at + 2 * width)
            d = _load(sums, at + 3 * width)
            for inner in range(len(right)):
                weights = _load(right, inner * width + column)
                a += weights * left[u64(row), u64(inner)]
                b += weights * left[u64(row + 1), u64(inner)]
                c += weights * left[u64(row + 2), u64(inner)]
                d += weights * left[u64(row + 3), u64(inner)]
            store(sums, at, a)
            store(sums, at + width, b)
            store(sums, at + 2 * width, c)
            store(sums, at + 3 * width, d)
