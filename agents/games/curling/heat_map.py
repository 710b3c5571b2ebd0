"""What each shot is worth, all over the sheet."""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter

from bonspiel.agents.games.curling.aims import noise_in_aims
from bonspiel.agents.games.curling.evaluator import ShotEvaluator
from bonspiel.envs.core import MOVER, Array, Batch
from bonspiel.envs.curling.aiming import DC1_NOISE_ACROSS, DC1_NOISE_ALONG, aim_at_stop, aim_through, allowing_for_ice
from bonspiel.envs.curling.entries import SHOT
from bonspiel.envs.curling.shots import without_noise

_ACROSS = np.arange(-21, 22) * 0.1
_ALONG = np.arange(-14, 6) * 0.36


class HeatMap(NamedTuple):
    """The thrower's probabilities of winning, with the better spin. Lengths are metres right of and beyond the tee."""

    across: Array
    along: Array
    draws: Array
    """[along, across]: for a stone that would stop there."""
    hits: Array
    """[across]: for one at full weight that would cross the tee line there."""


def heat_map(evaluator: ShotEvaluator, state: Array) -> HeatMap:
    """Every shot is played once without noise, and then blurred by it."""
    game = evaluator.game
    physics = game.ice_in(state)
    spins = (1.0, -1.0)
    draws = [(*aim_at_stop(physics, complex(x, y)), spin) for spin in spins for y in _ALONG for x in _ACROSS]
    hits = [(*aim_through(physics, complex(x), spin, 1.0), spin) for spin in spins for x in _ACROSS.tolist()]
    actions = np.array([(*allowing_for_ice(physics, *shot), shot[2]) for shot in np.clip(draws + hits, -1, 1).tolist()])
    games = Batch.holding(game, without_noise(game._replace(engine=0), state, actions))
    starts = np.tile(state, (len(games), 1))
    # All shots get the same luck afterwards, so that neighbours differ only by what they leave.
    lucks = (np.tile(luck, (len(games), 1)) for luck in games.chance[: evaluator.samples])
    scores = np.mean([evaluator.scores_after(starts, games.states, luck, games.rows) for luck in lucks], axis=0)
    probabilities = scores @ evaluator.win_probabilities.by_score(state[None])[0]
    probabilities = 1 - probabilities if state[SHOT] % 2 else probabilities

    line, weight = noise_in_aims(game, int(state[MOVER]))
    blur = 0, weight * DC1_NOISE_ALONG / np.diff(_ALONG)[0], line * DC1_NOISE_ACROSS / np.diff(_ACROSS)[0]
    parts = (part.reshape(2, -1, len(_ACROSS)) for part in np.split(probabilities, [len(draws)]))
    of_draws, of_hits = (gaussian_filter(part, blur, mode="nearest").max(axis=0) for part in parts)
    return HeatMap(_ACROSS, _ALONG, of_draws, of_hits[0])
