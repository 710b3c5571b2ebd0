"""Five in a row, or any other number, on a square board."""

from typing import Annotated, NamedTuple

from bonspiel.envs.checking import Range
from bonspiel.envs.errors import InputError
from bonspiel.envs.lines import LineGame


class Options(NamedTuple):
    size: Annotated[int, Range(5, 20)] = 10
    connect: Annotated[int, Range(3, 20)] = 5
    exact: bool = False


class Gomoku(LineGame, Options):
    match_opening_plies = 2
    side_names = ("Black", "White")

    def board_shape(self) -> tuple[int, int]:
        return self.size, self.size

    def line_length(self) -> int:
        return self.connect

    def overline_wins(self) -> bool:
        return not self.exact

    def check_options(self) -> None:
        if self.connect > self.size:
            raise InputError(f"connect must be from 3 to the size, {self.size}, not {self.connect}")
