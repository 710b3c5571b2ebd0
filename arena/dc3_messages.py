"""The JSON messages of Digital Curling 3, protocol 1.0, which its server also logs. `team0` is player 0."""

import contextlib
from collections.abc import Iterator
from typing import Any

from bonspiel.envs.curling.sheet import HALF_WIDTH
from bonspiel.envs.errors import InputError

TEAMS = ("team0", "team1")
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
    return f"curling:physics=fcv1,ends={int(game['setting']['max_end'])}"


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
