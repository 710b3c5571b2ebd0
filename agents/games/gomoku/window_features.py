"""The cells' features in a `windows` network, as torch reads and trains them."""

import functools
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from bonspiel.agents.games.gomoku.window_layout import NEAR, WINDOW_KINDS
from bonspiel.agents.networks.line_features import (
    LANES,
    ZERO,
    Pools,
    Scratch,
    add_row,
    arrays_of,
    can_be_compiled,
    load,
    look_up,
    look_up_back,
    new_pools,
    padded,
    pool,
    pool_back,
    pooled,
    sums_of_rows,
    unpadded,
)
from bonspiel.agents.networks.line_patterns import REACH, Lines, lines_of
from bonspiel.envs.gomoku.threats import windows_of
from bonspiel.envs.kernels import Array, jit, u64, without_allocating
from bonspiel.envs.kernels.vectors import larger, store, sum_of_lanes

_OTHERS_STONE = 6
_NO_KIND = -1
_KINDS = np.full(5 * _OTHERS_STONE + 1, _NO_KIND)
"""[the mover's stones in a window, plus 6 for each of the other side's] -> its kind."""
_KINDS[[4, 3, 2, 4 * _OTHERS_STONE, 3 * _OTHERS_STONE, 2 * _OTHERS_STONE]] = range(WINDOW_KINDS)


class WindowWeights(NamedTuple):
    """As tensors or as arrays."""

    table: Any  # [row of a pattern, feature]
    biases: Any  # [board, feature]
    matrices: Any  # [kind, input, output]
    window_biases: Any  # [kind, feature]
    gains: Any  # [kind, feature]
    mixing: Any  # [opinion, feature]


class _Boards(NamedTuple):
    """What the kernels know of the boards."""

    stones: Array  # [board, cell]
    is_rated: Array  # [board, cell]
    lines: Lines
    windows: Array  # [window] -> its cells


class _Pass(NamedTuple):
    """What is worked out for one board."""

    cells: Scratch
    first_features: Array  # [cell, feature], before any window has answered
    of_first_features: Array
    kinds: Array  # [window]
    inputs: Array  # [window, feature]
    answers: Array  # [window, feature], before the gains
    message: Array  # [1, feature]: what one window adds to its cells, or a gradient
    of_answer: Array  # [1, feature]

    @classmethod
    def new(cls, boards: _Boards, width: int) -> "_Pass":
        cells = np.zeros((2, len(boards.lines.places), width), np.float32)
        windows = np.zeros((2, len(boards.windows), width), np.float32)
        rows = np.zeros((2, 1, width), np.float32)
        kinds = np.zeros(len(boards.windows), np.int64)
        return cls(Scratch.new(boards.lines, width), cells[0], cells[1], kinds, windows[0], windows[1], *rows)


@functools.cache
def _nearness(size: int) -> Array:
    """[cell, other cell]"""
    cells = size * size
    near = np.zeros((cells, cells + 1), np.float32)
    neighbours = lines_of(size, size).neighbours.reshape(cells, -1, REACH)[..., :NEAR]
    np.put_along_axis(near, neighbours.reshape(cells, -1), 1, axis=1)
    return np.ascontiguousarray(near[:, :cells])


def rated_cells(stones: Tensor, size: int) -> Tensor:
    return (stones == 0) & (stones @ torch.from_numpy(_nearness(size)).to(stones) > 0)


def read_windows(weights: WindowWeights, stones: Tensor, is_rated: Tensor, size: int) -> tuple[Tensor, Tensor, Tensor]:
    """As `read_lines`."""
    if can_be_compiled(stones):
        whole_vectors = WindowWeights(*map(padded, weights))._replace(matrices=padded(weights.matrices, last_axes=2))
        return unpadded(_Compiled.apply(stones, is_rated, size, *whole_vectors), weights.table.shape[1])
    windows = torch.from_numpy(windows_of(size, 5).cells).to(stones.device)
    holds = nn.functional.one_hot(windows, size * size).sum(dim=1).to(stones)  # [window, cell]
    tallies = ((stones == 1) + _OTHERS_STONE * (stones == 2)).to(stones) @ holds.T
    kinds = torch.from_numpy(_KINDS).to(stones.device)[tallies.long()]

    sums = sums_of_rows(weights.table, stones, lines_of(size, size)) + weights.biases[:, None]
    inputs = holds @ (sums.relu() * is_rated[..., None])
    for kind in range(WINDOW_KINDS):
        answers = (inputs @ weights.matrices[kind] + weights.window_biases[kind]).relu() * weights.gains[kind]
        sums = sums + holds.T @ (answers * (kinds == kind)[..., None])
    return pooled(weights.mixing, sums.relu() * is_rated[..., None])


class _Compiled(torch.autograd.Function):
    """One position at a time, and only its windows that count."""

    @staticmethod
    def forward(context: Any, stones: Tensor, is_rated: Tensor, size: int, *tensors: Tensor) -> tuple[Tensor, ...]:
        weights = WindowWeights(*arrays_of(*tensors))
        stone_arrays, rated = arrays_of(stones, is_rated)
        boards = _Boards(stone_arrays, rated, lines_of(size, size), windows_of(size, 5).cells)
        pools = new_pools(WindowWeights(*tensors).mixing, stones)
        work = _Pass.new(boards, weights.table.shape[1])
        _read(weights, boards, work, Pools(*arrays_of(*pools)))
        context.arguments = weights, boards, work
        context.save_for_backward(pools[1])
        return pools

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        weights, boards, work = context.arguments
        (peaks,) = arrays_of(*context.saved_tensors)
        of_weights = WindowWeights(*map(np.zeros_like, weights))
        _read_back(weights, boards, work, peaks, Pools(*arrays_of(*gradients)), of_weights)
        return None, None, None, *map(torch.from_numpy, of_weights)


@jit
def _clear_row(matrix: Array, row: int) -> None:
    for at in range(matrix.shape[1]):
        matrix[u64(row), at] = 0


@jit
def _add_gaps(boards: _Boards, board: int, window: int, by_cell: Array, sums: Array, row: int) -> None:
    """A row of `sums` becomes the sum over a window's rated cells."""
    _clear_row(sums, row)
    for cell in boards.windows[window]:
        if boards.is_rated[board, u64(cell)]:
            add_row(by_cell, cell, sums, row)


@jit
def _find_features(weights: WindowWeights, boards: _Boards, board: int, work: _Pass) -> int:
    """As `look_up`, with the biases and the windows' answers added."""
    stones = boards.stones[board]
    features = work.cells.features
    width = features.shape[1]
    count = look_up(weights.table, stones, boards.lines, boards.is_rated[board], work.cells)
    for cell in work.cells.cells[:count]:
        add_row(weights.biases, board, features, cell)
        for at in range(cell * width, (cell + 1) * width, LANES):
            store(work.first_features, at, larger(load(features, at), ZERO))

    for window in range(len(boards.windows)):
        tally = 0
        for place in range(5):
            stone = stones[u64(boards.windows[window, place])]
            tally += (stone == 1) + _OTHERS_STONE * (stone == 2)
        kind = work.kinds[window] = _KINDS[u64(tally)]
        if kind == _NO_KIND:
            continue
        _add_gaps(boards, board, window, work.first_features, work.inputs, window)
        for at in range(0, width, LANES):
            answer = load(weights.window_biases, kind * width + at)
            for unit in range(width):
                answer += load(weights.matrices, (kind * width + unit) * width + at) * work.inputs[window, unit]
            answer = larger(answer, ZERO)
            store(work.answers, window * width + at, answer)
            store(work.message, at, answer * load(weights.gains, kind * width + at))
        for cell in boards.windows[window]:  # the features of a cell that is not rated are never read
            add_row(work.message, 0, features, cell)
    return count


@without_allocating
def _read(weights: WindowWeights, boards: _Boards, work: _Pass, pools: Pools) -> None:
    for board in range(len(boards.stones)):
        count = _find_features(weights, boards, board, work)
        pool(weights.mixing, work.cells, count, pools, board)


@without_allocating
def _read_back(
    weights: WindowWeights, boards: _Boards, work: _Pass, peaks: Array, of_pools: Pools, of_weights: WindowWeights
) -> None:
    of_sums = work.cells.of_sums
    width = of_sums.shape[1]
    for board in range(len(boards.stones)):
        count = _find_features(weights, boards, board, work)
        pool_back(weights.mixing, work.cells, count, peaks, of_pools, board, of_weights.mixing)
        for cell in range(len(of_sums)):
            _clear_row(work.of_first_features, cell)
        for window in range(len(boards.windows)):
            if work.kinds[window] != _NO_KIND:
                _window_back(weights, boards, board, window, work, of_weights)
        for cell in work.cells.cells[:count]:
            for at in range(cell * width, (cell + 1) * width, LANES):
                through_windows = load(work.of_first_features, at) * (load(work.first_features, at) > ZERO)
                store(of_sums, at, load(of_sums, at) + through_windows)
            add_row(of_sums, cell, of_weights.biases, board)
        look_up_back(work.cells, count, of_weights.table)


@jit
def _window_back(
    weights: WindowWeights, boards: _Boards, board: int, window: int, work: _Pass, of_weights: WindowWeights
) -> None:
    width = work.inputs.shape[1]
    kind = work.kinds[window]
    _add_gaps(boards, board, window, work.cells.of_sums, work.of_answer, 0)
    of_inputs = work.message
    _clear_row(of_inputs, 0)
    for at in range(0, width, LANES):
        of_message = load(work.of_answer, at)
        answer = load(work.answers, window * width + at)
        of_kind = kind * width + at
        store(of_weights.gains, of_kind, load(of_weights.gains, of_kind) + of_message * answer)
        of_answer = of_message * load(weights.gains, of_kind) * (answer > ZERO)
        store(of_weights.window_biases, of_kind, load(of_weights.window_biases, of_kind) + of_answer)
        for unit in range(width):
            place = (kind * width + unit) * width + at
            store(of_weights.matrices, place, load(of_weights.matrices, place) + of_answer * work.inputs[window, unit])
            of_inputs[0, unit] += sum_of_lanes(of_answer * load(weights.matrices, place))
    for cell in boards.windows[window]:
        add_row(of_inputs, 0, work.of_first_features, cell)
