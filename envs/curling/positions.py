"""Positions and stones as users give them, in the official frame of their physics."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from bonspiel.envs.core import MOVER, InputError, Option, Range, parse_json, unknown
from bonspiel.envs.curling.motion import clear_hogged, ease_apart
from bonspiel.envs.curling.rules import END, MOST_ENDS, SCORES, SHOT, CurlingRules, first_thrower, sheet_of
from bonspiel.envs.curling.sheet import (
    CLOSEST,
    OVERLAP_SQUARED,
    STONES,
    TEAM_STONES,
    from_official,
    in_play,
    to_official,
)
from bonspiel.envs.kernels import Array, kernel

_KEYS = ("stones", "shot", "end", "score", "hammer")
_SHOT = Option("shot", int, 0, Range(0, STONES - 1))


def parse_shot(shot: object) -> int:
    if type(shot) is int and 0 <= shot < STONES:  # the usual case skips the slower, general check
        return shot
    return _SHOT.parse(shot)


def _as_points(given: object) -> Array:
    try:
        if isinstance(given, list | tuple):
            given = [(math.nan, math.nan) if point is None else point for point in given]
        official = np.array(given, np.float64, order="C")
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"stones are {STONES} points of x and y, not {given!r:.80}") from None
    if official.shape != (STONES, 2):
        raise InputError(f"stones have the shape ({STONES}, 2), not {official.shape}")
    return official


def reported_stones(game: CurlingRules, given: object) -> Array:
    """Another simulator's stones, without those out of play, and parted if it let them overlap further than ours."""
    physics = game.ice()
    stones = from_official(physics, _as_points(given))
    is_in_play = np.array([math.isfinite(x) and in_play(physics, x, y) for x, y in stones])
    stones[~is_in_play] = np.nan
    remaining = stones[is_in_play]
    if len(np.unique(remaining, axis=0)) < len(remaining):
        raise InputError("two stones are in the same place")
    _tidy(game, stones)
    return to_official(physics, stones)


@kernel
def _tidy(game: CurlingRules, stones: Array) -> None:
    ease_apart(stones)
    clear_hogged(game.ice(), stones)


def parse_stones(game: CurlingRules, given: object) -> tuple[Array, Array]:
    """Check 16 points, with NaN or None for an absent stone. Return them in the official frame, and in ours."""
    official = _as_points(given)
    stones = np.empty((STONES, 2))
    one, other = _convert(game, official, stones)
    if one != other:
        distance = math.dist(official[one], official[other])
        raise InputError(f"stones {other} and {one} are {distance:.3f} m apart; the least is {CLOSEST} m")
    if one >= 0:
        raise InputError(
            f"stone {one} at {official[one].tolist()} is off the sheet: a stone lies between the side lines, the hog "
            "line and the back line, or has NaN for both x and y"
        )
    return official, stones


@kernel
def _convert(game: CurlingRules, official: Array, stones: Array) -> tuple[int, int]:
    """Write the stones in our frame, and return the first fault.

    That is two stones that overlap, or the same stone twice if it is off the sheet, or (-1, -1) if all is well.
    """
    physics = game.ice()
    for one in range(STONES):
        x = (official[one, 0] - physics.tee_x) * physics.forward
        y = (official[one, 1] - physics.tee_y) * physics.forward
        stones[one, 0] = x
        stones[one, 1] = y
        if math.isnan(x) and math.isnan(y):
            continue
        if math.isnan(x) or not in_play(physics, x, y):
            return one, one
        for other in range(one):
            if (x - stones[other, 0]) ** 2 + (y - stones[other, 1]) ** 2 < OVERLAP_SQUARED:
                return one, other
    return -1, -1


def parse_position(game: CurlingRules, position: object) -> Array:
    parts = _parts_of(position)
    _, stones = parse_stones(game, parts.get("stones", [None] * STONES))
    in_play_now = np.flatnonzero(~np.isnan(stones[:, 0])).tolist()
    last_stone = max(in_play_now, default=-1)
    shot = parse_shot(parts.get("shot", last_stone + 1))
    if shot <= last_stone:
        raise InputError(f"stone {last_stone} is on the sheet, but stone {shot} is still to be thrown")
    most_ends = MOST_ENDS if game.plays_extra_ends() else game.ends
    end = Option("end", int, 0, Range(0, most_ends - 1)).parse(parts.get("end", 0))
    points = _parse_score(game, parts.get("score", (0, 0)))
    if end >= game.ends and points[0] != points[1]:
        raise InputError("that game is already over: an extra end needs a tied score")
    hammer = Option("hammer", int, 1, Range(0, 1)).parse(parts.get("hammer", 1))

    state = game.start()
    state[MOVER] = hammer if shot % 2 else 1 - hammer
    state[SHOT] = shot
    state[END] = end
    state[SCORES : SCORES + 2] = points
    sheet_of(state)[:] = stones
    return state


def _parts_of(position: object) -> Mapping[str, object]:
    if isinstance(position, str):
        position = parse_json(position)
    if not isinstance(position, Mapping):
        raise InputError(f"a curling position is a dict of {', '.join(_KEYS)}, not {position!r:.80}")
    for key in position:
        if key not in _KEYS:
            raise unknown("part of a position", key, _KEYS)
    return position


def _parse_score(game: CurlingRules, score: object) -> list[int]:
    if not isinstance(score, list | tuple | np.ndarray) or len(score) != 2:
        raise InputError(f"score is player 0's points and player 1's, not {score!r:.40}")
    points = Option("a score", int, 0, Range(0, TEAM_STONES * game.ends))
    return [points.parse(each) for each in score]


def format_position(game: CurlingRules, state: Array) -> dict[str, Any]:
    stones = to_official(game.ice(), sheet_of(state)).tolist()
    return {
        "stones": [None if math.isnan(point[0]) else point for point in stones],
        "shot": int(state[SHOT]),
        "end": int(state[END]),
        "score": [int(points) for points in state[SCORES : SCORES + 2]],
        "hammer": 1 - first_thrower(state),
    }
