"""A cell's features are the ReLU of the sum of its four patterns' rows in a table. Here torch reads and trains that."""

from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from bonspiel.agents.networks.line_patterns import PLACE_VALUES, REACH, ROW_OF, Lines
from bonspiel.envs.kernels import Array, cached, jit, u64

_PEAK_TOLERANCE = 1 - 1e-6
"""A feature counts as the peak from this share of it, since the two passes may round their sums differently."""
_OUT_OF_REACH = 1e9
"""No feature is as large as this."""


def read_lines(table: Tensor, mixing: Tensor, stones: Tensor, lines: Lines) -> tuple[Tensor, Tensor, Tensor]:
    """`mixing` times each cell's features, and each feature's peak and total. `stones` are 0, 1 or 2 for each cell."""
    if stones.is_cpu and stones.dtype == torch.float32 and not torch.compiler.is_exporting():
        return _Compiled.apply(table, mixing, stones, lines)
    neighbours, empty_patterns, place_values, row_of = (
        torch.as_tensor(each.astype(int), device=stones.device) for each in (*lines, PLACE_VALUES, ROW_OF.ravel())
    )
    with_off_board = nn.functional.pad(stones, (0, 1)).long()
    patterns = empty_patterns + (with_off_board[:, neighbours] * place_values).sum(dim=3)
    features = nn.functional.embedding(row_of[patterns], table).sum(dim=2).relu()
    features = features * (stones == 0)[..., None]  # a cell with a stone has none
    return mixing @ features.mT, features.max(dim=1).values, features.sum(dim=1)


class _Compiled(torch.autograd.Function):
    """One position at a time, whose features stay in the processor's cache. That is about ten times as fast."""

    @staticmethod
    def forward(context: Any, table: Tensor, mixing: Tensor, stones: Tensor, lines: Lines) -> tuple[Tensor, ...]:
        mixed = table.new_empty(len(stones), len(mixing), stones.shape[1])
        peaks = table.new_zeros(len(stones), table.shape[1])
        totals = torch.zeros_like(peaks)
        context.arguments = *_arrays(table, mixing, stones), lines
        _read(*context.arguments, *_arrays(mixed, peaks, totals))
        context.save_for_backward(peaks)
        return mixed, peaks, totals

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        table, mixing, _, _ = context.arguments
        of_table = torch.zeros(table.shape)
        of_mixing = torch.zeros(mixing.shape)
        _read_back(*context.arguments, *_arrays(*context.saved_tensors, *gradients, of_table, of_mixing))
        return of_table, of_mixing, None, None


def _arrays(*tensors: Tensor) -> list[Array]:
    return [tensor.detach().contiguous().numpy() for tensor in tensors]


@jit
def _look_up(table: Array, stones: Array, lines: Lines, rows: Array, features: Array) -> None:
    """Fill in each cell's four rows of the table, and its features."""
    for cell in range(len(stones)):
        for direction in range(4):
            rows[cell, direction] = lines.empty_patterns[cell, direction]
    for cell in range(len(stones)):
        if stones[cell]:
            stone = 2 if stones[cell] > 1 else 1  # whatever a caller's planes hold, the pattern stays in the table
            for direction in range(4):
                for place in range(2 * REACH):  # a cell that is ahead of this one has this one behind it
                    other = u64(lines.neighbours[cell, direction, place])
                    rows[other, direction] += stone * PLACE_VALUES[place ^ REACH]
    for cell in range(len(stones)):
        own = rows[cell]
        is_empty = np.float32(stones[cell] == 0)  # a factor, which keeps the loop below free of branches
        for direction in range(4):
            own[direction] = ROW_OF.flat[u64(own[direction])]
        first = u64(own[0])
        second = u64(own[1])
        third = u64(own[2])
        fourth = u64(own[3])
        for at in range(table.shape[1]):
            total = table[first, at] + table[second, at] + table[third, at] + table[fourth, at]
            features[cell, at] = max(total, np.float32(0)) * is_empty


@jit
def _scratch(table: Array, stones: Array) -> tuple[Array, Array]:
    cells = stones.shape[1]
    rows = np.zeros((cells + 1, 4), np.int64)  # the last takes what stones add to places off the board
    features = np.empty((cells, table.shape[1]), np.float32)
    return rows, features


@partial(cached, fastmath=True)
def _read(table: Array, mixing: Array, stones: Array, lines: Lines, mixed: Array, peaks: Array, totals: Array) -> None:
    rows, features = _scratch(table, stones)
    for board in range(len(stones)):
        _look_up(table, stones[board], lines, rows, features)
        np.dot(mixing, features.T, mixed[board])
        for cell in range(len(features)):
            if stones[board, cell]:
                continue
            for at in range(table.shape[1]):
                peaks[board, at] = max(peaks[board, at], features[cell, at])
                totals[board, at] += features[cell, at]


@partial(cached, fastmath=True)
def _read_back(
    table: Array,
    mixing: Array,
    stones: Array,
    lines: Lines,
    peaks: Array,
    of_mixed: Array,
    of_peaks: Array,
    of_totals: Array,
    of_table: Array,
    of_mixing: Array,
) -> None:
    """Each `of_` is the gradient of that array. A peak's goes to the first cell that reaches it."""
    rows, features = _scratch(table, stones)
    of_features = np.empty_like(features)
    for board in range(len(stones)):
        _look_up(table, stones[board], lines, rows, features)
        of_mixing += np.dot(of_mixed[board], features)
        np.dot(of_mixed[board].T, mixing, of_features)
        to_reach = peaks[board] * np.float32(_PEAK_TOLERANCE)
        for cell in range(len(features)):
            if stones[board, cell]:
                continue
            for at in range(table.shape[1]):  # it multiplies where it could branch, so that it is vectorised
                is_peak = np.float32(features[cell, at] >= to_reach[at])
                to_reach[at] += np.float32(_OUT_OF_REACH) * is_peak
                pooled = of_totals[board, at] + of_peaks[board, at] * is_peak
                of_features[cell, at] = (of_features[cell, at] + pooled) * np.float32(features[cell, at] > 0)
            for direction in range(4):
                row = u64(rows[cell, direction])
                for at in range(table.shape[1]):
                    of_table[row, at] += of_features[cell, at]
