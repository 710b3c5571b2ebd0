"""Self-play by a game's expert, whose compiled search gives many times the simulations of `Search`."""

import numpy as np

from bonspiel.agents import SearchResult, SearchSettings, Weights
from bonspiel.agents.search.budget import Budget
from bonspiel.agents.trained import expert_for
from bonspiel.envs.core import Array

_NOISE_IN_LOGITS = 2.0


class ExpertSearch:
    """What a round of self-play uses of `Search`. It is PUCT, with Gumbel noise on the root's logits."""

    tactics = True

    def __init__(self, weights: Weights, settings: SearchSettings, rng: np.random.Generator) -> None:
        self.expert, self.settings, self.rng, self.evaluations = expert_for(weights), settings, rng, 0
        self.budget = Budget(settings.simulations)
        self.memory = self.expert.new_memory(self.budget)

    def run_arrays(self, states: Array, explore: bool) -> SearchResult:
        settings, shape = self.settings, (len(states), self.expert.game.action_count())
        noise = explore * _NOISE_IN_LOGITS * settings.noise * self.rng.gumbel(size=shape)
        found = self.expert.explore(states, self.budget, self.memory, float(settings.exploration), noise)
        self.evaluations += int(found.evaluations.sum())

        # A first visit shows only that a move was likely, and a lost move's visits only that it was hard to refute.
        counts = (found.visits - 1).clip(min=0) * ((found.action_values > -1) | (found.proofs < 0)[:, None])
        counts[found.proofs > 0] = 0
        counts[np.arange(len(states)), found.actions] += 1
        policy = counts / counts.sum(axis=1, keepdims=True)
        with np.errstate(divide="ignore"):
            actions = (np.log(policy) + explore * settings.temperature * self.rng.gumbel(size=shape)).argmax(axis=1)
        return SearchResult(actions, found.values, found.visits, found.action_values, policy, policy, found.proofs)
