"""A PPO learner's past selves."""

from typing import NamedTuple

from bonspiel.agents import Agent, Weights
from bonspiel.agents.loading import agent_from
from bonspiel.envs.core import Batch, Game
from bonspiel.envs.kernels import Array
from bonspiel.recipes.run.placement import Placement


class _Member(NamedTuple):
    weights: Weights
    agent: Agent


class OpponentPool(Agent):
    """Earlier copies of the learner, each sampling its policy on its own share of the batch."""

    def __init__(self, game: Game, size: int, placement: Placement) -> None:
        super().__init__(game)
        self.size = size
        self.placement = placement
        self.members: list[_Member] = []
        self.additions = 0

    def add(self, weights: Weights) -> None:
        """A full pool drops its oldest member: against weak ones the learner would keep unsound traps."""
        self.members.append(_Member(weights, agent_from(self.placement.placed(weights), 0, sample=True)))
        del self.members[: -self.size]
        self.additions += 1

    def arrays(self) -> list[dict[str, Array]]:
        return [member.weights.arrays for member in self.members]

    def act(self, games: Batch, rows: Array) -> Array:
        actions = games.new_actions(len(rows))
        for number, member in enumerate(self.members):
            own = rows % len(self.members) == number
            if own.any():
                actions[own] = member.agent.act(games, rows[own])
        return actions
