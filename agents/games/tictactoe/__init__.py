"""Tic-tac-toe's agents."""

from bonspiel.agents import Agent, AgentProfile, Level, Weights
from bonspiel.agents.games.tictactoe.q_table import QTableAgent


class TicTacToeAgents(AgentProfile):
    easy = Level("alphabeta:depth=1", slip_rate=0.95)
    medium = Level("perfect", slip_rate=0.4)
    hard = Level("perfect")

    def load_agent(self, weights: Weights, sims: int, sample: bool) -> Agent | None:
        return QTableAgent(weights, sims) if weights.kind == "table" else None
