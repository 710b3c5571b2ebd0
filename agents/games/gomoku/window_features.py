"""The cells' features in a `windows` network, as torch reads and trains them."""

import functools
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from bonspiel.agents.games.gomoku.window_layout import NEAR, WINDOW_KINDS
from bonspiel.agents.networks.line_features import (
    arrays_of,
    can_be_compiled,
    look_up,
    look_up_back,
    pool,
    pool_back,
    pooled,
    rectify,
    scratch,
    sums_of_rows,
)
from bonspiel.agents.networks.line_patterns import REACH, Lines, lines_of
from bonspiel.envs.gomoku.threats import windows_of
from bonspiel.envs.kernels import Array, cached, jit, u64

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


class _Pass(NamedTuple):
    """What is worked out for one board."""

    rows: Array
    features: Array
    first_features: Array  # before any window has answered
    kinds: Array  # [window]
    inputs: Array  # [window, feature]
    answers: Array  # [window, feature], before the gains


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
        return _Compiled.apply(stones, is_rated, size, *weights)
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
    """One position at a time, and only its windows that count. That is about a hundred times as fast."""

    @staticmethod
    def forward(context: Any, stones: Tensor, is_rated: Tensor, size: int, *tensors: Tensor) -> tuple[Tensor, ...]:
        weights = WindowWeights(*arrays_of(*tensors))
        mixed = torch.empty(len(stones), len(weights.mixing), stones.shape[1])
        peaks = torch.zeros(weights.biases.shape)
        totals = torch.zeros_like(peaks)
        context.arguments = weights, *arrays_of(stones, is_rated), lines_of(size, size), windows_of(size, 5).cells
        _read(*context.arguments, *arrays_of(mixed, peaks, totals))
        context.save_for_backward(peaks)
        return mixed, peaks, totals

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        of_weights = WindowWeights(*map(np.zeros_like, context.arguments[0]))
        peaks, of_mixed, of_peaks, of_totals = arrays_of(*context.saved_tensors, *gradients)
        weights, stones, is_rated, lines, windows = context.arguments
        _read_back(weights, stones, is_rated, lines, windows, peaks, of_mixed, of_peaks, of_totals, of_weights)
        return None, None, None, *map(torch.from_numpy, of_weights)


@jit
def _new_pass(weights: WindowWeights, stones: Array, windows: Array) -> _Pass:
    rows, features = scratch(weights.table, stones)
    inputs = np.empty((len(windows), features.shape[1]), np.float32)
    return _Pass(rows, features, np.empty_like(features), np.empty(len(windows), np.int64), inputs, inputs.copy())


@jit
def _find_features(
    weights: WindowWeights, biases: Array, stones: Array, is_rated: Array, lines: Lines, windows: Array, work: _Pass
) -> None:
    width = len(biases)
    features = work.features
    look_up(weights.table, stones, lines, is_rated, work.rows, features)
    for cell in range(len(stones)):
        for at in range(width * is_rated[cell]):
            features[cell, at] += biases[at]
            work.first_features[cell, at] = max(features[cell, at], np.float32(0))

    for window in range(len(windows)):
        tally = 0
        for place in range(5):
            stone = stones[u64(windows[window, place])]
            tally += (stone == 1) + _OTHERS_STONE * (stone == 2)
        kind = work.kinds[window] = _KINDS[u64(tally)]
        if kind == _NO_KIND:
            continue
        inputs = work.inputs[window]
        answer = work.answers[window]
        inputs[:] = 0
        for cell in windows[window]:
            for at in range(width * is_rated[cell]):
                inputs[at] += work.first_features[u64(cell), at]
        np.dot(inputs, weights.matrices[kind], answer)
        for at in range(width):
            answer[at] = max(answer[at] + weights.window_biases[u64(kind), at], np.float32(0))
        for cell in windows[window]:
            for at in range(width * is_rated[cell]):
                features[u64(cell), at] += answer[at] * weights.gains[u64(kind), at]
    rectify(features)


@functools.partial(cached, fastmath=True)
def _read(
    weights: WindowWeights,
    stones: Array,
    is_rated: Array,
    lines: Lines,
    windows: Array,
    mixed: Array,
    peaks: Array,
    totals: Array,
) -> None:
    work = _new_pass(weights, stones, windows)
    for board in range(len(stones)):
        _find_features(weights, weights.biases[board], stones[board], is_rated[board], lines, windows, work)
        pool(weights.mixing, is_rated[board], work.features, mixed[board], peaks[board], totals[board])


@functools.partial(cached, fastmath=True)
def _read_back(
    weights: WindowWeights,
    stones: Array,
    is_rated: Array,
    lines: Lines,
    windows: Array,
    peaks: Array,
    of_mixed: Array,
    of_peaks: Array,
    of_totals: Array,
    of_weights: WindowWeights,
) -> None:
    work = _new_pass(weights, stones, windows)
    of_sums = np.empty_like(work.features)
    of_first_features = np.empty_like(work.features)
    for board in range(len(stones)):
        rated = is_rated[board]
        _find_features(weights, weights.biases[board], stones[board], rated, lines, windows, work)
        of_outputs = of_mixed[board], of_peaks[board], of_totals[board]
        pool_back(weights.mixing, rated, work.features, peaks[board], of_outputs, of_sums, of_weights.mixing)
        of_first_features[:] = 0
        _windows_back(weights, rated, windows, work, of_sums, of_first_features, of_weights)
        for cell in range(len(rated)):
            for at in range(of_sums.shape[1] * rated[cell]):
                of_sums[cell, at] += of_first_features[cell, at] * np.float32(work.first_features[cell, at] > 0)
                of_weights.biases[board, at] += of_sums[cell, at]
        look_up_back(rated, work.rows, of_sums, of_weights.table)


@jit
def _windows_back(
    weights: WindowWeights,
    is_rated: Array,
    windows: Array,
    work: _Pass,
    of_sums: Array,
    of_first_features: Array,
    of_weights: WindowWeights,
) -> None:
    width = of_sums.shape[1]
    of_answer = np.empty(width, np.float32)
    of_inputs = np.empty(width, np.float32)
    for window in range(len(windows)):
        if work.kinds[window] == _NO_KIND:
            continue
        kind = u64(work.kinds[window])
        of_answer[:] = 0
        for cell in windows[window]:
            for at in range(width * is_rated[cell]):
                of_answer[at] += of_sums[u64(cell), at]
        for at in range(width):
            of_weights.gains[kind, at] += of_answer[at] * work.answers[window, at]
            of_answer[at] *= weights.gains[kind, at] * np.float32(work.answers[window, at] > 0)
            of_weights.window_biases[kind, at] += of_answer[at]
        for unit in range(width):
            for at in range(width):
                of_weights.matrices[kind, unit, at] += work.inputs[window, unit] * of_answer[at]
        np.dot(weights.matrices[kind], of_answer, of_inputs)
        for cell in windows[window]:
            for at in range(width * is_rated[cell]):
                of_first_features[u64(cell), at] += of_inputs[at]
