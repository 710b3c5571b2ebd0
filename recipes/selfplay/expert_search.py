"""Self-play by a game's expert, whose compiled search gives many times the simulations of `Search`."""

import numpy as np

from bonspiel.agents import SearchResult, SearchSettings, Weights
from bonspiel.agents.limits import Limits
from bonspiel.agents.loading import expert_for
from bonspiel.envs.core import Array, BoardGame

_NOISE_IN_LOGITS = 2.0
"""The scale of the Gumbel noise when `search.noise` is 1."""


class ExpertSearch:
    """What a round of self-play uses of `Search`. It is PUCT, with Gumbel noise on the root's logits."""

    tactics = True

    def __init__(self, weights: Weights, settings: SearchSettings, rng: np.random.Generator) -> None:
        assert isinstance(weights.game, BoardGame)
        self.game = weights.game
        self.puct = expert_for(weights).new_self_play_search(settings)
        self.settings = settings
        self.rng = rng

    @property
    def evaluations(self) -> int:
        return self.puct.evaluations

    def run_arrays(self, states: Array, explore: bool) -> SearchResult:
        settings = self.settings
        shape = len(states), self.game.action_count()
        noise_scale = _NOISE_IN_LOGITS * settings.noise if explore else 0.0
        temperature = settings.temperature if explore else 0.0
        noise = noise_scale * self.rng.gumbel(size=shape)
        found = self.puct.run(states, Limits(nodes=settings.simulations), noise=noise)

        # A first visit shows only that a move was likely, and a lost move's visits only that it was hard to refute.
        is_playable = (found.action_values > -1) | (found.proofs < 0)[:, None]
        counts = np.where(is_playable, (found.visits - 1).clip(min=0), 0)
        counts[found.proofs > 0] = 0
        counts[np.arange(len(states)), found.actions] += 1
        policy = counts / counts.sum(axis=1, keepdims=True)
        with np.errstate(divide="ignore"):
            actions = (np.log(policy) + temperature * self.rng.gumbel(size=shape)).argmax(axis=1)
        return found._replace(actions=actions, policy=policy)
