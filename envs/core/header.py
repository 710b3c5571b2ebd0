"""The entries that every state starts with, and how a game ends. A game's own entries start at HEADER."""

from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from bonspiel.envs.kernels import Array, jit

MOVER = 0  # 0 or 1. One player may move twice running, so signs follow this and never a ply's parity.
ENDING = 1  # an Ending; 0 while the game goes on
RESULT = 2  # +1, 0 or -1 for player 0
LAST_MOVE = 3  # the last action of a board game, or -1
HEADER = 4


class Ending(IntEnum):
    """Why a game ended, as `info["ending"]` gives it. A game may add its own: see `Game.own_endings`."""

    NONE = 0
    FORFEIT = 1
    LINE = 2
    FULL_BOARD = 3
    NO_MOVES = 4
    HIT = 5
    OWN_HIT = 6
    PLY_LIMIT = 7
    LAST_END = 8


@jit
def sign_of(player: Any) -> Any:
    """The factor that turns a value for player 0 into one for `player`, and back."""
    return 1 - 2 * player


@jit
def finish(state: Array, result: int, ending: IntEnum) -> None:
    """End the game. `result` is +1, 0 or -1 for player 0."""
    state[RESULT] = result
    state[ENDING] = ending.value


@jit
def copy_state(source: Array, target: Array) -> None:
    for index in range(len(source)):
        target[index] = source[index]


def new_state(own_entries: int, dtype: DTypeLike) -> Array:
    """A state of zeros, with player 0 to move."""
    state = np.zeros(HEADER + own_entries, dtype)
    state[LAST_MOVE] = -1
    return state


def winner_of(state: Array) -> int | None:
    """The winning player, or None if the game is drawn or unfinished."""
    if state[RESULT] == 0:
        return None
    return 0 if state[RESULT] > 0 else 1


def result_in_words(state: Array, side_names: tuple[str, str]) -> str:
    winner = winner_of(state)
    return "Draw" if winner is None else f"{side_names[winner]} wins"
