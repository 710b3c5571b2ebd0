"""The games, the contract that they meet, and the AEC environment."""

import importlib
from types import ModuleType

from bonspiel.envs.aec import GameEnv
from bonspiel.envs.board import BoardGame, end_turn, parse_stones
from bonspiel.envs.checking import Range
from bonspiel.envs.compiling import jit
from bonspiel.envs.contract import (
    ENDING,
    HEADER,
    LAST_MOVE,
    MOVER,
    RESULT,
    Ending,
    Game,
    finish,
    new_state,
    sign_of,
)
from bonspiel.envs.errors import InputError
from bonspiel.envs.registry import game_names, game_spec, make_game
from bonspiel.envs.specs import NoOptions
from bonspiel.envs.symmetry import Permutations, square_symmetries

__all__ = [
    "ENDING",
    "HEADER",
    "LAST_MOVE",
    "MOVER",
    "RESULT",
    "BoardGame",
    "Ending",
    "Game",
    "GameEnv",
    "InputError",
    "NoOptions",
    "Permutations",
    "Range",
    "end_turn",
    "finish",
    "game_names",
    "game_spec",
    "jit",
    "make_game",
    "new_state",
    "parse_stones",
    "sign_of",
    "square_symmetries",
]


def __getattr__(name: str) -> ModuleType:
    """A game's package loads when it is first named, as in `bonspiel.envs.reversi.env()`."""
    if name in ("tictactoe", "reversi", "gomoku", "duel", "curling"):
        return importlib.import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
