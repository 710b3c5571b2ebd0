"""The contacts of one step, resolved by pymunk so that it agrees with the official simulators' Box2D."""

import math
import threading

import pymunk

from bonspiel.envs.curling.sheet import RADIUS, Physics
from bonspiel.envs.kernels import Array

_NO_TIME = 1e-30
"""pymunk moves bodies before it collides them. In a step this short it only collides them."""


class _Rink:
    """A space that holds just the stones in contact."""

    def __init__(self, physics: Physics, stones: int) -> None:
        self.space = pymunk.Space()
        self.space.iterations = physics.iterations
        self.space.collision_bias = 1.0  # overlaps are not pushed apart
        self.space.collision_persistence = 1
        self.space.on_collision(pre_solve=_as_in_box2d, data=physics.bounce_above)
        self.bodies = [pymunk.Body(1.0, pymunk.moment_for_circle(1.0, 0.0, RADIUS)) for _ in range(stones)]
        for body in self.bodies:
            shape = pymunk.Circle(body, RADIUS * (1 + 1e-12))  # Box2D counts an exact touch, and pymunk does not
            shape.friction = math.sqrt(physics.stone_friction)  # pymunk multiplies the two
            self.space.add(body, shape)

    def collide(self, bodies: Array, stones: list[int]) -> None:
        for body, stone in zip(self.bodies, stones, strict=True):
            x, y, vx, vy, spin = bodies[stone].tolist()
            body.position = x, y
            body.velocity = vx, vy
            body.angular_velocity = spin
        self.space.step(_NO_TIME)
        for body, stone in zip(self.bodies, stones, strict=True):
            bodies[stone, 2:] = *body.velocity, body.angular_velocity

    def forget(self) -> None:
        """A step apart clears the impulses that pymunk keeps to start its next solve from."""
        self.bodies[0].position = (100.0, 100.0)
        self.space.step(_NO_TIME)


def _as_in_box2d(arbiter: pymunk.Arbiter, _space: pymunk.Space, bounce_above: float) -> None:
    """Act midway between the centres, not at each surface, and bounce only above a closing speed."""
    contact = arbiter.contact_point_set
    point = contact.points[0]
    point.point_a = point.point_b = (point.point_a + point.point_b) * 0.5
    arbiter.contact_point_set = contact
    one, other = arbiter.bodies
    closing_speed = (one.velocity - other.velocity).dot(contact.normal)
    arbiter.restitution = 1.0 if closing_speed > bounce_above else 0.0


_of_this_thread = threading.local()


def resolve_contacts(physics: Physics, bodies: Array, stones: list[int]) -> None:
    """With three stones or more the order of contacts matters, and only a new space always gives the same one."""
    if len(stones) > 2:
        _Rink(physics, len(stones)).collide(bodies, stones)
        return
    # Each thread reuses a space for two stones. It is put back only once it is clean, in case of an interrupt.
    rinks = vars(_of_this_thread)
    rink = rinks.pop(str(physics.number), None) or _Rink(physics, 2)
    rink.collide(bodies, stones)
    rink.forget()
    rinks[str(physics.number)] = rink
