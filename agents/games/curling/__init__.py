"""Curling's agents. Inside this package, a score is the end's, for the team that throws first in it."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from bonspiel.agents import Agent, AgentProfile, Level, Weights
from bonspiel.envs.core import InputError


class CurlingAgents(AgentProfile):
    easy = Level("rules", slip_rate=0.6)
    medium = Level("rules")
    hard = Level("kr-uct")

    def pretrained(self) -> Path:
        """Each ice has a network of its own."""
        return super().pretrained().with_stem("curling-fcv1") if self.game.physics else super().pretrained()

    def load_agent(self, weights: Weights, sims: int, sample: bool) -> Agent:
        return self._agent(weights, lambda kind: kind.from_weights(weights), sims, sample)

    def load_exported(self, weights: Weights, outputs: Callable[..., Any], sims: int, sample: bool) -> Agent:
        return self._agent(weights, lambda kind: kind.from_export(weights, outputs), sims, sample)

    def _agent(self, weights: Weights, load: Callable[[Any], Any], sims: int, sample: bool) -> Agent:
        from bonspiel.agents.games.curling.networks import NetworkAgent, ShotNetwork
        from bonspiel.agents.games.curling.policy import PolicyArchitecture, ShotPolicy, ShotPolicyAgent

        if weights.model.get("kind") != PolicyArchitecture.kind:
            return NetworkAgent(load(ShotNetwork), sims)
        if sims:
            raise InputError("a curling agent from PPO cannot guide a search, so it takes no sims")
        return ShotPolicyAgent(load(ShotPolicy), sample)
