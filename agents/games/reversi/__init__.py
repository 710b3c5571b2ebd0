"""Reversi's agents."""

import numpy as np

from bonspiel.agents import AgentProfile, Level
from bonspiel.agents.games.reversi.endgame import EndgameSolver
from bonspiel.agents.games.reversi.wipeouts import find_wipeouts
from bonspiel.envs.core import Array, Batch


class ReversiAgents(AgentProfile):
    easy = Level("alphabeta:depth=1", slip_rate=0.5)
    medium = Level("alphabeta:depth=3")
    hard = Level("alphabeta:depth=9")
    solver = EndgameSolver

    def tactics(self, games: Batch, rows: Array, masks: Array) -> Array:
        find_wipeouts(self.game, games.states, rows, masks, proofs := np.zeros(len(rows), np.int64))
        return proofs
