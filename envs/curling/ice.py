"""One stone sliding freely: a step at a time, or thousands of steps at once from a table.

Points and velocities are complex numbers here. Every free path is a piece of one long path, turned or mirrored,
so the table holds a single stone stepped from beyond top speed to rest. Faster ice stretches that path in time and
space alike, and ice with more curl bends it further.
"""

import cmath
import math

import numpy as np

from bonspiel.envs.curling.sheet import DC1, FCV1, STEP, Physics
from bonspiel.envs.kernels import Array, jit, u64

# The constants of the official simulators' ice are in metres, seconds and radians.
_DC1_DECELERATION = 12.009216
_DC1_CURL = 0.066696
"""The sideways acceleration of a spinning stone, as a share of its deceleration."""
_GRAVITY = 9.80665
_FCV1_LEAST_SPIN = 1.2e-7
"""A stone that spins no faster than this runs straight."""
_FCV1_LEAST_DECELERATION = 0.06
"""This is just under the deceleration of the fastest stone."""
_MOST_CURL = 0.08


@jit
def most_curl(physics: Physics) -> float:
    """No free stone ever strays further than this angle from its present heading, as seen from where it is."""
    return _MOST_CURL * physics.curl


@jit
def magnitude(vector: complex) -> float:
    return math.sqrt(vector.real**2 + vector.imag**2)


@jit
def _effect_of_ice(physics: Physics, speed: float, seconds: float) -> tuple[float, float, float]:
    """The speed after some time on the ice, the turn of a spinning stone, and the spin that it loses.

    The formulas are those of the official simulators.
    """
    if physics.number == DC1.number:
        slowed = max(speed - _DC1_DECELERATION * seconds, 0.0)
        turn = math.atan2(_DC1_CURL * _DC1_DECELERATION * seconds, slowed)
        return slowed, turn, 0.0
    friction = 0.00200985 / (speed + 0.06385782) + 0.00626286
    slowed = max(speed - _GRAVITY * friction * seconds, 0.0)
    turn = 0.00820 * speed**-0.8 * seconds
    spin_lost = 0.025 / max(speed, 0.001) * seconds
    return slowed, turn, spin_lost


@jit
def _curl_sign(physics: Physics, spin: float) -> float:
    """+1 or -1 for the way that a stone curls, and 0 if it runs straight."""
    least = 0.0 if physics.number == DC1.number else _FCV1_LEAST_SPIN
    return math.copysign(1.0, spin) if abs(spin) > least else 0.0


@jit
def ice_step(physics: Physics, velocity: complex, spin: float, seconds: float) -> tuple[complex, float]:
    """The velocity and spin of a moving stone after one step of friction and curl."""
    speed = magnitude(velocity)
    slowed, turn, spin_lost = _effect_of_ice(physics, speed, seconds / physics.speed)
    if slowed == 0:
        return 0j, 0.0
    turn *= _curl_sign(physics, spin) * physics.curl
    turned = velocity * complex(math.cos(turn), math.sin(turn))
    spin_left = max(abs(spin) - spin_lost, 0.0)
    return turned * (slowed / speed), math.copysign(spin_left, spin)


# The columns of the table. Each is measured from the start of the long path.
_MINUS_SPEED = 0  # negated so that it rises, as `_place_where` needs
_SPIN_LOST = 1
_STRAIGHT = 2  # the distance that a stone without spin has gone
_CURLED = 3  # x and y of a spinning stone
_HEADING = 5  # x and y of that stone's direction
_ROWS = 4400
"""This is enough for the stone to come to rest on either ice."""
# These two have an entry for each physics.
_STEPS_A_ROW = (1, 14)
_PATH_TOP_SPEED = (50.0, 4.3)


def _tabulate(physics: Physics) -> Array:
    speed = _PATH_TOP_SPEED[physics.number]
    spin_lost = 0.0
    straight = 0.0
    curled = 0j
    heading = 1 + 0j
    rows = []
    for _ in range(_ROWS):
        rows.append((-speed, spin_lost, straight, curled.real, curled.imag, heading.real, heading.imag))
        if not speed:
            continue
        for _ in range(_STEPS_A_ROW[physics.number]):
            speed, turn, lost = _effect_of_ice(physics, speed, STEP)
            if not speed:
                break
            spin_lost += lost
            heading *= cmath.exp(1j * turn)
            straight += speed * STEP
            curled += heading * speed * STEP
    assert not speed, "the table must reach a stone at rest"
    return np.array(rows)


_PATHS = np.stack([_tabulate(DC1), _tabulate(FCV1)])


@jit
def _entry(physics: Physics, row: int, column: int) -> float:
    return _PATHS[u64(physics.number), u64(row), u64(column)]


@jit
def _read(physics: Physics, place: float, column: int) -> float:
    """Interpolate a column at `place`, which is a fractional row."""
    row = min(int(place), _ROWS - 2)
    here = _entry(physics, row, column)
    return here + (_entry(physics, row + 1, column) - here) * (place - row)


@jit
def _read_point(physics: Physics, place: float, column: int) -> complex:
    return complex(_read(physics, place, column), _read(physics, place, column + 1))


@jit
def _place_where(physics: Physics, column: int, value: float) -> float:
    """The fractional row at which a rising column reaches a value that lies within it."""
    low = 0
    width = _ROWS - 1
    while width > 1:
        half = width // 2
        # This is a product because the processor would mispredict a branch half of the time.
        low += half * (_entry(physics, low + half, column) < value)
        width -= half
    here = _entry(physics, low, column)
    return low + (value - here) / (_entry(physics, low + 1, column) - here)


@jit
def can_slide(physics: Physics, speed: float) -> bool:
    """Whether the table covers a speed. A faster stone must go one step at a time."""
    return speed <= _PATH_TOP_SPEED[physics.number]


@jit
def most_steps(physics: Physics, speed: float) -> float:
    """An upper bound on the steps that a free stone takes to come to rest."""
    deceleration = _DC1_DECELERATION if physics.number == DC1.number else _FCV1_LEAST_DECELERATION
    return physics.speed * speed / (STEP * deceleration)


@jit
def slide(physics: Physics, velocity: complex, spin: float, steps: float) -> tuple[complex, complex, float]:
    """The displacement, velocity and spin of a moving stone after steps that each apply the ice and then move."""
    speed = magnitude(velocity)
    direction = velocity * (1 / speed)
    start = _place_where(physics, _MINUS_SPEED, -speed)
    end = min(start + steps / (_STEPS_A_ROW[physics.number] * physics.speed), _ROWS - 1.0)
    moved = 0j

    # The stone curls for as long as its spin lasts.
    sign = _curl_sign(physics, spin)
    if sign:
        spun_out = _read(physics, start, _SPIN_LOST) + abs(spin)
        spin_left = spun_out - _read(physics, end, _SPIN_LOST)
        end_of_curl = end if spin_left >= 0 else _place_where(physics, _SPIN_LOST, spun_out)
        arc, turn = _curl_between(physics, start, end_of_curl)
        moved = direction * complex(arc.real, sign * arc.imag)
        direction *= complex(turn.real, sign * turn.imag) * (1 / magnitude(turn))
        start = end_of_curl
        spin = sign * max(spin_left, 0.0)

    # It runs straight for the rest of the time.
    moved += direction * (_read(physics, end, _STRAIGHT) - _read(physics, start, _STRAIGHT))
    speed = -_read(physics, end, _MINUS_SPEED)
    spin = spin if speed > 0 else 0.0
    return moved * physics.speed, direction * speed, spin


@jit
def _curl_between(physics: Physics, start: float, end: float) -> tuple[complex, complex]:
    """The displacement and the change of heading between two places, for a stone that starts along the real axis."""
    to_real_axis = _read_point(physics, start, _HEADING).conjugate()
    arc = _read_point(physics, end, _CURLED) - _read_point(physics, start, _CURLED)
    arc *= to_real_axis
    turn = _read_point(physics, end, _HEADING) * to_real_axis
    if physics.curl == 1:
        return arc, turn
    # Angles grow with the curl. The chord falls short of the distance travelled by an amount that grows as its square.
    travelled = _read(physics, end, _STRAIGHT) - _read(physics, start, _STRAIGHT)
    chord = travelled - (travelled - magnitude(arc)) * physics.curl**2
    return cmath.rect(chord, cmath.phase(arc) * physics.curl), cmath.rect(1.0, cmath.phase(turn) * physics.curl)


@jit
def thrown_path(physics: Physics, velocity: complex, spin: float, steps: float) -> complex:
    """Where a stone thrown on an empty, endless sheet is after some steps, relative to its release."""
    velocity, turning = ice_step(physics, velocity, spin * physics.launch_spin, physics.first_step * STEP)
    moved, _, _ = slide(physics, velocity, turning, steps)
    return velocity * STEP + moved
