"""What a shot is truly worth, from fresh noisy throws.

A search's own value will not do. It is the highest of many noisy estimates, and so flatters whoever is to throw.
"""

from typing import NamedTuple

import numpy as np

from bonspiel.agents.games.curling.evaluator import ShotEvaluator
from bonspiel.envs.core import MOVER, copy_state
from bonspiel.envs.curling.entries import SHOT, first_thrower
from bonspiel.envs.curling.game import Curling
from bonspiel.envs.curling.sheet import STONES
from bonspiel.envs.kernels import Array, kernel

_THROWS = 2000
_THROWS_OF_A_LAST_STONE = 20_000
"""They need no evaluator, and differ more, since one may win the game and the next lose it."""
_DEVIATIONS = 1.96
"""For an interval of 95%."""


class Appraisal(NamedTuple):
    """All for the team that makes the move."""

    win_probability: float
    interval: tuple[float, float]
    """It covers the luck of the throws, and not the evaluator's errors."""
    scores: Array
    """The distribution of the end's score."""


def appraise(evaluator: ShotEvaluator, state: Array, action: Array, stream: Array, throws: int = 0) -> Appraisal:
    """It leaves `stream` as it is, so that the next shot from this state is given the same errors."""
    throws = throws or (_THROWS_OF_A_LAST_STONE if state[SHOT] == STONES - 1 else _THROWS)
    luck = stream.copy()
    states = np.empty((throws, len(state)))
    _play(evaluator.game, state, action, luck, states)
    # Placing the stones of doubles decides who throws first, and what is at stake.
    start = states[:1] if evaluator.game.is_placing(state) else state[None]
    scores = evaluator.scores_after(start, states, luck[None], np.zeros(throws, int))
    chances = scores @ evaluator.win_probabilities.by_score(start)[0]
    shares = scores.mean(axis=0, dtype=float)
    if first_thrower(start[0]) != state[MOVER]:
        chances = 1 - chances
        shares = shares[::-1]
    mean = float(chances.mean().clip(0, 1))
    # A win and a loss are added, so that an outcome too rare to be seen still widens the interval.
    margin = _DEVIATIONS * float(np.append(chances, (0, 1)).std()) / throws**0.5
    return Appraisal(mean, (max(mean - margin, 0.0), min(mean + margin, 1.0)), shares / shares.sum())


@kernel
def _play(game: Curling, start: Array, action: Array, chance: Array, states: Array) -> None:
    for throw in range(len(states)):
        copy_state(start, states[throw])
        game.play(states[throw], action, chance)
