"""Five in a row, or any other number, on a square board."""

from typing import Annotated, NamedTuple

from bonspiel.envs.core import Array, InputError, Range
from bonspiel.envs.core.lines import LineGame
from bonspiel.envs.gomoku.threats import THREAT_PLANES, with_threat_planes


class Options(NamedTuple):
    size: Annotated[int, Range(5, 20)] = 10
    connect: Annotated[int, Range(3, 20)] = 5
    exact: bool = False


class Gomoku(LineGame, Options):
    """Take turns to place a stone. The first to connect five in a line, in any direction, wins.
    With exact, a longer line does not count."""

    allocates = False
    match_opening_plies = 2
    threat_planes = THREAT_PLANES
    side_names = ("Black", "White")

    def board_shape(self) -> tuple[int, int]:
        return self.size, self.size

    def line_length(self) -> int:
        return self.connect

    def overline_wins(self) -> bool:
        return not self.exact

    def with_threat_planes(self, observations: Array) -> Array:
        return with_threat_planes(self, observations)

    def check_options(self) -> None:
        if self.connect > self.size:
            raise InputError(f"connect must be from 3 to the size, {self.size}, not {self.connect}")
