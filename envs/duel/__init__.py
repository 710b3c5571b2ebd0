"""Duel of Wits."""

from functools import partial

from bonspiel.envs.core import GameEnv, ParallelGameEnv
from bonspiel.envs.duel.rules import Duel

env = partial(GameEnv, "duel")
parallel_env = partial(ParallelGameEnv, "duel")

__all__ = ["Duel", "env", "parallel_env"]
