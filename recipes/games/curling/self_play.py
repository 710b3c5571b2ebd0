"""One worker's ends of curling against itself, or recorded ones, and the training samples that they give."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import torch

from bonspiel.agents.games.curling.agent import KernelAgent
from bonspiel.agents.games.curling.candidates import Candidates, all_aims, as_aims
from bonspiel.agents.games.curling.evaluator import KernelSettings, ShotSearchResult
from bonspiel.agents.games.curling.networks import ShotNetwork, ShotNetworkEvaluator
from bonspiel.agents.games.curling.rollouts import KrUct
from bonspiel.agents.games.curling.win_probability import END_SCORES, flipped_for_hammer, tally_of
from bonspiel.arena import Replay
from bonspiel.envs.core import MOVER, Array, Batch
from bonspiel.envs.curling.doubles import PLACEMENTS
from bonspiel.envs.curling.entries import END, LAST_SHOT, POWER_PLAYS_USED, SCORES, SHOT, score_between
from bonspiel.envs.curling.game import Curling
from bonspiel.envs.curling.sheet import STONES
from bonspiel.recipes.run.returns import lambda_returns
from bonspiel.recipes.run.settings import SEED_LIMIT
from bonspiel.recipes.selfplay.trainer import SelfPlayJob

TARGET_SHOTS = 12
"""A policy target keeps this many of the candidates."""
_SHARPNESS = 2
"""A shot's target is its visits to this power: every first candidate has had one visit, however bad it is."""
_OFF_THE_GRID = 3.0
"""A shot that is this many standard deviations from every candidate counts in full for the nearest."""
_LATE_STARTS = 0.3
"""The share of ends that start at a random shot, with no earlier throw left on the sheet."""
_LEADS = (-4, -3, -2, -2, -1, -1, -1, 0, 0, 0, 0, 1, 1, 1, 2, 2, 3, 4)
"""The first team's lead as an end begins is drawn from these."""


class EndSettings(NamedTuple):
    """The settings of `kr-dl-uct` that a worker needs."""

    games: int
    search: KernelSettings
    by_teacher: bool
    """Whether `kr-uct` plays, in place of the network's own search."""
    teacher_sims: int
    value_lambda: float
    bfloat16: bool


class _Turn(NamedTuple):
    """A row for each end in which a shot was searched."""

    rows: Array
    states: Array
    shots: Array
    shares: Array
    scores: Array
    """The search's distribution, for the first team."""


class Samples(NamedTuple):
    states: Array
    """Without the last shot, which is only for drawing."""
    shots: Array
    shares: Array
    scores: Array
    """A distribution, for the thrower."""


def precision(network: ShotNetwork, bfloat16: bool) -> torch.autocast:
    return torch.autocast(network.played_ends.device.type, torch.bfloat16, enabled=bfloat16)


def play_ends(job: SelfPlayJob[EndSettings], seed: int) -> tuple[Samples, Array]:
    """Also returns a tally of the whole ends among them."""
    settings = job.settings
    network = ShotNetwork.from_weights(job.weights).to(job.device)
    game = network.game
    games, power_plays = _situations(game, settings.games, np.random.default_rng(seed))
    learner = KernelAgent(ShotNetworkEvaluator(network), settings.search)
    agent = KrUct(game, sims=settings.teacher_sims) if settings.by_teacher else learner
    starts = games.states.copy()
    turns = []
    for stone in range(starts[:, SHOT].min().astype(int), STONES):
        rows = np.flatnonzero(starts[:, SHOT] <= stone)
        states = games.states[rows]
        with precision(network, settings.bfloat16):
            found = agent.search(games, rows)
        shots, shares = _targets_of_search(game, network.candidates, states, found)
        turns.append(_Turn(rows, states, shots, shares, found.scores))
        games.play(rows, found.actions)

    results = _one_hot_scores(starts, games.states).astype(float)
    moves = _Turn(*map(np.concatenate, zip(*turns, strict=True)))
    scores = lambda_returns(moves.rows, moves.scores, results, settings.value_lambda)
    samples = _samples(moves.states, moves.shots, moves.shares, scores)
    last_stone_first = np.argsort(-moves.states[:, SHOT], kind="stable")  # seeded runs depend on the buffer's order
    # The targets of the first throws say what the results would, with far less of their luck.
    is_first = moves.states[:, SHOT] == game.first_throw()
    tally = tally_of(game, moves.states[is_first], power_plays[moves.rows[is_first]], scores[is_first])
    return Samples(*(part[last_stone_first] for part in samples)), tally


def _one_hot_scores(befores: Array, afters: Array) -> Array:
    """[end, score], for the first team."""
    return np.array([score_between(*pair) == END_SCORES for pair in zip(befores, afters, strict=True)])


def _situations(game: Curling, count: int, rng: np.random.Generator) -> tuple[Batch, Array]:
    """Ends from all through a close game, and most from its last two. It also returns which have a power play."""
    games = Batch(game, count)
    games.seed(int(rng.integers(SEED_LIMIT)))
    is_near_the_finish = rng.random(count) < 0.5
    ends_to_follow = np.where(is_near_the_finish, rng.integers(2, size=count), rng.integers(game.ends, size=count))
    leads = rng.choice(_LEADS, count)
    random_shots = rng.integers(game.first_throw(), STONES, size=count)
    starts_late = rng.random(count) < _LATE_STARTS

    states = games.states
    states[:, END] = np.maximum(game.ends - 1 - ends_to_follow, 0)
    states[:, SCORES] = np.maximum(leads, 0)
    states[:, SCORES + 1] = np.maximum(-leads, 0)
    power_plays = _place_stones(games, rng) if game.doubles else np.zeros(count, bool)
    states[:, SHOT] = np.where(starts_late, random_shots, game.first_throw())
    states[:, MOVER] = states[:, SHOT] % 2
    return games, power_plays


def _place_stones(games: Batch, rng: np.random.Generator) -> Array:
    """Half of the ends get a power play. In the rest, and for the other team, it is as often used up as not."""
    is_power_play = rng.random(len(games)) < 0.5
    sides = rng.choice(["power play left", "power play right"], len(games))
    games.play(games.rows, np.array([PLACEMENTS[name] for name in np.where(is_power_play, sides, "house")]))
    used = games.states[:, POWER_PLAYS_USED : POWER_PLAYS_USED + 2]
    used[rng.random(used.shape) < 0.5] = 1
    return is_power_play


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
