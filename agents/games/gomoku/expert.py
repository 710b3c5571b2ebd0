"""Gomoku's expert."""

from collections.abc import Mapping

import numpy as np

from bonspiel.agents import Analysis, Weights
from bonspiel.agents.games.gomoku.evaluator import GomokuEvaluator
from bonspiel.agents.games.gomoku.line_tables import line_tables
from bonspiel.agents.games.gomoku.swap2 import opening_move
from bonspiel.agents.limits import Limits
from bonspiel.agents.search.expert import Expert
from bonspiel.agents.search.puct.batched import SearchSettings
from bonspiel.agents.search.puct.compiled import CompiledPuct
from bonspiel.agents.search.puct.steps import Selection
from bonspiel.envs.core import Array, Batch, Game
from bonspiel.envs.gomoku.rules import Gomoku

_SELECTION = Selection(exploration=1.35, reply_exploration=1.35, untried_penalty=0.15, growth=0.3)
_EDGES_A_LEAF = 24
"""On average, with room to spare."""
_CONTEMPT = 0.6
"""Only in play. An analysis and self-play need true values."""


class GomokuExpert(Expert):
    """PUCT over a line network. Its nodes are simulations, and its values run from -1 to 1."""

    game: Gomoku
    usual_nodes = 20_000
    allowance = 4  # it can run up more debt, since a game ends with many moves that are proved and take no time

    def __init__(self, weights: Weights, limits: Limits) -> None:
        super().__init__(weights, limits)
        self.tables = line_tables(weights)
        if self.game.swap2:  # it varies its offers
            self.deterministic = self.deterministic_without_clock = False

    @classmethod
    def reads(cls, game: Game, model: Mapping[str, object]) -> bool:
        return model.get("kind") in ("lines", "windows")

    def choose(self, games: Batch, rows: Array) -> Array:
        is_opening = np.array([self.game.is_in_opening(state) for state in games.states[rows]], bool)
        actions = games.new_actions(len(rows))
        actions[is_opening] = [self.analyse(games, row).best for row in rows[is_opening]]
        actions[~is_opening] = super().choose(games, rows[~is_opening])
        return actions

    def analyse(self, games: Batch, row: int) -> Analysis:
        if not self.game.is_in_opening(games.states[row]):
            return super().analyse(games, row)
        limits = self.limits_now()
        return opening_move(games, row, limits, self.new_search(limits, for_analysis=True).analyse)

    def analyse_move(self, games: Batch, row: int, action: int) -> Analysis:
        if self.game.is_in_opening(games.states[row]):
            return self.analyse(games, row)
        return super().analyse_move(games, row, action)

    def new_search(self, limits: Limits, for_analysis: bool = False) -> CompiledPuct:
        return self._new_tree_search(limits, _SELECTION, contempt=0 if for_analysis else _CONTEMPT)

    def new_self_play_search(self, settings: SearchSettings) -> CompiledPuct:
        exploration = float(settings.exploration)
        selection = _SELECTION._replace(exploration=exploration, reply_exploration=exploration)
        return self._new_tree_search(Limits(nodes=settings.simulations), selection, contempt=0)

    def _new_tree_search(self, limits: Limits, selection: Selection, contempt: float) -> CompiledPuct:
        evaluators = [GomokuEvaluator.new(self.game, self.tables, contempt) for _ in range(self.threads)]
        return CompiledPuct(evaluators, limits, selection, _EDGES_A_LEAF)
