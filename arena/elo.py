"""Elo ratings, from one Bradley-Terry fit to all the games of some matches."""

from typing import NamedTuple

import numpy as np

from bonspiel.arena.statistics import ELO_PER_LOGIT, PRIOR_SQUARES, Z_95
from bonspiel.envs.kernels import Array

_RATING_PRIOR = 1000 / ELO_PER_LOGIT
"""The spread of a normal prior on ratings, which keeps a perfect score from an infinite rating."""


class RatedGames(NamedTuple):
    """An entry for each game. Games 2k and 2k + 1 are a pair: one opening, with the seats swapped."""

    first: Array
    """The player who moved first, by number."""
    second: Array
    scores: Array
    """The first mover's score."""
    weights: Array
    """One over the design effect of its match, or 0 for an unplayed game whose twin was played."""
    openings: Array
    """The number of its opening, counted from 0 and alike in all the matches."""


class EloFit(NamedTuple):
    ratings: Array
    """Their mean is 0."""
    half_widths: Array
    """The half widths of their 95% intervals."""
    first_move: float
    """The worth of moving first."""


def fit_elo(players: int, games: RatedGames) -> EloFit:
    from scipy.optimize import minimize
    from scipy.sparse import coo_array
    from scipy.special import expit, log_expit

    first, second, scores, weights, openings = games
    # The unknowns are the ratings and then the worth of moving first, in logits. The design matrix has a row for each
    # game, and turns them into the first mover's lead.
    numbers = np.arange(len(scores))
    entries = np.repeat([1.0, -1.0, 1.0], len(numbers))
    columns = np.concatenate([first, second, np.full(len(numbers), players)])
    design = coo_array((entries, (np.tile(numbers, 3), columns)), (len(numbers), players + 1)).tocsr()
    prior = np.eye(players + 1) / _RATING_PRIOR**2

    def loss(ratings: Array) -> tuple[float, Array]:
        """The negative log posterior, and its gradient."""
        leads = design @ ratings
        likelihood = weights @ (scores * log_expit(leads) + (1 - scores) * log_expit(-leads))
        slope = design.T @ (weights * (scores - expit(leads)))
        return ratings @ prior @ ratings / 2 - likelihood, prior @ ratings - slope

    def information(ratings: Array) -> Array:
        """The Fisher information that each game has about its lead."""
        leads = design @ ratings
        return weights * expit(leads) * expit(-leads)

    def curvature(ratings: Array) -> Array:
        weighted = design.multiply(information(ratings)[:, None])
        return (design.T @ weighted).toarray() + prior

    fitted = minimize(loss, np.zeros(players + 1), jac=True, hess=curvature, method="trust-exact").x
    errors = np.where(weights > 0, scores - expit(design @ fitted), 0)
    inverse = np.linalg.inv(curvature(fitted))
    centring = np.eye(players, players + 1)  # this takes the mean from the ratings, and drops the first move
    centring[:, :players] -= 1 / players

    # The model's own variance, scaled by the noise that the pairs show.
    pair_errors = errors[::2] - errors[1::2]
    pair_weights = np.maximum(weights[::2], weights[1::2])
    noise = (pair_weights @ pair_errors**2 + PRIOR_SQUARES) / (information(fitted).sum() + PRIOR_SQUARES)
    by_pair = np.diag(centring @ inverse @ centring.T) * noise

    # An opening that suits an agent helps it in all its matches. The sandwich estimator over openings sees that.
    pulls = coo_array((weights * errors, (openings, numbers))).tocsr() @ design
    by_opening = np.diag(centring @ inverse @ (pulls.T @ pulls).toarray() @ inverse @ centring.T)

    half_widths = Z_95 * np.sqrt(np.maximum(by_pair, by_opening))
    return EloFit(centring @ fitted * ELO_PER_LOGIT, half_widths * ELO_PER_LOGIT, float(fitted[-1] * ELO_PER_LOGIT))
