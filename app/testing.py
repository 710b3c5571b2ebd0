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
    unused_luck = batch.chance.copy()
    for _ in range(most_plies):
        if not len(rows := batch.unfinished()):
            break
        _check_positions(batch, rows)
        actions = batch.random_actions(rows)
        _require(batch.legal(rows, actions).all(), "random_move gave an illegal move")
        batch.play(rows, actions)
        is_declared = game.has_chance or (batch.chance == unused_luck).all()
        _require(is_declared, "play draws from `chance`, so the class must say has_chance = True")
    _require(batch.over(batch.rows).all(), f"a game did not end within {most_plies} plies")
    _require(np.isin(batch.states[:, RESULT], (-1, 0, 1)).all(), "a result is not -1, 0 or 1")
    endings = {ending.value for ending in (*Ending, *game.own_endings)}
    _require(set(batch.states[:, ENDING]) <= endings, "a game ended in a way that is not in own_endings")
    for row, trail in enumerate(batch.trails):
        again = replayed(game, moves=[game.format_move(action) for action in trail.moves], seed=seed + row)
        same = np.array_equal(again.states[0], batch.states[row], equal_nan=True)
        _require(same, "written moves replay to another state: check format_move, parse_move and any hidden state")
    if isinstance(game, BoardGame):
        _check_symmetries(game, batch, seed)
    _check_environments(game)


def _require(holds: object, fault: str) -> None:
    if not holds:
        raise AssertionError(fault)


def _check_positions(batch: Batch, rows: Array) -> None:
    game, space = batch.game, batch.observation_space
    _require(np.isin(batch.states[rows, MOVER], (0, 1)).all(), "the mover is not 0 or 1")
    seen = np.stack([np.full((len(rows), *space.shape), filler, space.dtype) for filler in (7, 9)])
    _observe_twice(game, batch.states, rows, seen)
    _require((seen[0] == seen[1]).all(), "observe leaves some entries unwritten")
    _require(((space.low <= seen) & (seen <= space.high)).all(), "an observation is outside observation_space")
    if not isinstance(game, BoardGame):
        return
    masks, count = batch.masks(rows), batch.mask_size
    legal = batch.legal(rows.repeat(count), np.tile(np.arange(count), len(rows))).reshape(masks.shape)
    _require(legal.any(axis=1).all(), "an unfinished game has no legal move: finish it, or add a pass")
    _require((masks == legal).all(), "legal_mask disagrees with is_legal")
    state, moves = batch.states[rows[0]], np.empty(count + 1, np.int64)
    listed = moves[: _legal_moves(game, state, moves)]
    _require(listed.tolist() == np.flatnonzero(legal[0]).tolist(), "legal_moves disagrees with is_legal")
    _require(len(game.cells(state)) == np.prod(game.board_shape()), "cells does not give one character a cell")
    if type(game).state_from is not BoardGame.state_from:
        position = game.format_position(state)
        _require(game.format_position(game.parse_position(position)) == position, f"state_from changes {position}")


def _check_symmetries(game: BoardGame, batch: Batch, seed: int) -> None:
    """Where the start is its own image, the image of a game's moves must show the images of its positions."""
    symmetries, moves = game.symmetries(), np.array(batch.trails[0].moves)
    for which in range(1, len(symmetries)):
        pair, turn = Batch(game, 2), np.array([which])
        pair.seed([seed, seed])  # both have the luck of the game whose moves these are
        for action, image in zip(moves, symmetries.turn_actions(moves, turn.repeat(len(moves))), strict=True):
            planes = pair.observe(pair.rows, pair.movers(pair.rows))[0]
            if (symmetries.turn_observations(planes[:1], turn) != planes[1:]).any():
                _require((pair.states[0] == pair.start).all(), f"symmetry {which} does not keep to the rules")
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
            game.observe(states[rows[index]], i64(states[rows[index], MOVER]), seen[copy, index])


@kernel
def _legal_moves(game: BoardGame, state: Array, moves: Array) -> int:
    return game.legal_moves(state, moves)
