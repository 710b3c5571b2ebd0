"""The ends that self-play starts from, and the tally of what a network expects from each situation."""

import numpy as np

from bonspiel.agents.games.curling.evaluator import ShotEvaluator
from bonspiel.agents.games.curling.win_probability import TALLIED_LEAD, TALLY
from bonspiel.envs.core import MOVER, Array, Batch
from bonspiel.envs.curling.doubles import PLACEMENTS
from bonspiel.envs.curling.entries import END, POWER_PLAYS_USED, SCORES, SHOT
from bonspiel.envs.curling.game import Curling
from bonspiel.envs.curling.sheet import STONES
from bonspiel.recipes.run.settings import SEED_LIMIT

_LATE_STARTS = 0.3
"""The share of ends that start at a random shot, with no earlier throw left on the sheet."""
_LEADS = (-4, -3, -2, -2, -1, -1, -1, 0, 0, 0, 0, 1, 1, 1, 2, 2, 3, 4)
"""The first team's lead as an end begins is drawn from these."""


def random_situations(game: Curling, count: int, rng: np.random.Generator) -> Batch:
    """Ends from all through a close game, and most from its last two. In doubles, half of them have a power play."""
    is_near_the_finish = rng.random(count) < 0.5
    later_ends = np.where(is_near_the_finish, rng.integers(2, size=count), rng.integers(game.ends, size=count))
    placements = rng.choice(["house", "house", "power play left", "power play right"], count)
    games = _new_ends(game, later_ends, rng.choice(_LEADS, count), placements)
    games.seed(int(rng.integers(SEED_LIMIT)))

    states = games.states
    if game.doubles:  # a power play that this end does not use is as often used up as not
        used = states[:, POWER_PLAYS_USED : POWER_PLAYS_USED + 2]
        used[rng.random(used.shape) < 0.5] = 1
    starts_late = rng.random(count) < _LATE_STARTS
    states[starts_late, SHOT] = rng.integers(game.first_throw(), STONES, size=starts_late.sum())
    states[:, MOVER] = states[:, SHOT] % 2
    return games


def expected_tally(evaluator: ShotEvaluator) -> Array:
    """The evaluator's distribution of the score before the first throw, in each situation of a tally.

    A network has pooled all the ends that it learnt from, so this has far less luck in it than a count of them has.
    """
    power_plays, later_ends, leads = np.indices(TALLY[:-1]).reshape(3, -1)
    placements = np.where(power_plays, "power play right", "house")
    games = _new_ends(evaluator.game, later_ends, leads - TALLIED_LEAD, placements)
    return evaluator.scores(games.states, games.choice, games.rows).reshape(TALLY)


def _new_ends(game: Curling, later_ends: Array, leads: Array, placements: Array) -> Batch:
    """Player 0 is about to throw first, and has those leads. Only doubles has placements."""
    games = Batch(game, len(leads))
    games.states[:, END] = np.maximum(game.ends - 1 - later_ends, 0)
    games.states[:, SCORES] = np.maximum(leads, 0)
    games.states[:, SCORES + 1] = np.maximum(-leads, 0)
    if game.doubles:
        games.play(games.rows, np.array([PLACEMENTS[name] for name in placements]))
    return games
