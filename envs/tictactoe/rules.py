"""Three in a row on a 3x3 board.

On so small a board, loops and mispredicted branches would take most of a move's time. So the rules turn the board into
sets of cells, and look those up. A vector holds the first eight cells, and the ninth is handled apart.
"""

from typing import TYPE_CHECKING

import numpy as np

from bonspiel.envs.core import CELL_NAMES_IN_WORDS, NoOptions
from bonspiel.envs.core.lines import CELLS, LineGame
from bonspiel.envs.kernels import GOLDEN_RATIO, Array, i64, jit, lowest_bit, random_below, u64
from bonspiel.envs.kernels.streams import scaled_below, scrambled
from bonspiel.envs.kernels.vectors import loader, nonzero_lanes, store

if TYPE_CHECKING:
    from PIL.Image import Image

_LINES = (0o007, 0o070, 0o700, 0o111, 0o222, 0o444, 0o421, 0o124)
"""The winning lines as sets of cells. Each octal digit is a row."""


def _cells_in_lines(own: int) -> int:
    cells = 0
    for line in _LINES:
        if own & line == line:
            cells |= line
    return cells


_IN_LINE = np.array([_cells_in_lines(own) for own in range(2**9)])
"""[a player's set of cells] -> those of them that are part of a full line."""
_MARKS = np.unpackbits(np.arange(2**8, dtype=np.uint8)[:, None], axis=1, bitorder="little").astype(np.int8)
"""[a set of the first eight cells, cell] -> 1 or 0."""
_OWN_PLANE = np.kron(_MARKS, np.array([1, 0], np.int8))
_OTHER_PLANE = np.kron(_MARKS, np.array([0, 1], np.int8))
"""The same, laid out as the two planes of an observation are."""
_STEPS_AHEAD = np.arange(9, dtype=np.uint64) * GOLDEN_RATIO
"""[a number of draws] -> how far they move a random stream."""
_load_8 = loader(8)
_load_16 = loader(16)


@jit
def _cells_with(state: Array, stone: int) -> int:
    first_eight = ~nonzero_lanes(_load_8(state, CELLS) ^ stone) & u64(255)
    return i64(first_eight) | (state[CELLS + 8] == stone) << 8


class TicTacToe(LineGame, NoOptions):
    """Take turns to mark a cell. Three in a row wins."""

    allocates = False

    def board_shape(self) -> tuple[int, int]:
        return 3, 3

    def line_length(self) -> int:
        return 3

    def makes_line(self, state: Array, cell: int, stone: int) -> bool:
        own = _cells_with(state, stone) | 1 << cell
        return (_IN_LINE[u64(own)] >> cell) & 1 == 1

    def observe(self, state: Array, player: int, observation: Array) -> None:
        own = _cells_with(state, player + 1)
        other = _cells_with(state, 2 - player)
        store(observation, 0, _load_16(_OWN_PLANE, 16 * (own & 255)) | _load_16(_OTHER_PLANE, 16 * (other & 255)))
        observation[2, 2, 0] = own >> 8
        observation[2, 2, 1] = other >> 8

    def legal_mask(self, state: Array, mask: Array) -> None:
        empty = _cells_with(state, 0)
        store(mask, 0, _load_8(_MARKS, 8 * (empty & 255)))
        mask[8] = empty >> 8

    def random_move(self, state: Array, stream: Array, actions: Array, index: int) -> None:
        """As in any game, it draws cells until one is empty. It looks eight draws ahead, and skips those that fail."""
        empty = _cells_with(state, 0)
        while True:
            cells = scaled_below(scrambled(_load_8(_STEPS_AHEAD, 1) + stream[0]), 9)
            successes = nonzero_lanes((empty >> cells) & 1)
            if successes:
                break
            stream[0] += _STEPS_AHEAD[8]
        stream[0] += _STEPS_AHEAD[u64(lowest_bit(successes))]
        actions[index] = random_below(stream, 9)

    def has_small_tree(self) -> bool:
        return True

    def longest_game(self) -> int:
        return 9

    def describe_rules(self) -> str:
        return (
            "The game is tic-tac-toe. X and O take turns to mark an empty cell. Three marks in a row, a column or a "
            f"diagonal win, and a full board is a draw. {CELL_NAMES_IN_WORDS}"
        )

    def draw(self, state: Array) -> "Image":
        from bonspiel.envs.render.canvas import BoardCanvas

        canvas = BoardCanvas((3, 3), self.status(state), "#f4f1ea")
        for cell in self.winning_cells(state):
            canvas.rectangle(canvas.centre(cell, -0.45, -0.45), canvas.centre(cell, 0.45, 0.45), "#ffe08a", 10)
        canvas.grid("#c4bdac", 4)
        for cell, side in enumerate(self.cells(state)):
            if side == "O":
                canvas.ring(canvas.centre(cell), canvas.cell * 0.32, "#2f7fd1", 16)
            elif side == "X":
                for slant in (-0.24, 0.24):
                    ends = canvas.centre(cell, -0.24, slant), canvas.centre(cell, 0.24, -slant)
                    canvas.line(ends, "#e0503f", 16, round_ends=True)
        return canvas.picture()
