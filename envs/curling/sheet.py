"""The constants of the two official games, and how stones at rest are scored.

Inside the package the tee is the origin and play runs towards +y, for both physics. Spin +1 then curls towards
-x in both. Users see each simulator's own frame. Stones are 16 rows of x and y, NaN when out of play.
"""

import math
from typing import NamedTuple

import numpy as np

from bonspiel.envs.kernels import Array, jit

STONES = 16
TEAM_STONES = STONES // 2
RADIUS = 0.145
"""A stone's radius in metres."""
CLOSEST = 0.28
"""The least distance between centres. Stones at rest may overlap a little, in the official simulators too."""
OVERLAP_SQUARED = CLOSEST**2 - 1e-12
"""Two stones are too close below this squared distance, which allows for rounding."""
HALF_WIDTH = 2.375
"""The distance in metres from the centre line to a side line."""
STEP = 0.001
"""Both official simulators take steps of this many seconds."""
_SAME_DISTANCE = 1e-9
"""Distances that differ by less are tied, so that a change of frame cannot break an exact tie."""


class Physics(NamedTuple):
    """The constants of one official simulator, in metres, seconds and radians."""

    number: int  # its value of the option `physics`
    tee_x: float  # in the official frame
    tee_y: float
    forward: float  # the sign of y in the official frame's direction of play
    release: float  # how far before the tee a stone is let go
    hog_line: float  # how far before the tee the hog line lies
    house: float  # the radius of the house, which is also the distance to the back line
    scoring_radius: float  # a stone counts if its centre is nearer the tee than this
    guarded_stones: int  # no guard may be removed by this many first stones of an end
    top_speed: float
    launch_spin: float  # the angular velocity of a thrown stone
    first_step: float  # the share of a whole step of ice that a thrown stone gets before it first moves
    stone_friction: float  # the coefficient of friction between two stones
    bounce_above: float  # slower contacts do not bounce
    iterations: int  # of the contact solver
    speed: float = 1.0  # a stone slides this many times as far as on the official ice
    curl: float = 1.0  # and turns through this many times the angle


DC1 = Physics(
    number=0,
    tee_x=2.375,
    tee_y=4.88,
    forward=-1.0,
    release=36.4,
    hog_line=6.4,
    house=1.83,
    scoring_radius=1.98,
    guarded_stones=4,
    top_speed=33.7149,
    launch_spin=0.066696,
    first_step=0.5,
    stone_friction=12.009216,
    bounce_above=1.0,
    iterations=10,
)
FCV1 = Physics(
    number=1,
    tee_x=0.0,
    tee_y=38.405,
    forward=1.0,
    release=38.405,
    hog_line=6.401,
    house=1.829,
    scoring_radius=1.974,
    guarded_stones=5,
    top_speed=4.0,
    launch_spin=math.pi / 2,
    first_step=1.0,
    stone_friction=0.2,
    bounce_above=0.0,
    iterations=8,
)
DC1_FIVE_ROCKS = DC1._replace(guarded_stones=5)
FCV1_FOUR_ROCKS = FCV1._replace(guarded_stones=4)
PHYSICS = {"dc1": DC1, "fcv1": FCV1}


def from_official(physics: Physics, points: Array) -> Array:
    return (np.asarray(points, np.float64) - (physics.tee_x, physics.tee_y)) * physics.forward


def to_official(physics: Physics, points: Array) -> Array:
    return np.asarray(points) * physics.forward + (physics.tee_x, physics.tee_y)


@jit
def with_ice(physics: Physics, speed: float, curl: float) -> Physics:
    # numba can neither call `_replace` nor mix starred and plain arguments.
    return Physics(*(physics[:-2] + (speed, curl)))  # noqa: RUF005


@jit
def room_to_edge(physics: Physics, x: float, y: float) -> float:
    """How far a stone may go before it touches a side line or has passed the back line."""
    return min(HALF_WIDTH - RADIUS - abs(x), physics.house + RADIUS - y)


@jit
def in_play(physics: Physics, x: float, y: float) -> bool:
    return room_to_edge(physics, x, y) > 0 and y > RADIUS - physics.hog_line


@jit
def distance_to_tee(stones: Array, stone: int) -> float:
    return math.sqrt(stones[stone, 0] ** 2 + stones[stone, 1] ** 2)


@jit
def shot_stone(physics: Physics, stones: Array, first: int, stride: int) -> tuple[int, float]:
    """The counting stone nearest the tee among `first::stride` and its distance, or -1 and the scoring radius."""
    nearest = -1
    least = physics.scoring_radius
    for stone in range(first, STONES, stride):
        distance = distance_to_tee(stones, stone)
        if distance < least:
            nearest = stone
            least = distance
    return nearest, least


@jit
def end_score(physics: Physics, stones: Array) -> int:
    """What the stones score as they lie. It is positive when the team that threw first scores."""
    score = 0
    for team in range(2):
        point = 1 if team == 0 else -1
        _, to_beat = shot_stone(physics, stones, 1 - team, 2)
        for stone in range(team, STONES, 2):
            if distance_to_tee(stones, stone) < to_beat - _SAME_DISTANCE:
                score += point
    return score
