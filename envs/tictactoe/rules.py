"""Three in a row on a 3x3 board."""

from typing import TYPE_CHECKING

import numpy as np

from bonspiel.envs.core import NoOptions
from bonspiel.envs.core.lines import CELLS, LineGame
from bonspiel.envs.kernels import Array, u64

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


class TicTacToe(LineGame, NoOptions):
    """Take turns to mark a cell. Three in a row wins."""

    allocates = False

    def board_shape(self) -> tuple[int, int]:
        return 3, 3

    def line_length(self) -> int:
        return 3

    def makes_line(self, state: Array, cell: int, stone: int) -> bool:
        """A look-up, since on so small a board the walk along each line is mostly mispredicted branches."""
        own = 1 << cell
        for other in range(9):
            own |= (state[CELLS + other] == stone) << other
        return (_IN_LINE[u64(own)] >> cell) & 1 == 1

    def has_small_tree(self) -> bool:
        return True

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
