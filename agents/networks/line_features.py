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
    if can_be_compiled(stones):
        return _Compiled.apply(table, mixing, stones, lines)
    features = sums_of_rows(table, stones, lines).relu()
    return pooled(mixing, features * (stones == 0)[..., None])  # a cell with a stone has none


def can_be_compiled(stones: Tensor) -> bool:
    return stones.is_cpu and stones.dtype == torch.float32 and not torch.compiler.is_exporting()


def sums_of_rows(table: Tensor, stones: Tensor, lines: Lines) -> Tensor:
    neighbours, empty_patterns, place_values, row_of = (
        torch.as_tensor(each.astype(int), device=stones.device) for each in (*lines, PLACE_VALUES, ROW_OF.ravel())
    )
    with_off_board = nn.functional.pad(stones, (0, 1)).long()
    patterns = empty_patterns + (with_off_board[:, neighbours] * place_values).sum(dim=3)
    return nn.functional.embedding(row_of[patterns], table).sum(dim=2)


def pooled(mixing: Tensor, features: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    return mixing @ features.mT, features.max(dim=1).values, features.sum(dim=1)


class _Compiled(torch.autograd.Function):
    """One position at a time, whose features stay in the processor's cache. That is about ten times as fast."""

    @staticmethod
    def forward(context: Any, table: Tensor, mixing: Tensor, stones: Tensor, lines: Lines) -> tuple[Tensor, ...]:
        mixed = table.new_empty(len(stones), len(mixing), stones.shape[1])
        peaks = table.new_zeros(len(stones), table.shape[1])
        totals = torch.zeros_like(peaks)
        context.arguments = *arrays_of(table, mixing, stones), lines
        _read(*context.arguments, *arrays_of(mixed, peaks, totals))
        context.save_for_backward(peaks)
        return mixed, peaks, totals

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        table, mixing, _, _ = context.arguments
        of_table = torch.zeros(table.shape)
        of_mixing = torch.zeros(mixing.shape)
        _read_back(*context.arguments, *arrays_of(*context.saved_tensors, *gradients, of_table, of_mixing))
        return of_table, of_mixing, None, None


def arrays_of(*tensors: Tensor) -> list[Array]:
    return [tensor.detach().contiguous().numpy() for tensor in tensors]


@jit
def look_up(table: Array, stones: Array, lines: Lines, is_rated: Array, rows: Array, sums: Array) -> None:
    """Fill in the four rows of the table for each cell that is rated, and their sum. Any other cell's is zero."""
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
        if not is_rated[cell]:
            for at in range(table.shape[1]):
                sums[cell, at] = 0
            continue
        own = rows[cell]
        for direction in range(4):
            own[direction] = ROW_OF.flat[u64(own[direction])]
        first = u64(own[0])
        second = u64(own[1])
        third = u64(own[2])
        fourth = u64(own[3])
        for at in range(table.shape[1]):
            sums[cell, at] = table[first, at] + table[second, at] + table[third, at] + table[fourth, at]


@jit
def look_up_back(is_rated: Array, rows: Array, of_sums: Array, of_table: Array) -> None:
    """Each `of_` is the gradient of that array."""
    for cell in range(len(is_rated)):
        for direction in range(4 * is_rated[cell]):
            row = u64(rows[cell, direction])
            for at in range(of_table.shape[1]):
                of_table[row, at] += of_sums[cell, at]


@jit
def rectify(sums: Array) -> None:
    entries = sums.ravel()
    for entry in range(len(entries)):
        entries[entry] = max(entries[entry], np.float32(0))


@jit
def pool(mixing: Array, is_rated: Array, features: Array, mixed: Array, peaks: Array, totals: Array) -> None:
    np.dot(mixing, features.T, mixed)
    for cell in range(len(features)):
        for at in range(features.shape[1] * is_rated[cell]):
            peaks[at] = max(peaks[at], features[cell, at])
            totals[at] += features[cell, at]


@jit
def pool_back(
    mixing: Array,
    is_rated: Array,
    features: Array,
    peaks: Array,
    of_outputs: tuple[Array, Array, Array],
    of_sums: Array,
    of_mixing: Array,
) -> None:
    """It goes back through the ReLU too. A peak's gradient goes to the first cell that reaches it."""
    of_mixed, of_peaks, of_totals = of_outputs
    of_mixing += np.dot(of_mixed, features)
    np.dot(of_mixed.T, mixing, of_sums)
    to_reach = peaks * np.float32(_PEAK_TOLERANCE)
    for cell in range(len(features)):
        for at in range(features.shape[1] * is_rated[cell]):  # it multiplies and does not branch, to be vectorised
            is_peak = np.float32(features[cell, at] >= to_reach[at])
            to_reach[at] += np.float32(_OUT_OF_REACH) * is_peak
            of_pools = of_totals[at] + of_peaks[at] * is_peak
            of_sums[cell, at] = (of_sums[cell, at] + of_pools) * np.float32(features[cell, at] > 0)


@jit
def scratch(table: Array, stones: Array) -> tuple[Array, Array]:
    cells = stones.shape[1]
    rows = np.zeros((cells + 1, 4), np.int64)  # the last takes what stones add to places off the board
    features = np.empty((cells, table.shape[1]), np.float32)
    return rows, features


@partial(cached, fastmath=True)
def _read(table: Array, mixing: Array, stones: Array, lines: Lines, mixed: Array, peaks: Array, totals: Array) -> None:
    rows, features = scratch(table, stones)
    for board in range(len(stones)):
        is_empty = stones[board] == 0
        look_up(table, stones[board], lines, is_empty, rows, features)
        rectify(features)
        pool(mixing, is_empty, features, mixed[board], peaks[board], totals[board])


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
    rows, features = scratch(table, stones)
    of_sums = np.empty_like(features)
    for board in range(len(stones)):
        is_empty = stones[board] == 0
        look_up(table, stones[board], lines, is_empty, rows, features)
        rectify(features)
        of_outputs = of_mixed[board], of_peaks[board], of_totals[board]
        pool_back(mixing, is_empty, features, peaks[board], of_outputs, of_sums, of_mixing)
        look_up_back(is_empty, rows, of_sums, of_table)
