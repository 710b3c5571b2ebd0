"""The games, the contract that they meet, and the AEC environment."""

from typing import TYPE_CHECKING

from bonspiel.envs.registry import lazy_names

if TYPE_CHECKING:
    from bonspiel.envs.core import *
    from bonspiel.envs.foreign.aec import from_pettingzoo
    from bonspiel.envs.foreign.game import from_python
    from bonspiel.envs.kernels import jit, random_below, random_uniform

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
    "ParallelGameEnv",
    "Permutations",
    "Range",
    "State",
    "end_turn",
    "finish",
    "from_pettingzoo",
    "from_python",
    "game_names",
    "game_spec",
    "initial_state",
    "jit",
    "make_game",
    "mirror_symmetries",
    "new_state",
    "parse_stones",
    "prompt_for",
    "random_below",
    "random_uniform",
    "read_move",
    "sign_of",
    "square_symmetries",
]


# `import bonspiel` reaches the registry through this package, and must not load numba.
_MODULES = {
    **dict.fromkeys(__all__, "core"),
    **dict.fromkeys(("jit", "random_below", "random_uniform"), "kernels"),
    "from_pettingzoo": "foreign.aec",
    "from_python": "foreign.game",
}
__getattr__ = lazy_names(__name__, **_MODULES)
