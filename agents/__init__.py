"""Whatever picks a move."""

from typing import TYPE_CHECKING

from bonspiel.agents.agent import Agent, Analysis
from bonspiel.agents.external.onnx_export import export, network_inputs
from bonspiel.agents.profile import AgentProfile, Level
from bonspiel.agents.registry import AgentSpec, make_agent
from bonspiel.agents.search.solver import Solution, Solver
from bonspiel.agents.storage import Weights
from bonspiel.envs.registry import lazy_names

if TYPE_CHECKING:
    from bonspiel.agents.networks.architecture import Architecture, NetworkSpec
    from bonspiel.agents.networks.board import Network

__all__ = [
    "Agent",
    "AgentProfile",
    "AgentSpec",
    "Analysis",
    "Architecture",
    "Level",
    "Network",
    "NetworkSpec",
    "Solution",
    "Solver",
    "Weights",
    "export",
    "make_agent",
    "network_inputs",
]

_SETTINGS = dict.fromkeys(("Architecture", "NetworkSpec"), "networks.architecture")
__getattr__ = lazy_names(__name__, Network="networks.board", **_SETTINGS)
