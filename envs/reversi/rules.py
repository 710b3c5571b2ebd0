"""Reversi on boards from 4x4 to 8x8."""

import re
from typing import TYPE_CHECKING, Annotated, NamedTuple

import numpy as np

from bonspiel.envs.core import (
    CELL_NAMES_IN_WORDS,
    EMPTY,
    SIDES,
    BoardGame,
    Permutations,
    Range,
    end_turn,
    parse_stones,
    square_symmetries,
)
from bonspiel.envs.core.board import split_cells
from bonspiel.envs.core.header import ENDING, HEADER, MOVER, Ending, finish, new_state, sign_of
from bonspiel.envs.kernels import Array, count_bits, i64, kernel, lowest_bit, random_below, u64, without_lowest
from bonspiel.envs.kernels.bits import NONE, has_bit, nth_bit
from bonspiel.envs.reversi.bitboards import BOARDS, margin, place, placements
from bonspiel.envs.reversi.mobility import MOBILITY_PLANES, with_mobility_planes

if TYPE_CHECKING:
    from PIL.Image import Image

DISCS = HEADER  # Black's, then White's
PLACEMENTS = HEADER + 2  # the mover's legal squares, which are kept because finding the end of the game needs them
_SCORE = re.compile(r":?[+-][0-9]+(\.[0-9]+)?|\(?[0-9]+[-:][0-9]+\)?|1/2-1/2|0+|\*")
"""The ways to write a result at the end of a transcript, such as `+4`, `34-30` and `*`."""

# The weights of the study's evaluation.
_CORNER_WORTH = 800 * 30
_NEAR_CORNER_COST = 350 * 15


def _crossings(size: int, lines: set[int]) -> int:
    """The squares whose row and column are both among `lines`. There is no board smaller than 4x4."""
    if size < 4:
        return 0
    return sum(1 << (8 * row + column) for row in lines for column in lines)


# These two tables are indexed by the size of the board.
_CORNERS = np.array([_crossings(size, {0, size - 1}) for size in range(9)], np.uint64)
_NEAR_CORNERS = np.array([_crossings(size, {0, 1, size - 2, size - 1}) for size in range(9)], np.uint64) ^ _CORNERS
_SQUARE_OF = np.array([[action // size * 8 + action % size for action in range(64)] for size in range(1, 9)])
"""[size - 1, action] -> its square."""

# Masks and planes are written four cells at a time, which leaves over only an odd board's last cell.
_FOUR_BITS = np.array([[(bits >> cell) & 1 for cell in range(4)] for bits in range(16)], np.int8)
"""[four bits] -> their entries of a mask."""
_FOUR_CELLS = np.array([[np.column_stack([own, other]).ravel() for other in _FOUR_BITS] for own in _FOUR_BITS])
"""[four bits of the observer's, four of the other side's] -> their eight entries of the planes."""


class Options(NamedTuple):
    size: Annotated[int, Range(4, 8)] = 8


class Reversi(BoardGame, Options):
    """Place a disc so that it traps a line of the other colour against one of yours; the trapped discs flip.
    If you cannot, you pass. When neither side can move, more discs wins."""

    allocates = False
    needs_compiling = True
    match_opening_plies = 4
    threat_planes = MOBILITY_PLANES
    side_names = ("Black", "White")

    def board_shape(self) -> tuple[int, int]:
        return self.size, self.size

    def action_count(self) -> int:
        return self.size * self.size + 1

    def pass_action(self) -> int:
        return self.size * self.size

    def with_threat_planes(self, observations: Array) -> Array:
        return with_mobility_planes(self, observations)

    def square_of(self, action: int) -> int:
        return _SQUARE_OF[u64(self.size - 1), u64(action)]

    def action_of(self, square: int) -> int:
        return (square >> 3) * self.size + (square & 7)

    def discs(self, state: Array, player: int) -> tuple[int, int]:
        """The discs of `player` and of the other side."""
        return u64(state[u64(DISCS + player)]), u64(state[u64(DISCS + 1 - player)])

    def is_legal(self, state: Array, action: int) -> bool:
        if action == self.pass_action():
            return state[PLACEMENTS] == 0
        return has_bit(state[PLACEMENTS], self.square_of(action))

    def legal_moves(self, state: Array, moves: Array) -> int:
        squares = u64(state[PLACEMENTS])
        count = 0
        moves[0] = self.pass_action()  # any placement overwrites it
        while squares:
            moves[u64(count)] = self.action_of(lowest_bit(squares))
            squares = without_lowest(squares)
            count += 1
        return max(count, 1)

    def legal_mask(self, state: Array, mask: Array) -> None:
        cells = self.by_cell(u64(state[PLACEMENTS]))
        for first in range(0, len(mask) - 4, 4):
            four = _FOUR_BITS[(cells >> u64(first)) & u64(15)]
            for entry in range(4):
                mask[u64(first + entry)] = four[entry]
        mask[-2] = has_bit(cells, len(mask) - 2)
        mask[-1] = cells == NONE  # the pass

    def random_move(self, state: Array, stream: Array, actions: Array, index: int) -> None:
        squares = u64(state[PLACEMENTS])
        square = nth_bit(squares, random_below(stream, count_bits(squares)))
        actions[index] = self.action_of(square) if squares else self.pass_action()

    def play(self, state: Array, action: int, chance: Array) -> None:
        mover = state[MOVER]
        if action != self.pass_action():
            own, other = self.discs(state, mover)
            other, own = place(own, other, self.square_of(action))
            state[u64(DISCS + mover)] = i64(own)
            state[u64(DISCS + 1 - mover)] = i64(other)
        end_turn(state, action)
        self.settle(state)

    def settle(self, state: Array) -> None:
        """Find the mover's placements, and end the game if neither side has any."""
        own, other = self.discs(state, state[MOVER])
        board = BOARDS[u64(self.size)]
        state[PLACEMENTS] = i64(placements(own, other, board))
        if state[PLACEMENTS] == 0 and placements(other, own, board) == NONE:
            result_for_mover = np.sign(margin(own, other, board))
            finish(state, result_for_mover * sign_of(state[MOVER]), Ending.NO_MOVES)

    def observe(self, state: Array, player: int, observation: Array) -> None:
        planes = observation.flat
        own_squares, other_squares = self.discs(state, player)
        own = self.by_cell(own_squares)
        other = self.by_cell(other_squares)
        cells = self.size * self.size
        for first in range(0, cells - 3, 4):
            own_four = (own >> u64(first)) & u64(15)
            other_four = (other >> u64(first)) & u64(15)
            entries = _FOUR_CELLS[own_four, other_four]
            for entry in range(8):
                planes[u64(2 * first + entry)] = entries[entry]
        last = cells - 1
        planes[u64(2 * last)] = has_bit(own, last)
        planes[u64(2 * last + 1)] = has_bit(other, last)

    def by_cell(self, squares: int) -> int:
        """Turn a set of squares into a set of cells, by closing the gaps between the rows of a small board."""
        if self.size == 8:
            return squares
        cells = NONE
        for row in range(self.size):
            row_bits = (squares >> u64(8 * row)) & u64(255)
            cells |= row_bits << u64(self.size * row)
        return cells

    def evaluate(self, state: Array) -> int:
        """The study's evaluation (Han, "Application of Different Artificial Intelligence Methods on Reversi")."""
        own, other = self.discs(state, state[MOVER])
        corners = _CORNERS[u64(self.size)]
        near_corners = _NEAR_CORNERS[u64(self.size)]
        corner_lead = count_bits(own & corners) - count_bits(other & corners)
        near_corner_lead = count_bits(own & near_corners) - count_bits(other & near_corners)
        return _CORNER_WORTH * corner_lead - _NEAR_CORNER_COST * near_corner_lead

    def start(self) -> Array:
        cells = np.full((self.size, self.size), EMPTY)
        middle = slice(self.size // 2 - 1, self.size // 2 + 1)
        cells[middle, middle] = [["O", "X"], ["X", "O"]]
        return self.state_from("".join(cells.flat), 0)

    def symmetries(self) -> Permutations:
        return square_symmetries(self.observation_space(), self.action_count())

    def cells(self, state: Array) -> str:
        black, white = state[DISCS : DISCS + 2].tolist()
        return "".join(_symbol(black, white, square) for square in self._squares().tolist())

    def _squares(self) -> Array:
        """The square of each cell."""
        return _SQUARE_OF[self.size - 1, : self.size**2]

    def state_from(self, cells: str, mover: int) -> Array:
        stones = parse_stones(cells)
        squares = self._squares()
        state = new_state(3, np.int64)
        state[MOVER] = mover
        for player in (0, 1):
            state[DISCS + player] = np.bitwise_or.reduce(1 << squares[stones == player + 1])
        _settle(self, state)
        return state

    def longest_game(self) -> int:
        """A pass may come before each disc."""
        return 2 * self.size**2

    def has_small_tree(self) -> bool:
        return self.size == 4

    def split_moves(self, text: str) -> list[str]:
        """A transcript may end with its score."""
        moves = split_cells(text)
        return moves[:-1] if moves and _SCORE.fullmatch(moves[-1]) else moves

    def parse_move(self, move: str) -> int:
        return self.pass_action() if move.lower() == "pa" else super().parse_move(move)

    def black_margin(self, state: Array) -> int | None:
        """Black's disc lead, with the empty cells going to the winner. None unless the game was played out."""
        is_played_out = state[ENDING] > Ending.FORFEIT
        return _black_margin(self, state) if is_played_out else None

    def status(self, state: Array) -> str:
        cells = self.cells(state)
        return f"{super().status(state)}   {cells.count('X')} - {cells.count('O')}"

    def describe_rules(self) -> str:
        return (
            "The game is Reversi. Black (X) and White (O) take turns to place a disc on an empty cell. It must trap a "
            "straight line of the other side's discs against another of the mover's, and all the trapped discs flip. "
            "A player who cannot do that plays pass. When neither can, the side with more discs wins, and equal "
            f"numbers draw. {CELL_NAMES_IN_WORDS}"
        )

    def draw(self, state: Array) -> "Image":
        from bonspiel.envs.render.canvas import BoardCanvas

        canvas = BoardCanvas(self.board_shape(), self.status(state), "#2c8a5a")
        canvas.grid("#1d6540", 1.5)
        legal_squares = 0 if state[ENDING] else int(state[PLACEMENTS])
        for cell, square in enumerate(self._squares().tolist()):
            if legal_squares >> square & 1:
                canvas.disc(canvas.centre(cell), canvas.cell * 0.09, "#00000048")
        canvas.stones(self.cells(state), self.last_cell(state))
        return canvas.picture()


def _symbol(black: int, white: int, square: int) -> str:
    if black >> square & 1:
        return SIDES[0]
    return SIDES[1] if white >> square & 1 else EMPTY


@kernel
def _settle(game: Reversi, state: Array) -> None:
    game.settle(state)


@kernel
def _black_margin(game: Reversi, state: Array) -> int:
    black, white = game.discs(state, 0)
    return margin(black, white, BOARDS[game.size])
