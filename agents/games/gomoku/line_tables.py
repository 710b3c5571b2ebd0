"""A `lines` or `windows` network as tables, which rate a board without torch."""

import math
from typing import NamedTuple

import numpy as np

from bonspiel.agents.games.gomoku.line_board import (
    HALF,
    LINES_A_VECTOR,
    LOW_HALF,
    LineBoard,
    cell_at,
    gaps_in,
    halves_exchanged,
    load_lines,
    stones_in,
    windows_in,
)
from bonspiel.agents.games.gomoku.window_layout import KIND, NEAR, WINDOW_KINDS, far_logits, rule_rows
from bonspiel.agents.networks.line_patterns import ONE_HOT_PATTERNS, REACH, rows_by_bits
from bonspiel.agents.weights import Weights
from bonspiel.envs.gomoku.rules import Gomoku
from bonspiel.envs.kernels import Array, i64, jit, lowest_bit, u64, without_lowest
from bonspiel.envs.kernels.bits import ALL
from bonspiel.envs.kernels.vectors import (
    Vector,
    aligned,
    larger,
    loader,
    nonzero_lanes,
    padded,
    square_roots,
    store,
    sum_of_lanes,
)

_LANES = 32
_HIDDEN = 64
"""The units of each dense layer, as in `LineNetwork`."""
_load = loader(_LANES)
_ZERO = np.float32(0)
_PATTERN_BITS = 2 * REACH + 1
_PATTERN_IN_BOTH_HALVES = u64((2**_PATTERN_BITS - 1) * (1 + 2**HALF))
_FIVE_CELLS = u64(0b11111)
_MOST_WINDOWS = 1152
_WINDOW = np.dtype([("kind", np.int16), ("gaps", np.int16, (3,))])
"""One that has fewer than three gaps is filled up with a spare cell, which has no features."""


class LineTables(NamedTuple):
    """A layer has a row for each input, and a last one of biases. The width is padded to whole vectors."""

    rows: Array  # [bits of a pattern] -> its row of features
    features: Array  # [row, feature]
    biases: Array  # [mover, feature]
    window_layers: Array  # [kind]. A `lines` network has none, and rates every empty cell.
    window_gains: Array  # [kind, feature]
    first_layer: Array
    later_layers: Array
    policy: Array  # a layer that gives each feature's weight in a cell's logit
    value: Array  # a weight for each hidden unit, and the bias
    far_logits: Array  # [cell], where it is not rated
    is_bounded: bool  # whether the value goes through tanh


class Activations(NamedTuple):
    """What the tables last made of a board."""

    stones: Array  # [row], with empty rows above and below
    cells: Array  # those that are rated
    features: Array  # [cell, feature], before the ReLU
    windows: Array
    messages: Array  # [window, feature]
    units: Array  # [2, unit]: the inputs and outputs of the layers in turn
    logits: Array  # [cell]


def line_tables(weights: Weights) -> LineTables:
    game = weights.game
    assert isinstance(game, Gomoku)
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

    kinds = WINDOW_KINDS if weights.kind == KIND else 0
    biases = np.zeros((2, width))
    window_layers = np.zeros((0, width + 1, width))
    window_gains = np.zeros((0, width))
    if kinds:
        biases = padded(arrays["rule_biases"][rule_rows(game)], _LANES)
        window_biases = padded(arrays["window_biases"], _LANES)[:, None]
        window_layers = np.concatenate([padded(arrays["window_weights"], _LANES, last_axes=2), window_biases], axis=1)
        window_gains = padded(arrays["window_gains"], _LANES)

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
        rows=rows_by_bits(),
        features=checked(features, len(ONE_HOT_PATTERNS), width),
        biases=checked(biases, 2, width),
        window_layers=checked(window_layers, kinds, width + 1, width),
        window_gains=checked(window_gains, kinds, width),
        first_layer=checked(first_layer, 2 * width + 1, _HIDDEN),
        later_layers=checked(later_layers, len(later_layers), _HIDDEN + 1, _HIDDEN),
        policy=checked(policy, _HIDDEN + 1, width),
        value=checked(layer("value"), _HIDDEN + 1),
        far_logits=checked(far_logits(game.size), game.size**2),
        is_bounded=bool(weights.model["bounded_value"]),
    )


def new_activations(tables: LineTables, size: int) -> Activations:
    cells = size * size
    width = tables.features.shape[1]
    return Activations(
        stones=np.zeros(size + 2 * NEAR, np.uint64),
        cells=np.zeros(cells, np.uint16),
        features=aligned(np.zeros((cells + 1, width)), np.float32),
        windows=np.zeros(_MOST_WINDOWS, _WINDOW),
        messages=aligned(np.zeros((_MOST_WINDOWS, width)), np.float32),
        units=aligned(np.zeros((2, max(2 * width, _HIDDEN))), np.float32),
        logits=aligned(np.zeros(cells), np.float32),
    )


@jit
def evaluate(tables: LineTables, board: LineBoard, seen: Activations, mover: int) -> float:
    """The value for the mover, before any squashing. It fills in the logits too."""
    count = _list_cells(tables, board, seen)
    for cell in seen.cells[:count]:
        _look_up(tables, board, seen, i64(cell), mover)
    if len(tables.window_layers):
        _pass_messages(tables, seen, _list_windows(board, seen, mover))
    _pool(seen, count)

    # The two rows of `units` take turns to hold a layer's inputs and its outputs.
    _dense(tables.first_layer, seen.units[0], seen.units[1], 0.0)
    latest = 1
    for layer in range(len(tables.later_layers)):
        _dense(tables.later_layers[layer], seen.units[latest], seen.units[1 - latest], 0.0)
        latest = 1 - latest
    _dense(tables.policy, seen.units[latest], seen.units[1 - latest], -math.inf)
    _fill_logits(tables, seen, count, seen.units[1 - latest])

    value = tables.value[_HIDDEN]
    for at in range(0, _HIDDEN, _LANES):
        value += sum_of_lanes(_load(tables.value, at) * _load(seen.units[latest], at))
    return value


@jit
def _list_cells(tables: LineTables, board: LineBoard, seen: Activations) -> int:
    size = len(seen.stones) - 2 * NEAR
    for row in range(size):
        stones = stones_in(board.lines[row])
        seen.stones[row + NEAR] = (stones | halves_exchanged(stones)) & LOW_HALF
    count = 0
    for row in range(size):
        near = u64(0) if len(tables.window_layers) else ALL
        for steps in range(1, NEAR + 1):
            above_and_below = seen.stones[u64(row + NEAR - steps)] | seen.stones[u64(row + NEAR + steps)]
            in_three_rows = above_and_below | seen.stones[row + NEAR]
            near |= above_and_below | (in_three_rows << u64(steps)) | (in_three_rows >> u64(steps))
        near &= gaps_in(board.lines[row]) & LOW_HALF
        while near:
            seen.cells[u64(count)] = size * row + lowest_bit(near) - REACH
            count += 1
            near = without_lowest(near)
    return count


@jit
def _look_up(tables: LineTables, board: LineBoard, seen: Activations, cell: int, mover: int) -> None:
    """A cell's features are the sum of its four patterns' rows."""
    width = tables.features.shape[1]
    for at in range(0, width, _LANES):
        total = _load(tables.biases, mover * width + at)
        for direction in range(4):
            place = board.places[u64(cell), direction]
            line = board.lines[place.line]
            line = halves_exchanged(line) if mover else line
            bits = (line >> u64(place.bit - REACH)) & _PATTERN_IN_BOTH_HALVES
            row = tables.rows[(bits | (bits >> u64(HALF - _PATTERN_BITS))) & LOW_HALF]
            total += _load(tables.features, row * width + at)
        store(seen.features, cell * width + at, total)


@jit
def _list_windows(board: LineBoard, seen: Activations, mover: int) -> int:
    """Those of five cells that have two stones or more."""
    count = 0
    for first_line in range(0, board.long_lines, LINES_A_VECTOR):
        one, two, three, _, _ = windows_in(load_lines(board.lines, first_line), 5)
        lanes = nonzero_lanes(one | two | three)
        while lanes:
            line = first_line + lowest_bit(lanes)
            lanes = without_lowest(lanes)
            count = _list_windows_of_line(board, seen, line, mover, count)
    return count


@jit
def _list_windows_of_line(board: LineBoard, seen: Activations, line: int, mover: int, count: int) -> int:
    one, two, three, _, _ = windows_in(board.lines[u64(line)], 5)
    empty = gaps_in(board.lines[u64(line)])
    starts = one | two | three
    while starts:
        start = lowest_bit(starts)
        starts = without_lowest(starts)
        gaps = (empty >> u64(start)) & _FIVE_CELLS
        window = seen.windows[u64(count)]
        count += 1
        kind = WINDOW_KINDS // 2 * ((start >= HALF) != mover) - 1
        for place in range(3):
            kind += gaps != 0
            cell = cell_at(board, line, start % HALF + lowest_bit(gaps))
            window.gaps[place] = cell if gaps else len(seen.logits)
            gaps = without_lowest(gaps)
        window.kind = kind
    return count


@jit
def _pass_messages(tables: LineTables, seen: Activations, windows: int) -> None:
    """Each window reads the cells in its gaps, and all then add their answers to those cells."""
    width = tables.features.shape[1]
    for number in range(windows):
        window = seen.windows[number]
        for at in range(0, width, _LANES):
            total = larger(_load(seen.features, window.gaps[0] * width + at), _ZERO)
            for place in range(1, 3):
                total += larger(_load(seen.features, window.gaps[place] * width + at), _ZERO)
            store(seen.messages, number * width + at, total)
    for number in range(windows):
        window = seen.windows[number]
        _dense(tables.window_layers[u64(window.kind)], seen.messages[number], seen.units[0], 0.0)
        for at in range(0, width, _LANES):
            answer = _load(seen.units, at) * _load(tables.window_gains, window.kind * width + at)
            for place in range(3):
                first = window.gaps[place] * width + at
                store(seen.features, first, _load(seen.features, first) + answer)
    for unit in range(width):
        seen.features[-1, unit] = 0


@jit
def _pool(seen: Activations, count: int) -> None:
    """The first layer's inputs: each feature's peak over the board, and the logarithm of its total."""
    spare_cell, width = seen.features.shape
    for at in range(0, width, _LANES):
        peaks = totals = _load(seen.features, (spare_cell - 1) * width + at)
        for cell in seen.cells[:count]:
            features = larger(_load(seen.features, cell * width + at), _ZERO)
            peaks = larger(peaks, features)
            totals += features
        store(seen.units, at, peaks)
        store(seen.units, width + at, _logarithms(1 + totals / 4))


@jit
def _fill_logits(tables: LineTables, seen: Activations, count: int, feature_weights: Array) -> None:
    width = seen.features.shape[1]
    for cell in range(len(seen.logits)):
        seen.logits[cell] = tables.far_logits[cell]
    for at in range(0, width, _LANES):
        weights = _load(feature_weights, at)
        for cell in seen.cells[:count]:
            share = sum_of_lanes(weights * larger(_load(seen.features, cell * width + at), _ZERO))
            seen.logits[cell] = seen.logits[cell] + share if at else share


@jit
def _dense(layer: Array, inputs: Array, outputs: Array, floor: float) -> None:
    """It keeps four sums, so that one addition need not wait for the last."""
    count = len(layer) - 1
    width = layer.shape[1]
    for at in range(0, width, _LANES):
        first = _load(layer, count * width + at)
        second = third = fourth = first * _ZERO
        for unit in range(0, count, 4):
            first += _load(layer, unit * width + at) * inputs[u64(unit)]
            second += _load(layer, (unit + 1) * width + at) * inputs[u64(unit + 1)]
            third += _load(layer, (unit + 2) * width + at) * inputs[u64(unit + 2)]
            fourth += _load(layer, (unit + 3) * width + at) * inputs[u64(unit + 3)]
        store(outputs, at, larger((first + second) + (third + fourth), floor))


@jit
def _logarithms(numbers: Vector) -> Vector:
    """Borchardt's approximation at the eighth root, which is within 0.001 up to a thousand."""
    root = square_roots(square_roots(square_roots(numbers)))
    return 48 * (root - 1) / (root + 1 + 4 * square_roots(root))
