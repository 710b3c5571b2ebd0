"""The dice game Pig, from its rules alone. Try `bonspiel train pig td --import examples/pig.py`."""

from enum import IntEnum
from typing import Annotated, NamedTuple

import numpy as np
from gymnasium import spaces

import bonspiel
from bonspiel.envs import (
    HEADER,
    MOVER,
    BoardGame,
    InputError,
    Range,
    end_turn,
    finish,
    new_state,
    random_below,
    sign_of,
)

MOVES = ("roll", "hold")
ROLL = 0
BANKED = HEADER  # one entry for each player
AT_RISK = HEADER + 2


class Options(NamedTuple):
    goal: Annotated[int, Range(2, 100)] = 50


class Win(IntEnum):
    GOAL = 20


class Pig(BoardGame, Options):
    """Roll a die as often as you dare, and hold to bank the points. A one loses them. The first to the goal wins."""

    allocates = False
    has_chance = True
    own_endings = Win

    def board_shape(self) -> tuple[int, int]:
        return 1, 1

    def action_count(self) -> int:
        return len(MOVES)

    def is_legal(self, state: np.ndarray, action: int) -> bool:
        return action == ROLL or state[AT_RISK] > 0

    def play(self, state: np.ndarray, action: int, chance: np.ndarray) -> None:
        mover = state[MOVER]
        if action == ROLL:
            die = 1 + random_below(chance, 6)
            if die > 1:
                # The same player moves again, so there is no `end_turn`.
                state[AT_RISK] = min(state[AT_RISK] + die, self.goal)
                if state[BANKED + mover] + state[AT_RISK] >= self.goal:
                    finish(state, sign_of(mover), Win.GOAL)
                return
        else:
            state[BANKED + mover] += state[AT_RISK]
        state[AT_RISK] = 0
        end_turn(state, action)

    def observation_space(self) -> spaces.Box:
        return spaces.Box(0, self.goal, (1, 1, 3), np.int8)

    def observe(self, state: np.ndarray, player: int, observation: np.ndarray) -> None:
        observation[0, 0, 0] = state[BANKED + player]
        observation[0, 0, 1] = state[BANKED + 1 - player]
        observation[0, 0, 2] = state[AT_RISK]

    def start(self) -> np.ndarray:
        return new_state(3, np.int16)

    def cells(self, state: np.ndarray) -> str:
        return "-"

    def describe(self, state: np.ndarray) -> str:
        points = f"X has {state[BANKED]}, O has {state[BANKED + 1]}, and {state[AT_RISK]} is at risk"
        return f"{points}\n{self.status(state)}"

    def format_move(self, action: int) -> str:
        return MOVES[action]

    def parse_move(self, move: str) -> int:
        if move.lower() not in MOVES:
            raise InputError("a move is roll or hold")
        return MOVES.index(move.lower())

    def cell_of(self, action: int) -> None:
        return None


bonspiel.register_game("pig", Pig)
