"""Duel of Wits."""

from functools import partial

from bonspiel.envs.core import GameEnv
from bonspiel.envs.duel.rules import Duel

env = partial(GameEnv, "duel")

__all__ = ["Duel", "env"]
