"""Reversi's expert."""

import math
from collections.abc import Mapping

from bonspiel.agents import Analysis, Weights
from bonspiel.agents.games.reversi.evaluator import ReversiEvaluator
from bonspiel.agents.games.reversi.tables import tables_of
from bonspiel.agents.limits import Limits
from bonspiel.agents.networks import tuples
from bonspiel.agents.search.expert import Expert
from bonspiel.agents.search.pvs.root import Pvs, table_bits_for
from bonspiel.envs.core import Game
from bonspiel.envs.reversi.rules import Reversi


class ReversiExpert(Expert):
    """PVS over n-tuple tables. Its values are margins."""

    game: Reversi
    takes_depth = True
    usual_nodes = 500_000
    value_scale = 64

    def __init__(self, weights: Weights, limits: Limits) -> None:
        super().__init__(weights, limits)
        self._tables = tables_of(weights)

    @classmethod
    def reads(cls, game: Game, model: Mapping[str, object]) -> bool:
        return isinstance(game, Reversi) and game.size == 8 and model.get("kind") == tuples.KIND

    def new_search(self, limits: Limits, for_analysis: bool = False) -> Pvs:
        evaluators = [ReversiEvaluator.new(self.game, self._tables) for _ in range(self.threads)]
        return Pvs(evaluators, table_bits_for(limits))

    def outlook(self, analysis: Analysis) -> float | None:
        """A margin of a fifth of the board is nearly a sure win."""
        if analysis.plies or analysis.value is None:
            return super().outlook(analysis)
        return math.tanh(5 * analysis.value / self.value_scale)
