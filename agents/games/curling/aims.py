"""Shots as the search sees them: a spin, and an aim whose two parts are in standard deviations of the official noise.

An aim is a complex number: the bearing of the point where the stone would stop, and the root of its distance. A
thrower's errors in line and weight are the same at every aim, so one round kernel fits draws and hits alike.
"""

import math

from bonspiel.envs.curling.aiming import (
    DC1_NOISE_ACROSS,
    DC1_NOISE_ALONG,
    aim_at_stop,
    allowing_for_ice,
    spin_of,
    stop_of,
    stop_of_throw,
    velocity_of,
)
from bonspiel.envs.curling.game import Curling
from bonspiel.envs.curling.sheet import DC1, Physics
from bonspiel.envs.kernels import Array, jit

# The official noise of a draw to the tee, as a change in the bearing, and in the root of the distance.
_BEARING_NOISE = DC1_NOISE_ACROSS / DC1.release
_WEIGHT_NOISE = DC1_NOISE_ALONG / (2 * math.sqrt(DC1.release))
_OFFICIAL_NOISE = ((1.0, 1.0), (0.9, 0.89))
"""For each physics, its noise in line and in weight in those units."""


def noise_in_aims(game: Curling, player: int) -> tuple[float, float]:
    """The standard deviations of the two parts of a player's aim."""
    line, weight = game.noise_of(player)
    official_line, official_weight = _OFFICIAL_NOISE[game.physics]
    return line * official_line, weight * official_weight


@jit
def _clipped(number: float) -> float:
    return min(max(number, -1.0), 1.0)


@jit
def aim_of(physics: Physics, across: float, along: float) -> complex:
    stop = stop_of(physics, across, _clipped(along))
    reach = stop.imag + physics.release
    return complex(stop.real / reach / _BEARING_NOISE, math.sqrt(reach) / _WEIGHT_NOISE)


def aim_of_action(physics: Physics, action: Array) -> complex:
    stop = stop_of_throw(physics, velocity_of(physics, action), spin_of(action[2]))
    return aim_of(physics, *aim_at_stop(physics, stop))


@jit
def write_action(physics: Physics, aim: complex, spin: float, action: Array) -> None:
    reach = (aim.imag * _WEIGHT_NOISE) ** 2
    stop = complex(aim.real * _BEARING_NOISE * reach, reach - physics.release)
    across, along = aim_at_stop(physics, stop)
    action[0], action[1] = allowing_for_ice(physics, _clipped(across), _clipped(along), spin)
    action[2] = spin
