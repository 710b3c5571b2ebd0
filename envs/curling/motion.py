"""All the stones of a shot in motion. Between contacts they jump ahead, always onto the official 1 ms grid.

`bodies` has a row for each stone: position, velocity and spin. An engine calls `glide` until it returns False,
and in between resolves the contacts, with `resolve_contacts` or with pymunk.
"""

import math

from bonspiel.envs.curling.ice import MOST_CURL, can_slide, ice_step, magnitude, most_steps, slide
from bonspiel.envs.curling.sheet import CLOSEST, HALF_WIDTH, RADIUS, STEP, STONES, Physics, in_play, room_to_edge
from bonspiel.envs.kernels import Array, jit, stack_matrix

X, Y, VX, VY, SPIN, BODY = 0, 1, 2, 3, 4, 5
_MOST_PAIRS = STONES * (STONES - 1) // 2
_ONE, _OTHER, _NORMAL_X, _NORMAL_Y, _ARM, _TARGET, _PUSH, _GRIP, _CONTACT = range(9)
_LEAST_JUMP = 0.05
"""Metres. A stone may be this far over a line before it is noticed."""
_BEHIND_RELEASE = 5.0
_FOR_EVER = 1e9


@jit
def _position(bodies: Array, stone: int) -> complex:
    return complex(bodies[stone, X], bodies[stone, Y])


@jit
def _velocity(bodies: Array, stone: int) -> complex:
    return complex(bodies[stone, VX], bodies[stone, VY])


@jit
def _set_motion(bodies: Array, stone: int, velocity: complex, spin: float) -> None:
    bodies[stone, VX], bodies[stone, VY], bodies[stone, SPIN] = velocity.real, velocity.imag, spin


@jit
def _is_moving(bodies: Array, stone: int) -> bool:
    return bodies[stone, VX] != 0 or bodies[stone, VY] != 0


@jit
def _shift(physics: Physics, bodies: Array, stone: int, by: complex) -> None:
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
        bodies[stone, X], bodies[stone, Y] = stones[stone, 0], stones[stone, 1]
        _set_motion(bodies, stone, 0j, 0.0)
    bodies[thrown, X], bodies[thrown, Y] = 0.0, -physics.release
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
        for stone in range(STONES):
            if _is_moving(bodies, stone):
                _shift(physics, bodies, stone, _velocity(bodies, stone) * STEP)
        clock += 1

        while True:
            steps = _free_steps(physics, bodies)
            if steps <= 1:
                break
            if steps == _FOR_EVER:
                return False, clock
            _film(physics, bodies, clock, int(steps), frames, frame_steps)
            for stone in range(STONES):
                if _is_moving(bodies, stone):
                    moved, velocity, spin = slide(physics, _velocity(bodies, stone), bodies[stone, SPIN], steps)
                    _set_motion(bodies, stone, velocity, spin)
                    _shift(physics, bodies, stone, moved)
            clock += int(steps)

        for stone in range(STONES):
            if _is_moving(bodies, stone):
                velocity, spin = ice_step(physics, _velocity(bodies, stone), bodies[stone, SPIN], STEP)
                _set_motion(bodies, stone, velocity, spin)
        if _any_pressing(bodies):
            return True, clock


@jit
def _free_steps(physics: Physics, bodies: Array) -> float:
    """How many steps surely start with no moving stone in contact. Stones only slow down between contacts."""
    steps = _FOR_EVER
    for stone in range(STONES):
        if not _is_moving(bodies, stone):
            continue
        here, velocity = _position(bodies, stone), _velocity(bodies, stone)
        speed = magnitude(velocity)
        if not can_slide(physics, speed):
            return 1.0
        heading, nearest_in_reach = velocity * (1 / speed), math.inf
        for other in range(STONES):
            offset = _position(bodies, other) - here
            squared = offset.real**2 + offset.imag**2
            seen = offset * heading.conjugate()
            if _is_moving(bodies, other):
                if other > stone:
                    closing = speed + magnitude(_velocity(bodies, other))
                    steps = min(steps, (math.sqrt(squared) - 2 * RADIUS) / (closing * STEP))
            elif -2 * MOST_CURL * abs(seen.imag) <= seen.real and _may_hit(seen):  # never true of NaN
                nearest_in_reach = min(nearest_in_reach, squared)
        room = min(_run_to_edge(physics, here, heading), math.sqrt(nearest_in_reach) - 2 * RADIUS)
        steps = min(steps, room / (speed * STEP), most_steps(physics, speed))
    return float(math.ceil(steps))


@jit
def _may_hit(seen: complex) -> bool:
    """Of a stone at rest, seen from a moving one that heads along the real axis."""
    return abs(seen.imag) * (1 - MOST_CURL**2) - seen.real * MOST_CURL <= 2 * RADIUS


@jit
def _run_to_edge(physics: Physics, here: complex, heading: complex) -> float:
    """How far a stone can surely slide without leaving play."""
    side, run = HALF_WIDTH - RADIUS, math.inf
    back = physics.house + RADIUS - here.imag
    for gap, approach in ((side - here.real, heading.real), (side + here.real, -heading.real), (back, heading.imag)):
        if approach + MOST_CURL > 0:
            run = min(run, gap / (approach + MOST_CURL))
    return max(run, _LEAST_JUMP)


@jit
def _film(physics: Physics, bodies: Array, clock: int, steps: int, frames: Array, frame_steps: int) -> None:
    if len(frames):
        for frame in range(-(-clock // frame_steps), min(-(-(clock + steps) // frame_steps), len(frames))):
            for stone in range(STONES):
                here, ahead = _position(bodies, stone), frame * frame_steps - clock
                if ahead and _is_moving(bodies, stone):
                    here += slide(physics, _velocity(bodies, stone), bodies[stone, SPIN], float(ahead))[0]
                frames[frame, 2 * stone], frames[frame, 2 * stone + 1] = here.real, here.imag


@jit
def touches(bodies: Array, one: int, other: int) -> bool:
    offset = _position(bodies, other) - _position(bodies, one)
    return offset.real**2 + offset.imag**2 <= (2 * RADIUS) ** 2


@jit
def _any_pressing(bodies: Array) -> bool:
    for one in range(STONES):
        if _is_moving(bodies, one):
            for other in range(STONES):
                if other != one and touches(bodies, one, other):
                    offset = _position(bodies, other) - _position(bodies, one)
                    if ((_velocity(bodies, other) - _velocity(bodies, one)) * offset.conjugate()).real < 0:
                        return True
    return False


@jit
def resolve_contacts(physics: Physics, bodies: Array) -> None:
    """Sequential impulses between equal uniform discs, applied midway between their centres as Box2D does."""
    contacts, count = stack_matrix(_MOST_PAIRS, _CONTACT), 0
    for one in range(STONES):
        for other in range(one + 1, STONES):
            if touches(bodies, one, other):
                offset = _position(bodies, other) - _position(bodies, one)
                normal = offset * (1 / magnitude(offset))
                closing = -((_velocity(bodies, other) - _velocity(bodies, one)) * normal.conjugate()).real
                contact = contacts[count]
                contact[_ONE], contact[_OTHER], contact[_ARM] = one, other, magnitude(offset) / 2
                contact[_NORMAL_X], contact[_NORMAL_Y] = normal.real, normal.imag
                contact[_PUSH] = contact[_GRIP] = 0
                contact[_TARGET] = closing if closing > physics.bounce_above else 0.0
                count += 1

    for _ in range(physics.iterations):
        for number in range(count):
            contact = contacts[number]
            one, other, arm = int(contact[_ONE]), int(contact[_OTHER]), contact[_ARM]
            normal = complex(contact[_NORMAL_X], contact[_NORMAL_Y])
            parting = (_velocity(bodies, other) - _velocity(bodies, one)) * normal.conjugate()
            slip = parting.imag - arm * (bodies[one, SPIN] + bodies[other, SPIN])
            limit = physics.stone_friction * contact[_PUSH]
            grip = min(max(contact[_GRIP] - slip / (2 + 4 * (arm / RADIUS) ** 2), -limit), limit) - contact[_GRIP]
            push = max((contact[_TARGET] - parting.real) / 2, -contact[_PUSH])
            contact[_GRIP] += grip
            contact[_PUSH] += push
            impulse, twist = normal * complex(push, grip), -grip * 2 * arm / RADIUS**2
            _set_motion(bodies, one, _velocity(bodies, one) - impulse, bodies[one, SPIN] + twist)
            _set_motion(bodies, other, _velocity(bodies, other) + impulse, bodies[other, SPIN] + twist)


@jit
def run_compiled(physics: Physics, bodies: Array, frames: Array, frame_steps: int) -> int:
    """Bring launched stones to rest, and return the steps that took."""
    pressing, clock = True, 0
    while pressing:
        pressing, clock = glide(physics, bodies, clock, frames, frame_steps)
        if pressing:
            resolve_contacts(physics, bodies)
    return clock


@jit
def ease_apart(bodies: Array) -> None:
    """A crush can leave stones too close to be a position. Part them to the 5 mm overlap that Box2D allows."""
    for _ in range(100):
        parted = False
        for one in range(STONES):
            for other in range(one + 1, STONES):
                offset = _position(bodies, other) - _position(bodies, one)
                if offset.real**2 + offset.imag**2 < CLOSEST**2 - 1e-12:
                    push, parted = offset * (((CLOSEST + 0.005) / magnitude(offset) - 1) / 2), True
                    bodies[one, X], bodies[one, Y] = bodies[one, X] - push.real, bodies[one, Y] - push.imag
                    bodies[other, X], bodies[other, Y] = bodies[other, X] + push.real, bodies[other, Y] + push.imag
        if not parted:
            return


@jit
def clear_hogged(physics: Physics, bodies: Array) -> None:
    for stone in range(STONES):
        if not in_play(physics, bodies[stone, X], bodies[stone, Y]):
            bodies[stone, X] = bodies[stone, Y] = math.nan
