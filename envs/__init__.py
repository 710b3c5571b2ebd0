"""The games, the contract that they meet, and the AEC environment."""

from typing import TYPE_CHECKING

from bonspiel.envs.registry import lazy_names

if TYPE_CHECKING:
    from bonspiel.envs.core import *
    from bonspiel.envs.kernels.compiling import jit

__all__ = [
    "ENDING",
    "HEADER",
    "LAST_MOVE",
    "MOVER",
    "RESULT",
    "Batch",
    "BoardGame",
    "Ending",
    "Game",
    "GameEnv",
    "InputError",
    "NoOptions",
    "Permutations",
    "Range",
    "State",
    "end_turn",
    "finish",
    "game_names",
    "game_spec",
    "initial_state",
    "jit",
    "make_game",
    "new_state",
    "parse_stones",
    "sign_of",
    "square_symmetries",
]


# `import bonspiel` reaches the registry through this package, and must not load numba.
__getattr__ = lazy_names(__name__, **dict.fromkeys(__all__, "core") | {"jit": "kernels"})
