"""Reversi's agents."""

import numpy as np

from bonspiel.agents import AgentProfile, Level, Solver
from bonspiel.agents.games.reversi.endgame import USUAL_EMPTIES, EndgameSolver
from bonspiel.agents.games.reversi.expert import ReversiExpert
from bonspiel.agents.games.reversi.wipeouts import find_wipeouts
from bonspiel.envs.core import Array, Batch, Option, Range
from bonspiel.envs.reversi.rules import Reversi

_SOLVE = Option("solve", int, 0, Range(0, USUAL_EMPTIES))


class ReversiAgents(AgentProfile):
    easy = Level("alphabeta:depth=1", slip_rate=0.5)
    medium = Level("alphabeta:depth=3")
    solver = EndgameSolver
    quick_solver = "perfect:empties=20"

    def __init__(self, game: Reversi) -> None:
        super().__init__(game)
        self.hard = Level("expert" if game.size == 8 else "alphabeta:depth=9")

    def expert(self) -> type[ReversiExpert]:
        return ReversiExpert

    def endgame_solver(self, moves_left: int) -> Solver:
        return EndgameSolver(self.game, empties=_SOLVE.parse(moves_left))

    def tactics(self, games: Batch, rows: Array, masks: Array) -> Array:
        proofs = np.zeros(len(rows), np.int64)
        find_wipeouts(self.game, games.states, rows, masks, proofs)
        return proofs
