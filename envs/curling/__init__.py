"""Curling, on the physics of the two official Digital Curling simulators."""

from functools import partial

from bonspiel.envs.core import GameEnv, ParallelGameEnv
from bonspiel.envs.curling.doubles import PLACEMENTS
from bonspiel.envs.curling.game import Curling
from bonspiel.envs.curling.playback import Trajectories
from bonspiel.envs.curling.shots import *
from bonspiel.envs.curling.throws import Throws, action_for, describe_action, sample_throws

env = partial(GameEnv, "curling")
parallel_env = partial(ParallelGameEnv, "curling")

__all__ = [
    "PLACEMENTS",
    "Curling",
    "Throws",
    "Trajectories",
    "action_for",
    "action_of",
    "aim_draw",
    "aim_hit",
    "describe_action",
    "env",
    "last_trajectories",
    "launch_of",
    "parallel_env",
    "sample_throws",
    "score",
    "simulate",
    "trajectories",
]
