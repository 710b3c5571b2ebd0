"""An n-tuple evaluator: a position's value is a sum of table entries, one for what stands on each of some shapes.

A shape is a few cells. Its table is shared by its images under the game's symmetries, and each phase of the game, by
the number of pieces, has tables of its own. One more entry goes by the numbers of pieces and of legal moves.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from bonspiel.agents.models import Model
from bonspiel.agents.weights import Weights, refusing_misfits
from bonspiel.envs.core import MOVER, RESULT, Batch, BoardGame, Permutations, children_of, sign_of
from bonspiel.envs.core.lines import DIRECTIONS
from bonspiel.envs.kernels import Array, check_interrupt, i64, jit, kernel, u64

KIND = "tuples"
MOST_MOVES = 31
"""More legal moves count as this many."""
# The limits of a default shape, and of its table.
_MOST_CELLS = 6
_MOST_ENTRIES = 2**16
_SHARPNESS = 10.0
"""Turns the values of moves into logits."""
_GREATEST_GUESS = 0.99
"""So that a move that wins is better than any that only looks won."""
Shapes = Sequence[Sequence[int]]


class Images(NamedTuple):
    """A row for each shape under each symmetry."""

    cells: Array  # [image, place]
    lengths: Array
    starts: Array  # of its shape's table
    digits: Array  # [image, symbol] -> the symbol that it turns into. 0 is an empty cell, and n is plane n - 1.
    pass_action: int


class _Scratch(NamedTuple):
    observation: Array
    symbols: Array
    moves: Array
    entries: Array


def symbol_count(game: BoardGame) -> int:
    return 3 if game.has_ownership else game.observation_space().shape[-1] + 1


def default_shapes(game: BoardGame) -> list[list[int]]:
    """Every straight line and every block two cells wide, of up to six cells, once for each set of images."""
    rows, columns = game.board_shape()
    size = max(1, min(_MOST_CELLS, int(math.log(_MOST_ENTRIES, symbol_count(game)))))
    length = min(size, max(rows, columns))
    lines = [[(down * step, right * step) for step in range(length)] for down, right in DIRECTIONS]
    block_length = max(size // 2, 1)
    blocks = [list(np.ndindex(2, block_length)), list(np.ndindex(block_length, 2))]

    grid = np.arange(rows * columns).reshape(rows, columns)
    turns = _symmetries(game).cells
    by_least_image = {}
    for offsets in lines + blocks:
        for corner in np.ndindex(rows, columns):
            places = np.add(offsets, corner)
            if ((places >= 0) & (places < grid.shape)).all():
                cells = grid[*places.T]
                least_image = min(tuple(sorted(image)) for image in turns[:, cells])
                by_least_image[least_image] = cells.tolist()
    return list(by_least_image.values())


def _symmetries(game: BoardGame) -> Permutations:
    symmetries = game.symmetries()
    assert isinstance(symmetries, Permutations)
    return symmetries


def new_weights(game: BoardGame, shapes: Shapes, phases: int) -> Weights:
    entries = sum(symbol_count(game) ** len(shape) for shape in shapes)
    tables = np.zeros((phases, entries), np.float32)
    mobility = np.zeros((math.prod(game.board_shape()) + 1, MOST_MOVES + 1), np.float32)
    model = {"kind": KIND, "shapes": [list(shape) for shape in shapes]}
    return Weights(game, model, {"tables": tables, "mobility": mobility})


def images_of(weights: Weights) -> Images:
    """It also checks that the weights are whole, since compiled code will trust them."""
    game = weights.game
    assert isinstance(game, BoardGame)
    symmetries = _symmetries(game)
    symbols = symbol_count(game)
    with refusing_misfits("shapes"):
        shapes = [np.array(shape, np.uint16).reshape(len(shape)) for shape in weights.model["shapes"]]
        lengths = [len(shape) for shape in shapes]
        *starts, all_entries = np.cumsum([0, *(symbols**length for length in lengths)])
        longest = max(lengths)
        cells = [np.resize(turn[shape], longest) for shape in shapes for turn in symmetries.cells]
        phases, entries = weights.arrays["tables"].shape
        mobility_shape = (math.prod(game.board_shape()) + 1, MOST_MOVES + 1)
        if not phases or entries != all_entries or weights.arrays["mobility"].shape != mobility_shape:
            raise ValueError("the tables have the wrong sizes")

    # A symmetry may swap planes, and so symbols. An empty cell stays empty.
    turned_planes = np.argsort(symmetries.channels[:, : symbols - 1])
    digits = np.pad(turned_planes + 1, [(0, 0), (1, 0)])
    pass_action = game.pass_action()
    return Images(
        cells=np.array(cells, np.uint16),
        lengths=np.repeat(lengths, len(symmetries)).astype(np.uint32),
        starts=np.repeat(starts, len(symmetries)).astype(np.uint32),
        digits=np.tile(digits, (len(shapes), 1)).astype(np.uint8),
        pass_action=-1 if pass_action is None else pass_action,
    )


class TupleModel(Model):
    """As a model it looks one ply ahead: its policy favours the moves to the best positions."""

    def __init__(self, weights: Weights) -> None:
        assert isinstance(weights.game, BoardGame)
        self.game = weights.game
        self.images = images_of(weights)
        weights.check_finite()
        self.tables = np.asarray(weights.arrays["tables"], np.float32)
        self.mobility = np.asarray(weights.arrays["mobility"], np.float32)

    def values(self, states: Array) -> Array:
        """For the movers."""
        values = np.empty(len(states), np.float32)
        _fit(self.game, self.images, self.tables, self.mobility, states, values, 0.0, self._scratch())
        return values

    def learn(self, states: Array, targets: Array, rate: float) -> float:
        """A gradient step for each position in turn, of which 1 would reach its target. Returns the mean loss."""
        values = targets.astype(np.float32)
        _fit(self.game, self.images, self.tables, self.mobility, states, values, float(rate), self._scratch())
        return float(np.mean((values - targets) ** 2))

    def move_values(self, games: Batch, rows: Array) -> Array:
        """Minus infinity for illegal moves."""
        masks = games.masks(rows)
        children, parents, actions = children_of(self.game, games.states[rows], masks)
        for_player_0 = children.states[:, RESULT].astype(np.float32)
        going_on = children.unfinished()
        guesses = self.values(children.states[going_on]).clip(-_GREATEST_GUESS, _GREATEST_GUESS)
        for_player_0[going_on] = guesses * sign_of(children.movers(going_on))
        values = np.full(masks.shape, -np.inf, np.float32)
        values[parents, actions] = for_player_0 * sign_of(games.movers(rows)[parents])
        return values

    def judge(self, games: Batch, rows: Array) -> tuple[Array, Array]:
        values = self.move_values(games, rows)
        return _SHARPNESS * values.clip(min=-2), values.max(axis=1)

    def _scratch(self) -> _Scratch:
        space = self.game.observation_space()
        return _Scratch(
            observation=np.empty(space.shape, space.dtype),
            symbols=np.empty(math.prod(self.game.board_shape()), np.uint8),
            moves=np.empty(self.game.action_count() + 1, np.int64),
            entries=np.empty(len(self.images.cells), np.uint32),
        )


@jit
def phase_of(pieces: Any, cells: int, phases: int) -> Any:
    return pieces * phases // (cells + 1)


@kernel
def _fit(
    game: BoardGame,
    images: Images,
    tables: Array,
    mobility: Array,
    states: Array,
    values: Array,
    rate: float,
    scratch: _Scratch,
) -> None:
    """Each of `values` goes in as a target, and comes out as the value before the step."""
    entries = scratch.entries
    phases = len(tables)
    for row in range(len(states)):
        if row % 2**16 == 2**16 - 1:
            check_interrupt()
        pieces = _look_up(game, images, states[row], scratch)
        moves = game.legal_moves(states[row], scratch.moves)
        moves = 0 if scratch.moves[0] == images.pass_action else min(moves, MOST_MOVES)
        phase = phase_of(pieces, len(mobility) - 1, phases)
        value = mobility[pieces, moves]
        for entry in entries:
            value += tables[u64(phase), entry]
        if rate:
            step = np.float32(rate * (values[row] - value) / (len(entries) + 1))
            mobility[pieces, moves] += step
            for near in range(max(phase - 1, 0), min(phase + 2, phases)):  # a rare pattern is worth much the same there
                share = step if near == phase else step / 2
                for entry in entries:
                    tables[u64(near), entry] += share
        values[row] = value


@jit
def _look_up(game: BoardGame, images: Images, state: Array, scratch: _Scratch) -> int:
    """Fill in each image's entry, and return the number of pieces."""
    game.observe(state, i64(state[MOVER]), scratch.observation)
    planes = scratch.observation.flat
    channels = scratch.observation.shape[2]
    symbols = images.digits.shape[1]
    pieces = 0
    for cell in range(len(scratch.symbols)):
        # A cell's symbol is the first plane that marks it.
        symbol = 0
        for plane in range(symbols - 2, -1, -1):
            symbol = plane + 1 if planes[u64(cell * channels + plane)] >= 1 else symbol
        scratch.symbols[cell] = symbol
        pieces += symbol != 0
    for image in range(len(images.cells)):
        entry = 0
        for place in range(images.lengths[image]):
            entry = entry * symbols + images.digits[image, scratch.symbols[images.cells[image, place]]]
        scratch.entries[image] = images.starts[image] + entry
    return pieces
