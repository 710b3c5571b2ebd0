"""Gomoku's expert."""

from collections.abc import Mapping

from bonspiel.agents import Weights
from bonspiel.agents.games.gomoku.evaluator import GomokuEvaluator
from bonspiel.agents.games.gomoku.line_tables import line_tables
from bonspiel.agents.limits import Limits
from bonspiel.agents.search.expert import Expert
from bonspiel.agents.search.puct.batched import SearchSettings
from bonspiel.agents.search.puct.compiled import CompiledPuct
from bonspiel.envs.core import Game
from bonspiel.envs.gomoku.rules import Gomoku

_EXPLORATION = 1.2
_CONTEMPT = 0.6
"""Only in play. An analysis and self-play need true values."""


class GomokuExpert(Expert):
    """PUCT over a line network. Its nodes are simulations, and its values run from -1 to 1."""

    game: Gomoku
    usual_nodes = 20_000

    def __init__(self, weights: Weights, limits: Limits) -> None:
        super().__init__(weights, limits)
        self.tables = line_tables(weights, self.game.size)

    @classmethod
    def reads(cls, game: Game, model: Mapping[str, object]) -> bool:
        return model.get("kind") == "lines"

    def new_search(self, limits: Limits, for_analysis: bool = False) -> CompiledPuct:
        evaluator = GomokuEvaluator.new(self.game, self.tables, contempt=0 if for_analysis else _CONTEMPT)
        return CompiledPuct(evaluator, limits, _EXPLORATION)

    def new_self_play_search(self, settings: SearchSettings) -> CompiledPuct:
        evaluator = GomokuEvaluator.new(self.game, self.tables, contempt=0)
        return CompiledPuct(evaluator, Limits(nodes=settings.simulations), settings.exploration)
