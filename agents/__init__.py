"""Whatever picks a move."""

from bonspiel.agents.agent import Agent, Analysis
from bonspiel.agents.onnx_export import export, network_inputs
from bonspiel.agents.registry import make_agent

__all__ = ["Agent", "Analysis", "export", "make_agent", "network_inputs"]
