"""A tic-tac-toe agent that looks its moves up in a table."""

import numpy as np

from bonspiel.agents.agent import Agent, Analysis
from bonspiel.agents.storage import Weights
from bonspiel.envs.compiling import Array, jit
from bonspiel.envs.contract import MOVER
from bonspiel.envs.errors import InputError
from bonspiel.envs.games import Games
from bonspiel.envs.lines import CELLS
from bonspiel.envs.tictactoe.rules import TicTacToe

TABLE_SHAPE = (2, 3**9, 9)
"""Player, board and action."""
WIN_REWARD = 100.0


@jit
def board_number(state: Array) -> int:
    number = 0
    for cell in range(9):
        number = 3 * number + int(state[CELLS + cell])
    return number


class TableAgent(Agent):
    deterministic = True

    def __init__(self, weights: Weights) -> None:
        super().__init__(weights.game)
        self.values = weights.arrays.get("values", np.empty(0))
        if not isinstance(self.game, TicTacToe) or self.values.shape != TABLE_SHAPE:
            raise InputError(f"the weights are damaged: a table is for tictactoe, and has the shape {TABLE_SHAPE}")

    def _legal_values(self, games: Games, rows: Array) -> Array:
        states = games.states[rows]
        values = self.values[states[:, MOVER], [board_number(state) for state in states]]
        return np.where(games.observe(rows, games.movers(rows))[1], values, -np.inf)

    def act(self, games: Games, rows: Array) -> Array:
        return self._legal_values(games, rows).argmax(axis=1)

    def analyse(self, games: Games, row: int) -> Analysis:
        values = self._legal_values(games, np.array([row]))[0]
        values, best = np.where(np.isinf(values), np.nan, values / WIN_REWARD), int(values.argmax())
        return Analysis(best, float(values[best]), None, np.eye(len(values))[best], values)
