"""The last stage of `kr-dl-uct`: ends by the agent's full search, and the calibration that is fitted to them."""

import math
from typing import NamedTuple

import numpy as np
import torch

from bonspiel.agents.games.curling.calibration import HIDDEN_SHAPE, OUTPUT_SHAPE, calibrated_logits
from bonspiel.agents.games.curling.evaluator import ShotEvaluator
from bonspiel.agents.games.curling.networks import ShotNetwork, ShotNetworkEvaluator
from bonspiel.agents.games.curling.win_probability import flipped_for_hammer
from bonspiel.envs.core import Array, Batch
from bonspiel.recipes.games.curling.self_play import EndSettings, Turn, searched_ends
from bonspiel.recipes.run.settings import SEED_LIMIT
from bonspiel.recipes.selfplay.replay_buffer import ReplayBuffer
from bonspiel.recipes.selfplay.trainer import SelfPlayJob

MOST_SAMPLES = 200_000
_FRESH_THROWS = 64
"""A shot's mean outcome over this many throws tells how lucky its real throw was."""
_BATCH_SIZE = 512
_EPOCHS = 8
_MOST_STEPS = 1000
_LEARNING_RATE = 0.01
_WEIGHT_DECAY = 0.1


class CalibrationSamples(NamedTuple):
    """All for the thrower."""

    logits: Array
    situations: Array
    outcomes: Array
    """The end's score as a one-hot row, less the luck of its throws from here on. Entries can be negative."""


def play_for_calibration(job: SelfPlayJob[EndSettings], seed: int) -> CalibrationSamples:
    """Luck has a mean of 0, so taking it out leaves the true distribution, with a fifth of the variance."""
    evaluator = ShotNetworkEvaluator(ShotNetwork.from_weights(job.weights))
    rng = np.random.default_rng(seed)
    turns, outcomes = searched_ends(evaluator, job, rng)
    samples = []
    for turn in reversed(turns):
        outcomes[turn.rows] -= _luck(evaluator, turn, rng)
        throwers = flipped_for_hammer(turn.states, outcomes[turn.rows]).astype(np.float32)
        samples.append((evaluator.score_logits(turn.states).numpy(), evaluator.situations(turn.states), throwers))
    return CalibrationSamples(*map(np.concatenate, zip(*samples, strict=True)))


def _luck(evaluator: ShotEvaluator, turn: Turn, rng: np.random.Generator) -> Array:
    """What each throw added to its shot's distribution. The evaluator's errors cancel, as it rates both."""
    shots = np.arange(len(turn.rows))
    repeats = shots.repeat(_FRESH_THROWS)
    fresh = Batch.holding(evaluator.game, turn.states[repeats], int(rng.integers(SEED_LIMIT)))
    fresh.play(fresh.rows, turn.found.actions[repeats])
    possible = evaluator.scores_after(turn.states, fresh.states, fresh.choice, repeats)
    expected = possible.reshape(len(shots), _FRESH_THROWS, -1).mean(axis=1)
    return evaluator.scores_after(turn.states, turn.afters, fresh.choice, shots) - expected


def calibrate(network: ShotNetwork, samples: ReplayBuffer, rng: np.random.Generator) -> float:
    """Fit the network's calibration from nothing, which takes under a second. Returns the cross-entropy."""
    hidden = torch.from_numpy(rng.normal(0, 0.1, HIDDEN_SHAPE)).float().requires_grad_()
    output = torch.zeros(OUTPUT_SHAPE, requires_grad=True)
    optimiser = torch.optim.AdamW([hidden, output], _LEARNING_RATE, weight_decay=_WEIGHT_DECAY, fused=True)
    steps = min(math.ceil(_EPOCHS * len(samples) / _BATCH_SIZE), _MOST_STEPS)
    losses = []
    for step in range(steps):
        logits, situations, outcomes = map(torch.from_numpy, samples.sample(_BATCH_SIZE, len(samples), rng))
        loss = -(outcomes * calibrated_logits(hidden, output, logits, situations).log_softmax(dim=1)).sum(dim=1).mean()
        optimiser.param_groups[0]["lr"] = _LEARNING_RATE * (1 - step / steps)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        losses.append(loss.item())
    network.calibration_hidden.copy_(hidden.detach())
    network.calibration_output.copy_(output.detach())
    return float(np.mean(losses[steps // 2 :]))
