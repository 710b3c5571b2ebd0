"""Positions and analyses as the page draws them. Curling is in metres right of and beyond the tee."""

from typing import Any

import numpy as np

from bonspiel.agents import Agent
from bonspiel.agents.curling.heat_map import heat_map
from bonspiel.agents.curling.search import KernelAgent
from bonspiel.envs import ENDING, LAST_MOVE, MOVER, BoardGame, sign_of
from bonspiel.envs.compiling import Array
from bonspiel.envs.contract import winner_of
from bonspiel.envs.curling import Curling, aiming
from bonspiel.envs.curling.drawing import on_show
from bonspiel.envs.curling.rules import LAST_SHOT, SCORES, SHOT, first_thrower, last_first_thrower, sheet_of
from bonspiel.envs.curling.shots import film_last_shot, without_noise
from bonspiel.envs.duel.rules import KINDS, Duel
from bonspiel.envs.games import Games
from bonspiel.envs.lines import LineGame

_FILM_FPS = (100, 10)
"""By physics. The page shows 60 frames a second, which slows `dc1` down and speeds `fcv1` up."""
_IN_SIGHT = -7.5
HIT_WEIGHTS = {"hit": 0.62, "peel": 1.0}


def scene_of(games: Games) -> dict[str, Any]:
    game: Any = games.game
    state = games.states[0]
    common = {
        "mover": int(state[MOVER]),
        "over": bool(state[ENDING]),
        "winner": winner_of(state),
        "sides": game.side_names,
    }
    return common | (_sheet(game, state) if isinstance(game, Curling) else _board(game, games))


def _board(game: BoardGame, games: Games) -> dict[str, Any]:
    state, legal = games.states[0], np.flatnonzero(games.observe(games.rows, games.movers(games.rows))[1][0]).tolist()
    scene: dict[str, Any] = {
        "shape": game.board_shape(),
        "cells": game.cells(state),
        "status": game.status(state),
        "last": game.cell_of(int(state[LAST_MOVE])),
        "moves": [{"name": game.format_move(action), "cell": game.cell_of(action)} for action in legal],
    }
    if isinstance(game, LineGame) and state[ENDING]:
        scene["line"] = game.winning_cells(state)
    if isinstance(game, Duel):
        scene["beam"] = game.last_beam(state)
        for move, action in zip(scene["moves"], legal, strict=True):
            move["from"] = action // KINDS
    return scene


def _sheet(game: Curling, state: Array) -> dict[str, Any]:
    return {
        "status": ". ".join(on_show(game, state)[2]),
        "stones": _points(sheet_of(state)),
        "first": first_thrower(state),
        "shot": int(state[SHOT]),
        "score": state[SCORES : SCORES + 2].astype(int).tolist(),
        "film": _film(game, state),
    }


def _film(game: Curling, state: Array) -> dict[str, Any] | None:
    """The last shot, from when it comes into sight."""
    if (shot := film_last_shot(game, state, "compiled", _FILM_FPS[game.physics])) is None:
        return None
    coming = shot.positions[:, int(state[LAST_SHOT]), 1] < _IN_SIGHT
    return {"first": last_first_thrower(state), "frames": [_points(frame) for frame in shot.positions[~coming]]}


def _points(stones: Array) -> list[list[float] | None]:
    return [None if np.isnan(x) else [x, y] for x, y in stones.round(3).tolist()]


def aimed(game: Curling, state: Array, point: complex, weight: str, spin: float) -> dict[str, Any]:
    """The shot that stops on a point, or passes through it."""
    physics = game.ice()
    if weight == "draw":
        aim = aiming.aim_at_stop(physics, point)
    else:
        along = HIT_WEIGHTS.get(weight) or aiming.tap_weight(physics, point)
        aim = aiming.aim_through(physics, point, spin, along)
    return _shot(game, state, np.clip([*aim, spin], -1, 1))


def _shot(game: Curling, state: Array, action: Array) -> dict[str, Any]:
    """With what it would do if there were no noise."""
    return {"move": game.format_move(action), "film": _film(game, without_noise(game, state, action[None])[0])}


def analysis_of(agent: Agent, games: Games, in_full: bool) -> dict[str, Any]:
    """`value` is player 0's, from -1 to 1. All else is for the mover."""
    game, state, found = games.game, games.states[0], agent.analyse(games, 0)
    value = None if found.value is None else float(np.clip(found.value, -1, 1) * sign_of(state[MOVER])) + 0.0
    analysis: dict[str, Any] = {"move": game.format_move(found.best), "value": value}
    if found.policy is not None and found.move_values is not None:
        analysis["moves"] = [
            {
                "name": game.format_move(action),
                "share": float(share),
                "value": None if np.isnan(worth) else float(worth),
            }
            for action, (share, worth) in enumerate(zip(found.policy, found.move_values, strict=True))
            if share > 0 or not np.isnan(worth)
        ]
    if isinstance(game, Curling):
        analysis |= _shot(game, state, np.asarray(found.best))
        if in_full and isinstance(core := agent.core(), KernelAgent) and found.scores is not None:
            parts = heat_map(game, core.guide, state)._asdict()
            analysis |= {"scores": found.scores.tolist(), "heat": {k: v.round(4).tolist() for k, v in parts.items()}}
    return analysis
