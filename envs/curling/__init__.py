"""Curling, on the physics of the two official Digital Curling simulators."""

from functools import partial

from bonspiel.envs.aec import GameEnv
from bonspiel.envs.curling.rules import Curling
from bonspiel.envs.curling.shots import (
    Trajectories,
    action_of,
    aim_draw,
    aim_hit,
    last_trajectories,
    launch_of,
    score,
    simulate,
    trajectories,
)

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
