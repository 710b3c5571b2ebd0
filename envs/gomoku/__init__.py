"""Gomoku."""

from functools import partial

from bonspiel.envs.core import GameEnv
from bonspiel.envs.gomoku.rules import Gomoku

env = partial(GameEnv, "gomoku")

__all__ = ["Gomoku", "env"]
