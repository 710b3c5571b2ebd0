"""Gomoku's expert."""

from typing import Any

import numpy as np

from bonspiel.agents.agent import Analysis
from bonspiel.agents.games.gomoku import proof_tree
from bonspiel.agents.games.gomoku.chains_of_fours import new_threat_board
from bonspiel.agents.games.gomoku.line_tables import line_tables, new_line_board
from bonspiel.agents.games.gomoku.proof_tree import Style, Tree
from bonspiel.agents.search.budget import Budget, new_meter
from bonspiel.agents.search.expert import Expert, Findings
from bonspiel.agents.storage import Weights
from bonspiel.envs.core import Array, Batch
from bonspiel.envs.gomoku.rules import Gomoku

_MOST_NODES, _USUAL_EDGES = 2**21, 10
"""A search ends when its tree is full, at 300 MB."""
_EXPLORATION, _CONTEMPT = 1.2, 0.6


class GomokuExpert(Expert):
    """Its nodes are simulations, and its values run from -1 to 1."""

    game: Gomoku
    usual_nodes = 20_000

    def __init__(self, weights: Weights, ms: float = 0, nodes: int = 0) -> None:
        super().__init__(weights, ms, nodes)
        self.tables, self.is_bounded = line_tables(weights, self.game.size), bool(weights.model["bounded_value"])

    @classmethod
    def reads(cls, game: Gomoku, model: dict[str, Any]) -> bool:
        return model.get("kind") == "lines"

    def new_memory(self, budget: Budget) -> Tree:
        cells = self.game.action_count()
        nodes = min(4 * budget.nodes, _MOST_NODES) + 4 * cells
        arrays = np.empty(nodes, proof_tree.NODE), np.empty(_USUAL_EDGES * nodes, proof_tree.EDGE)
        boards = new_threat_board(self.game), new_line_board(self.tables, self.game.size)
        return Tree(*arrays, np.zeros(3, np.int64), np.zeros(cells, np.int64), *boards, new_meter())

    def search(
        self, states: Array, budget: Budget, memory: Tree, carries_on: bool = False, in_full: bool = False
    ) -> Findings:
        carries_on = carries_on and proof_tree.carry_on(self.game, memory, states[0])
        noise = np.zeros((len(states), self.game.action_count()))
        style = Style(_EXPLORATION, 0.0 if in_full else _CONTEMPT, self.is_bounded, carries_on, in_full, noise)
        return self._search(states, budget, memory, style)

    def explore(self, states: Array, budget: Budget, memory: Tree, exploration: float, noise: Array) -> Findings:
        return self._search(states, budget, memory, Style(exploration, 0.0, self.is_bounded, False, False, noise))

    def analyse(self, games: Batch, row: int) -> Analysis:
        budget = self.budget()
        found = self.search(games.states[[row]], budget, self.new_memory(budget), in_full=True)
        best = int(found.actions[0])
        value = float(found.values[0])
        proof = int(found.proofs[0])
        # A proof holds for moves that the tree never visited: the one that wins, or all of them in a loss.
        move_values = found.action_values[0]
        if proof < 0:
            move_values[games.masks(np.array([row]))[0] != 0] = value
        elif proof > 0:
            move_values[best] = value
        visits = found.visits[0]
        visits[best] += 1
        return Analysis(best, value, abs(proof) or None, visits / visits.sum(), move_values)

    def _search(self, states: Array, budget: Budget, memory: Tree, style: Style) -> Findings:
        found = Findings.blank(self.game, len(states))
        proof_tree.search(self.game, self.tables, memory, states, budget, style, found)
        return found
