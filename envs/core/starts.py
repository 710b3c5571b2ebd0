"""The options of `reset`, which say where games begin."""

import difflib
import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np

from bonspiel.envs.core.batch import OPENING_PLIES, Start, Trail, replayed
from bonspiel.envs.core.contract import Game
from bonspiel.envs.core.state import arrays_of
from bonspiel.envs.errors import InputError, located, unknown
from bonspiel.envs.kernels import Array

RESET_OPTIONS = ("position", "moves", "opening_plies", "state")


def parse_start(game: Game, options: Mapping[str, Any] | None, opening_plies: int = 0, games: int = 1) -> Start:
    """`state` and `position` may each be a list, with an entry for each of the batch's `games`."""
    options = options or {}
    _check_names(options)
    position, moves, state = (options.get(name) for name in ("position", "moves", "state"))
    if position is None and moves is None and state is None:
        return Start(game.start(), OPENING_PLIES.parse(options.get("opening_plies", opening_plies)))
    if state is not None and (position is not None or moves is not None):
        raise InputError("give a state, or moves and a position, but not both")
    plies, given = OPENING_PLIES.parse(options.get("opening_plies", 0)), position if state is None else state
    if isinstance(given, list | tuple) and len(given) != games:
        raise InputError(f"got {len(given)} starts for {games} games")
    if state is not None:
        states = state if isinstance(state, list | tuple) else [state]
        arrays, trails = arrays_of(game, states), [each.trail() for each in states]
    elif isinstance(position, list | tuple):
        arrays, trails = _played_from_each(game, position, moves)
    else:
        array, trail = _played(game, position, moves)
        return Start(array, plies, trail)
    return Start(arrays, plies, trails) if len(arrays) > 1 else Start(arrays[0], plies, trails[0])


def _played_from_each(game: Game, positions: Any, moves: Any) -> tuple[Array, list[Trail]]:
    found = []
    for number, position in enumerate(positions):
        with located(f"position {number}"):
            found.append(_played(game, position, moves))
    return np.array([array for array, _ in found]), [trail for _, trail in found]


def _played(game: Game, position: Any, moves: Any) -> tuple[Array, Trail]:
    games = replayed(game, position, moves)
    game.check_start(games.trails[0].start)
    if games.over(games.rows)[0]:
        raise InputError("that game is already over")
    return games.states[0], games.trails[0]


def take_reset_mask(options: Mapping[str, Any] | None, games: int) -> tuple[Any, Array | None]:
    """The options without Gymnasium's `reset_mask`, and the rows that it picks, if it is there."""
    if not isinstance(options, Mapping) or "reset_mask" not in options:
        return options, None
    others = dict(options)
    if (mask := others.pop("reset_mask")) is None:
        return others, None
    chosen = np.asarray(mask)
    if chosen.dtype != bool or chosen.shape != (games,) or not chosen.any():
        raise InputError(f"reset_mask is an array of {games} bools, at least one of them true")
    return others, np.flatnonzero(chosen)


def _check_names(options: Any) -> None:
    """PettingZoo's and Gymnasium's tools pass keys of their own, so only a misspelling of one of ours is refused."""
    if not isinstance(options, Mapping):
        raise InputError(f"the options of reset are a dict of {', '.join(RESET_OPTIONS)}, not {options!r:.80}")
    for key in options.keys() - RESET_OPTIONS:
        problem, name = unknown("option of reset", key, RESET_OPTIONS), str(key).lower()
        # Other tools' keys, such as `start` and `stage`, are as near to so short a word as `state`.
        if name in ("state", "states") or difflib.get_close_matches(name, RESET_OPTIONS[:-1], cutoff=0.7):
            raise problem
        warnings.warn(f"ignoring the {problem}", stacklevel=4)
