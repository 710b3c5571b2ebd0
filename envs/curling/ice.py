"""One stone sliding freely: a step at a time, or thousands of steps at once from a table.

Points and velocities are complex numbers here. Every free path is a piece of one long path, turned or mirrored,
so the table holds a single stone stepped from beyond top speed to rest.
"""

import cmath
import math

import numpy as np

from bonspiel.envs.curling.sheet import DC1, FCV1, STEP, Physics
from bonspiel.envs.kernels import Array, jit, u64

_DC1_DECELERATION, _DC1_CURL = 12.009216, 0.066696
_FCV1_LEAST_SPIN, _FCV1_LEAST_DECELERATION = 1.2e-7, 0.06
MOST_CURL = 0.08
"""No free stone ever strays further than this angle from its present heading, as seen from where it is."""


@jit
def magnitude(vector: complex) -> float:
    return math.sqrt(vector.real**2 + vector.imag**2)


@jit
def _wear(physics: Physics, speed: float, seconds: float) -> tuple[float, float, float]:
    """The speed after some time on the ice, the turn of a spinning stone, and the spin that it loses."""
    if physics.number == DC1.number:
        slowed = speed - _DC1_DECELERATION * seconds
        return max(slowed, 0.0), math.atan2(_DC1_CURL * _DC1_DECELERATION * seconds, max(slowed, 0.0)), 0.0
    slowed = speed - 9.80665 * (0.00200985 / (speed + 0.06385782) + 0.00626286) * seconds
    return max(slowed, 0.0), 0.00820 * speed**-0.8 * seconds, 0.025 / max(speed, 0.001) * seconds


@jit
def _curl_sign(physics: Physics, spin: float) -> float:
    least = 0.0 if physics.number == DC1.number else _FCV1_LEAST_SPIN
    return math.copysign(1.0, spin) if abs(spin) > least else 0.0


@jit
def ice_step(physics: Physics, velocity: complex, spin: float, seconds: float) -> tuple[complex, float]:
    """The velocity and spin of a moving stone after one step of friction and curl."""
    speed = magnitude(velocity)
    slowed, turn, spin_lost = _wear(physics, speed, seconds)
    if slowed == 0:
        return 0j, 0.0
    turn *= _curl_sign(physics, spin)
    turned = velocity * complex(math.cos(turn), math.sin(turn))
    return turned * (slowed / speed), math.copysign(max(abs(spin) - spin_lost, 0.0), spin)


_SLOWNESS, _SPIN_LOST, _STRAIGHT, _CURLED, _HEADING = 0, 1, 2, 3, 5  # columns; the last two take x and y
_ROWS = 4400
_STEPS_A_ROW = (1, 14)
_PATH_TOP_SPEED = (50.0, 4.3)


def _tabulate(physics: Physics) -> Array:
    speed, spin_lost, straight, curled, heading = _PATH_TOP_SPEED[physics.number], 0.0, 0.0, 0j, 1 + 0j
    rows = []
    for _ in range(_ROWS):
        rows.append((-speed, spin_lost, straight, curled.real, curled.imag, heading.real, heading.imag))
        for _ in range(_STEPS_A_ROW[physics.number] if speed else 0):
            speed, turn, lost = _wear(physics, speed, STEP)
            if not speed:
                break
            spin_lost, heading = spin_lost + lost, heading * cmath.exp(1j * turn)
            straight, curled = straight + speed * STEP, curled + heading * speed * STEP
    assert not speed, "the table must reach a stone at rest"
    return np.array(rows)


_PATHS = np.stack([_tabulate(DC1), _tabulate(FCV1)])


@jit
def _entry(physics: Physics, row: int, column: int) -> float:
    return _PATHS[u64(physics.number), u64(row), u64(column)]


@jit
def _read(physics: Physics, place: float, column: int) -> float:
    row = min(int(place), _ROWS - 2)
    here = _entry(physics, row, column)
    return here + (_entry(physics, row + 1, column) - here) * (place - row)


@jit
def _read_point(physics: Physics, place: float, column: int) -> complex:
    return complex(_read(physics, place, column), _read(physics, place, column + 1))


@jit
def _place_where(physics: Physics, column: int, value: float) -> float:
    """The fractional row at which a rising column reaches a value that lies within it."""
    low, width = 0, _ROWS - 1
    while width > 1:
        half = width // 2
        low, width = low + half * (_entry(physics, low + half, column) < value), width - half
    here = _entry(physics, low, column)
    return low + (value - here) / (_entry(physics, low + 1, column) - here)


@jit
def can_slide(physics: Physics, speed: float) -> bool:
    """A faster stone must be stepped."""
    return speed <= _PATH_TOP_SPEED[physics.number]


@jit
def most_steps(physics: Physics, speed: float) -> float:
    """A free stone is at rest within this many."""
    return speed / (STEP * (_DC1_DECELERATION if physics.number == DC1.number else _FCV1_LEAST_DECELERATION))


@jit
def slide(physics: Physics, velocity: complex, spin: float, steps: float) -> tuple[complex, complex, float]:
    """The displacement, velocity and spin of a moving stone after steps that each apply the ice and then move."""
    speed = magnitude(velocity)
    direction, moved = velocity * (1 / speed), 0j
    start = _place_where(physics, _SLOWNESS, -speed)
    end = min(start + steps / _STEPS_A_ROW[physics.number], _ROWS - 1.0)
    sign = _curl_sign(physics, spin)
    if sign:
        spun_out = _read(physics, start, _SPIN_LOST) + abs(spin)
        spin_left = spun_out - _read(physics, end, _SPIN_LOST)
        straightens = end if spin_left >= 0 else _place_where(physics, _SPIN_LOST, spun_out)
        undo = _read_point(physics, start, _HEADING).conjugate()
        arc = (_read_point(physics, straightens, _CURLED) - _read_point(physics, start, _CURLED)) * undo
        turn = _read_point(physics, straightens, _HEADING) * undo
        moved = direction * complex(arc.real, sign * arc.imag)
        direction *= complex(turn.real, sign * turn.imag) * (1 / magnitude(turn))
        start, spin = straightens, sign * max(spin_left, 0.0)
    moved += direction * (_read(physics, end, _STRAIGHT) - _read(physics, start, _STRAIGHT))
    speed = -_read(physics, end, _SLOWNESS)
    return moved, direction * speed, spin if speed > 0 else 0.0


@jit
def thrown_path(physics: Physics, velocity: complex, spin: float, steps: float) -> complex:
    """Where a stone thrown on an empty, endless sheet is after some steps, relative to its release."""
    velocity, turning = ice_step(physics, velocity, spin * physics.launch_spin, physics.first_step * STEP)
    return velocity * STEP + slide(physics, velocity, turning, steps)[0]
