"""From an action to a launch velocity, with the official noise, and from a wish to an action.

An action's first two numbers say where the stone would stop on an empty, endless sheet. `along` runs evenly from
the hog line (-1) through the tee (0) to just beyond the house (0.5), and from there evenly to the fastest legal
shot (1). `across` reaches 3.2 m either side, and further for shots past the tee, whose paths fan out and curl.

That sheet has the official ice, so an action is the same throw on any ice. The functions that take a wish work on the
ice that they are given, and `allowing_for_ice` turns their result into an action.
"""

import math

from bonspiel.envs.curling.ice import magnitude, thrown_path
from bonspiel.envs.curling.sheet import DC1, FCV1, Physics, with_ice
from bonspiel.envs.kernels import Array, jit
from bonspiel.envs.kernels.streams import normal

LAST_DRAW = 0.5
"""The `along` at which draws give way to hits."""
_HALF_REACH = 3.2
"""A draw with an `across` of 1 stops this many metres from the centre line."""
_FAN = 0.2
"""That reach grows by this much for each metre beyond the tee."""
_TAP_LENGTH = 1.4
"""A tap is thrown to stop this many metres beyond the stone that it hits."""
_TO_REST = 1e6
"""This is more steps than any shot takes."""
_FARTHEST = tuple(abs(thrown_path(each, 1j * each.top_speed, 1.0, _TO_REST)) - each.release for each in (DC1, FCV1))
"""For each physics, how far beyond the tee the fastest legal shot would stop."""
_SPEED_ROUNDS = 6
_BISECTED_STEPS = 65536.0
"""`aim_through` looks for the moment of crossing within this many steps of the release."""
_BISECTIONS = 24

# The standard deviations of the official noise.
DC1_NOISE_ACROSS = 0.0725  # metres, on a draw to the tee
DC1_NOISE_ALONG = 0.29
FCV1_NOISE_SPEED = 0.0076  # metres a second
FCV1_NOISE_ANGLE = 0.0018  # radians


@jit
def spin_of(turn: float) -> float:
    return 1.0 if turn >= 0 else -1.0


@jit
def stop_of(physics: Physics, across: float, along: float) -> complex:
    """The point where the stone of an action would stop. `aim_at_stop` is the inverse."""
    last_draw = LAST_DRAW * physics.hog_line
    y = min(along, LAST_DRAW) * physics.hog_line
    y += max(along - LAST_DRAW, 0.0) / (1 - LAST_DRAW) * (_FARTHEST[physics.number] - last_draw)
    return complex(across * (_HALF_REACH + _FAN * max(y, 0.0)), y)


@jit
def aim_at_stop(physics: Physics, stop: complex) -> tuple[float, float]:
    """The `across` and `along` of a stone that would stop at a point; they may lie outside -1 to 1."""
    last_draw = LAST_DRAW * physics.hog_line
    along = min(stop.imag, last_draw) / physics.hog_line
    along += max(stop.imag - last_draw, 0.0) * (1 - LAST_DRAW) / (_FARTHEST[physics.number] - last_draw)
    return stop.real / (_HALF_REACH + _FAN * max(stop.imag, 0.0)), along


@jit
def tap_weight(physics: Physics, point: complex) -> float:
    """The `along` that moves a stone at a point on by a little."""
    _, along = aim_at_stop(physics, point + 1j * _TAP_LENGTH)
    return along


@jit
def velocity_to(physics: Physics, stop: complex, spin: float) -> complex:
    """The launch of a stone that stops at a point, or at top speed as near to it as it can."""
    chord = stop + 1j * physics.release
    length = magnitude(chord)
    # Range grows about as the square of speed, so this guess settles in a few rounds.
    speed = physics.top_speed
    path = complex(_FARTHEST[physics.number] + physics.release)
    for _ in range(_SPEED_ROUNDS):
        speed = min(speed * math.sqrt(length / magnitude(path)), physics.top_speed)
        path = thrown_path(physics, complex(speed), spin, _TO_REST)
    # Turn the launch by the angle from that path to the chord.
    return chord * path.conjugate() * (speed / (length * magnitude(path)))


@jit
def stop_of_throw(physics: Physics, velocity: complex, spin: float) -> complex:
    return thrown_path(physics, velocity, spin, _TO_REST) - 1j * physics.release


@jit
def aim_through(physics: Physics, point: complex, spin: float, along: float) -> tuple[float, float]:
    """The `across` and `along` of a stone of that weight whose path crosses a point."""
    straight_shot = velocity_to(physics, stop_of(physics, 0.0, along), spin)
    speed = complex(magnitude(straight_shot))
    chord = point + 1j * physics.release
    # Find the moment at which a stone of that speed is as far from the release as the point is.
    early = 0.0
    late = _BISECTED_STEPS
    for _ in range(_BISECTIONS):
        middle = (early + late) / 2
        if magnitude(thrown_path(physics, speed, spin, middle)) < magnitude(chord):
            early = middle
        else:
            late = middle
    # Then turn the launch so that the stone is on the point at that moment.
    turn = chord * thrown_path(physics, speed, spin, late).conjugate()
    velocity = speed * turn * (1 / magnitude(turn))
    return aim_at_stop(physics, stop_of_throw(physics, velocity, spin))


@jit
def allowing_for_ice(physics: Physics, across: float, along: float, spin: float) -> tuple[float, float]:
    """The action of a throw that does on this ice what `across` and `along` would do on the official one."""
    if physics.speed == 1 and physics.curl == 1:
        return across, along
    velocity = velocity_to(physics, stop_of(physics, across, along), spin)
    across, along = aim_at_stop(physics, stop_of_throw(with_ice(physics, 1.0, 1.0), velocity, spin))
    return min(max(across, -1.0), 1.0), min(max(along, -1.0), 1.0)


@jit
def velocity_of(physics: Physics, action: Array) -> complex:
    """The launch of an action, before noise."""
    official = with_ice(physics, 1.0, 1.0)
    return velocity_to(official, stop_of(official, action[0], action[1]), spin_of(action[2]))


@jit
def with_noise(physics: Physics, velocity: complex, spin: float, line: float, weight: float, chance: Array) -> complex:
    """A launch with so many times the official noise in its line, and in its weight."""
    across = line * normal(chance)
    along = weight * normal(chance)
    if physics.number == DC1.number:
        # The error is the change of launch that would make a draw to the tee miss by a random distance.
        miss = complex(DC1_NOISE_ACROSS * across, DC1_NOISE_ALONG * along)
        official = with_ice(physics, 1.0, 1.0)
        error = velocity_to(official, 0j, spin) - velocity_to(official, miss, spin)
        return velocity + error
    stretch = 1 + FCV1_NOISE_SPEED * along / magnitude(velocity)
    angle = FCV1_NOISE_ANGLE * across
    return velocity * stretch * complex(math.cos(angle), math.sin(angle))
