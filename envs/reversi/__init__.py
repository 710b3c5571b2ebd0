"""Reversi."""

from functools import partial

from bonspiel.envs.core import GameEnv, ParallelGameEnv
from bonspiel.envs.reversi.rules import Reversi

env = partial(GameEnv, "reversi")
parallel_env = partial(ParallelGameEnv, "reversi")

__all__ = ["Reversi", "env", "parallel_env"]
