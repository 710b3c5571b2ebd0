"""A trained symmetric network as one kernel, for agents that only play.

For the few positions of a search step, torch takes longer to dispatch its operations than to do them, and importing
it takes longer than a short match.
"""

import math
from typing import NamedTuple

import numpy as np

from bonspiel.agents.models import finite_outputs
from bonspiel.agents.networks.architecture import Architecture
from bonspiel.agents.networks.encoding import EncodedModel
from bonspiel.agents.networks.fourier import fourier_basis, turned_outputs
from bonspiel.agents.weights import Weights, refusing_misfits
from bonspiel.envs.core import BoardGame
from bonspiel.envs.kernels import Array, jit, u64, without_allocating
from bonspiel.envs.kernels.numba_internals import processor_features
from bonspiel.envs.kernels.vectors import aligned, aligned_zeros, larger, loader, padded, store, sum_of_lanes

_LANES = 16 if "+avx512f" in processor_features() else 8
"""One register. A cached kernel is for these same features."""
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


class _Work(NamedTuple):
    inputs: Array  # [position, input]
    buffers: Array  # [buffer, image or row of the basis, position, unit]
    flat: Array  # the same, with the last two axes joined
    outputs: Array  # [position, output]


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
        _, units, width = self.layers.heads.shape
        inputs = np.ascontiguousarray(planes).reshape(len(planes), math.prod(self.input_shape))
        buffers = aligned_zeros(3 * 8 * _POSITIONS * units, np.float32).reshape(3, 8, _POSITIONS, units)
        work = _Work(
            inputs=np.zeros((_POSITIONS, inputs.shape[1]), np.float32),
            buffers=buffers,
            flat=buffers.reshape(3, 8, -1),
            outputs=np.empty((_POSITIONS, width), np.float32),
        )
        logits = np.empty((len(planes), self.game.action_count()), np.float32)
        values = np.empty(len(planes), np.float32)
        finite_outputs(np.float32(_forward(self.layers, inputs, work, logits, values)))
        return logits, np.tanh(values) if self.architecture.bounded_value else values


@without_allocating
def _forward(layers: _Layers, inputs: Array, work: _Work, logits: Array, values: Array) -> float:
    """Returns a sum over the outputs, which is finite only if they all are."""
    sums = _load(layers.biases, 0)
    for first in range(0, len(inputs), _POSITIONS):
        count = min(_POSITIONS, len(inputs) - first)
        for position in range(count):
            for entry in range(inputs.shape[1]):
                work.inputs[position, entry] = inputs[u64(first + position), entry]
        _pass(layers, work)
        for position in range(count):
            values[first + position] = work.outputs[position, 0]
            for action in range(logits.shape[1]):
                logits[u64(first + position), action] = work.outputs[position, u64(1 + action)]
        for at in range(0, count * work.outputs.shape[1], _LANES):
            sums += _load(work.outputs, at)
    return sum_of_lanes(sums)


@jit
def _pass(layers: _Layers, work: _Work) -> None:
    depth = len(layers.biases) - 1
    buffers = work.buffers
    flat = work.flat
    _clear(flat[_FEATURES])
    for row in range(8):
        _add_product(work.inputs, layers.stem[row], buffers[_FEATURES, row])
    for block in range(depth):
        _clear(flat[_FOURIER])
        _add_layer(buffers[_FEATURES], layers.blocks[2 * block], buffers[_FOURIER])
        _activate(layers.to_images, flat[_FOURIER], layers.biases[block], flat[_IMAGES])
        _clear(flat[_FOURIER])
        _add_product(layers.to_fourier, flat[_IMAGES], flat[_FOURIER])
        _add_layer(buffers[_FOURIER], layers.blocks[2 * block + 1], buffers[_FEATURES])
    _activate(layers.to_images, flat[_FEATURES], layers.biases[depth], flat[_IMAGES])
    _clear(work.outputs)
    for image in range(8):
        _add_product(buffers[_IMAGES, image], layers.heads[image], work.outputs)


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
    """For eight rows, whose sums stay in registers. That many keep the multipliers busy."""
    width = right.shape[1]
    for column in range(0, width, _LANES):
        a = _load(sums, column)
        b = _load(sums, column + width)
        c = _load(sums, column + 2 * width)
        d = _load(sums, column + 3 * width)
        e = _load(sums, column + 4 * width)
        f = _load(sums, column + 5 * width)
        g = _load(sums, column + 6 * width)
        h = _load(sums, column + 7 * width)
        for inner in range(len(right)):
            weights = _load(right, inner * width + column)
            a += weights * left[0, u64(inner)]
            b += weights * left[1, u64(inner)]
            c += weights * left[2, u64(inner)]
            d += weights * left[3, u64(inner)]
            e += weights * left[4, u64(inner)]
            f += weights * left[5, u64(inner)]
            g += weights * left[6, u64(inner)]
            h += weights * left[7, u64(inner)]
        store(sums, column, a)
        store(sums, column + width, b)
        store(sums, column + 2 * width, c)
        store(sums, column + 3 * width, d)
        store(sums, column + 4 * width, e)
        store(sums, column + 5 * width, f)
        store(sums, column + 6 * width, g)
        store(sums, column + 7 * width, h)
