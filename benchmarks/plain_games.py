"""Games that Bonspiel knows only by their rules, for `any_game.py`: Hex, and Reversi without its profiles."""

from typing import Annotated, NamedTuple

import numpy as np

import bonspiel
from bonspiel.agents import AgentProfile
from bonspiel.envs import HEADER, MOVER, BoardGame, Ending, Range, end_turn, finish, new_state, sign_of
from bonspiel.envs.reversi import Reversi
from bonspiel.recipes import RecipeProfile

NEIGHBOURS = ((-1, 0), (-1, 1), (0, -1), (0, 1), (1, -1), (1, 0))


class Options(NamedTuple):
    size: Annotated[int, Range(3, 13)] = 7


class Hex(BoardGame, Options):
    """X joins the top to the bottom, and O joins the left to the right."""

    match_opening_plies = 2

    def board_shape(self) -> tuple[int, int]:
        return self.size, self.size

    def is_legal(self, state: np.ndarray, action: int) -> bool:
        return state[HEADER + action] == 0

    def play(self, state: np.ndarray, action: int, chance: np.ndarray) -> None:
        mover = state[MOVER]
        state[HEADER + action] = mover + 1
        if self.joins_edges(state, action, mover):
            finish(state, sign_of(mover), Ending.LINE)
        end_turn(state, action)

    def joins_edges(self, state: np.ndarray, first_cell: int, player: int) -> bool:
        is_reached = np.zeros(self.size * self.size, np.bool_)
        is_reached[first_cell] = True
        pending = [first_cell]
        nearest = self.size
        furthest = 0
        while pending:
            row, column = divmod(pending.pop(), self.size)
            nearest = min(nearest, column if player else row)
            furthest = max(furthest, column if player else row)
            for down, right in NEIGHBOURS:
                cell = (row + down) * self.size + column + right
                is_on_board = 0 <= row + down < self.size and 0 <= column + right < self.size
                if is_on_board and state[HEADER + cell] == player + 1 and not is_reached[cell]:
                    is_reached[cell] = True
                    pending.append(cell)
        return nearest == 0 and furthest == self.size - 1

    def observe(self, state: np.ndarray, player: int, observation: np.ndarray) -> None:
        for row in range(self.size):
            for column in range(self.size):
                stone = state[HEADER + row * self.size + column]
                observation[row, column, 0] = stone == player + 1
                observation[row, column, 1] = stone == 2 - player

    def start(self) -> np.ndarray:
        return new_state(self.size * self.size, np.int8)

    def cells(self, state: np.ndarray) -> str:
        return "".join("-XO"[stone] for stone in state[HEADER:])


class PlainReversi(Reversi):
    """The same rules, registered without the shapes, the expert and the presets."""

    allocates = False


bonspiel.register_game("hex", Hex)
bonspiel.register_game("plain-reversi", PlainReversi, agents=AgentProfile, recipes=RecipeProfile)
