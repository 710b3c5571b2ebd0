"""Reversi's expert."""

import math
from typing import Any

import numpy as np

from bonspiel.agents import Analysis
from bonspiel.agents.games.reversi import deepening
from bonspiel.agents.games.reversi.analysis import empty_cells, rate_moves
from bonspiel.agents.games.reversi.evaluation import evaluator_of
from bonspiel.agents.games.reversi.pvs import Searcher, new_searcher
from bonspiel.agents.networks import tuples
from bonspiel.agents.search.budget import Budget
from bonspiel.agents.search.expert import Expert, Findings
from bonspiel.agents.storage import Weights
from bonspiel.envs.core import Array, Batch
from bonspiel.envs.reversi.rules import Reversi

_NODES_A_SECOND, _NODES_AN_ENTRY, _TABLE_BITS = 10**7, 4, (10, 22)
"""They size the table, up to 128 MB."""


class ReversiExpert(Expert):
    """Its values are margins."""

    game: Reversi
    usual_nodes, value_scale = 500_000, 64

    def __init__(self, weights: Weights, ms: float = 0, nodes: int = 0) -> None:
        super().__init__(weights, ms, nodes)
        self.evaluator = evaluator_of(weights)

    @classmethod
    def reads(cls, game: Reversi, model: dict[str, Any]) -> bool:
        return game.size == 8 and model.get("kind") == tuples.KIND

    def outlook(self, analysis: Analysis) -> float | None:
        """A margin of a fifth of the board is nearly a sure win."""
        if analysis.plies or analysis.value is None:
            return super().outlook(analysis)
        return math.tanh(5 * analysis.value / self.value_scale)

    def new_memory(self, budget: Budget) -> Searcher:
        nodes = min(budget.nodes, self.seconds * _NODES_A_SECOND, 4 ** min(budget.depth + 4, 30))
        return new_searcher(self.evaluator, int(np.clip(int(nodes / _NODES_AN_ENTRY).bit_length(), *_TABLE_BITS)))

    def search(
        self, states: Array, budget: Budget, memory: Searcher, carries_on: bool = False, in_full: bool = False
    ) -> Findings:
        found = Findings.blank(self.game, len(states))
        deepening.search(self.game, memory, states, budget, carries_on, in_full, found)
        return found

    def analyse(self, games: Batch, row: int) -> Analysis:
        state = games.states[row]
        budget = self.budget()
        rated = rate_moves(self.game, self.new_memory(budget), state, budget)
        value = float(rated.margins[rated.best])
        plies = empty_cells(self.game, state) if rated.is_exact and value != 0 else None
        policy = np.zeros(self.game.action_count())
        policy[rated.best] = 1
        return Analysis(rated.best, value, plies, policy, rated.margins)
