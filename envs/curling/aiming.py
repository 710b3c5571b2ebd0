"""From an action to a launch velocity, with the official noise, and from a wish to an action.

An action's first two numbers say where the stone would stop on an empty, endless sheet. `along` runs evenly from
the hog line (-1) through the tee (0) to just beyond the house (0.5), and from there evenly to the fastest legal
shot (1). `across` reaches 3.2 m either side, and further for shots past the tee, whose paths fan out and curl.
"""

import math

from bonspiel.envs.curling.ice import magnitude, thrown_path
from bonspiel.envs.curling.sheet import DC1, FCV1, Physics
from bonspiel.envs.kernels import Array, jit
from bonspiel.envs.kernels.streams import normal

_LAST_DRAW = 0.5
_HALF_REACH, _FAN = 3.2, 0.2
_TAP_LENGTH = 1.4
_TO_REST = 1e6  # steps
_FARTHEST = tuple(abs(thrown_path(each, 1j * each.top_speed, 1.0, _TO_REST)) - each.release for each in (DC1, FCV1))
DC1_NOISE_ACROSS, DC1_NOISE_ALONG = 0.0725, 0.29
FCV1_NOISE_SPEED, FCV1_NOISE_ANGLE = 0.0076, 0.0018


@jit
def spin_of(turn: float) -> float:
    return 1.0 if turn >= 0 else -1.0


@jit
def stop_of(physics: Physics, across: float, along: float) -> complex:
    last_draw = _LAST_DRAW * physics.hog_line
    y = min(along, _LAST_DRAW) * physics.hog_line
    y += max(along - _LAST_DRAW, 0.0) / (1 - _LAST_DRAW) * (_FARTHEST[physics.number] - last_draw)
    return complex(across * (_HALF_REACH + _FAN * max(y, 0.0)), y)


@jit
def aim_at_stop(physics: Physics, stop: complex) -> tuple[float, float]:
    """The `across` and `along` of a stone that would stop at a point; they may lie outside -1 to 1."""
    last_draw = _LAST_DRAW * physics.hog_line
    along = min(stop.imag, last_draw) / physics.hog_line
    along += max(stop.imag - last_draw, 0.0) * (1 - _LAST_DRAW) / (_FARTHEST[physics.number] - last_draw)
    return stop.real / (_HALF_REACH + _FAN * max(stop.imag, 0.0)), along


@jit
def tap_weight(physics: Physics, point: complex) -> float:
    """The `along` that moves a stone at a point on by a little."""
    return aim_at_stop(physics, point + 1j * _TAP_LENGTH)[1]


@jit
def velocity_to(physics: Physics, stop: complex, spin: float) -> complex:
    """The launch of a stone that stops at a point, or at top speed as near to it as it can."""
    chord = stop + 1j * physics.release
    length = magnitude(chord)
    # Range grows about as the square of speed, so this guess settles in a few rounds.
    speed, path = physics.top_speed, complex(_FARTHEST[physics.number] + physics.release)
    for _ in range(6):
        speed = min(speed * math.sqrt(length / magnitude(path)), physics.top_speed)
        path = thrown_path(physics, complex(speed), spin, _TO_REST)
    return chord * path.conjugate() * (speed / (length * magnitude(path)))


@jit
def stop_of_throw(physics: Physics, velocity: complex, spin: float) -> complex:
    return thrown_path(physics, velocity, spin, _TO_REST) - 1j * physics.release


@jit
def aim_through(physics: Physics, point: complex, spin: float, along: float) -> tuple[float, float]:
    """The `across` and `along` of a stone of that weight whose path crosses a point."""
    speed = complex(magnitude(velocity_to(physics, stop_of(physics, 0.0, along), spin)))
    chord, early, late = point + 1j * physics.release, 0.0, 65536.0
    for _ in range(24):
        middle = (early + late) / 2
        if magnitude(thrown_path(physics, speed, spin, middle)) < magnitude(chord):
            early = middle
        else:
            late = middle
    turn = chord * thrown_path(physics, speed, spin, late).conjugate()
    return aim_at_stop(physics, stop_of_throw(physics, speed * turn * (1 / magnitude(turn)), spin))


@jit
def with_noise(physics: Physics, velocity: complex, spin: float, scale: float, chance: Array) -> complex:
    across, along = scale * normal(chance), scale * normal(chance)
    if physics.number == DC1.number:
        miss = complex(DC1_NOISE_ACROSS * across, DC1_NOISE_ALONG * along)
        return velocity + (velocity_to(physics, 0j, spin) - velocity_to(physics, miss, spin))
    angle = FCV1_NOISE_ANGLE * across
    return velocity * (1 + FCV1_NOISE_SPEED * along / magnitude(velocity)) * complex(math.cos(angle), math.sin(angle))
