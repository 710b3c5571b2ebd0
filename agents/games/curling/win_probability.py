"""Win probabilities, the study's winning-rate table: what the score of one end is worth to the whole game."""

import functools

import numpy as np

from bonspiel.envs.core import MOVER, Array
from bonspiel.envs.curling.game import Curling
from bonspiel.envs.curling.rules import END, SCORES, SHOT

END_SCORES = np.arange(-8, 9)
_WIDEST_LEAD = 40
"""A larger lead counts as this one."""
_POINTS_TIE_BREAK = 0.002
"""A point is worth this win probability, so that a game that is as good as decided is still played properly."""


def flipped_for_hammer(states: Array, scores: Array) -> Array:
    """Distributions of the first team's score as the thrower's, or the other way round."""
    return np.where(states[:, SHOT, None] % 2, scores[:, ::-1], scores)


class WinProbabilities:
    """Built from how often played ends gave the team that threw first each score from -8 to 8. A draw counts half."""

    def __init__(self, game: Curling, counts: Array) -> None:
        self.game = game
        self._by_lead = _by_lead(game.ends, game.plays_extra_ends(), tuple(counts.tolist()))

    def by_score(self, states: Array) -> Array:
        """[state, score] -> the probability that the team that throws first in this end wins, if it scores that."""
        first = (states[:, MOVER] + states[:, SHOT]) % 2
        leads = ((states[:, SCORES] - states[:, SCORES + 1]) * (1 - 2 * first)).astype(int)
        later_ends = np.maximum(self.game.ends - states[:, END].astype(int) - 1, 0)
        return _after_an_end(self._by_lead, later_ends, leads)

    def utilities(self, states: Array) -> Array:
        """Those probabilities, scaled so that a swing from -3 to 3 is worth 6, as it would be in points."""
        if self.game.reward:
            return np.tile(END_SCORES.astype(float), (len(states), 1))
        worth = self.by_score(states) + _POINTS_TIE_BREAK * END_SCORES
        low, high = worth[:, END_SCORES == -3], worth[:, END_SCORES == 3]
        return (6 * (worth - low) / np.maximum(high - low, 6 * _POINTS_TIE_BREAK) - 3).clip(-8, 8)


def _after_an_end(by_lead: Array, later_ends: Array, leads: Array) -> Array:
    """A team that does not score gets the hammer, unless the end is blank."""
    ends, after = later_ends[:, None], (leads[:, None] + END_SCORES).clip(-_WIDEST_LEAD, _WIDEST_LEAD)
    return np.where(END_SCORES >= 0, by_lead[ends, _WIDEST_LEAD + after], 1 - by_lead[ends, _WIDEST_LEAD - after])


@functools.lru_cache(16)
def _by_lead(ends: int, extra_ends: bool, counts: tuple[float, ...]) -> Array:
    """[ends left, lead] -> the win probability of the team that is about to throw first."""
    shares, leads = np.array(counts) / sum(counts), np.arange(-_WIDEST_LEAD, _WIDEST_LEAD + 1)
    by_lead = np.zeros((ends, len(leads)))
    by_lead[0] = (np.sign(leads) + 1) / 2
    if extra_ends:
        by_lead[0, _WIDEST_LEAD] = shares[END_SCORES > 0].sum() / shares[END_SCORES != 0].sum()
    for left in range(1, ends):
        by_lead[left] = _after_an_end(by_lead, np.full(len(leads), left - 1), leads) @ shares
    return by_lead
