"""Curling's agents. Inside this package, a score is the end's, for the team that throws first in it."""

from bonspiel.agents import Agent, AgentProfile, Level, Weights
from bonspiel.envs.core import InputError


class CurlingAgents(AgentProfile):
    easy = Level("rules", slip_rate=0.6)
    medium = Level("rules")
    hard = Level("kr-uct")

    def load_agent(self, weights: Weights, sims: int, sample: bool) -> Agent:
        from bonspiel.agents.games.curling.networks import NetworkAgent, ShotNetwork
        from bonspiel.agents.games.curling.policy import PolicyArchitecture, ShotPolicy, ShotPolicyAgent

        if weights.model.get("kind") != PolicyArchitecture.kind:
            return NetworkAgent(ShotNetwork.from_weights(weights), sims)
        if sims:
            raise InputError("a curling agent from PPO cannot guide a search, so it takes no sims")
        return ShotPolicyAgent(ShotPolicy.from_weights(weights), sample)
