"""Reversi's agents."""

import numpy as np

from bonspiel.agents import AgentProfile, Level
from bonspiel.agents.games.reversi.endgame import EndgameSolver
from bonspiel.agents.games.reversi.expert import ReversiExpert
from bonspiel.agents.games.reversi.wipeouts import find_wipeouts
from bonspiel.envs.core import Array, Batch
from bonspiel.envs.reversi.rules import Reversi


class ReversiAgents(AgentProfile):
    easy = Level("alphabeta:depth=1", slip_rate=0.5)
    medium = Level("alphabeta:depth=3")
    solver = EndgameSolver

    def __init__(self, game: Reversi) -> None:
        super().__init__(game)
        self.hard = Level("expert" if game.size == 8 else "alphabeta:depth=9")

    def expert(self) -> type[ReversiExpert]:
        return ReversiExpert

    def tactics(self, games: Batch, rows: Array, masks: Array) -> Array:
        find_wipeouts(self.game, games.states, rows, masks, proofs := np.zeros(len(rows), np.int64))
        return proofs
