"""A `lines` network as tables, with a position's features brought up to date move by move. It needs no torch."""

import math
from typing import NamedTuple

import numpy as np

from bonspiel.agents.networks.line_patterns import ONE_HOT_PATTERNS, PLACE_VALUES, REACH, ROWS_BY_PLAYER, lines_of
from bonspiel.agents.storage import Weights
from bonspiel.envs.kernels import Array, i64, jit, u64
from bonspiel.envs.kernels.vectors import Vector, aligned, larger, loader, padded, square_roots, store, sum_of_lanes

_LANES, _HIDDEN = 32, 64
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


class LineBoard(NamedTuple):
    patterns: Array  # [cell, direction], with a spare cell for what is off the board
    keys: Array  # [cell]: the same memory
    seen: Array  # [player, cell]: the key that its features are of
    features: Array  # [player, cell, feature]
    units: Array  # [2, unit]: the inputs and outputs of the layers in turn
    logits: Array  # [cell]: of the position that was last evaluated
    listed: Array  # scratch for some cells


def line_tables(weights: Weights, size: int) -> LineTables:
    arrays = {name.removeprefix("body."): array for name, array in weights.arrays.items()}

    def layer(name: str) -> Array:
        return np.vstack([arrays[f"{name}.weight"].T, arrays[f"{name}.bias"]])

    features, whole, depth = ONE_HOT_PATTERNS, layer("whole.0"), weights.model["depth"]
    for each in (layer(f"patterns.{2 * number}") for number in range(depth + 1)):
        features = features.clip(min=0) @ each[:-1] + each[-1]
    features = padded(features, _LANES)
    first_layer = np.vstack([*(padded(half.T, _LANES).T for half in np.split(whole[:-1], 2)), whole[-1]])
    later_layers = [layer(f"whole.{2 * number}") for number in range(1, depth)]
    floats = (
        features.reshape(len(ONE_HOT_PATTERNS), -1),
        first_layer.reshape(2 * features.shape[1] + 1, _HIDDEN),
        np.reshape(later_layers, (len(later_layers), _HIDDEN + 1, _HIDDEN)),
        padded(layer("policy") @ arrays["opinions"], _LANES).reshape(_HIDDEN + 1, features.shape[1]),
        layer("value").reshape(_HIDDEN + 1),
    )
    neighbours = lines_of(size, size).neighbours.astype(np.uint16)
    return LineTables(*(aligned(each, np.float32) for each in floats), neighbours)  # type: ignore[call-arg]


def new_line_board(tables: LineTables, size: int) -> LineBoard:
    """An empty one."""
    patterns = np.pad(lines_of(size, size).empty_patterns, [(0, 1), (0, 0)]).astype(np.uint16, order="C")
    cells, width = size * size, tables.features.shape[1]
    shapes = (2, cells, width), (2, max(2 * width, _HIDDEN)), cells
    features, units, logits = (aligned(np.zeros(shape), np.float32) for shape in shapes)
    keys, seen = patterns.ravel().view(np.uint64), np.full((2, cells), 2**64 - 1, np.uint64)
    return LineBoard(patterns, keys, seen, features, units, logits, np.zeros(cells + 1, np.uint16))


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
    cells, width, side = board.seen.shape[1], tables.features.shape[1], u64(mover)
    stale = 0
    for cell in range(cells):  # listed first, since a branch here would often be mispredicted
        board.listed[u64(stale)], stale = cell, stale + (board.keys[cell] != board.seen[side, cell])
    for place in range(stale):
        _refresh(tables, board, mover, i64(board.listed[place]))
    for at in range(0, width, _LANES):
        peaks = totals = _load(board.features, mover * cells * width + at)
        for cell in range(1, cells):
            features = _load(board.features, (mover * cells + cell) * width + at)
            peaks, totals = larger(peaks, features), totals + features
        store(board.units, at, peaks)
        store(board.units, width + at, _logarithms(1 + totals / 4))

    _dense(tables.first_layer, board.units[0], board.units[1], 0.0)
    latest = 1
    for layer in range(len(tables.later_layers)):
        _dense(tables.later_layers[layer], board.units[latest], board.units[1 - latest], 0.0)
        latest = 1 - latest
    _dense(tables.policy, board.units[latest], board.units[1 - latest], -math.inf)
    for at in range(0, width, _LANES):
        weights = _load(board.units[1 - latest], at)
        for cell in range(cells):
            share = sum_of_lanes(weights * _load(board.features, (mover * cells + cell) * width + at))
            board.logits[cell] = board.logits[cell] + share if at else share
    value = tables.value[_HIDDEN]
    for at in range(0, _HIDDEN, _LANES):
        value += sum_of_lanes(_load(tables.value, at) * _load(board.units[latest], at))
    return value


@jit
def _refresh(tables: LineTables, board: LineBoard, mover: int, cell: int) -> None:
    width, is_empty = tables.features.shape[1], board.patterns[cell, 0] < _TAKEN
    board.seen[u64(mover), cell] = board.keys[cell]
    for at in range(0, width, _LANES):
        total = _load(tables.features, _row(board, mover, cell, 0) * width + at)
        for direction in range(1, 4):
            total += _load(tables.features, _row(board, mover, cell, direction) * width + at)
        store(board.features, (mover * board.seen.shape[1] + cell) * width + at, larger(total, 0) * int(is_empty))


@jit
def _row(board: LineBoard, mover: int, cell: int, direction: int) -> int:
    return ROWS_BY_PLAYER[u64(mover), u64(board.patterns[u64(cell), u64(direction)] & (_TAKEN - 1))]


@jit
def _dense(layer: Array, inputs: Array, outputs: Array, floor: float) -> None:
    """Even and odd inputs have sums of their own, so that one addition need not wait for the last."""
    count, width = layer.shape[0] - 1, layer.shape[1]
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
