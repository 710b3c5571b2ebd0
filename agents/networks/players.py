"""A network as an agent: bare, or guiding a search."""

import numpy as np
from scipy.special import softmax

from bonspiel.agents.agent import Agent, Analysis, sample_actions
from bonspiel.agents.networks.board import Network
from bonspiel.agents.profile import AgentProfile
from bonspiel.agents.search.guided import GuidedSearch, SearchResult, SearchSettings
from bonspiel.agents.search.tree import Evaluation
from bonspiel.envs.core import Array, Batch, has_rules_of


class NetworkEvaluator:
    """With `tactics`, short proofs come first, and the network sees only the positions that they leave open."""

    def __init__(self, network: Network, tactics: bool) -> None:
        self.network, self.tactics, self.profile = network, tactics, AgentProfile.of(network.game, has_rules_of)
        self.evaluations = 0
        """The positions that the network has seen."""

    def __call__(self, games: Batch, rows: Array) -> Evaluation:
        masks = games.masks(rows)
        proofs = self.profile.tactics(games, rows, masks) if self.tactics else np.zeros(len(rows), np.int64)
        logits, values, unproved = np.zeros(masks.shape, np.float32), np.zeros(len(rows), np.float32), proofs == 0
        if unproved.any():
            logits[unproved], values[unproved] = self.network.predict(self.network.encode(games, rows[unproved])[0])
            self.evaluations += int(unproved.sum())
        return Evaluation(masks, logits, values, proofs)


class PolicyAgent(Agent):
    """The bare network: its likeliest legal move, or with `sample` one drawn from its policy."""

    least_batch = 50

    def __init__(self, network: Network, sample: bool = False) -> None:
        super().__init__(network.game)
        self.network, self.sample, self.deterministic = network, sample, not sample

    def _evaluate(self, games: Batch, rows: Array) -> tuple[Array, Array]:
        planes, masks = self.network.encode(games, rows)
        logits, values = self.network.predict(planes)
        return np.where(masks, logits, -np.inf), values

    def act(self, games: Batch, rows: Array) -> Array:
        logits, _ = self._evaluate(games, rows)
        return sample_actions(softmax(logits, axis=1), games.choice, rows) if self.sample else logits.argmax(1)

    def analyse(self, games: Batch, row: int) -> Analysis:
        logits, values = self._evaluate(games, np.array([row]))
        policy = softmax(logits[0])
        return Analysis(int(logits[0].argmax()), float(values[0]), policy=policy, move_values=policy * np.nan)


class SearchAgent(Agent):
    """PUCT without noise. Longer searches take several leaves a step, so that one game alone is quick too."""

    deterministic = True
    least_batch = 50

    def __init__(self, network: Network, simulations: int, tactics: bool) -> None:
        super().__init__(network.game)
        self.network, self.evaluator = network, NetworkEvaluator(network, tactics)
        self.settings = SearchSettings(simulations, root="puct", leaves_per_step=min(max(simulations // 50, 1), 16))

    def _search(self, states: Array, skips_forced_moves: bool) -> SearchResult:
        search = GuidedSearch(self.network.game, self.evaluator, self.settings, len(states), skips_forced_moves)
        return search.run(states)

    def act(self, games: Batch, rows: Array) -> Array:
        return self._search(games.states[rows], skips_forced_moves=True).actions

    def analyse(self, games: Batch, row: int) -> Analysis:
        found = self._search(games.states[[row]], skips_forced_moves=False)
        action, policy, value, proof, move_values = (part[0] for part in found)
        return Analysis(int(action), float(value), abs(int(proof)) or None, policy, move_values)
