"""Curling, on the physics of the two official Digital Curling simulators."""

from functools import partial

from bonspiel.envs.core import GameEnv
from bonspiel.envs.curling.game import Curling
from bonspiel.envs.curling.playback import Trajectories
from bonspiel.envs.curling.shots import *

env = partial(GameEnv, "curling")

__all__ = [
    "Curling",
    "Trajectories",
    "action_of",
    "aim_draw",
    "aim_hit",
    "env",
    "last_trajectories",
    "launch_of",
    "score",
    "simulate",
    "trajectories",
]
