"""Whatever picks a move."""

from bonspiel.agents.agent import Agent, Analysis
from bonspiel.agents.registry import make_agent

__all__ = ["Agent", "Analysis", "make_agent"]
