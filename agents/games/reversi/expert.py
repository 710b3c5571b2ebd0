"""Reversi's expert."""

import math
from collections.abc import Mapping
from dataclasses import replace

from bonspiel.agents import Analysis, SearchResult, Weights
from bonspiel.agents.games.reversi.evaluator import ReversiEvaluator
from bonspiel.agents.games.reversi.tables import tables_of
from bonspiel.agents.limits import Limits
from bonspiel.agents.networks import tuples
from bonspiel.agents.search.expert import Expert
from bonspiel.agents.search.pvs.root import Pvs, table_bits_for
from bonspiel.envs.core import Game
from bonspiel.envs.reversi.rules import Reversi


def telling_margin(game: Reversi) -> float:
    """An expected result is taken to be the tanh of the expected margin, in units of this many discs."""
    return game.size**2 / 5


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

    def analysis_of(self, result: SearchResult) -> Analysis:
        """A proof comes only from a search to the end of the game, which solves every move that it rates."""
        return replace(super().analysis_of(result), is_margin=True, is_exact=bool(result.proofs[0]))

    def outlook(self, analysis: Analysis) -> float | None:
        if analysis.plies or analysis.value is None:
            return super().outlook(analysis)
        return math.tanh(analysis.value / telling_margin(self.game))
