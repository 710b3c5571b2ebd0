"""Breakthrough, from its rules alone. Try `bonspiel train breakthrough td --import examples/breakthrough.py`.

After the header, the state has an entry for each cell: 0 if it is empty, and otherwise its owner's number plus one.
An action is `3 * cell + turn`, where the turn is 0 to the left, 1 straight on and 2 to the right.
"""

from enum import IntEnum
from typing import Annotated, NamedTuple

import numpy as np

import bonspiel
from bonspiel.envs import HEADER, MOVER, BoardGame, InputError, Range, end_turn, finish, new_state, sign_of

TURNS = "lfr"
STRAIGHT_ON = 1


class Options(NamedTuple):
    size: Annotated[int, Range(5, 10)] = 6


class Win(IntEnum):
    BREAKTHROUGH = 20
    WIPEOUT = 21


class Breakthrough(BoardGame, Options):
    """Step one cell forward, straight or slanting. Only a slanting step captures. The first to the far row wins."""

    allocates = False
    match_opening_plies = 4
    own_endings = Win

    def board_shape(self) -> tuple[int, int]:
        return self.size, self.size

    def action_count(self) -> int:
        return 3 * self.size * self.size

    def target_of(self, action: int, player: int) -> int:
        """X starts at the top, and moves down."""
        return action // 3 + sign_of(player) * self.size + action % 3 - 1

    def is_legal(self, state: np.ndarray, action: int) -> bool:
        mover = state[MOVER]
        cell, turn = action // 3, action % 3
        if state[HEADER + cell] != mover + 1 or not 0 <= cell % self.size + turn - 1 < self.size:
            return False
        in_the_way = state[HEADER + self.target_of(action, mover)]
        return in_the_way == 0 or (in_the_way != mover + 1 and turn != STRAIGHT_ON)

    def play(self, state: np.ndarray, action: int, chance: np.ndarray) -> None:
        mover = state[MOVER]
        target = self.target_of(action, mover)
        is_capture = state[HEADER + target] != 0
        state[HEADER + action // 3] = 0
        state[HEADER + target] = mover + 1
        if target // self.size == (self.size - 1) * (1 - mover):
            finish(state, sign_of(mover), Win.BREAKTHROUGH)
        elif is_capture and not self.has_pieces(state, 1 - mover):
            finish(state, sign_of(mover), Win.WIPEOUT)
        end_turn(state, action)

    def has_pieces(self, state: np.ndarray, player: int) -> bool:
        for piece in state[HEADER:]:
            if piece == player + 1:
                return True
        return False

    def observe(self, state: np.ndarray, player: int, observation: np.ndarray) -> None:
        for row in range(self.size):
            for column in range(self.size):
                piece = state[HEADER + row * self.size + column]
                observation[row, column, 0] = piece == player + 1
                observation[row, column, 1] = piece == 2 - player

    def start(self) -> np.ndarray:
        state = new_state(self.size * self.size, np.int8)
        state[HEADER : HEADER + 2 * self.size] = 1
        state[-2 * self.size :] = 2
        return state

    def cells(self, state: np.ndarray) -> str:
        return "".join("-XO"[piece] for piece in state[HEADER:])

    def format_move(self, action: int) -> str:
        return self.cell_name(action // 3) + TURNS[action % 3]

    def parse_move(self, move: str) -> int:
        if move[-1:].lower() not in tuple(TURNS):
            raise InputError("a move is a piece's cell and then l, f or r, as in b2f")
        return 3 * self.parse_cell(move[:-1]) + TURNS.index(move[-1].lower())

    def cell_of(self, action: int) -> None:
        return None


bonspiel.register_game("breakthrough", Breakthrough)
