"""Gomoku's agents."""

from bonspiel.agents import AgentProfile, Level, Weights
from bonspiel.agents.games.gomoku.chains_of_fours import find_threats
from bonspiel.agents.games.gomoku.expert import GomokuExpert
from bonspiel.envs.core import Array, Batch
from bonspiel.envs.gomoku.rules import Gomoku

_KINDS_FOR_ANY_SIZE = ("convnet", "lines", "windows")


class GomokuAgents(AgentProfile):
    easy = Level("alphabeta:depth=1", slip_rate=0.3)
    medium = Level("alphabeta:depth=2")

    def __init__(self, game: Gomoku) -> None:
        super().__init__(game)
        self.hard = Level("expert" if game.connect == 5 else "alphabeta:depth=3")

    def tactics(self, games: Batch, rows: Array, masks: Array) -> Array:
        return find_threats(self.game, games.states, rows, masks)

    def expert(self) -> type[GomokuExpert]:
        return GomokuExpert

    def accepts(self, weights: Weights) -> bool:
        # Only the expert can open a game of Swap2 with a network that knows nothing but cells.
        fits_any_size = weights.kind in _KINDS_FOR_ANY_SIZE and (weights.expert or not self.game.swap2)
        fits_the_board = super().accepts(weights) or fits_any_size
        return fits_the_board and isinstance(weights.game, Gomoku) and weights.game.connect == self.game.connect
