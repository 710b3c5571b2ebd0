"""A cell's features are the ReLU of the sum of its four patterns' rows in a table. Here torch reads and trains that."""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from bonspiel.agents.networks.line_patterns import PLACE_VALUES, REACH, ROW_OF, Lines
from bonspiel.envs.kernels import Array, i64, jit, u64, without_allocating
from bonspiel.envs.kernels.vectors import aligned_zeros, larger, loader, store, sum_of_lanes

LANES = 32
"""The kernels take features that are padded to a multiple of this."""
load = loader(LANES)
ZERO = np.float32(0)
_ZEROS = np.zeros(LANES, np.float32)
_PEAK_TOLERANCE = np.float32(1 - 1e-6)
"""A feature counts as the peak from this share of it, since the two passes may round their sums differently."""
_OUT_OF_REACH = np.float32(1e9)
"""No feature is as large as this."""


def read_lines(table: Tensor, mixing: Tensor, stones: Tensor, lines: Lines) -> tuple[Tensor, Tensor, Tensor]:
    """`mixing` times each cell's features, and each feature's peak and total. `stones` are 0, 1 or 2 for each cell."""
    if can_be_compiled(stones):
        return unpadded(_Compiled.apply(padded(table), padded(mixing), stones, lines), table.shape[1])
    features = sums_of_rows(table, stones, lines).relu()
    return pooled(mixing, features * (stones == 0)[..., None])  # a cell with a stone has none


def can_be_compiled(stones: Tensor) -> bool:
    return stones.is_cpu and stones.dtype == torch.float32 and not torch.compiler.is_exporting()


def sums_of_rows(table: Tensor, stones: Tensor, lines: Lines) -> Tensor:
    neighbours, empty_patterns, place_values, row_of = (
        torch.as_tensor(each.astype(int), device=stones.device)
        for each in (lines.neighbours, lines.empty_patterns, PLACE_VALUES, ROW_OF.ravel())
    )
    with_off_board = nn.functional.pad(stones, (0, 1)).long()
    patterns = empty_patterns + (with_off_board[:, neighbours] * place_values).sum(dim=3)
    return nn.functional.embedding(row_of[patterns], table).sum(dim=2)


def pooled(mixing: Tensor, features: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    return mixing @ features.mT, features.max(dim=1).values, features.sum(dim=1)


def padded(weights: Tensor, last_axes: int = 1) -> Tensor:
    spare = -weights.shape[-1] % LANES
    return nn.functional.pad(weights, (0, spare) * last_axes) if spare else weights


def unpadded(pools: tuple[Tensor, ...], width: int) -> tuple[Tensor, Tensor, Tensor]:
    mixed, peaks, totals = pools
    return mixed, peaks[:, :width], totals[:, :width]


class Pools(NamedTuple):
    """The outputs, or their gradients."""

    mixed: Array  # [board, opinion, cell]
    peaks: Array  # [board, feature]
    totals: Array  # [board, feature]


class Scratch(NamedTuple):
    """For one board. A cell that is not rated has no rows and no features."""

    board: Array  # [place] -> a stone, as `Lines.places` lays them out
    patterns: Array  # [direction, place] -> what the stones add to the number of the empty pattern
    cells: Array  # the rated ones, from the front
    rows: Array  # [cell, direction] -> a row of the table
    features: Array  # [cell, feature]
    of_sums: Array  # the gradient of the features before their ReLU

    @classmethod
    def new(cls, lines: Lines, width: int) -> "Scratch":
        cells = len(lines.places)
        places = int(lines.places[0] + lines.places[-1]) + 1 + LANES
        features, of_sums = aligned_zeros(2 * cells * width, np.float32).reshape(2, cells, width)
        board, patterns = np.zeros(places, np.int16), np.zeros((4, places), np.int16)
        return cls(board, patterns, np.zeros(cells, np.int64), np.zeros((cells, 4), np.int64), features, of_sums)


class _Compiled(torch.autograd.Function):
    """One position at a time, whose features stay in the processor's cache."""

    @staticmethod
    def forward(context: Any, table: Tensor, mixing: Tensor, stones: Tensor, lines: Lines) -> tuple[Tensor, ...]:
        pools = new_pools(mixing, stones)
        rows, weights, boards, is_empty = arrays_of(table, mixing, stones, stones == 0)
        work = Scratch.new(lines, table.shape[1])
        _read(rows, weights, boards, is_empty, lines, work, Pools(*arrays_of(*pools)))
        context.arguments = rows, weights, boards, is_empty, lines, work
        context.save_for_backward(pools[1])
        return pools

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        table, mixing, stones, is_empty, lines, work = context.arguments
        (peaks,) = arrays_of(*context.saved_tensors)
        of_table = np.zeros_like(table)
        of_mixing = np.zeros_like(mixing)
        of_pools = Pools(*arrays_of(*gradients))
        _read_back(table, mixing, stones, is_empty, lines, work, of_pools, peaks, of_table, of_mixing)
        return torch.from_numpy(of_table), torch.from_numpy(of_mixing), None, None


def new_pools(mixing: Tensor, stones: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    boards, cells = stones.shape
    opinions, width = mixing.shape
    return torch.empty(boards, opinions, cells), torch.empty(boards, width), torch.empty(boards, width)


def arrays_of(*tensors: Tensor) -> list[Array]:
    return [tensor.detach().contiguous().numpy() for tensor in tensors]


@jit
def _find_patterns(stones: Array, lines: Lines, work: Scratch) -> None:
    """For all the cells at once, as sums of shifted copies of the board."""
    for cell in range(len(stones)):
        stone = stones[cell]
        work.board[lines.places[cell]] = (stone > 0) + (stone > 1)  # whatever the planes hold, this is in the table
    for direction in range(4):
        step = lines.steps[direction]
        for first in range(i64(lines.places[0]), i64(lines.places[-1]) + 1, LANES):
            patterns = load(work.board, first) * 0
            for place in range(REACH):
                patterns += load(work.board, first + step * (place + 1)) * PLACE_VALUES[place]
                patterns += load(work.board, first - step * (place + 1)) * PLACE_VALUES[REACH + place]
            store(work.patterns[direction], first, patterns)


@jit
def look_up(table: Array, stones: Array, lines: Lines, is_rated: Array, work: Scratch) -> int:
    """List the rated cells, and give each the sum of its four rows as its features. Returns their number."""
    _find_patterns(stones, lines, work)
    count = 0
    for cell in range(len(stones)):
        work.cells[u64(count)] = cell
        count += is_rated[cell]
    width = table.shape[1]
    for cell in work.cells[:count]:
        rows = work.rows[u64(cell)]
        for direction in range(4):
            pattern = lines.empty_patterns[u64(cell), direction] + work.patterns[direction, lines.places[u64(cell)]]
            rows[direction] = ROW_OF.flat[u64(pattern)]
        for at in range(0, width, LANES):
            first_two = load(table, rows[0] * width + at) + load(table, rows[1] * width + at)
            last_two = load(table, rows[2] * width + at) + load(table, rows[3] * width + at)
            store(work.features, cell * width + at, first_two + last_two)
    return count


@jit
def add_row(source: Array, source_row: int, target: Array, target_row: int) -> None:
    width = source.shape[1]
    for at in range(0, width, LANES):
        place = target_row * width + at
        store(target, place, load(target, place) + load(source, source_row * width + at))


@jit
def look_up_back(work: Scratch, count: int, of_table: Array) -> None:
    """Each `of_` is the gradient of that array."""
    for cell in work.cells[:count]:
        for direction in range(4):
            add_row(work.of_sums, cell, of_table, work.rows[u64(cell), direction])


@jit
def pool(mixing: Array, work: Scratch, count: int, pools: Pools, board: int) -> None:
    """It takes the ReLU of the features first."""
    width = mixing.shape[1]
    mixed = pools.mixed[board]
    for entry in range(mixed.size):
        mixed.flat[entry] = 0
    for at in range(0, width, LANES):
        peaks = totals = load(_ZEROS, 0)
        for cell in work.cells[:count]:
            features = larger(load(work.features, cell * width + at), ZERO)
            peaks = larger(peaks, features)
            totals += features
            for opinion in range(len(mixing)):
                mixed[opinion, u64(cell)] += sum_of_lanes(features * load(mixing, opinion * width + at))
        store(pools.peaks, board * width + at, peaks)
        store(pools.totals, board * width + at, totals)


@jit
def pool_back(
    mixing: Array, work: Scratch, count: int, peaks: Array, of_pools: Pools, board: int, of_mixing: Array
) -> None:
    """It goes back through the ReLU too. A peak's gradient goes to the first cell that reaches it."""
    width = mixing.shape[1]
    of_mixed = of_pools.mixed[board]
    for at in range(0, width, LANES):
        to_reach = load(peaks, board * width + at) * _PEAK_TOLERANCE
        of_peaks = load(of_pools.peaks, board * width + at)
        of_totals = load(of_pools.totals, board * width + at)
        for cell in work.cells[:count]:
            features = larger(load(work.features, cell * width + at), ZERO)
            is_peak = features > to_reach
            to_reach += is_peak * _OUT_OF_REACH
            of_features = of_totals + of_peaks * is_peak
            for opinion in range(len(mixing)):
                place = opinion * width + at
                of_features += load(mixing, place) * of_mixed[opinion, u64(cell)]
                store(of_mixing, place, load(of_mixing, place) + features * of_mixed[opinion, u64(cell)])
            store(work.of_sums, cell * width + at, of_features * (features > ZERO))


@without_allocating
def _read(
    table: Array, mixing: Array, stones: Array, is_rated: Array, lines: Lines, work: Scratch, pools: Pools
) -> None:
    for board in range(len(stones)):
        count = look_up(table, stones[board], lines, is_rated[board], work)
        pool(mixing, work, count, pools, board)


@without_allocating
def _read_back(
    table: Array,
    mixing: Array,
    stones: Array,
    is_rated: Array,
    lines: Lines,
    work: Scratch,
    of_pools: Pools,
    peaks: Array,
    of_table: Array,
    of_mixing: Array,
) -> None:
    for board in range(len(stones)):
        count = look_up(table, stones[board], lines, is_rated[board], work)
        pool_back(mixing, work, count, peaks, of_pools, board, of_mixing)
        look_up_back(work, count, of_table)
