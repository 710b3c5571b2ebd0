"""The sheet, in metres right of and beyond the tee."""

from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BaseModel, Field

from bonspiel.agents import Agent, Analysis
from bonspiel.agents.games.curling.evaluator import ShotEvaluator
from bonspiel.agents.games.curling.heat_map import heat_map
from bonspiel.envs.core import ENDING, Array, Batch
from bonspiel.envs.curling import aiming
from bonspiel.envs.curling.calls import TURNS, WEIGHTS, call_of, words_for
from bonspiel.envs.curling.doubles import open_placements
from bonspiel.envs.curling.drawing import on_show
from bonspiel.envs.curling.entries import (
    END,
    LAST_SHEET,
    LAST_SHOT,
    SCORES,
    SHOT,
    first_thrower,
    last_first_thrower,
    sheet_of,
)
from bonspiel.envs.curling.game import Curling
from bonspiel.envs.curling.playback import film_last_shot
from bonspiel.envs.curling.sheet import STONES
from bonspiel.envs.curling.shots import without_noise
from bonspiel.envs.curling.words import guard_rule_in_words
from bonspiel.web.profile import PageProfile

_FILM_FPS = (100, 10)
"""By physics. The page shows 60 frames a second, which slows `dc1` down and speeds `fcv1` up."""
_IN_SIGHT = -7.5
HIT_WEIGHTS = {"hit": 0.62, "peel": 1.0}


class _Aim(BaseModel):
    x: Annotated[float, Field(ge=-3, le=3)]
    y: Annotated[float, Field(ge=-7, le=3)]
    weight: Literal["draw", "tap", "hit", "peel"]
    spin: Literal[-1, 1]


class CurlingPage(PageProfile):
    script = Path(__file__).with_suffix(".js")
    analysts = {"kr-uct": "kr-uct"}

    def scene(self, games: Batch) -> dict[str, Any]:
        state = games.states[0]
        is_foul = _was_foul(self.game, state)
        return {
            "status": ". ".join(["A foul"] * is_foul + on_show(self.game, state)[2]),
            "note": f"That shot was a foul, so the stones were put back. {guard_rule_in_words(self.game)}" * is_foul,
            "stones": _points(sheet_of(state)),
            "first": first_thrower(state),
            "shot": max(int(state[SHOT]), self.game.first_throw()),
            "is_new_end": bool(state[SHOT] == self.game.first_turn()),
            "moves_an_end": STONES - self.game.first_turn(),
            "placements": self._placements(state),
            "score": self.points(state),
            "film": _film(self.game, state),
        }

    def history(self, states: Array) -> dict[str, Any]:
        """`ends` has both teams' points in each end that is over, and None for each that is still to come."""
        last_stones = np.flatnonzero(np.diff(states[:, END]))
        points = np.diff(states[:, SCORES : SCORES + 2], axis=0)[last_stones].astype(int).tolist()
        ends = max(self.game.ends, int(states[-1, END]) + (not states[-1, ENDING]))
        return {"ends": [None] * int(states[0, END]) + points + [None] * (ends - int(states[-1, END]))}

    def rules_in_words(self) -> str:
        ends = f"{self.game.ends} end{'s' * (self.game.ends != 1)}"
        return ", ".join([ends, *self._changed_options(leaving_out=["ends"])])

    def points(self, state: Array) -> list[int]:
        return state[SCORES : SCORES + 2].astype(int).tolist()

    def marks_of(self, state: Array, move: Any) -> dict[str, Any]:
        return _shot(self.game, state, np.array(move))

    def _placements(self, state: Array) -> list[dict[str, Any]]:
        """The choices of a move that places the stones of doubles."""
        game = self.game
        actions = open_placements(state, game.ends) if game.is_placing(state) and not state[ENDING] else []
        return [{"name": words_for(game, state, action), "move": game.format_move(action)} for action in actions]

    def analysis(self, agent: Agent, found: Analysis, state: Array, in_full: bool) -> dict[str, Any]:
        analysis = _shot(self.game, state, np.asarray(found.best))
        if not self.game.is_placing(state):
            analysis["controls"] = _controls_for(self.game, state, np.asarray(found.best))
        evaluator = agent.guide()
        if in_full and isinstance(evaluator, ShotEvaluator) and found.scores is not None:
            analysis["scores"] = found.scores.tolist()
            if not self.game.is_placing(state):
                parts = heat_map(evaluator.judge(), state)._asdict()
                analysis["heat"] = {name: part.round(4).tolist() for name, part in parts.items()}
        return analysis

    def aim(self, state: Array, request: dict[str, Any]) -> dict[str, Any]:
        """The shot that stops on a point, or passes through it."""
        wish = _Aim(**request)
        physics = self.game.ice_in(state)
        point = complex(wish.x, wish.y)
        along = HIT_WEIGHTS.get(wish.weight) or aiming.tap_weight(physics, point)
        is_draw = wish.weight == "draw"
        aim = aiming.aim_at_stop(physics, point) if is_draw else aiming.aim_through(physics, point, wish.spin, along)
        action = *aiming.allowing_for_ice(physics, *aim, wish.spin), wish.spin
        return _shot(self.game, state, np.clip(action, -1, 1))


def _film(game: Curling, state: Array) -> dict[str, Any] | None:
    """The last shot, from when it comes into sight."""
    if (shot := film_last_shot(game, state, "compiled", _FILM_FPS[game.physics])) is None:
        return None
    coming = shot.positions[:, int(state[LAST_SHOT]), 1] < _IN_SIGHT
    return {"first": last_first_thrower(state), "frames": [_points(frame) for frame in shot.positions[~coming]]}


def _points(stones: Array) -> list[list[float] | None]:
    return [None if np.isnan(x) else [x, y] for x, y in stones.round(3).tolist()]


def _shot(game: Curling, state: Array, action: Array) -> dict[str, Any]:
    """With what it would do if there were no noise."""
    after = without_noise(game, state, action[None])[0]
    foul = f"This shot would be a foul, and the stones would be put back. {guard_rule_in_words(game)}"
    return {
        "move": game.format_move(action),
        "words": words_for(game, state, action),
        "film": _film(game, after),
        "foul": foul if _was_foul(game, after) else None,
    }


def _was_foul(game: Curling, state: Array) -> bool:
    """Whether the last shot moved a stone, and yet left the sheet as it was."""
    before = sheet_of(state, LAST_SHEET)
    if not np.array_equal(sheet_of(state), before, equal_nan=True):
        return False
    shot = film_last_shot(game, state, "compiled", _FILM_FPS[game.physics])
    in_play = ~np.isnan(before[:, 0])
    return shot is not None and bool((shot.positions[:, in_play] != before[in_play]).any())


def _controls_for(game: Curling, state: Array, action: Array) -> dict[str, Any]:
    """The point, the weight and the turn that come nearest to a shot."""
    call = call_of(game, state, action)
    weights = {"tap": WEIGHTS["back-line"], **HIT_WEIGHTS}
    stops = call.place is not None and not call.target
    weight = "draw" if stops else min(weights, key=lambda name: abs(weights[name] - action[1]))
    return {"point": call.place, "weight": weight, "spin": int(TURNS[call.turn])}
