"""Win probabilities, the study's winning-rate table: what the score of one end is worth to the whole game."""

import functools

import numpy as np

from bonspiel.envs.core import MOVER, Array, sign_of
from bonspiel.envs.curling.game import Curling
from bonspiel.envs.curling.rules import END, SCORES, SHOT

END_SCORES = np.arange(-8, 9)
"""Every score that an end can have, for the team that throws first in it."""
_WIDEST_LEAD = 40
"""A larger lead counts as this one."""
_POINTS_TIE_BREAK = 0.002
"""A point is worth this win probability, so that a game that is as good as decided is still played properly."""


def flipped_for_hammer(states: Array, scores: Array) -> Array:
    """Turn distributions of the first team's score into the thrower's, or the other way round."""
    has_hammer = states[:, SHOT, None] % 2
    return np.where(has_hammer, scores[:, ::-1], scores)


class WinProbabilities:
    """`counts` says how often played ends gave each of END_SCORES. A drawn game counts as half a win."""

    def __init__(self, game: Curling, counts: Array) -> None:
        self.game = game
        self._by_lead = _by_lead(game.ends, game.plays_extra_ends(), tuple(counts.tolist()))

    def by_score(self, states: Array) -> Array:
        """[state, score] -> the probability that the team that throws first in this end wins, if it scores that."""
        first = (states[:, MOVER] + states[:, SHOT]) % 2
        leads_of_player_0 = states[:, SCORES] - states[:, SCORES + 1]
        leads = (leads_of_player_0 * sign_of(first)).astype(int)
        later_ends = np.maximum(self.game.ends - states[:, END].astype(int) - 1, 0)
        return _after_an_end(self._by_lead, later_ends, leads)

    def utilities(self, states: Array) -> Array:
        """The win probabilities, scaled so that a swing from -3 to 3 is worth 6, as it would be in points."""
        if self.game.reward:
            return np.tile(END_SCORES.astype(float), (len(states), 1))
        worth = self.by_score(states) + _POINTS_TIE_BREAK * END_SCORES
        low = worth[:, END_SCORES == -3]
        high = worth[:, END_SCORES == 3]
        swing = np.maximum(high - low, 6 * _POINTS_TIE_BREAK)
        scaled = 6 * (worth - low) / swing - 3
        return scaled.clip(-8, 8)


def _after_an_end(by_lead: Array, later_ends: Array, leads: Array) -> Array:
    """[row, score] -> the win probability of the team that throws first in an end, after that score.

    It throws first again if it scores or the end is blank. Otherwise the table is read from the other team's side.
    """
    ends = later_ends[:, None]
    new_leads = (leads[:, None] + END_SCORES).clip(-_WIDEST_LEAD, _WIDEST_LEAD)
    if_throwing_first = by_lead[ends, _WIDEST_LEAD + new_leads]
    if_holding_hammer = 1 - by_lead[ends, _WIDEST_LEAD - new_leads]
    return np.where(END_SCORES >= 0, if_throwing_first, if_holding_hammer)


@functools.lru_cache(16)
def _by_lead(ends: int, extra_ends: bool, counts: tuple[float, ...]) -> Array:
    """[ends left, lead] -> the win probability of the team that is about to throw first."""
    shares = np.array(counts) / sum(counts)
    leads = np.arange(-_WIDEST_LEAD, _WIDEST_LEAD + 1)
    by_lead = np.zeros((ends, len(leads)))
    by_lead[0] = (np.sign(leads) + 1) / 2
    if extra_ends:  # a tie is settled by the first end that is not blank
        by_lead[0, _WIDEST_LEAD] = shares[END_SCORES > 0].sum() / shares[END_SCORES != 0].sum()
    for left in range(1, ends):
        later_ends = np.full(len(leads), left - 1)
        by_lead[left] = _after_an_end(by_lead, later_ends, leads) @ shares
    return by_lead
