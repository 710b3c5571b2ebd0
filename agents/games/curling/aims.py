"""Shots as the search sees them: a spin, and an aim whose two parts are in standard deviations of the official noise.

An aim is a complex number: the bearing of the point where the stone would stop, and the root of its distance. A
thrower's errors in line and weight are the same at every aim, so one round kernel fits draws and hits alike.
"""

import math

from bonspiel.envs.curling.aiming import DC1_NOISE_ACROSS, DC1_NOISE_ALONG, aim_at_stop, stop_of
from bonspiel.envs.curling.sheet import DC1, Physics
from bonspiel.envs.kernels import Array, jit

# The official noise of a draw to the tee, as a change in the bearing, and in the root of the distance.
_BEARING_NOISE = DC1_NOISE_ACROSS / DC1.release
_WEIGHT_NOISE = DC1_NOISE_ALONG / (2 * math.sqrt(DC1.release))


@jit
def _clipped(number: float) -> float:
    return min(max(number, -1.0), 1.0)


@jit
def aim_of(physics: Physics, across: float, along: float) -> complex:
    stop = stop_of(physics, across, _clipped(along))
    reach = stop.imag + physics.release
    return complex(stop.real / reach / _BEARING_NOISE, math.sqrt(reach) / _WEIGHT_NOISE)


@jit
def write_action(physics: Physics, aim: complex, spin: float, action: Array) -> None:
    reach = (aim.imag * _WEIGHT_NOISE) ** 2
    stop = complex(aim.real * _BEARING_NOISE * reach, reach - physics.release)
    across, along = aim_at_stop(physics, stop)
    action[0] = _clipped(across)
    action[1] = _clipped(along)
    action[2] = spin
