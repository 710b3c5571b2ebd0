"""The value of every move in a Reversi position. A search for the best move only bounds the others."""

from typing import NamedTuple

import numpy as np

from bonspiel.agents.games.reversi.deepening import next_stage, search_move
from bonspiel.agents.games.reversi.evaluation import DISC
from bonspiel.agents.games.reversi.pvs import EXACT, Searcher
from bonspiel.agents.search.budget import Budget
from bonspiel.envs.core import Array, Batch
from bonspiel.envs.reversi.rules import Reversi


class RatedMoves(NamedTuple):
    best: int
    margins: Array
    """[action]: for the mover, or NaN where the move is illegal."""
    is_exact: bool


def empty_cells(game: Reversi, state: Array) -> int:
    return game.cells(state).count("-")


def rate_moves(game: Reversi, searcher: Searcher, state: Array, budget: Budget) -> RatedMoves:
    """Deepen all the moves together, and give the last stage that they all finished.

    Each move may search the budget's nodes. They share its deadline.
    """
    games = Batch.holding(game, state[None])
    actions = np.flatnonzero(games.masks(games.rows)[0]).tolist()
    empties = empty_cells(game, state)
    values = dict.fromkeys(actions, 0)
    nodes_left = dict.fromkeys(actions, budget.nodes)
    depth = level = 0
    while level < EXACT:
        is_first = depth == 0
        depth, level = next_stage(searcher, empties, depth, level)
        if budget.depth < depth < empties:
            return _rated(game, values, is_exact=False)
        deeper = {}
        for action in sorted(values, key=values.__getitem__, reverse=True):
            # The first stage is never cut short, so that every move has a value.
            limits = Budget() if is_first else Budget(nodes_left[action], budget.deadline)
            deeper[action], nodes = search_move(game, searcher, state, action, values[action], depth, level, limits)
            if searcher.meter["is_stopped"]:
                return _rated(game, values, is_exact=False)
            nodes_left[action] -= nodes
        values = deeper
    return _rated(game, values, is_exact=True)


def _rated(game: Reversi, values: dict[int, int], is_exact: bool) -> RatedMoves:
    margins = np.full(game.action_count(), np.nan)
    for action, value in values.items():
        margins[action] = value / DISC
    return RatedMoves(max(values, key=values.__getitem__), margins, is_exact)
