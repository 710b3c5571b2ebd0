"""A tic-tac-toe agent that looks its moves up in a table of action values."""

import numpy as np

from bonspiel.agents import Agent, Analysis, Weights
from bonspiel.envs.core import MOVER, Batch, InputError
from bonspiel.envs.core.lines import CELLS
from bonspiel.envs.kernels import Array, jit

TABLE_SHAPE = (2, 3**9, 9)
"""Player, board and action."""
WIN_REWARD = 100.0


@jit
def board_number(state: Array) -> int:
    number = 0
    for cell in range(9):
        number = 3 * number + int(state[CELLS + cell])
    return number


class QTableAgent(Agent):
    deterministic = True

    def __init__(self, weights: Weights, sims: int) -> None:
        super().__init__(weights.game)
        if sims:
            raise InputError("sims is for networks, and this agent is a table")
        self.values = weights.arrays.get("values", np.empty(0))
        if self.values.shape != TABLE_SHAPE:
            raise InputError(f"the weights are damaged: a table has the shape {TABLE_SHAPE}")

    def _legal_values(self, games: Batch, rows: Array) -> Array:
        states = games.states[rows]
        values = self.values[states[:, MOVER], [board_number(state) for state in states]]
        return np.where(games.masks(rows), values, -np.inf)

    def act(self, games: Batch, rows: Array) -> Array:
        return self._legal_values(games, rows).argmax(axis=1)

    def analyse(self, games: Batch, row: int) -> Analysis:
        values = self._legal_values(games, np.array([row]))[0]
        best = int(values.argmax())
        values = np.where(np.isinf(values), np.nan, values / WIN_REWARD)
        return Analysis(best, float(values[best]), policy=np.eye(len(values))[best], move_values=values)
