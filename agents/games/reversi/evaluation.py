"""An n-tuple evaluator for the 8x8 board, laid out for a search over bitboards."""

from typing import NamedTuple

import numpy as np

from bonspiel.agents.networks.tuples import MOST_MOVES, images_of, phase_of
from bonspiel.agents.storage import Weights
from bonspiel.envs.core import InputError
from bonspiel.envs.kernels import Array, count_bits, i64, jit, u64
from bonspiel.envs.kernels.vectors import aligned, loader, store

DISC = 128
"""The worth of one disc in the search's whole numbers."""
LANES = 64
_MOST_CELLS, _MOBILITY = 10, 65 * (MOST_MOVES + 1)
_load = loader(LANES)


class Evaluator(NamedTuple):
    weights: Array  # the mobility table, and then each phase's tables
    rows: Array  # [row, its discs as a byte, lane]: what the mover's add to each entry. The other's add twice that.
    starts: Array  # [discs on the board, lane]: where that lane's table lies in `weights`


def evaluator_of(weights: Weights) -> Evaluator:
    """Images that lie on the same cells are folded into one, and each that is left has a lane."""
    images, tables, mobility = images_of(weights), weights.arrays["tables"], weights.arrays["mobility"]
    folded, places, starts = [], list[Array](), list[int]()
    for start in np.unique(images.starts).tolist():
        (length,), is_own = np.unique(images.lengths[images.starts == start]).tolist(), images.starts == start
        turns, lanes = images.cells[is_own, :length].tolist(), dict[frozenset[int], Array]()
        if length > _MOST_CELLS or len(set(turns[0])) < length:
            raise InputError(f"the expert reads shapes of at most {_MOST_CELLS} different cells")
        table, numbers = tables[:, start : start + 3**length].astype(np.float32), np.arange(3**length)
        twins = [[turns[0].index(cell) for cell in cells] for cells in turns if set(cells) == set(turns[0])]
        orders = (numbers.reshape([3] * length).transpose(np.argsort(twin)).ravel() for twin in twins[1:])
        folded.append(sum((table.take(order, axis=1) for order in orders), table))
        for cells in turns:
            lanes.setdefault(frozenset(cells), np.bincount(cells, 3 ** np.arange(length)[::-1], 64))
        places, starts = places + list(lanes.values()), starts + [start] * len(lanes)
    if (spare := LANES - len(places)) < 0:
        raise InputError(f"the expert reads at most {LANES} images of shapes, and these weights have {len(places)}")

    bits = np.arange(256)[:, None] >> np.arange(8) & 1
    rows = bits @ np.pad(places, [(0, spare), (0, 0)]).T.reshape(8, 8, LANES)
    flat = np.concatenate([mobility.ravel(), np.hstack(folded).ravel()], dtype=np.float32) * (64 * DISC)
    phase_starts = _MOBILITY + phase_of(np.arange(65), 64, len(tables))[:, None] * tables.shape[1] + starts
    rounded = flat.round().clip(-(2**15), 2**15 - 1).astype(np.int16)
    return Evaluator(rounded, aligned(rows, np.uint16), phase_starts.astype(np.uint32))


def no_evaluator() -> Evaluator:
    """Takes the place of one where only the end of the game is to be searched."""
    return Evaluator(np.zeros(0, np.int16), np.zeros((0, 0, 0), np.uint16), np.zeros((0, 0), np.uint32))


@jit
def evaluate(evaluator: Evaluator, entries: Array, own: int, other: int, moves: int) -> int:
    """The margin that the mover can expect, who has so many `moves`. `entries` is scratch."""
    total = _load(evaluator.rows, 0)
    for row in range(8):
        theirs = _load(evaluator.rows, LANES * (256 * row + i64(other >> u64(8 * row) & u64(255))))
        total += _load(evaluator.rows, LANES * (256 * row + i64(own >> u64(8 * row) & u64(255)))) + theirs + theirs
    store(entries, 0, total)
    discs = u64(count_bits(own | other))
    value = i64(evaluator.weights[discs * u64(MOST_MOVES + 1) + u64(min(moves, MOST_MOVES))])
    for lane in range(evaluator.starts.shape[1]):
        value += evaluator.weights[evaluator.starts[discs, lane] + entries[lane]]
    return min(max(value, -63 * DISC), 63 * DISC)
