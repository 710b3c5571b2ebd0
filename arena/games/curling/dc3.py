"""The JSON messages of Digital Curling 3, protocol 1.0, which its server also logs. `team0` is player 0."""

import contextlib
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np

from bonspiel.envs.core import InputError, Option
from bonspiel.envs.curling.aiming import FCV1_NOISE_ANGLE, FCV1_NOISE_SPEED
from bonspiel.envs.curling.sheet import FCV1, HALF_WIDTH

TEAMS = ("team0", "team1")
_FIVE_ROCK_RULE = Option("five_rock_rule", bool, True, None)
_SPINS = {"ccw": 1, "cw": -1}


@contextlib.contextmanager
def well_formed() -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise InputError(f"this is not a Digital Curling 3 message ({type(error).__name__}: {error})") from None


def spec_of(game: dict[str, Any]) -> str:
    if (
        game["rule"] != "normal"
        or game["simulator"]["type"] != "fcv1"
        or abs(game["setting"]["sheet_width"] - 2 * HALF_WIDTH) > 1e-3
    ):
        raise InputError(f"only the normal rule on fcv1 ice {2 * HALF_WIDTH} m wide is supported")
    setting, players = game["setting"], [player for team in game.get("players", {}).values() for player in team]
    noise = _noise_of(players) if players else 1.0
    five_rock_rule = "official" if _FIVE_ROCK_RULE.parse(setting.get("five_rock_rule", True)) else "false"
    return f"curling:physics=fcv1,ends={int(setting['max_end'])},noise={noise},five_rock_rule={five_rock_rule}"


def _noise_of(players: list[dict[str, Any]]) -> float:
    """As a multiple of the official noise. A player of the type `identical` has none."""
    factors = [
        (each.get("stddev_speed", 0) / FCV1_NOISE_SPEED, each.get("stddev_angle", 0) / FCV1_NOISE_ANGLE)
        for each in players
    ]
    noise = round(float(np.mean(factors)), 3)
    if np.ptp(factors) > 0.01 or any(each.get("max_speed", FCV1.top_speed) != FCV1.top_speed for each in players):
        warnings.warn(
            f"the server's players are unlike ours, which all have {noise} times the official noise and throw at up "
            f"to {FCV1.top_speed} m/s",
            stacklevel=2,
        )
    return noise


def throw_of(move: dict[str, Any]) -> tuple[float, float, int] | None:
    """None for a concession."""
    if move["type"] != "shot":
        return None
    return move["velocity"]["x"], move["velocity"]["y"], _SPINS[move["rotation"]]


def move_of(vx: float, vy: float, spin: int) -> dict[str, Any]:
    return {"type": "shot", "velocity": {"x": vx, "y": vy}, "rotation": "ccw" if spin > 0 else "cw"}


def stones_of(state: dict[str, Any]) -> list[Any]:
    """In throwing order."""
    first, hammer = TEAMS if state["hammer"] == TEAMS[1] else TEAMS[::-1]
    pairs = zip(state["stones"][first], state["stones"][hammer], strict=True)
    return [stone and [stone["position"]["x"], stone["position"]["y"]] for pair in pairs for stone in pair]


def points_of(state: dict[str, Any]) -> list[int]:
    return [sum(points or 0 for points in [*state["scores"][team], state["extra_end_score"][team]]) for team in TEAMS]


def lead_of(state: dict[str, Any]) -> int:
    first, second = points_of(state)
    return first - second


def result_for(team: str, state: dict[str, Any]) -> str:
    winner, reason = map(state["game_result"].get, ("winner", "reason"))
    points, seat = points_of(state), TEAMS.index(team)
    outcome = "won" if winner == team else "lost" if winner in TEAMS else "drew"
    score = f"{points[seat]} to {points[1 - seat]}"
    return f"Bonspiel {outcome} as {team}, with {score}. The server's reason is {reason!r:.40}."
