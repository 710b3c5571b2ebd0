"""The contract that every game must meet, as one function to call in your own tests."""

import contextlib
import io
import pickle
import warnings

import numpy as np
from gymnasium.utils.env_checker import check_env
from pettingzoo.test import api_test, seed_test

from bonspiel.envs.core import Batch, BoardGame, Game, GameEnv, GameSpec, make_game, replayed
from bonspiel.envs.core.header import ENDING, MOVER, RESULT, Ending
from bonspiel.envs.core.hidden import shows_everything
from bonspiel.envs.kernels import Array, i64, kernel
from bonspiel.wrappers import OpponentEnv

__all__ = ["check_game"]


def check_game(game: GameSpec, *, games: int = 20, most_plies: int = 10_000, seed: int = 0) -> None:
    """Play random games, and raise an AssertionError that names the first broken rule of the contract.

    Run it with NUMBA_BOUNDSCHECK=1 in the environment to catch an index out of range too.
    """
    game = make_game(game)
    batch = Batch(game, games, trails=True)
    batch.seed(seed)
    _play_to_the_end(batch, most_plies)
    _check_endings(batch)
    _check_replays(batch, seed)
    if isinstance(game, BoardGame):
        _check_symmetries(game, batch, seed)
        _require(shows_everything(game), "the game has hidden information: observe does not show the mover everything")
    _check_environments(game)


def _require(holds: object, fault: str) -> None:
    if not holds:
        raise AssertionError(fault)


def _play_to_the_end(batch: Batch, most_plies: int) -> None:
    """Play random moves, and check every position on the way."""
    game = batch.game
    unused_luck = batch.chance.copy()
    for _ in range(most_plies):
        rows = batch.unfinished()
        if not len(rows):
            break
        _require(np.isin(batch.states[rows, MOVER], (0, 1)).all(), "the mover is not 0 or 1")
        _check_observations(batch, rows)
        if isinstance(game, BoardGame):
            _check_legal_moves(game, batch, rows)
            _check_notation(game, batch.states[rows[0]])
        actions = batch.random_actions(rows)
        _require(batch.legal(rows, actions).all(), "random_move gave an illegal move")
        batch.play(rows, actions)
        is_declared = game.has_chance or (batch.chance == unused_luck).all()
        _require(is_declared, "play draws from `chance`, so the class must say has_chance = True")
    _require(batch.over(batch.rows).all(), f"a game did not end within {most_plies} plies")


def _check_observations(batch: Batch, rows: Array) -> None:
    space = batch.observation_space
    # An entry that `observe` does not write keeps its filler, and so differs between the two copies.
    seen = np.empty((2, len(rows), *space.shape), space.dtype)
    seen[0] = 7
    seen[1] = 9
    _observe_twice(batch.game, batch.states, rows, seen)
    _require((seen[0] == seen[1]).all(), "observe leaves some entries unwritten")
    is_within_bounds = (space.low <= seen) & (seen <= space.high)
    _require(is_within_bounds.all(), "an observation is outside observation_space")


def _check_legal_moves(game: BoardGame, batch: Batch, rows: Array) -> None:
    count = batch.mask_size
    masks = batch.masks(rows)
    every_action = np.tile(np.arange(count), len(rows))
    legal = batch.legal(rows.repeat(count), every_action).reshape(masks.shape)
    _require(legal.any(axis=1).all(), "an unfinished game has no legal move: finish it, or add a pass")
    _require((masks == legal).all(), "legal_mask disagrees with is_legal")

    moves = np.empty(count + 1, np.int64)
    listed = _legal_moves(game, batch.states[rows[0]], moves)
    expected = np.flatnonzero(legal[0])
    _require(np.array_equal(moves[:listed], expected), "legal_moves disagrees with is_legal")


def _check_notation(game: BoardGame, state: Array) -> None:
    rows, columns = game.board_shape()
    _require(len(game.cells(state)) == rows * columns, "cells does not give one character a cell")
    reads_positions = type(game).state_from is not BoardGame.state_from
    if reads_positions:
        position = game.format_position(state)
        read_back = game.parse_position(position)
        _require(game.format_position(read_back) == position, f"state_from changes {position}")


def _check_endings(batch: Batch) -> None:
    _require(np.isin(batch.states[:, RESULT], (-1, 0, 1)).all(), "a result is not -1, 0 or 1")
    known = {ending.value for ending in (*Ending, *batch.game.own_endings)}
    _require(set(batch.states[:, ENDING]) <= known, "a game ended in a way that is not in own_endings")


def _check_replays(batch: Batch, seed: int) -> None:
    game = batch.game
    for row, trail in enumerate(batch.trails):
        moves = [game.format_move(action) for action in trail.moves]
        again = replayed(game, moves=moves, seed=seed + row)
        same = np.array_equal(again.states[0], batch.states[row], equal_nan=True)
        _require(same, "written moves replay to another state: check format_move, parse_move and any hidden state")


def _check_symmetries(game: BoardGame, batch: Batch, seed: int) -> None:
    """Where the start is its own image, the image of a game's moves must show the images of its positions."""
    symmetries = game.symmetries()
    moves = np.array(batch.trails[0].moves)
    for which in range(1, len(symmetries)):
        images = symmetries.turn_actions(moves, np.full(len(moves), which))
        pair = Batch(game, 2)  # the first game plays the moves, and the second their images
        pair.seed([seed, seed])  # both have the luck of the game whose moves these are
        for action, image in zip(moves, images, strict=True):
            planes, _ = pair.observe(pair.rows, pair.movers(pair.rows))
            turned = symmetries.turn_observations(planes[:1], np.array([which]))
            if (turned != planes[1:]).any():
                is_at_start = (pair.states[0] == pair.start).all()
                _require(is_at_start, f"symmetry {which} does not keep to the rules")
                break
            pair.play(pair.rows, np.array([action, image]), by_caller=False)


def _check_environments(game: Game) -> None:
    with warnings.catch_warnings(action="ignore"), contextlib.redirect_stdout(io.StringIO()):
        api_test(GameEnv(game), num_cycles=200)
        seed_test(lambda: GameEnv(game), num_cycles=50)
        check_env(OpponentEnv(game, seat="random"), skip_render_check=True)
    for mode in ("ansi", "rgb_array"):
        env = GameEnv(game, render_mode=mode)
        env.reset(seed=0)
        copied = pickle.loads(pickle.dumps(env))
        _require(np.array_equal(copied.render(), env.render()), "a pickled env looks different")


@kernel
def _observe_twice(game: Game, states: Array, rows: Array, seen: Array) -> None:
    for copy in range(2):
        for index in range(len(rows)):
            state = states[rows[index]]
            game.observe(state, i64(state[MOVER]), seen[copy, index])


@kernel
def _legal_moves(game: BoardGame, state: Array, moves: Array) -> int:
    return game.legal_moves(state, moves)
