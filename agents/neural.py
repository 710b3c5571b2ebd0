"""A network as an agent."""

import numpy as np
from scipy.special import softmax

from bonspiel.agents.agent import Agent, Analysis, sample_actions
from bonspiel.agents.networks import Network
from bonspiel.envs.compiling import Array
from bonspiel.envs.games import Games


class PolicyAgent(Agent):
    """The bare network: its likeliest legal move, or with `sample` one drawn from its policy."""

    def __init__(self, network: Network, sample: bool = False) -> None:
        super().__init__(network.game)
        self.network, self.sample, self.deterministic = network, sample, not sample

    def _judge(self, games: Games, rows: Array) -> tuple[Array, Array]:
        planes, masks = self.network.encode(games, rows)
        logits, values = self.network.predict(planes)
        return np.where(masks, logits, -np.inf), values

    def act(self, games: Games, rows: Array) -> Array:
        logits, _ = self._judge(games, rows)
        return sample_actions(softmax(logits, axis=1), games.choice, rows) if self.sample else logits.argmax(1)

    def analyse(self, games: Games, row: int) -> Analysis:
        logits, values = self._judge(games, np.array([row]))
        return Analysis(int(logits[0].argmax()), float(values[0]))
