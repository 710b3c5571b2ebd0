"""All the stones of a shot in motion. Between contacts they jump ahead, always onto the official 1 ms grid.

`bodies` has a row for each stone: position, velocity and spin. An engine calls `glide` until it returns False,
and in between resolves the contacts, with `resolve_contacts` or with pymunk.
"""

import math

from bonspiel.envs.curling.ice import can_slide, ice_step, magnitude, most_curl, most_steps, slide
from bonspiel.envs.curling.sheet import (
    CLOSEST,
    HALF_WIDTH,
    OVERLAP_SQUARED,
    RADIUS,
    STEP,
    STONES,
    Physics,
    in_play,
    room_to_edge,
)
from bonspiel.envs.kernels import Array, jit, stack_matrix

# The columns of `bodies`, and their number.
X = 0
Y = 1
VX = 2
VY = 3
SPIN = 4
BODY = 5

# The columns of the solver's table of contacts, and their number.
_ONE = 0  # the two stones
_OTHER = 1
_NORMAL_X = 2  # the unit vector from the first stone to the second
_NORMAL_Y = 3
_ARM = 4  # the distance from each centre to the point of contact
_TARGET_SPEED = 5  # how fast the stones should part
_NORMAL_IMPULSE = 6  # these two are summed over the solver's iterations
_FRICTION_IMPULSE = 7
_CONTACT = 8
_MOST_CONTACTS = STONES * (STONES - 1) // 2

_LEAST_JUMP = 0.05
"""A stone may be this many metres over a line before it is noticed."""
_BEHIND_RELEASE = 5.0
"""A stone that goes this many metres back past the point of release leaves play."""
_FOR_EVER = 1e9
"""The number of free steps when no stone is moving."""
_EASED_DISTANCE = CLOSEST + 0.005
"""Crushed stones are parted to this distance, which leaves the 5 mm of overlap that Box2D allows."""
_MOST_EASING_ROUNDS = 100


@jit
def _position(bodies: Array, stone: int) -> complex:
    return complex(bodies[stone, X], bodies[stone, Y])


@jit
def _velocity(bodies: Array, stone: int) -> complex:
    return complex(bodies[stone, VX], bodies[stone, VY])


@jit
def _set_motion(bodies: Array, stone: int, velocity: complex, spin: float) -> None:
    bodies[stone, VX] = velocity.real
    bodies[stone, VY] = velocity.imag
    bodies[stone, SPIN] = spin


@jit
def _is_moving(bodies: Array, stone: int) -> bool:
    return bodies[stone, VX] != 0 or bodies[stone, VY] != 0


@jit
def _shift(physics: Physics, bodies: Array, stone: int, by: complex) -> None:
    """Move a stone, and take it out of play if it has left the sheet."""
    bodies[stone, X] += by.real
    bodies[stone, Y] += by.imag
    x, y = bodies[stone, X], bodies[stone, Y]
    if not (room_to_edge(physics, x, y) > 0 and y > -physics.release - _BEHIND_RELEASE):
        bodies[stone, X] = bodies[stone, Y] = math.nan
        _set_motion(bodies, stone, 0j, 0.0)


@jit
def launch(physics: Physics, stones: Array, thrown: int, velocity: complex, spin: float, bodies: Array) -> None:
    """Set up `bodies`, with the first step's ice applied."""
    for stone in range(STONES):
        bodies[stone, X] = stones[stone, 0]
        bodies[stone, Y] = stones[stone, 1]
        _set_motion(bodies, stone, 0j, 0.0)
    bodies[thrown, X] = 0.0
    bodies[thrown, Y] = -physics.release
    if magnitude(velocity) > 0:
        velocity, spin = ice_step(physics, velocity, spin * physics.launch_spin, physics.first_step * STEP)
        _set_motion(bodies, thrown, velocity, spin)


@jit
def glide(physics: Physics, bodies: Array, clock: int, frames: Array, frame_steps: int) -> tuple[bool, int]:
    """Finish the present step, and go on to the middle of the next one in which stones press on each other.

    Returns whether there is such a step, and the clock, in steps. `frames[k]`, as far as there are frames, gets
    the positions at step `k * frame_steps`.
    """
    while True:
        _film(physics, bodies, clock, 1, frames, frame_steps)
        _move_one_step(physics, bodies)
        clock += 1

        while True:
            steps = _free_steps(physics, bodies)
            if steps <= 1:
                break
            if steps == _FOR_EVER:
                return False, clock
            _film(physics, bodies, clock, int(steps), frames, frame_steps)
            _jump_ahead(physics, bodies, steps)
            clock += int(steps)

        _apply_ice(physics, bodies)
        if _any_pressing(bodies):
            return True, clock


@jit
def _apply_ice(physics: Physics, bodies: Array) -> None:
    """The first half of a step: friction and curl change each velocity."""
    for stone in range(STONES):
        if _is_moving(bodies, stone):
            velocity, spin = ice_step(physics, _velocity(bodies, stone), bodies[stone, SPIN], STEP)
            _set_motion(bodies, stone, velocity, spin)


@jit
def _move_one_step(physics: Physics, bodies: Array) -> None:
    """The second half of a step: each stone moves at its velocity."""
    for stone in range(STONES):
        if _is_moving(bodies, stone):
            _shift(physics, bodies, stone, _velocity(bodies, stone) * STEP)


@jit
def _jump_ahead(physics: Physics, bodies: Array, steps: float) -> None:
    """Take many whole steps at once. No stones may meet during them."""
    for stone in range(STONES):
        if _is_moving(bodies, stone):
            moved, velocity, spin = slide(physics, _velocity(bodies, stone), bodies[stone, SPIN], steps)
            _set_motion(bodies, stone, velocity, spin)
            _shift(physics, bodies, stone, moved)


@jit
def _free_steps(physics: Physics, bodies: Array) -> float:
    """How many steps surely start with no moving stone in contact. Stones only slow down between contacts."""
    steps = _FOR_EVER
    for stone in range(STONES):
        if not _is_moving(bodies, stone):
            continue
        here = _position(bodies, stone)
        velocity = _velocity(bodies, stone)
        speed = magnitude(velocity)
        if not can_slide(physics, speed):
            return 1.0
        heading = velocity * (1 / speed)
        nearest_squared = math.inf  # among the stones at rest that this one may hit
        for other in range(STONES):
            offset = _position(bodies, other) - here
            squared = offset.real**2 + offset.imag**2
            seen = offset * heading.conjugate()
            if _is_moving(bodies, other):
                if other > stone:
                    gap = math.sqrt(squared) - 2 * RADIUS
                    closing_speed = speed + magnitude(_velocity(bodies, other))
                    steps = min(steps, gap / (closing_speed * STEP))
            elif _may_hit(seen, most_curl(physics)):
                nearest_squared = min(nearest_squared, squared)
        room = min(_run_to_edge(physics, here, heading), math.sqrt(nearest_squared) - 2 * RADIUS)
        steps = min(steps, room / (speed * STEP), most_steps(physics, speed))
    return float(math.ceil(steps))


@jit
def _may_hit(seen: complex, curl: float) -> bool:
    """Whether a moving stone can curl into one at rest, which it sees at `seen` as it heads along the real axis.

    It is false for a stone that is out of play, since every comparison with NaN is false.
    """
    ahead = seen.real
    aside = abs(seen.imag)
    is_in_front = -2 * curl * aside <= ahead
    return is_in_front and aside * (1 - curl**2) - ahead * curl <= 2 * RADIUS


@jit
def _run_to_edge(physics: Physics, here: complex, heading: complex) -> float:
    """How far a stone can surely slide without leaving play."""
    side = HALF_WIDTH - RADIUS
    # For each edge, the gap to it, and the share of the stone's speed that is towards it.
    right = side - here.real, heading.real
    left = side + here.real, -heading.real
    back = physics.house + RADIUS - here.imag, heading.imag
    run = math.inf
    for gap, approach in (right, left, back):
        if approach + most_curl(physics) > 0:
            run = min(run, gap / (approach + most_curl(physics)))
    return max(run, _LEAST_JUMP)


@jit
def _film(physics: Physics, bodies: Array, clock: int, steps: int, frames: Array, frame_steps: int) -> None:
    """Fill in the frames that fall within the next `steps` steps, in which all the stones slide freely."""
    if not len(frames):
        return
    first = frames_before(clock, frame_steps)
    end = min(frames_before(clock + steps, frame_steps), len(frames))
    for frame in range(first, end):
        steps_ahead = frame * frame_steps - clock
        for stone in range(STONES):
            here = _position(bodies, stone)
            if steps_ahead and _is_moving(bodies, stone):
                moved, _, _ = slide(physics, _velocity(bodies, stone), bodies[stone, SPIN], float(steps_ahead))
                here += moved
            frames[frame, 2 * stone] = here.real
            frames[frame, 2 * stone + 1] = here.imag


@jit
def frames_before(clock: int, frame_steps: int) -> int:
    """The number of frames that are taken before a step."""
    return (clock + frame_steps - 1) // frame_steps


@jit
def touches(bodies: Array, one: int, other: int) -> bool:
    offset = _position(bodies, other) - _position(bodies, one)
    return offset.real**2 + offset.imag**2 <= (2 * RADIUS) ** 2


@jit
def _any_pressing(bodies: Array) -> bool:
    """Whether two stones touch and are moving towards each other."""
    for one in range(STONES):
        if not _is_moving(bodies, one):
            continue
        for other in range(STONES):
            if other != one and touches(bodies, one, other):
                offset = _position(bodies, other) - _position(bodies, one)
                if _relative_velocity(bodies, one, other, offset).real < 0:
                    return True
    return False


@jit
def _relative_velocity(bodies: Array, one: int, other: int, axis: complex) -> complex:
    """The velocity of `other` as `one` sees it. The real part is along `axis`, and the imaginary part across it."""
    return (_velocity(bodies, other) - _velocity(bodies, one)) * axis.conjugate()


@jit
def resolve_contacts(physics: Physics, bodies: Array) -> None:
    """Sequential impulses between equal uniform discs, applied midway between their centres as Box2D does."""
    contacts = stack_matrix(_MOST_CONTACTS, _CONTACT)
    count = 0
    for one in range(STONES):
        for other in range(one + 1, STONES):
            if touches(bodies, one, other):
                _set_up_contact(physics, bodies, one, other, contacts[count])
                count += 1
    for _ in range(physics.iterations):
        for number in range(count):
            _apply_impulse(physics, bodies, contacts[number])


@jit
def _set_up_contact(physics: Physics, bodies: Array, one: int, other: int, contact: Array) -> None:
    offset = _position(bodies, other) - _position(bodies, one)
    distance = magnitude(offset)
    normal = offset * (1 / distance)
    closing_speed = -_relative_velocity(bodies, one, other, normal).real
    contact[_ONE] = one
    contact[_OTHER] = other
    contact[_NORMAL_X] = normal.real
    contact[_NORMAL_Y] = normal.imag
    contact[_ARM] = distance / 2
    contact[_TARGET_SPEED] = closing_speed if closing_speed > physics.bounce_above else 0.0
    contact[_NORMAL_IMPULSE] = 0
    contact[_FRICTION_IMPULSE] = 0


@jit
def _apply_impulse(physics: Physics, bodies: Array, contact: Array) -> None:
    """One iteration of the solver on one contact. Each stone has a mass of 1."""
    one = int(contact[_ONE])
    other = int(contact[_OTHER])
    arm = contact[_ARM]
    normal = complex(contact[_NORMAL_X], contact[_NORMAL_Y])
    parting = _relative_velocity(bodies, one, other, normal)

    # Friction works against the slip of the two surfaces, up to a share of the normal impulse.
    slip = parting.imag - arm * (bodies[one, SPIN] + bodies[other, SPIN])
    inverse_mass = 2 + 4 * (arm / RADIUS) ** 2
    limit = physics.stone_friction * contact[_NORMAL_IMPULSE]
    total_friction = min(max(contact[_FRICTION_IMPULSE] - slip / inverse_mass, -limit), limit)
    friction = total_friction - contact[_FRICTION_IMPULSE]
    contact[_FRICTION_IMPULSE] += friction

    # The normal impulse brings the stones to the target speed. Its total may never pull them together.
    push = max((contact[_TARGET_SPEED] - parting.real) / 2, -contact[_NORMAL_IMPULSE])
    contact[_NORMAL_IMPULSE] += push

    impulse = normal * complex(push, friction)
    twist = -friction * 2 * arm / RADIUS**2
    _set_motion(bodies, one, _velocity(bodies, one) - impulse, bodies[one, SPIN] + twist)
    _set_motion(bodies, other, _velocity(bodies, other) + impulse, bodies[other, SPIN] + twist)


@jit
def run_compiled(physics: Physics, bodies: Array, frames: Array, frame_steps: int) -> int:
    """Bring launched stones to rest, and return the steps that took."""
    clock = 0
    pressing = True
    while pressing:
        pressing, clock = glide(physics, bodies, clock, frames, frame_steps)
        if pressing:
            resolve_contacts(physics, bodies)
    return clock


@jit
def ease_apart(bodies: Array) -> None:
    """Part the stones that a crush has left too close together to be a position."""
    for _ in range(_MOST_EASING_ROUNDS):
        parted = False
        for one in range(STONES):
            for other in range(one + 1, STONES):
                offset = _position(bodies, other) - _position(bodies, one)
                if offset.real**2 + offset.imag**2 < OVERLAP_SQUARED:
                    push = offset * ((_EASED_DISTANCE / magnitude(offset) - 1) / 2)
                    bodies[one, X] -= push.real
                    bodies[one, Y] -= push.imag
                    bodies[other, X] += push.real
                    bodies[other, Y] += push.imag
                    parted = True
        if not parted:
            return


@jit
def clear_hogged(physics: Physics, bodies: Array) -> None:
    """Remove the stones that came to rest short of the hog line, or otherwise out of play."""
    for stone in range(STONES):
        if not in_play(physics, bodies[stone, X], bodies[stone, Y]):
            bodies[stone, X] = bodies[stone, Y] = math.nan
