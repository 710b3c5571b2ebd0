"""Intervals for scores, a test that stops a match early, and Elo ratings."""

import math
from dataclasses import dataclass
from statistics import NormalDist
from typing import Self

import numpy as np

from bonspiel.envs.kernels import Array

Z_95 = NormalDist().inv_cdf(0.975)
ELO_PER_LOGIT = 400 / math.log(10)
UNDECIDED, _SPRT_BOUND = "undecided", math.log(0.95 / 0.05)
_PRIOR_PAIRS = 4
_RATING_PRIOR = 1000 / ELO_PER_LOGIT
"""The spread of a normal prior on ratings, which keeps a perfect score from an infinite rating."""


def score_interval(scores: Array) -> tuple[float, float]:
    """A 95% interval for the mean of game scores, in which games 2k and 2k + 1 share an opening.

    It is Wilson's interval for the number of coin tosses that would be as noisy as these pairs are. Draws and
    lopsided openings lower the noise, and twin games raise it.
    """
    games, mean = len(scores), float(np.mean(scores))
    coin_variance = mean * (1 - mean)
    pair_errors = np.add.reduceat(scores - mean, np.arange(0, games, 2))
    tosses = float(games)
    if coin_variance > 0:
        # Few games, or few upsets, say little about the noise, so lean towards that of coin tosses.
        prior = _PRIOR_PAIRS * 2 * 0.25
        tosses *= (games * coin_variance + prior) / (float(pair_errors @ pair_errors) + prior)
    spread = Z_95**2 / tosses
    centre = (mean + spread / 2) / (1 + spread)
    half_width = math.sqrt(spread * coin_variance + spread**2 / 4) / (1 + spread)
    return max(0.0, min(mean, centre - half_width)), min(1.0, max(mean, centre + half_width))


@dataclass(frozen=True)
class Sprt:
    """A sequential probability ratio test of "no stronger" against "`elo` stronger". It errs on either in 5%."""

    elo: float
    log_likelihood_ratio: float
    verdict: str
    """stronger, not stronger, or undecided."""

    @classmethod
    def of(cls, scores: Array, elo: float) -> Self:
        """By the normal approximation to the scores of pairs of games, whose noise leans towards that of coins."""
        pairs, gain = scores[: len(scores) // 2 * 2].reshape(-1, 2).mean(axis=1), math.tanh(elo / ELO_PER_LOGIT / 2) / 2
        squares = len(pairs) and float(pairs.var()) * len(pairs)
        variance = (squares + _PRIOR_PAIRS / 8) / (len(pairs) + _PRIOR_PAIRS)
        ratio = gain * float((pairs - 0.5 - gain / 2).sum()) / variance
        return cls(elo, ratio, UNDECIDED if abs(ratio) < _SPRT_BOUND else "stronger" if ratio > 0 else "not stronger")

    def sentence(self, agent: str) -> str:
        found = "the games ran out first" if self.verdict == UNDECIDED else f"{agent} is {self.verdict}"
        figures = f"LLR {self.log_likelihood_ratio:.2f}, bounds ±{_SPRT_BOUND:.2f}"
        return f"SPRT of 0 against {self.elo:g} Elo: {found} ({figures})"


def fit_elo(players: int, first: Array, second: Array, scores: Array) -> tuple[Array, Array, float]:
    """Ratings with mean 0, the half-widths of their 95% intervals, and the worth of moving first.

    A Bradley-Terry fit to all games at once; `scores` are the first mover's, and games 2k and 2k + 1 share an
    opening. The noise is measured on those pairs, as in `score_interval`.
    """
    from scipy.optimize import minimize
    from scipy.sparse import coo_array
    from scipy.special import expit, log_expit

    games = np.arange(len(scores))
    entries = np.repeat([1.0, -1.0, 1.0], len(games))
    columns = np.concatenate([first, second, np.full(len(games), players)])
    design = coo_array((entries, (np.tile(games, 3), columns)), (len(games), players + 1)).tocsr()
    prior = np.eye(players + 1) / _RATING_PRIOR**2

    def loss(ratings: Array) -> tuple[float, Array]:
        leads = design @ ratings
        likelihood = scores @ log_expit(leads) + (1 - scores) @ log_expit(-leads)
        return ratings @ prior @ ratings / 2 - likelihood, prior @ ratings + design.T @ (expit(leads) - scores)

    def variances(ratings: Array) -> Array:
        return expit(design @ ratings) * expit(-(design @ ratings))

    def curvature(ratings: Array) -> Array:
        return (design.T @ design.multiply(variances(ratings)[:, None])).toarray() + prior

    fitted = minimize(loss, np.zeros(players + 1), jac=True, hess=curvature, method="trust-exact").x
    errors = (scores - expit(design @ fitted)) * np.where(first < second, 1, -1)
    pair_errors = np.add.reduceat(errors, games[::2])
    noise = (pair_errors @ pair_errors + 2.0) / (variances(fitted).sum() + 2.0)
    centring = np.eye(players) - 1 / players
    covariance = centring @ np.linalg.inv(curvature(fitted))[:players, :players] @ centring * noise
    half_widths = Z_95 * np.sqrt(np.diag(covariance))
    return centring @ fitted[:players] * ELO_PER_LOGIT, half_widths * ELO_PER_LOGIT, fitted[-1] * ELO_PER_LOGIT
