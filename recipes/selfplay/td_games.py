"""One worker's games for `td`, and the training samples that they give."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from bonspiel.agents import Limits, Weights
from bonspiel.agents.loading import expert_for
from bonspiel.agents.networks.tuples import TupleModel
from bonspiel.envs.core import MOVER, RESULT, Array, Batch, sign_of
from bonspiel.envs.kernels import check_interrupt
from bonspiel.recipes.run.returns import lambda_returns

_MOST_PLIES = 1000
"""Where positions can repeat, a game might never end. One that is cut off learns from its last search."""

_Chooser = Callable[[Batch, Array], tuple[Array, Array]]
"""The best move in each of some games, and its value for the mover from -1 to 1."""


class Job(NamedTuple):
    """What all workers are given for one iteration. `td` describes the settings."""

    weights: Weights
    limits: Limits
    games: int
    opening_plies: int
    random_moves: float
    value_lambda: float


class Samples(NamedTuple):
    states: Array
    best_actions: Array
    returns: Array
    """For the mover."""


class _Ply(NamedTuple):
    """A row for each game that was still going."""

    rows: Array
    states: Array
    best_actions: Array
    values: Array
    """For player 0."""
    cuts: Array
    """Whether the move's return is its own value alone."""


def play_games(job: Job, seed: int) -> Samples:
    """They are played in step."""
    game = job.weights.game
    choose = _chooser(job)
    rng = np.random.default_rng(seed)
    games = Batch(game, job.games)
    games.seed(seed)
    opening_plies = rng.integers(job.opening_plies, size=len(games), endpoint=True)
    plies: list[_Ply] = []
    rows = games.unfinished()
    while len(rows) and len(plies) < _MOST_PLIES:
        check_interrupt()
        best_actions, values = choose(games, rows)
        is_random = (len(plies) < opening_plies[rows]) | (rng.random(len(rows)) < job.random_moves)
        actions = best_actions.copy()
        actions[is_random] = games.random_actions(rows[is_random])
        states = games.states[rows]
        values = values * sign_of(games.movers(rows))
        games.play(rows, actions)
        # Without luck, a game's last search sees its end, and may value it by a margin that the result lacks.
        has_seen_the_end = games.over(rows) & (not game.has_chance)
        is_cut_off = len(plies) + 1 == _MOST_PLIES
        plies.append(_Ply(rows, states, best_actions, values, cuts=is_random | has_seen_the_end | is_cut_off))
        rows = games.unfinished()

    moves = _Ply(*map(np.concatenate, zip(*plies, strict=True)))
    returns = lambda_returns(moves.rows, moves.values, games.states[:, RESULT], job.value_lambda, moves.cuts)
    return Samples(moves.states, moves.best_actions, returns * sign_of(moves.states[:, MOVER]))


def _chooser(job: Job) -> _Chooser:
    if not job.weights.expert:
        return partial(_look_one_ply, TupleModel(job.weights))
    expert = expert_for(job.weights)
    search = expert.new_search(job.limits)

    def choose(games: Batch, rows: Array) -> tuple[Array, Array]:
        found = search.run(games.states[rows], job.limits, in_full=True)
        return found.actions, found.values / expert.value_scale

    return choose


def _look_one_ply(model: TupleModel, games: Batch, rows: Array) -> tuple[Array, Array]:
    values = model.move_values(games, rows)
    return values.argmax(axis=1), values.max(axis=1)
