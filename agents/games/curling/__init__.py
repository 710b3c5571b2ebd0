"""Curling's agents. Inside this package, a score is the end's, for the team that throws first in it."""

from pathlib import Path

from bonspiel.agents import Agent, AgentProfile, Level, Weights
from bonspiel.envs.core import InputError


class CurlingAgents(AgentProfile):
    easy = Level("rules", slip_rate=0.6)
    medium = Level("rules")
    hard = Level("kr-uct")

    def pretrained(self) -> Path:
        """Each format has a network of its own on each physics."""
        name = "curling" + "-doubles" * self.game.doubles + "-fcv1" * self.game.physics
        return super().pretrained().with_stem(name)

    def load_agent(self, weights: Weights, sims: int, sample: bool) -> Agent:
        # These import torch, which the other curling agents do without.
        from bonspiel.agents.games.curling.networks import ShotNetwork, network_agent
        from bonspiel.agents.games.curling.policy import PolicyArchitecture, ShotPolicy, ShotPolicyAgent

        if weights.kind != PolicyArchitecture.kind:
            return network_agent(ShotNetwork.from_weights(weights), sims)
        if sims:
            raise InputError("a curling agent from PPO cannot guide a search, so it takes no sims")
        return ShotPolicyAgent(ShotPolicy.from_weights(weights), sample)
