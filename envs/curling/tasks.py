"""One-player tasks of a single shot: the stones that each deals, what the thrower sees, and what the shot earns."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from bonspiel.envs.core import MOVER
from bonspiel.envs.curling.game import Curling
from bonspiel.envs.curling.rules import SHEET, SHOT
from bonspiel.envs.curling.sheet import RADIUS, STONES, Physics, end_score
from bonspiel.envs.kernels import Array, below, jit, kernel, matrix_at, uniform

THROWN = 13
"""The thrower's stone. It comes too late for the guard rule, and too early for the sheet to be cleared after it."""
_A_TEAM = THROWN // 2
SEEN = 2 + 2 * _A_TEAM * 3
_METRES_A_UNIT = 2.0
FARTHEST = 3.25
"""In those units, from the tee to the hog line and a little more."""
_GUARD_ZONE = 1.0, -4.5, -2.1  # its half width, and its two ends
_ATTEMPTS = 100


class Deal(NamedTuple):
    """The fewest and the most stones. A guard is as likely to be one team's as the other's."""

    own_in_house: tuple[int, int]
    others_in_house: tuple[int, int]
    guards: tuple[int, int]


class Task(NamedTuple):
    deal: Deal
    targets: Callable[[Array, Array], Array]
    """From sheets, and two random shares for each."""
    rewards: Callable[[Curling, Array, Array], Array]
    """From the sheets after the shot, and the targets."""


def _distances(points: Array, targets: Array | float = 0.0) -> Array:
    """Infinite for a stone that is out of play."""
    return np.nan_to_num(np.linalg.norm(points - targets, axis=-1), nan=np.inf)


def _spots_in_the_house(sheets: Array, shares: Array) -> Array:
    return 2.4 * shares - 1.2


def _others_first_stones(sheets: Array, shares: Array) -> Array:
    return sheets[:, 0]


def _tees(sheets: Array, shares: Array) -> Array:
    return np.zeros_like(shares)


def _nearness_to_target(game: Curling, sheets: Array, targets: Array) -> Array:
    return np.exp(-_distances(sheets[:, THROWN], targets))


def _hit_and_stay(game: Curling, sheets: Array, targets: Array) -> Array:
    moved, stayed = _distances(sheets[:, 0], targets), np.exp(-_distances(sheets[:, THROWN]))
    return np.where(np.isinf(moved), 0.5 + 0.5 * stayed, 0.25 * np.tanh(moved))


def _points(game: Curling, sheets: Array, targets: Array) -> Array:
    points = np.empty(len(sheets))
    _score(game, np.ascontiguousarray(sheets), points)
    return points


TASKS = {
    "draw": Task(Deal((0, 0), (0, 0), (0, 3)), _spots_in_the_house, _nearness_to_target),
    "takeout": Task(Deal((0, 0), (1, 1), (0, 3)), _others_first_stones, _hit_and_stay),
    "last-stone": Task(Deal((0, 3), (1, 3), (0, 3)), _tees, _points),
}


def observations_of(sheets: Array, targets: Array) -> Array:
    """The target, and then each team's other stones by nearness to the tee, the thrower's first."""
    teams = sheets[:, : 2 * _A_TEAM].reshape(-1, _A_TEAM, 2, 2).swapaxes(1, 2)[:, ::-1]
    order = np.lexsort((teams[..., 1], teams[..., 0], _distances(teams)))
    points = np.take_along_axis(teams, order[..., None], axis=2) / _METRES_A_UNIT
    stones = np.concatenate([np.nan_to_num(points), np.isfinite(points[..., :1])], axis=3)
    return np.hstack([targets / _METRES_A_UNIT, stones.reshape(len(sheets), SEEN - 2)], dtype=np.float32)


@kernel
def deal_stones(game: Curling, deal: Deal, states: Array, streams: Array, rows: Array) -> None:
    """Onto empty sheets. The other team's first stone in the house is stone 0."""
    for row in rows:
        stones, stream = matrix_at(states[row], SHEET, STONES, 2), streams[row]
        states[row, SHOT], states[row, MOVER] = THROWN, THROWN % 2
        for _ in range(_how_many(deal.others_in_house, stream)):
            _place(game.ice(), stones, 0, True, stream)
        for _ in range(_how_many(deal.own_in_house, stream)):
            _place(game.ice(), stones, 1, True, stream)
        for _ in range(_how_many(deal.guards, stream)):
            _place(game.ice(), stones, below(stream, 2), False, stream)


@jit
def _how_many(limits: tuple[int, int], stream: Array) -> int:
    return limits[0] + below(stream, limits[1] - limits[0] + 1)


@jit
def _place(physics: Physics, stones: Array, team: int, in_house: bool, stream: Array) -> None:
    """A team's next stone, on a free spot."""
    stone, (half_width, front, back) = team, _GUARD_ZONE
    while not math.isnan(stones[stone, 0]):
        stone += 2
    for _ in range(_ATTEMPTS):
        first, second, is_free = uniform(stream), uniform(stream), True
        x, y = half_width * (2 * first - 1), front + (back - front) * second
        if in_house:
            radius = physics.house * math.sqrt(first)
            x, y = radius * math.cos(2 * math.pi * second), radius * math.sin(2 * math.pi * second)
        for other in range(STONES):
            is_free &= not math.hypot(stones[other, 0] - x, stones[other, 1] - y) <= 2 * RADIUS
        if is_free:
            stones[stone, 0], stones[stone, 1] = x, y
            return


@kernel
def _score(game: Curling, sheets: Array, points: Array) -> None:
    for row in range(len(sheets)):
        points[row] = -end_score(game.ice(), sheets[row])
