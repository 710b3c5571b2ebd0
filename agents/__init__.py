"""Whatever picks a move."""

from bonspiel.agents.agent import Agent, Analysis
from bonspiel.agents.onnx_export import export
from bonspiel.agents.registry import make_agent

__all__ = ["Agent", "Analysis", "export", "make_agent"]
