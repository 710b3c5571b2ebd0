"""Five in a row, or any other number, on a square board."""

import re
from typing import Annotated, NamedTuple

from bonspiel.envs.core import MOVER, Array, InputError, Range
from bonspiel.envs.core.board import split_cells
from bonspiel.envs.core.lines import CELLS, LineGame
from bonspiel.envs.gomoku.renju import is_forbidden
from bonspiel.envs.gomoku.threats import THREAT_PLANES, with_threat_planes
from bonspiel.envs.kernels import u64

_BLACK = 0
_OFFSET = re.compile("[+-]?[0-9]{1,9}")


class Options(NamedTuple):
    size: Annotated[int, Range(5, 20)] = 10
    connect: Annotated[int, Range(3, 20)] = 5
    exact: bool = False
    renju: bool = False


class Gomoku(LineGame, Options):
    """Take turns to place a stone. The first to connect five in a line, in any direction, wins.
    With exact, a longer line does not count. With renju, Black may not make a longer line, two fours or two threes."""

    allocates = False
    needs_compiling = True
    match_opening_plies = 2
    threat_planes = THREAT_PLANES
    side_names = ("Black", "White")

    def board_shape(self) -> tuple[int, int]:
        return self.size, self.size

    def line_length(self) -> int:
        return self.connect

    def overline_wins(self) -> bool:
        return not self.exact

    def overline_wins_for(self, stone: int) -> bool:
        return self.overline_wins() and not (self.renju and stone == _BLACK + 1)

    def forbids(self, state: Array, cell: int, player: int) -> bool:
        """Whether the rules of renju bar a player from an empty cell."""
        return self.renju and player == _BLACK and is_forbidden(state, self.size, cell) == 1

    def forbids_every_cell(self, state: Array, player: int) -> bool:
        for cell in range(self.action_count()):
            if state[CELLS + cell] == 0 and not self.forbids(state, cell, player):
                return False
        return True

    def is_stuck(self, state: Array) -> bool:
        return self.renju and self.forbids_every_cell(state, state[MOVER])

    def is_legal(self, state: Array, action: int) -> bool:
        return state[u64(CELLS + action)] == 0 and not self.forbids(state, action, state[MOVER])

    def legal_mask(self, state: Array, mask: Array) -> None:
        # Renju has a loop of its own, so that the usual loop has no branch.
        for cell in range(len(mask)):
            mask[cell] = state[u64(CELLS + cell)] == 0
        if self.renju:
            for cell in range(len(mask)):
                mask[cell] = self.is_legal(state, cell)

    def legal_moves(self, state: Array, moves: Array) -> int:
        count = 0
        for cell in range(self.action_count()):
            moves[u64(count)] = cell
            count += self.is_legal(state, cell) if self.renju else state[u64(CELLS + cell)] == 0
        return count

    def split_moves(self, text: str) -> list[str]:
        """Tournaments give an opening as offsets from the centre: `0,0, 1,0, -2,1`."""
        words = text.replace(",", " ").split()
        if not all(_OFFSET.fullmatch(word) for word in words):
            return split_cells(text)
        places = [int(word) + self.size // 2 for word in words]
        if len(places) % 2 or not all(0 <= place < self.size for place in places):
            raise InputError(f"{text!r:.60} is not pairs of offsets from the centre of a board of size {self.size}")
        columns = places[::2]
        rows = places[1::2]
        return [self.cell_name(row * self.size + column) for row, column in zip(rows, columns, strict=True)]

    def with_threat_planes(self, observations: Array) -> Array:
        return with_threat_planes(self, observations)

    def check_options(self) -> None:
        if self.connect > self.size:
            raise InputError(f"connect must be from 3 to the size, {self.size}, not {self.connect}")
        if self.renju and (self.connect != 5 or self.exact):
            raise InputError("renju needs connect=5, and has its own rule for longer lines in place of exact")
