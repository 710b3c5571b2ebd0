"""One worker's ends of curling against itself, or recorded ones, and the training samples that they give."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import torch

from bonspiel.agents.games.curling.candidates import Candidates, all_aims, as_aims
from bonspiel.agents.games.curling.networks import ShotNetwork, ShotNetworkEvaluator
from bonspiel.agents.games.curling.rollouts import KrUct
from bonspiel.agents.games.curling.search import KernelAgent
from bonspiel.agents.games.curling.win_probability import END_SCORES, flipped_for_hammer
from bonspiel.arena import Replay
from bonspiel.envs.core import MOVER, Array, Batch
from bonspiel.envs.curling.game import Curling
from bonspiel.envs.curling.rules import END, LAST_SHOT, SCORES, SHOT, score_between
from bonspiel.envs.curling.sheet import STONES
from bonspiel.recipes.selfplay.trainer import SelfPlayJob

TARGET_SHOTS = 12
"""A policy target keeps this many of the candidates."""
_SHARPNESS = 2
"""A shot's target is its W to this power: every first candidate has had one visit, however bad it is."""
_OFF_THE_GRID = 3.0
"""A shot that is this many standard deviations from every candidate counts in full for the nearest."""
_LATE_STARTS, _LEADS = 0.3, (-3, -2, -2, -1, -1, -1, 0, 0, 0, 0, 1, 1, 1, 2, 2, 3)


class Samples(NamedTuple):
    states: Array
    """Without the last shot, which is only for drawing."""
    shots: Array
    shares: Array
    scores: Array
    """A distribution, for the thrower."""


def precision(network: ShotNetwork, bfloat16: bool) -> torch.autocast:
    return torch.autocast(network.played_ends.device.type, torch.bfloat16, enabled=bfloat16)


def play_ends(job: SelfPlayJob, seed: int) -> tuple[Samples, Array]:
    """Also returns how often whole ends gave the first thrower each score."""
    settings, network = job.settings, ShotNetwork.from_weights(job.weights).to(job.device)
    game, games = network.game, _situations(network.game, settings.games, np.random.default_rng(seed))
    learner = KernelAgent(game, ShotNetworkEvaluator(network), settings.search)
    agent = KrUct(game, sims=settings.teacher_sims) if job.is_supervised else learner
    starts, turns = games.states.copy(), []
    for stone in range(STONES):
        if len(rows := np.flatnonzero(starts[:, SHOT] <= stone)):
            with precision(network, settings.bfloat16):
                found, states = agent.search(games, rows), games.states[rows]
            target = policy_targets(game, network.candidates, states, found.aims, found.spins, found.visits)
            turns.append((rows, states, target, found.scores))
            games.play(rows, found.actions)

    results = np.array([score_between(*pair) == END_SCORES for pair in zip(starts, games.states, strict=True)], float)
    later, samples = results.copy(), []
    for rows, states, (shots, shares), scores in reversed(turns):
        later[rows] = (1 - settings.value_lambda) * scores + settings.value_lambda * later[rows]
        samples.append(_samples(states, shots, shares, later[rows]))
    return Samples(*map(np.concatenate, zip(*samples, strict=True))), results[starts[:, SHOT] == 0].sum(axis=0)


def _situations(game: Curling, count: int, rng: np.random.Generator) -> Batch:
    """Ends from all through a close game, and most from its last two. Some start late, on an empty sheet."""
    games = Batch(game, count)
    games.seed(int(rng.integers(2**53)))
    later_ends = np.where(rng.random(count) < 0.5, rng.integers(2, size=count), rng.integers(game.ends, size=count))
    leads, states = rng.choice(_LEADS, count), games.states
    states[:, END] = np.maximum(game.ends - 1 - later_ends, 0)
    states[:, SCORES], states[:, SCORES + 1] = np.maximum(leads, 0), np.maximum(-leads, 0)
    states[:, SHOT] = rng.integers(STONES, size=count) * (rng.random(count) < _LATE_STARTS)
    states[:, MOVER] = states[:, SHOT] % 2
    return games


def _samples(states: Array, shots: Array, shares: Array, scores: Array) -> Samples:
    throwers = flipped_for_hammer(states, scores)
    return Samples(states[:, :LAST_SHOT].astype(np.float32), shots, shares, throwers.astype(np.float16))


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
        density[row] = visits[row, tried] @ np.exp((nearest * (nearest > _OFF_THE_GRID**2) - squared) / 2)
    shots = np.argsort(-density, axis=1)[:, :TARGET_SHOTS]
    shares = np.take_along_axis(density, shots, axis=1) ** _SHARPNESS
    return shots.astype(np.int16), (shares / shares.sum(axis=1, keepdims=True)).astype(np.float16)


def recorded_samples(game: Curling, candidates: Candidates, replays: Iterable[Replay]) -> list[Samples]:
    """Each shot of each finished end, as if a search had visited only that one."""
    samples = []
    for states, actions in ((each.states, each.actions) for each in replays):
        closers = np.flatnonzero(states[1:, SHOT] == 0) + 1
        if count := closers.max(initial=0):
            afters, states = states[closers[np.searchsorted(closers, np.arange(count), "right")]], states[:count]
            scores = np.array([score_between(*pair) == END_SCORES for pair in zip(states, afters, strict=True)])
            aims, spins = as_aims(game, actions[:count])
            target = policy_targets(game, candidates, states, aims[:, None], spins[:, None], np.ones((count, 1)))
            samples.append(_samples(states, *target, scores))
    return samples
