"""Policy surprise weighting, from KataGo: a position is learnt more often the more the search corrected the network."""

import numpy as np
from scipy.special import log_softmax, xlogy

from bonspiel.agents.models import Model
from bonspiel.envs.core import Array, Batch


def surprises(network: Model, states: Array, policies: Array, batch_size: int) -> Array:
    """The KL divergence of each search's policy from the network's."""
    games = Batch.holding(network.game, states, seed=None)
    batches = np.split(games.rows, range(batch_size, len(games), batch_size))
    logits = np.concatenate([np.asarray(network.judge(games, rows)[0]) for rows in batches])
    is_legal = games.masks(games.rows) != 0
    log_priors = np.where(is_legal, log_softmax(np.where(is_legal, logits, -np.inf), axis=1), 0)
    policies = policies.astype(np.float32)
    return (xlogy(policies, policies) - policies * log_priors).sum(axis=1).clip(min=0)


def copies(surprise: Array, share: float, rng: np.random.Generator) -> Array:
    """How often each sample enters the buffer, which is once on average. `share` of that goes by its surprise."""
    relative = surprise / surprise.mean() if surprise.any() else np.ones(len(surprise))
    expected = 1 - share + share * relative
    return (expected + rng.random(len(expected))).astype(np.int64)
