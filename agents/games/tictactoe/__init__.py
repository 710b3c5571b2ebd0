"""Tic-tac-toe's agents."""

from bonspiel.agents import Agent, AgentProfile, Level, Solver, Weights
from bonspiel.agents.games.tictactoe.q_table import QTableAgent


class ThoroughSolver(Solver):
    def best_response_tries(self, agent: Agent) -> int:
        """The tree is so small that an agent which varies its move can be asked many times."""
        return 1 if agent.deterministic else 32


class TicTacToeAgents(AgentProfile):
    easy = Level("alphabeta:depth=1", slip_rate=0.95)
    medium = Level("perfect", slip_rate=0.4)
    hard = Level("perfect")
    solver = ThoroughSolver

    def load_agent(self, weights: Weights, sims: int, sample: bool) -> Agent | None:
        return QTableAgent(weights, sims) if weights.model.get("kind") == "table" else None
