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
from bonspiel.envs.curling.calls import words_for
from bonspiel.envs.curling.doubles import open_placements
from bonspiel.envs.curling.drawing import on_show
from bonspiel.envs.curling.entries import LAST_SHOT, SCORES, SHOT, first_thrower, last_first_thrower, sheet_of
from bonspiel.envs.curling.game import Curling
from bonspiel.envs.curling.playback import film_last_shot
from bonspiel.envs.curling.sheet import STONES
from bonspiel.envs.curling.shots import without_noise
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
        return {
            "status": ". ".join(on_show(self.game, state)[2]),
            "stones": _points(sheet_of(state)),
            "first": first_thrower(state),
            "shot": max(int(state[SHOT]), self.game.first_throw()),
            "is_new_end": bool(state[SHOT] == self.game.first_turn()),
            "moves_an_end": STONES - self.game.first_turn(),
            "placements": self._placements(state),
            "score": state[SCORES : SCORES + 2].astype(int).tolist(),
            "film": _film(self.game, state),
        }

    def _placements(self, state: Array) -> list[dict[str, Any]]:
        """The choices of a move that places the stones of doubles."""
        game = self.game
        actions = open_placements(state, game.ends) if game.is_placing(state) and not state[ENDING] else []
        return [{"name": words_for(game, state, action), "move": game.format_move(action)} for action in actions]

    def analysis(self, agent: Agent, found: Analysis, state: Array, in_full: bool) -> dict[str, Any]:
        analysis = _shot(self.game, state, np.asarray(found.best))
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
    film = _film(game, without_noise(game, state, action[None])[0])
    return {"move": game.format_move(action), "words": words_for(game, state, action), "film": film}
