"""One-player tasks of a single shot: the stones that each deals, what the thrower sees, and what the shot earns."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from bonspiel.envs.core import MOVER
from bonspiel.envs.curling.entries import SHEET, SHOT
from bonspiel.envs.curling.game import Curling
from bonspiel.envs.curling.sheet import RADIUS, STONES, Physics, end_score
from bonspiel.envs.kernels import Array, jit, kernel, matrix_at, random_below, random_uniform

THROWN = 13
"""The thrower's stone. It comes too late for the guard rule, and too early for the sheet to be cleared after it."""
_TEAM_SLOTS = THROWN // 2
"""The observation has room for this many stones of each team."""
SEEN = 2 + 2 * _TEAM_SLOTS * 3
"""The length of an observation: the target's x and y, and then x, y and presence for each slot."""
_METRES_A_UNIT = 2.0
FARTHEST = 3.25
"""The bound of an observation in those units. It is a little more than the distance to the hog line."""
_TARGET_REACH = 1.2
"""The target of a draw is within this many metres of the tee, across and along."""
# Guards are dealt in this rectangle, in metres from the tee.
_GUARDS_HALF_WIDTH = 1.0
_GUARDS_FRONT = -4.5
_GUARDS_BACK = -2.1
_ATTEMPTS = 100
"""A stone is left out if this many random spots are all taken."""


class Deal(NamedTuple):
    """The fewest and the most stones of each kind. A guard is as likely to be one team's as the other's."""

    own_in_house: tuple[int, int]
    others_in_house: tuple[int, int]
    guards: tuple[int, int]


class Task(NamedTuple):
    deal: Deal
    targets: Callable[[Array, Array], Array]
    """It takes the dealt sheets, and two uniform random numbers for each."""
    rewards: Callable[[Curling, Array, Array], Array]
    """It takes the sheets after the shot, and the targets."""


def _distances(points: Array, targets: Array | float = 0.0) -> Array:
    """The distances to the targets, or by default to the tee. A stone that is out of play is infinitely far."""
    return np.nan_to_num(np.linalg.norm(points - targets, axis=-1), nan=np.inf)


def _spots_in_the_house(sheets: Array, shares: Array) -> Array:
    return 2 * _TARGET_REACH * shares - _TARGET_REACH


def _others_first_stones(sheets: Array, shares: Array) -> Array:
    return sheets[:, 0]


def _tees(sheets: Array, shares: Array) -> Array:
    return np.zeros_like(shares)


def _nearness_to_target(game: Curling, sheets: Array, targets: Array) -> Array:
    return np.exp(-_distances(sheets[:, THROWN], targets))


def _hit_and_stay(game: Curling, sheets: Array, targets: Array) -> Array:
    moved = _distances(sheets[:, 0], targets)
    is_removed = np.isinf(moved)
    nearness_to_tee = np.exp(-_distances(sheets[:, THROWN]))
    return np.where(is_removed, 0.5 + 0.5 * nearness_to_tee, 0.25 * np.tanh(moved))


def _points(game: Curling, sheets: Array, targets: Array) -> Array:
    points = np.empty(len(sheets))
    _score(game, np.ascontiguousarray(sheets), points)
    return points


TASKS = {
    "draw": Task(
        deal=Deal(own_in_house=(0, 0), others_in_house=(0, 0), guards=(0, 3)),
        targets=_spots_in_the_house,
        rewards=_nearness_to_target,
    ),
    "takeout": Task(
        deal=Deal(own_in_house=(0, 0), others_in_house=(1, 1), guards=(0, 3)),
        targets=_others_first_stones,
        rewards=_hit_and_stay,
    ),
    "last-stone": Task(
        deal=Deal(own_in_house=(0, 3), others_in_house=(1, 3), guards=(0, 3)),
        targets=_tees,
        rewards=_points,
    ),
}


def observations_of(sheets: Array, targets: Array) -> Array:
    """The target, and then each team's other stones by nearness to the tee, the thrower's first."""
    dealt = sheets[:, : 2 * _TEAM_SLOTS]
    teams = np.stack([dealt[:, 1::2], dealt[:, 0::2]], axis=1)  # the thrower's stones are the odd ones
    x, y = teams[..., 0], teams[..., 1]
    order = np.lexsort((y, x, _distances(teams)))
    points = np.take_along_axis(teams, order[..., None], axis=2) / _METRES_A_UNIT
    present = np.isfinite(points[..., :1])
    slots = np.concatenate([np.nan_to_num(points), present], axis=3)
    return np.hstack([targets / _METRES_A_UNIT, slots.reshape(len(sheets), SEEN - 2)], dtype=np.float32)


@kernel
def deal_stones(game: Curling, deal: Deal, states: Array, streams: Array, rows: Array) -> None:
    """Deal stones onto empty sheets. The other team's first stone in the house is stone 0."""
    for row in rows:
        stones = matrix_at(states[row], SHEET, STONES, 2)
        stream = streams[row]
        states[row, SHOT] = THROWN
        states[row, MOVER] = THROWN % 2
        for _ in range(_how_many(deal.others_in_house, stream)):
            _place(game.ice(), stones, 0, True, stream)
        for _ in range(_how_many(deal.own_in_house, stream)):
            _place(game.ice(), stones, 1, True, stream)
        for _ in range(_how_many(deal.guards, stream)):
            _place(game.ice(), stones, random_below(stream, 2), False, stream)


@jit
def _how_many(limits: tuple[int, int], stream: Array) -> int:
    fewest, most = limits
    return fewest + random_below(stream, most - fewest + 1)


@jit
def _place(physics: Physics, stones: Array, team: int, in_house: bool, stream: Array) -> None:
    """Put a team's next stone on a free spot, in the house or else among the guards."""
    stone = team
    while not math.isnan(stones[stone, 0]):
        stone += 2
    for _ in range(_ATTEMPTS):
        x, y = _random_spot(physics, in_house, stream)
        if _is_free(stones, x, y):
            stones[stone, 0] = x
            stones[stone, 1] = y
            return


@jit
def _random_spot(physics: Physics, in_house: bool, stream: Array) -> tuple[float, float]:
    first = random_uniform(stream)
    second = random_uniform(stream)
    if in_house:
        radius = physics.house * math.sqrt(first)
        angle = 2 * math.pi * second
        return radius * math.cos(angle), radius * math.sin(angle)
    x = _GUARDS_HALF_WIDTH * (2 * first - 1)
    y = _GUARDS_FRONT + (_GUARDS_BACK - _GUARDS_FRONT) * second
    return x, y


@jit
def _is_free(stones: Array, x: float, y: float) -> bool:
    for stone in range(STONES):
        if math.hypot(stones[stone, 0] - x, stones[stone, 1] - y) <= 2 * RADIUS:
            return False
    return True


@kernel
def _score(game: Curling, sheets: Array, points: Array) -> None:
    for row in range(len(sheets)):
        points[row] = -end_score(game.ice(), sheets[row])
