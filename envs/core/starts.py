"""The options of `reset`, which say where games begin."""

import difflib
import warnings
from collections.abc import Mapping, Sequence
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
    position = options.get("position")
    moves = options.get("moves")
    state = options.get("state")
    if position is None and moves is None and state is None:
        return Start(game.start(), OPENING_PLIES.parse(options.get("opening_plies", opening_plies)))
    if state is not None and (position is not None or moves is not None):
        raise InputError("give a state, or moves and a position, but not both")

    plies = OPENING_PLIES.parse(options.get("opening_plies", 0))
    given = position if state is None else state
    if isinstance(given, list | tuple) and len(given) != games:
        raise InputError(f"got {len(given)} starts for {games} games")
    if state is not None:
        states = state if isinstance(state, list | tuple) else [state]
        arrays = arrays_of(game, states)
        trails = [each.trail() for each in states]
    elif isinstance(position, list | tuple):
        arrays, trails = _played_from_each(game, position, moves)
    else:
        array, trail = _played(game, position, moves)
        return Start(array, plies, trail)
    if len(arrays) == 1:
        return Start(arrays[0], plies, trails[0])
    return Start(arrays, plies, trails)


def _played_from_each(game: Game, positions: Sequence[object], moves: object) -> tuple[Array, list[Trail]]:
    arrays = []
    trails = []
    for number, position in enumerate(positions):
        with located(f"position {number}"):
            array, trail = _played(game, position, moves)
        arrays.append(array)
        trails.append(trail)
    return np.array(arrays), trails


def _played(game: Game, position: object, moves: object) -> tuple[Array, Trail]:
    games = replayed(game, position, moves)
    game.check_start(games.trails[0].start)
    if games.over(games.rows)[0]:
        raise InputError("that game is already over")
    return games.states[0], games.trails[0]


def take_reset_mask(options: Mapping[str, Any] | None, games: int) -> tuple[Mapping[str, Any] | None, Array | None]:
    """The options without Gymnasium's `reset_mask`, and the rows that it picks, if it is there."""
    if not isinstance(options, Mapping) or "reset_mask" not in options:
        return options, None
    others = dict(options)
    mask = others.pop("reset_mask")
    if mask is None:
        return others, None
    chosen = np.asarray(mask)
    if chosen.dtype != bool or chosen.shape != (games,) or not chosen.any():
        raise InputError(f"reset_mask is an array of {games} bools, at least one of them true")
    return others, np.flatnonzero(chosen)


def _check_names(options: object) -> None:
    """PettingZoo's and Gymnasium's tools pass keys of their own, so only a misspelling of one of ours is refused."""
    if not isinstance(options, Mapping):
        raise InputError(f"the options of reset are a dict of {', '.join(RESET_OPTIONS)}, not {options!r:.80}")
    for key in options.keys() - RESET_OPTIONS:
        problem = unknown("option of reset", key, RESET_OPTIONS)
        if _is_misspelling(str(key).lower()):
            raise problem
        warnings.warn(f"ignoring the {problem}", stacklevel=4)


def _is_misspelling(name: str) -> bool:
    if name in ("state", "states"):
        return True
    # `state` is too short for a fuzzy match, which would also catch other tools' keys such as `start` and `stage`.
    longer_names = [each for each in RESET_OPTIONS if each != "state"]
    return bool(difflib.get_close_matches(name, longer_names, cutoff=0.7))
