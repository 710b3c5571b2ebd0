"""Reversi."""

from functools import partial

from bonspiel.envs.core import GameEnv
from bonspiel.envs.reversi.rules import Reversi

env = partial(GameEnv, "reversi")

__all__ = ["Reversi", "env"]
