"""Three in a row on a 3x3 board."""

from functools import reduce
from operator import or_
from typing import TYPE_CHECKING

import numpy as np

from bonspiel.envs.bits import u64
from bonspiel.envs.compiling import Array
from bonspiel.envs.lines import CELLS, LineGame
from bonspiel.envs.specs import NoOptions

if TYPE_CHECKING:
    from PIL.Image import Image

_LINES = (0o007, 0o070, 0o700, 0o111, 0o222, 0o444, 0o421, 0o124)
_IN_LINE = np.array([reduce(or_, (line for line in _LINES if own & line == line), 0) for own in range(512)])


class TicTacToe(LineGame, NoOptions):
    def board_shape(self) -> tuple[int, int]:
        return 3, 3

    def line_length(self) -> int:
        return 3

    def makes_line(self, state: Array, cell: int, stone: int) -> bool:
        """A look-up, since on so small a board the walk along each line is mostly mispredicted branches."""
        own = 1 << cell
        for other in range(9):
            own |= (state[CELLS + other] == stone) << other
        return _IN_LINE[u64(own)] >> cell & 1 == 1

    def draw(self, state: Array) -> "Image":
        from bonspiel.envs.tictactoe.drawing import draw

        return draw(self, state)
