"""Win probabilities, the study's winning-rate table: what the score of one end is worth to the whole game.

They follow from a tally, which is a distribution of the end's score for each situation, since a team that is behind
takes risks, and one that is ahead keeps the sheet open.
"""

import functools

import numpy as np

from bonspiel.envs.core import MOVER, Array, sign_of
from bonspiel.envs.curling.entries import END, POWER_PLAYS_USED, SCORES, SHOT, TOOK_GUARD
from bonspiel.envs.curling.game import Curling

END_SCORES = np.arange(-8, 9)
"""Every score that an end can have, for the team that throws first in it."""
_TALLIED_ENDS = 6
TALLIED_LEAD = 4
TALLY = (2, _TALLIED_ENDS, 2 * TALLIED_LEAD + 1, len(END_SCORES))
"""The shape of a tally: by whether there is a power play, the ends still to follow, the first team's lead, and the
score. More ends, and larger leads, share the last entry."""
_WIDEST_LEAD = 40
"""In the table, a larger lead counts as this one."""
_LEADS = np.arange(-_WIDEST_LEAD, _WIDEST_LEAD + 1)
_POINTS_TIE_BREAK = 0.002
"""A point is worth this win probability, so that a game that is as good as decided is still played properly."""


def flipped_for_hammer(states: Array, scores: Array) -> Array:
    """Turn distributions of the first team's score into the thrower's, or the other way round."""
    has_hammer = states[:, SHOT, None] % 2
    return np.where(has_hammer, scores[:, ::-1], scores)


def _situations(game: Curling, states: Array) -> tuple[Array, Array, Array]:
    """For each state, the team that throws first in its end, the ends that follow this one, and that team's lead."""
    first = (states[:, MOVER] + states[:, SHOT]).astype(int) % 2
    later_ends = np.maximum(game.ends - states[:, END].astype(int) - 1, 0)
    leads_of_player_0 = (states[:, SCORES] - states[:, SCORES + 1]).astype(int)
    return first, later_ends, leads_of_player_0 * sign_of(first)


def _place_in_tally(later_ends: Array, leads: Array) -> tuple[Array, Array]:
    return np.minimum(later_ends, _TALLIED_ENDS - 1), leads.clip(-TALLIED_LEAD, TALLIED_LEAD) + TALLIED_LEAD


class WinProbabilities:
    """A drawn game counts as half a win. A tally with fewer axes serves for every situation."""

    def __init__(self, game: Curling, tally: Array) -> None:
        self.game = game
        self._table = _table(game, np.broadcast_to(tally, TALLY).astype(float).tobytes())

    def before_an_end(self, ends_left: int, lead: int) -> float:
        """For the team with the hammer, which has that lead, while neither team has a power play."""
        return float(1 - self._table[ends_left, 0, 0, _WIDEST_LEAD - lead])

    def by_score(self, states: Array) -> Array:
        """[state, score] -> the probability that the team that throws first in this end wins, if it scores that."""
        first, later_ends, leads = _situations(self.game, states)
        rows = np.arange(len(states))
        own, theirs = (self.game.doubles & (states[rows, POWER_PLAYS_USED + team] == 0) for team in (first, 1 - first))
        columns = (part.astype(int)[:, None] for part in (later_ends, own, theirs, leads))
        gets_hammer = _gets_hammer(self.game)[states[:, TOOK_GUARD].astype(int)]
        return _after_an_end(self._table, gets_hammer, *columns)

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


@functools.lru_cache(16)
def _gets_hammer(game: Curling) -> Array:
    """[whether it chose to throw first, score] -> whether the team that throws first has the next hammer."""
    return np.array([[game.first_team_gets_hammer(score, took) for score in END_SCORES.tolist()] for took in (0, 1)])


def _after_an_end(
    table: Array, gets_hammer: Array, later_ends: Array | int, own: Array | int, theirs: Array | int, leads: Array
) -> Array:
    """[row, score] -> the win probability of the team that throws first in an end, after that score.

    `own` and `theirs` say who still has a power play. With the hammer, the table is read from the other team's side.
    """
    new_leads = (leads + END_SCORES).clip(-_WIDEST_LEAD, _WIDEST_LEAD)
    if_throwing_first = table[later_ends, own, theirs, _WIDEST_LEAD + new_leads]
    if_holding_hammer = 1 - table[later_ends, theirs, own, _WIDEST_LEAD - new_leads]
    return np.where(gets_hammer, if_holding_hammer, if_throwing_first)


@functools.lru_cache(16)
def _table(game: Curling, tally_bytes: bytes) -> Array:
    """[ends left, its power play, the other's, lead] -> the win probability of the team without the hammer."""
    tally = np.frombuffer(tally_bytes).reshape(TALLY)
    shares = tally / tally.sum(axis=-1, keepdims=True)
    gets_hammer = _gets_hammer(game)[0]
    table = np.zeros((game.ends + 1, 2, 2, len(_LEADS)))
    table[0] = (np.sign(_LEADS) + 1) / 2
    if game.plays_extra_ends():
        table[0, ..., _WIDEST_LEAD] = _in_extra_ends(shares[0, 0, TALLIED_LEAD], gets_hammer)
    for later_ends in range(game.ends):
        usual, power_play = shares[:, *_place_in_tally(np.array(later_ends), _LEADS)]
        for own, theirs in np.ndindex(2, 2):
            after = _after_an_end(table, gets_hammer, later_ends, own, theirs, _LEADS[:, None])
            chances = (after * usual).sum(axis=1)
            if theirs:  # the hammer uses its power play where that helps more than keeping it
                after = _after_an_end(table, gets_hammer, later_ends, own, 0, _LEADS[:, None])
                chances = np.minimum(chances, (after * power_play).sum(axis=1))
            table[later_ends + 1, own, theirs] = chances
    return table


def _in_extra_ends(shares: Array, gets_hammer: Array) -> float:
    """A tie is settled by the first end that is not blank."""
    steal = shares[END_SCORES > 0].sum()
    blank = shares[END_SCORES == 0].sum()
    if gets_hammer[END_SCORES == 0].all():
        return float((steal + blank) / (1 + blank))
    return float(steal / shares[END_SCORES != 0].sum())
