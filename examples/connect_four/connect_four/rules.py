"""The rules. The methods above `start` are compiled by numba, so they keep to numbers and arrays.

After the header, the state has an entry for each cell: 0 if it is empty, and otherwise its owner's number plus one.
"""

from enum import IntEnum
from typing import Annotated, NamedTuple

import numpy as np

from bonspiel.envs import (
    HEADER,
    MOVER,
    BoardGame,
    Ending,
    InputError,
    Permutations,
    Range,
    end_turn,
    finish,
    mirror_symmetries,
    new_state,
    sign_of,
)


class Options(NamedTuple):
    rows: Annotated[int, Range(4, 10)] = 6
    columns: Annotated[int, Range(4, 10)] = 7


class Win(IntEnum):
    FOUR_IN_A_ROW = 20


class ConnectFour(BoardGame, Options):
    """Drop a disc into a column. Four in a line, in any direction, wins."""

    allocates = False
    match_opening_plies = 2
    own_endings = Win
    side_names = ("Red", "Yellow")

    def board_shape(self) -> tuple[int, int]:
        return self.rows, self.columns

    def action_count(self) -> int:
        return self.columns

    def is_legal(self, state: np.ndarray, action: int) -> bool:
        return self.disc_at(state, 0, action) == 0

    def play(self, state: np.ndarray, action: int, chance: np.ndarray) -> None:
        row, mover = self.rows - 1, state[MOVER]
        while self.disc_at(state, row, action):
            row -= 1
        state[HEADER + row * self.columns + action] = mover + 1
        if self.is_in_a_four(state, row, action):
            finish(state, sign_of(mover), Win.FOUR_IN_A_ROW)
        elif row == 0 and state[HEADER : HEADER + self.columns].all():
            finish(state, 0, Ending.FULL_BOARD)
        end_turn(state, action)

    def disc_at(self, state: np.ndarray, row: int, column: int) -> int:
        on_board = 0 <= row < self.rows and 0 <= column < self.columns
        return state[HEADER + row * self.columns + column] if on_board else 0

    def is_in_a_four(self, state: np.ndarray, row: int, column: int) -> bool:
        disc = self.disc_at(state, row, column)
        for down, right in ((0, 1), (1, 0), (1, 1), (1, -1)):
            run = 1
            for way in (1, -1):
                step = way
                while self.disc_at(state, row + step * down, column + step * right) == disc:
                    run += 1
                    step += way
            if run >= 4:
                return True
        return False

    def observe(self, state: np.ndarray, player: int, observation: np.ndarray) -> None:
        for cell, disc in enumerate(state[HEADER:]):
            observation.flat[2 * cell] = disc == player + 1
            observation.flat[2 * cell + 1] = disc == 2 - player

    def evaluate(self, state: np.ndarray) -> int:
        """Each run of four cells that only one side has entered counts for that side, and more as it fills."""
        total = 0
        for down, right in ((0, 1), (1, 0), (1, 1), (1, -1)):
            for row in range(self.rows - 3 * down):
                for column in range(max(-3 * right, 0), self.columns - max(3 * right, 0)):
                    first = second = 0
                    for step in range(4):
                        disc = self.disc_at(state, row + step * down, column + step * right)
                        first, second = first + (disc == 1), second + (disc == 2)
                    total += (second == 0) * first**3 - (first == 0) * second**3
        return total * sign_of(state[MOVER])

    def start(self) -> np.ndarray:
        return new_state(self.rows * self.columns, np.int8)

    def cells(self, state: np.ndarray) -> str:
        return "".join("-XO"[disc] for disc in state[HEADER:])

    def symmetries(self) -> Permutations:
        return mirror_symmetries(self.observation_space(), np.arange(self.columns)[::-1])

    def format_move(self, action: int) -> str:
        return "abcdefghij"[action]

    def parse_move(self, move: str) -> int:
        if move.lower() not in tuple("abcdefghij"[: self.columns]):
            raise InputError("a move is the letter of a column")
        return "abcdefghij".index(move.lower())

    def cell_of(self, action: int) -> None:
        return None
