"""A `lines` network as tables, with a position's features brought up to date move by move. It needs no torch."""

import math
from typing import NamedTuple

import numpy as np

from bonspiel.agents.networks.line_patterns import ONE_HOT_PATTERNS, PLACE_VALUES, REACH, ROWS_BY_PLAYER, lines_of
from bonspiel.agents.weights import Weights
from bonspiel.envs.kernels import Array, i64, jit, u64
from bonspiel.envs.kernels.vectors import Vector, aligned, larger, loader, padded, square_roots, store, sum_of_lanes

_LANES = 32
_HIDDEN = 64
"""The units of each dense layer, as in `LineNetwork`."""
_load = loader(_LANES)
_TAKEN = 2**15
"""Added to a cell's first pattern while a stone is on it."""


class LineTables(NamedTuple):
    """A layer has a row for each input, and a last one of biases. The width is padded to whole vectors."""

    features: Array  # [row of a pattern, feature]
    first_layer: Array
    later_layers: Array
    policy: Array  # a layer that gives each feature's weight in a cell's logit
    value: Array  # a weight for each hidden unit, and the bias
    neighbours: Array  # as in `Lines`
    is_bounded: bool  # whether the value goes through tanh


class LineBoard(NamedTuple):
    patterns: Array  # [cell, direction], with a spare cell for what is off the board
    keys: Array  # [cell]: its four patterns as one number, in the same memory
    seen: Array  # [player, cell]: the key that its features are of
    features: Array  # [player, cell, feature]
    units: Array  # [2, unit]: the inputs and outputs of the layers in turn
    logits: Array  # [cell]: of the position that was last evaluated
    listed: Array  # scratch for some cells


def line_tables(weights: Weights, size: int) -> LineTables:
    arrays = {name.removeprefix("body."): array for name, array in weights.arrays.items()}

    def layer(name: str) -> Array:
        return np.vstack([arrays[f"{name}.weight"].T, arrays[f"{name}.bias"]])

    # The layers that turn a pattern into features are run once, on every pattern.
    depth = weights.model["depth"]
    features = ONE_HOT_PATTERNS
    for number in range(depth + 1):
        dense = layer(f"patterns.{2 * number}")
        features = features.clip(min=0) @ dense[:-1] + dense[-1]
    features = padded(features, _LANES)
    width = features.shape[1]

    # The first layer takes the peaks and then the totals, and each half is padded as the features are.
    unpadded = layer("whole.0")
    halves = [padded(half.T, _LANES).T for half in np.split(unpadded[:-1], 2)]
    first_layer = np.vstack([*halves, unpadded[-1]])
    later_layers = np.array([layer(f"whole.{2 * number}") for number in range(1, depth)])
    policy = padded(layer("policy") @ arrays["opinions"], _LANES)

    def checked(array: Array, *shape: int) -> Array:
        """Reshaping raises if a file's array has the wrong size, which compiled code would not notice."""
        return aligned(array.reshape(shape), np.float32)

    return LineTables(
        features=checked(features, len(ONE_HOT_PATTERNS), width),
        first_layer=checked(first_layer, 2 * width + 1, _HIDDEN),
        later_layers=checked(later_layers, len(later_layers), _HIDDEN + 1, _HIDDEN),
        policy=checked(policy, _HIDDEN + 1, width),
        value=checked(layer("value"), _HIDDEN + 1),
        neighbours=lines_of(size, size).neighbours.astype(np.uint16),
        is_bounded=bool(weights.model["bounded_value"]),
    )


def new_line_board(tables: LineTables, size: int) -> LineBoard:
    """An empty board."""
    cells = size * size
    patterns = np.zeros((cells + 1, 4), np.uint16)
    patterns[:cells] = lines_of(size, size).empty_patterns
    width = tables.features.shape[1]
    return LineBoard(
        patterns=patterns,
        keys=patterns.ravel().view(np.uint64),
        seen=np.full((2, cells), 2**64 - 1, np.uint64),  # which is no cell's key
        features=aligned(np.zeros((2, cells, width)), np.float32),
        units=aligned(np.zeros((2, max(2 * width, _HIDDEN))), np.float32),
        logits=aligned(np.zeros(cells), np.float32),
        listed=np.zeros(cells + 1, np.uint16),
    )


@jit
def change_patterns(tables: LineTables, board: LineBoard, cell: int, player: int, change: int) -> None:
    """Put a stone on a cell (+1) or take it off (-1)."""
    board.patterns[u64(cell), 0] ^= _TAKEN
    for direction in range(4):
        for place in range(2 * REACH):  # a cell that is ahead of this one has this one behind it
            other = tables.neighbours[u64(cell), direction, place]
            board.patterns[other, direction] += change * (player + 1) * PLACE_VALUES[place ^ REACH]


@jit
def evaluate(tables: LineTables, board: LineBoard, mover: int) -> float:
    """The value for the mover, before any squashing. It fills in the logits too."""
    _refresh_stale_cells(tables, board, mover)
    _pool(board, mover)

    # The two rows of `units` take turns to hold a layer's inputs and its outputs.
    _dense(tables.first_layer, board.units[0], board.units[1], 0.0)
    latest = 1
    for layer in range(len(tables.later_layers)):
        _dense(tables.later_layers[layer], board.units[latest], board.units[1 - latest], 0.0)
        latest = 1 - latest
    _dense(tables.policy, board.units[latest], board.units[1 - latest], -math.inf)
    _fill_logits(board, mover, board.units[1 - latest])

    value = tables.value[_HIDDEN]
    for at in range(0, _HIDDEN, _LANES):
        value += sum_of_lanes(_load(tables.value, at) * _load(board.units[latest], at))
    return value


@jit
def _features_at(board: LineBoard, mover: int, cell: int) -> int:
    """Where a cell's features begin, counting the array as flat."""
    _, cells, width = board.features.shape
    return (mover * cells + cell) * width


@jit
def _pool(board: LineBoard, mover: int) -> None:
    """The first layer's inputs: each feature's peak over the board, and the logarithm of its total."""
    _, cells, width = board.features.shape
    for at in range(0, width, _LANES):
        peaks = _load(board.features, _features_at(board, mover, i64(0)) + at)
        totals = peaks
        for cell in range(1, cells):
            features = _load(board.features, _features_at(board, mover, cell) + at)
            peaks = larger(peaks, features)
            totals += features
        store(board.units, at, peaks)
        store(board.units, width + at, _logarithms(1 + totals / 4))


@jit
def _fill_logits(board: LineBoard, mover: int, feature_weights: Array) -> None:
    _, cells, width = board.features.shape
    for at in range(0, width, _LANES):
        weights = _load(feature_weights, at)
        for cell in range(cells):
            share = sum_of_lanes(weights * _load(board.features, _features_at(board, mover, cell) + at))
            board.logits[cell] = board.logits[cell] + share if at else share


@jit
def _refresh_stale_cells(tables: LineTables, board: LineBoard, mover: int) -> None:
    """They are listed first, since a branch for each cell would often be mispredicted."""
    stale = 0
    for cell in range(len(board.logits)):
        board.listed[u64(stale)] = cell
        stale += board.keys[cell] != board.seen[u64(mover), cell]
    for place in range(stale):
        _refresh(tables, board, mover, i64(board.listed[place]))


@jit
def _refresh(tables: LineTables, board: LineBoard, mover: int, cell: int) -> None:
    """A cell's features are the ReLU of the sum of its four patterns' rows, or zero under a stone."""
    width = tables.features.shape[1]
    is_empty = board.patterns[cell, 0] < _TAKEN
    board.seen[u64(mover), cell] = board.keys[cell]
    for at in range(0, width, _LANES):
        total = _load(tables.features, _row(board, mover, cell, 0) * width + at)
        for direction in range(1, 4):
            total += _load(tables.features, _row(board, mover, cell, direction) * width + at)
        store(board.features, _features_at(board, mover, cell) + at, larger(total, 0) * int(is_empty))


@jit
def _row(board: LineBoard, mover: int, cell: int, direction: int) -> int:
    return ROWS_BY_PLAYER[u64(mover), u64(board.patterns[u64(cell), u64(direction)] & (_TAKEN - 1))]


@jit
def _dense(layer: Array, inputs: Array, outputs: Array, floor: float) -> None:
    """Even and odd inputs have sums of their own, so that one addition need not wait for the last."""
    count = len(layer) - 1
    width = layer.shape[1]
    for at in range(0, width, _LANES):
        even = _load(layer, count * width + at)
        odd = even - even
        for unit in range(0, count, 2):
            even += _load(layer, unit * width + at) * inputs[u64(unit)]
            odd += _load(layer, (unit + 1) * width + at) * inputs[u64(unit + 1)]
        store(outputs, at, larger(even + odd, floor))


@jit
def _logarithms(numbers: Vector) -> Vector:
    """Borchardt's approximation at the eighth root, which is within 0.001 up to a thousand."""
    root = square_roots(square_roots(square_roots(numbers)))
    return 48 * (root - 1) / (root + 1 + 4 * square_roots(root))
