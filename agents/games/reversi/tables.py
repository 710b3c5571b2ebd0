"""An n-tuple evaluator for the 8x8 board, laid out for a search over bitboards.

Each image of a shape has a lane of one vector. A row of discs adds a fixed amount to each lane, so sixteen additions
give every image's place in its table.
"""

from typing import NamedTuple

import numpy as np

from bonspiel.agents.networks.tuples import MOST_MOVES, images_of, phase_of
from bonspiel.agents.weights import Weights
from bonspiel.envs.core import InputError
from bonspiel.envs.kernels import Array, count_bits, i64, jit, u64
from bonspiel.envs.kernels.vectors import Vector, aligned, loader, store

DISC = 128
"""The worth of one disc in the search's whole numbers."""
GREATEST_GUESS = 63 * DISC
"""Only a finished game scores all 64 discs."""
LANES = 64
_SQUARES = 64
_MOST_CELLS = 10
"""In one shape, so that a place in its table fits in a lane's 16 bits."""
_MOBILITY_ENTRIES = (_SQUARES + 1) * (MOST_MOVES + 1)
_load = loader(LANES)


class Tables(NamedTuple):
    weights: Array  # the mobility table, and then each phase's tables
    rows: Array  # [row, its discs as a byte, lane]: what the mover's discs add to a place. The other's add twice that.
    starts: Array  # [discs on the board, lane]: where that lane's table lies in `weights`


def tables_of(weights: Weights) -> Tables:
    """Images that lie on the same cells are folded into one, and each that is left has a lane."""
    images = images_of(weights)
    by_phase = weights.arrays["tables"]
    folded_tables = []
    place_values: list[Array] = []
    starts: list[int] = []
    for start in np.unique(images.starts).tolist():
        is_of_this_shape = images.starts == start
        length = int(images.lengths[is_of_this_shape][0])
        cells_of_images = images.cells[is_of_this_shape, :length].tolist()
        if length > _MOST_CELLS or len(set(cells_of_images[0])) < length:
            raise InputError(f"the expert reads shapes of at most {_MOST_CELLS} different cells")
        folded_tables.append(_folded(by_phase[:, start : start + 3**length], cells_of_images))
        lanes = _place_values(cells_of_images)
        place_values += lanes
        starts += [start] * len(lanes)
    if len(starts) > LANES:
        raise InputError(f"the expert reads at most {LANES} images of shapes, and these weights have {len(starts)}")

    by_square = np.pad(place_values, [(0, LANES - len(starts)), (0, 0)]).T
    bits_of_bytes = (np.arange(256)[:, None] >> np.arange(8)) & 1
    rows = bits_of_bytes @ by_square.reshape(8, 8, LANES)

    values = np.concatenate([weights.arrays["mobility"].ravel(), np.hstack(folded_tables).ravel()], dtype=np.float32)
    scores = (values * (_SQUARES * DISC)).round().clip(-(2**15), 2**15 - 1)
    phases = phase_of(np.arange(_SQUARES + 1), _SQUARES, len(by_phase))
    phase_starts = _MOBILITY_ENTRIES + phases * by_phase.shape[1]
    lane_starts = phase_starts[:, None] + starts
    return Tables(scores.astype(np.int16), aligned(rows, np.uint16), lane_starts.astype(np.uint32))


def _folded(table: Array, cells_of_images: list[list[int]]) -> Array:
    """A shape's table, plus a reordered copy for each other image that reads the same cells in another order."""
    first, *others = cells_of_images
    table = table.astype(np.float32)
    places = np.arange(table.shape[1]).reshape([3] * len(first))
    total = table
    for cells in others:
        if set(cells) == set(first):
            order = np.argsort([first.index(cell) for cell in cells])
            total = total + table.take(places.transpose(order).ravel(), axis=1)
    return total


def _place_values(cells_of_images: list[list[int]]) -> list[Array]:
    """For each different set of cells, what a disc of the mover's on each square adds to the place in the table."""
    lanes: dict[frozenset[int], Array] = {}
    for cells in cells_of_images:
        powers_of_three = 3 ** np.arange(len(cells))[::-1]
        lanes.setdefault(frozenset(cells), np.bincount(cells, powers_of_three, _SQUARES))
    return list(lanes.values())


def no_tables() -> Tables:
    """For a search that only solves endgames."""
    return Tables(np.zeros(0, np.int16), np.zeros((0, 0, 0), np.uint16), np.zeros((0, 0), np.uint32))


@jit
def evaluate(tables: Tables, places: Array, own: int, other: int, moves: int) -> int:
    """The margin that the mover can expect, who has so many legal `moves`. `places` is scratch, with a lane each."""
    total = _load(tables.rows, 0)
    for row in range(8):
        theirs = _row_vector(tables, other, row)
        total += _row_vector(tables, own, row) + theirs + theirs
    store(places, 0, total)

    discs = u64(count_bits(own | other))
    score = i64(tables.weights[discs * u64(MOST_MOVES + 1) + u64(min(moves, MOST_MOVES))])
    for lane in range(tables.starts.shape[1]):
        score += tables.weights[tables.starts[discs, lane] + places[lane]]
    return min(max(score, -GREATEST_GUESS), GREATEST_GUESS)


@jit
def _row_vector(tables: Tables, discs: int, row: int) -> Vector:
    byte = i64((discs >> u64(8 * row)) & u64(255))
    return _load(tables.rows, LANES * (256 * row + byte))
