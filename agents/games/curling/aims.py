"""Shots as the search sees them: a spin, and an aim whose two parts are in standard deviations of the official noise.

An aim is a complex number: the bearing of the point where the stone would stop, and the root of its distance. A
thrower's errors in line and weight are the same at every aim, so one round kernel fits draws and hits alike.
"""

import math

from bonspiel.envs.curling.aiming import DC1_NOISE_ACROSS, DC1_NOISE_ALONG, aim_at_stop, stop_of
from bonspiel.envs.curling.sheet import DC1, Physics
from bonspiel.envs.kernels import Array, jit

_BEARING, _WEIGHT = DC1_NOISE_ACROSS / DC1.release, DC1_NOISE_ALONG / (2 * math.sqrt(DC1.release))


@jit
def aim_of(physics: Physics, across: float, along: float) -> complex:
    stop = stop_of(physics, across, min(max(along, -1.0), 1.0))
    reach = stop.imag + physics.release
    return complex(stop.real / reach / _BEARING, math.sqrt(reach) / _WEIGHT)


@jit
def write_action(physics: Physics, aim: complex, spin: float, action: Array) -> None:
    reach = (aim.imag * _WEIGHT) ** 2
    across, along = aim_at_stop(physics, complex(aim.real * _BEARING * reach, reach - physics.release))
    action[0], action[1], action[2] = min(max(across, -1.0), 1.0), min(max(along, -1.0), 1.0), spin
