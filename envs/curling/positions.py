"""Positions and stones as users give them: by number in the official frame of their physics, or by colour."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from pydantic import TypeAdapter, ValidationError

from bonspiel.envs.core import InputError, Option, Range, located, parse_json, unknown
from bonspiel.envs.curling.entries import END, ICE, POWER_PLAYS_USED, SCORES, SHOT, TOOK_GUARD, first_thrower, sheet_of
from bonspiel.envs.curling.motion import clear_hogged, ease_apart
from bonspiel.envs.curling.rules import MOST_ENDS, CurlingRules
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

_KEYS = ("stones", "shot", "end", "score", "hammer", "stones_left")
_COLOURS = ("red", "yellow")
_POINTS = TypeAdapter(list[tuple[float, float]])
_HAMMER = Option("hammer", int, 1, Range(0, 1))
_ICE_SPEED = Option("the ice's speed", float, 1, Range(0.8, 1.2))
_ICE_CURL = Option("the ice's curl", float, 1, Range(0, 3))
_POWER_PLAY = Option("each of power_plays", bool, True, None)
_TOOK_GUARD = Option("took_guard", bool, False, None)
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


def numbered_stones(game: CurlingRules, teams: Sequence[Sequence[Any]], hammer: int) -> list[Any]:
    """Number the stones of player 0 and of player 1, as if they were the first of the end."""
    stones: list[Any] = [None] * STONES
    for player, team in enumerate(teams):
        numbers = range(game.first_stone() + (player == hammer), STONES, 2)
        if len(team) > len(numbers):
            raise InputError(f"{game.side_names[player]} has {len(numbers)} stones, not {len(team)}")
        for number, stone in zip(numbers, team, strict=False):
            stones[number] = stone
    return stones


def parse_position(game: CurlingRules, position: object) -> Array:
    parts = _parts_of(game, position)
    hammer = _parse_hammer(parts.get("hammer", 1))
    _, stones = parse_stones(game, _stones_of(game, parts, hammer))
    most_ends = MOST_ENDS if game.plays_extra_ends() else game.ends
    end = Option("end", int, 0, Range(0, most_ends - 1)).parse(parts.get("end", 0))
    points = _parse_score(game, parts.get("score", (0, 0)))
    if end >= game.ends and points[0] != points[1]:
        raise InputError("that game is already over: an extra end needs a tied score")

    state = game.start()
    game.set_turn(state, _parse_turn(game, parts, stones), hammer)
    state[END] = end
    state[SCORES : SCORES + 2] = points
    sheet_of(state)[:] = stones
    if "ice" in parts:
        speed, curl = _pair("ice", "its speed and its curl", parts["ice"])
        state[ICE : ICE + 2] = _ICE_SPEED.parse(speed), _ICE_CURL.parse(curl)
    unused = _pair("power_plays", "whether each player still has one", parts.get("power_plays", (True, True)))
    state[POWER_PLAYS_USED : POWER_PLAYS_USED + 2] = [not _POWER_PLAY.parse(each) for each in unused]
    state[TOOK_GUARD] = _TOOK_GUARD.parse(parts.get("took_guard", False))
    return state


def _parts_of(game: CurlingRules, position: object) -> dict[str, object]:
    keys = [*_KEYS, *_COLOURS]
    if game.has_spread():
        keys.append("ice")
    if game.doubles:
        keys += ["power_plays", "took_guard"]
    if isinstance(position, str):
        position = parse_json(position)
    if not isinstance(position, Mapping):
        raise InputError(f"a curling position is a dict of {', '.join(keys)}, not {position!r:.80}")
    parts = {}
    for key, value in position.items():
        name = str(key).lower()
        if name not in keys:
            raise unknown("part of a position", key, keys)
        if name in parts:
            raise InputError(f"the position gives {name} twice")
        parts[name] = value
    return parts


def _parse_hammer(hammer: object) -> int:
    colour = hammer.strip().lower() if isinstance(hammer, str) else None
    with located(f"the hammer is {' or '.join(_COLOURS)}, or a player's number"):
        return _COLOURS.index(colour) if colour in _COLOURS else _HAMMER.parse(hammer)


def _stones_of(game: CurlingRules, parts: Mapping[str, object], hammer: int) -> object:
    """In the official frame, whether they were given by number or by colour."""
    if parts.keys().isdisjoint(_COLOURS):
        return parts.get("stones", [None] * STONES)
    if "stones" in parts:
        raise InputError(f"give the stones as `stones`, or by colour as {' and '.join(_COLOURS)}, but not both")
    teams = [_parse_team(game, colour, parts.get(colour, ())) for colour in _COLOURS]
    return numbered_stones(game, teams, hammer)


def _parse_team(game: CurlingRules, colour: str, given: object) -> list[Array]:
    try:
        points = _POINTS.validate_python(given.tolist() if isinstance(given, np.ndarray) else given)
    except ValidationError:
        raise InputError(
            f"{colour} is a list of points, in metres right of and beyond the tee: {given!r:.60}"
        ) from None
    for x, y in points:
        if not in_play(game.ice(), x, y):
            raise InputError(f"the {colour} stone {x} m right of and {y} m beyond the tee is out of play")
    return [to_official(game.ice(), np.array(point)) for point in points]


def _parse_turn(game: CurlingRules, parts: Mapping[str, object], stones: Array) -> int:
    """The number of the stone to throw."""
    in_play_now = np.flatnonzero(~np.isnan(stones[:, 0])).tolist()
    last_stone = max(in_play_now, default=-1)
    earliest = game.first_throw() if in_play_now else game.first_turn()
    if "stones_left" not in parts:
        given = parts.get("shot", max(last_stone + 1, earliest))
        shot = Option("shot", int, 0, Range(earliest, STONES - 1)).parse(given)
    elif "shot" in parts:
        raise InputError("give shot or stones_left, but not both")
    else:
        shot = STONES - Option("stones_left", int, 1, Range(1, STONES - game.first_throw())).parse(parts["stones_left"])
    if shot <= last_stone and "stones" not in parts:
        raise InputError(f"a team has more stones in play than it can have thrown, with {STONES - shot} left")
    if shot <= last_stone:
        raise InputError(f"stone {last_stone} is on the sheet, but stone {shot} is still to be thrown")
    if min(in_play_now, default=STONES) < game.first_stone():
        raise InputError(f"doubles has the stones from {game.first_stone()} on, and no stone {in_play_now[0]}")
    return shot


def _pair(name: str, meaning: str, given: object) -> Sequence[object]:
    if not isinstance(given, list | tuple | np.ndarray) or len(given) != 2:
        raise InputError(f"{name} is {meaning}, not {given!r:.40}")
    return list(given)


def _parse_score(game: CurlingRules, score: object) -> list[int]:
    points = Option("a score", int, 0, Range(0, TEAM_STONES * game.ends))
    return [points.parse(each) for each in _pair("score", "player 0's points and player 1's", score)]


def format_position(game: CurlingRules, state: Array) -> dict[str, Any]:
    stones = to_official(game.ice(), sheet_of(state)).tolist()
    position = {
        "stones": [None if math.isnan(point[0]) else point for point in stones],
        "shot": int(state[SHOT]),
        "end": int(state[END]),
        "score": [int(points) for points in state[SCORES : SCORES + 2]],
        "hammer": 1 - first_thrower(state),
    }
    if state[ICE]:
        position["ice"] = state[ICE : ICE + 2].tolist()
    if game.doubles:
        position["power_plays"] = (state[POWER_PLAYS_USED : POWER_PLAYS_USED + 2] == 0).tolist()
        position["took_guard"] = bool(state[TOOK_GUARD])
    return position
