"""Gomoku."""

from functools import partial

from bonspiel.envs.core import GameEnv, ParallelGameEnv
from bonspiel.envs.gomoku.rules import Gomoku

env = partial(GameEnv, "gomoku")
parallel_env = partial(ParallelGameEnv, "gomoku")

__all__ = ["Gomoku", "env", "parallel_env"]
