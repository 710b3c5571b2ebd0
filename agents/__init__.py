"""Whatever picks a move."""

from typing import TYPE_CHECKING

from bonspiel.agents.agent import Agent, AgentFactory, Analysis
from bonspiel.agents.delegate import Delegate
from bonspiel.agents.external.asked import PlayerFailedError, from_state, from_text
from bonspiel.agents.external.onnx_export import export, network_inputs
from bonspiel.agents.limits import Limits
from bonspiel.agents.profile import AgentProfile, Level
from bonspiel.agents.registry import AgentSpec, make_agent, named
from bonspiel.agents.search.puct.batched import SearchSettings
from bonspiel.agents.search.result import SearchResult
from bonspiel.agents.search.solver import Solution, Solver
from bonspiel.agents.weights import Weights
from bonspiel.envs.registry import lazy_names

if TYPE_CHECKING:
    from bonspiel.agents.external.outside import batched
    from bonspiel.agents.external.sb3 import from_sb3
    from bonspiel.agents.networks.architecture import Architecture, NetworkSpec
    from bonspiel.agents.networks.board import Network
    from bonspiel.agents.searching import Search, evaluator

__all__ = [
    "Agent",
    "AgentFactory",
    "AgentProfile",
    "AgentSpec",
    "Analysis",
    "Architecture",
    "Delegate",
    "Level",
    "Limits",
    "Network",
    "NetworkSpec",
    "PlayerFailedError",
    "Search",
    "SearchResult",
    "SearchSettings",
    "Solution",
    "Solver",
    "Weights",
    "batched",
    "evaluator",
    "export",
    "from_sb3",
    "from_state",
    "from_text",
    "make_agent",
    "named",
    "network_inputs",
]

__getattr__ = lazy_names(
    __name__,
    Architecture="networks.architecture",
    Network="networks.board",
    NetworkSpec="networks.architecture",
    Search="searching",
    batched="external.outside",
    evaluator="searching",
    from_sb3="external.sb3",
)
