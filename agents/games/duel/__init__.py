"""The duel's agents."""

from bonspiel.agents import AgentProfile, Level
from bonspiel.agents.games.duel.prover import Prover
from bonspiel.agents.games.duel.tablebase import TablebaseSolver


class DuelAgents(AgentProfile):
    easy = Level("alphabeta:depth=1")
    medium = Level("alphabeta:depth=2")
    hard = Level("alphabeta:depth=4")
    solver = TablebaseSolver
    prover = Prover
