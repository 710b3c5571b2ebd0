"""The JSON messages of Digital Curling 3, protocol 1.0, which its server also logs. `team0` is player 0."""

import contextlib
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np

from bonspiel.envs.core import Count, InputError, Option
from bonspiel.envs.curling.aiming import FCV1_NOISE_ANGLE, FCV1_NOISE_SPEED
from bonspiel.envs.curling.sheet import FCV1, HALF_WIDTH

Message = dict[str, Any]
"""A JSON object, or one inside it."""
TEAMS = ("team0", "team1")
_FIVE_ROCK_RULE = Option("five_rock_rule", bool, True, None)
_MAX_END = Option.annotated("max_end", Count)
_SPINS = {"ccw": 1, "cw": -1}


@contextlib.contextmanager
def well_formed() -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (KeyError, TypeError, ValueError, AttributeError, OverflowError) as error:
        raise InputError(f"this is not a Digital Curling 3 message ({type(error).__name__}: {error})") from None


def spec_of(game: Message) -> str:
    if game["rule"] != "normal":
        raise InputError(f"its rule is {game['rule']!r:.40}; only the normal one is supported, and not mixed doubles")
    setting = game["setting"]
    is_our_ice = game["simulator"]["type"] == "fcv1" and abs(setting["sheet_width"] - 2 * HALF_WIDTH) <= 1e-3
    if not is_our_ice:
        raise InputError(f"only fcv1 ice {2 * HALF_WIDTH} m wide is supported")
    players = [player for team in game.get("players", {}).values() for player in team]
    noise = _noise_of(players) if players else 1.0
    five_rock_rule = "official" if _FIVE_ROCK_RULE.parse(setting.get("five_rock_rule", True)) else "false"
    ends = _MAX_END.parse(setting["max_end"])
    return f"curling:physics=fcv1,ends={ends},noise={noise},five_rock_rule={five_rock_rule}"


def _noise_of(players: list[Message]) -> float:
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


def throw_of(move: Message) -> tuple[float, float, int] | None:
    """None for a concession."""
    if move["type"] != "shot":
        return None
    return move["velocity"]["x"], move["velocity"]["y"], _SPINS[move["rotation"]]


def move_of(vx: float, vy: float, spin: int) -> Message:
    return {"type": "shot", "velocity": {"x": vx, "y": vy}, "rotation": "ccw" if spin > 0 else "cw"}


def stones_of(state: Message) -> list[list[float] | None]:
    """The stones' positions, in throwing order."""
    first, hammer = TEAMS if state["hammer"] == TEAMS[1] else TEAMS[::-1]
    pairs = zip(state["stones"][first], state["stones"][hammer], strict=True)
    return [_position_of(stone) for pair in pairs for stone in pair]


def _position_of(stone: Message | None) -> list[float] | None:
    """None for a stone that is not in play."""
    return [stone["position"]["x"], stone["position"]["y"]] if stone else None


def points_of(state: Message) -> list[int]:
    totals = []
    for team in TEAMS:
        by_end = [*state["scores"][team], state["extra_end_score"][team]]
        totals.append(sum(points for points in by_end if points))  # an end that is yet to come has None
    return totals


def lead_of(state: Message) -> int:
    first, second = points_of(state)
    return first - second


def result_for(team: str, state: Message) -> str:
    winner = state["game_result"].get("winner")
    reason = state["game_result"].get("reason")
    outcome = "drew"
    if winner in TEAMS:
        outcome = "won" if winner == team else "lost"
    points = points_of(state)
    seat = TEAMS.index(team)
    score = f"{points[seat]} to {points[1 - seat]}"
    return f"Bonspiel {outcome} as {team}, with {score}. The server's reason is {reason!r:.40}."
