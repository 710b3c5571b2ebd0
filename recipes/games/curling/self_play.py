"""One worker's ends of curling against itself, or recorded ones, and the training samples that they give."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from bonspiel.agents.games.curling.agent import KernelAgent
from bonspiel.agents.games.curling.candidates import Candidates, all_aims, as_aims
from bonspiel.agents.games.curling.evaluator import KernelSettings, ShotSearchResult
from bonspiel.agents.games.curling.networks import ShotNetwork, ShotNetworkEvaluator
from bonspiel.agents.games.curling.rollouts import KrUct
from bonspiel.agents.games.curling.win_probability import END_SCORES, flipped_for_hammer
from bonspiel.arena import Replay
from bonspiel.envs.core import Array
from bonspiel.envs.curling.entries import END, LAST_SHOT, SHOT, score_between
from bonspiel.envs.curling.game import Curling
from bonspiel.envs.curling.sheet import STONES
from bonspiel.recipes.games.curling.situations import random_situations
from bonspiel.recipes.run.precision import precision
from bonspiel.recipes.run.returns import lambda_returns
from bonspiel.recipes.selfplay.trainer import SelfPlayJob

TARGET_SHOTS = 12
"""A policy target keeps this many of the candidates."""
_SHARPNESS = 2
"""A shot's target is its visits to this power: every first candidate has had one visit, however bad it is."""
_OFF_THE_GRID = 3.0
"""A shot that is this many standard deviations from every candidate counts in full for the nearest."""


class EndSettings(NamedTuple):
    """The settings of `kr-dl-uct` that a worker needs."""

    games: int
    search: KernelSettings
    by_teacher: bool
    """Whether `kr-uct` plays, in place of the network's own search."""
    teacher_sims: int
    value_lambda: float


class Turn(NamedTuple):
    """One stone, with a row for each end in which it was thrown."""

    rows: Array
    states: Array
    found: ShotSearchResult
    afters: Array


class Samples(NamedTuple):
    states: Array
    """Without the last shot, which is only for drawing."""
    shots: Array
    shares: Array
    scores: Array
    """A distribution, for the thrower."""


def play_ends(job: SelfPlayJob[EndSettings], seed: int) -> Samples:
    evaluator = ShotNetworkEvaluator(ShotNetwork.from_weights(job.weights))
    turns, results = searched_ends(evaluator, job, np.random.default_rng(seed))
    moves = []
    for turn in turns:
        shots, shares = _targets_of_search(evaluator.game, evaluator.candidates, turn.states, turn.found)
        moves.append((turn.rows, turn.states, shots, shares, turn.found.scores))
    rows, states, shots, shares, scores = map(np.concatenate, zip(*moves, strict=True))
    return _samples(states, shots, shares, lambda_returns(rows, scores, results, job.settings.value_lambda))


def searched_ends(
    evaluator: ShotNetworkEvaluator, job: SelfPlayJob[EndSettings], rng: np.random.Generator
) -> tuple[list[Turn], Array]:
    """Also returns each end's score for the first team, as a one-hot row."""
    game = evaluator.game
    settings = job.settings
    agent = KrUct(game, sims=settings.teacher_sims) if settings.by_teacher else KernelAgent(evaluator, settings.search)
    games = random_situations(game, settings.games, rng)
    starts = games.states.copy()
    turns = []
    for stone in range(starts[:, SHOT].min().astype(int), STONES):
        rows = np.flatnonzero(starts[:, SHOT] <= stone)
        states = games.states[rows]
        with precision(job.bfloat16):
            found = agent.search(games, rows)
        games.play(rows, found.actions)
        turns.append(Turn(rows, states, found, games.states[rows]))
    return turns, _one_hot_scores(starts, games.states).astype(float)


def _one_hot_scores(befores: Array, afters: Array) -> Array:
    """[end, score], for the first team."""
    return np.array([score_between(*pair) == END_SCORES for pair in zip(befores, afters, strict=True)])


def _samples(states: Array, shots: Array, shares: Array, scores: Array) -> Samples:
    throwers = flipped_for_hammer(states, scores)
    return Samples(states[:, :LAST_SHOT].astype(np.float32), shots, shares, throwers.astype(np.float16))


def _targets_of_search(
    game: Curling, candidates: Candidates, states: Array, found: ShotSearchResult
) -> tuple[Array, Array]:
    if (found.origins < 0).any():
        return policy_targets(game, candidates, states, found.aims, found.spins, found.visits)
    visits = np.zeros((len(states), len(candidates.mirrored)))
    np.put_along_axis(visits, found.origins, found.visits, axis=1)
    return _most_visited(visits)


def _most_visited(visits: Array) -> tuple[Array, Array]:
    shots = np.argsort(-visits, axis=1)[:, :TARGET_SHOTS]
    shares = np.take_along_axis(visits, shots, axis=1) ** _SHARPNESS
    return shots.astype(np.int16), (shares / shares.sum(axis=1, keepdims=True)).astype(np.float16)


def policy_targets(
    game: Curling, candidates: Candidates, states: Array, aims: Array, spins: Array, visits: Array
) -> tuple[Array, Array]:
    """The shots among the candidates with the most kernel-smoothed visits, and their shares."""
    offered, offered_spins = all_aims(game, candidates, states)
    density = np.zeros(offered.shape)
    for row, tried in enumerate(visits > 0):
        same_spin = offered_spins[row] == spins[row, tried, None]
        apart = offered[row].astype(np.complex64) - aims[row, tried, None].astype(np.complex64)
        squared = np.where(same_spin, apart.real**2 + apart.imag**2, np.inf)
        nearest = squared.min(axis=1, keepdims=True)
        forgiven = np.where(nearest > _OFF_THE_GRID**2, nearest, 0)
        density[row] = visits[row, tried] @ np.exp((forgiven - squared) / 2)
    return _most_visited(density)


def recorded_samples(game: Curling, candidates: Candidates, replays: Iterable[Replay]) -> list[Samples]:
    """Each shot of each finished end, as if a search had visited only that one."""
    samples = []
    for replay in replays:
        between_ends = np.flatnonzero(np.diff(replay.states[:, END])) + 1
        throws = np.flatnonzero(replay.states[: between_ends.max(initial=0), SHOT] >= game.first_throw())
        if not len(throws):
            continue
        states = replay.states[throws]
        after_own_end = between_ends[np.searchsorted(between_ends, throws, "right")]
        scores = _one_hot_scores(states, replay.states[after_own_end])
        aims, spins = as_aims(game, states, replay.actions[throws])
        visits = np.ones((len(throws), 1))
        shots, shares = policy_targets(game, candidates, states, aims[:, None], spins[:, None], visits)
        samples.append(_samples(states, shots, shares, scores))
    return samples
