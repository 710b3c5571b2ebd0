"""The one PVS and the one PUCT, on games that give them nothing but their rules."""

import numpy as np
import pytest
from helpers import random_games

from bonspiel.agents import Limits, make_agent
from bonspiel.agents.baselines import alphabeta
from bonspiel.agents.search.evaluators.for_pvs import MAX_PLIES
from bonspiel.agents.search.evaluators.state_stack import StateStack
from bonspiel.agents.search.puct.compiled import CompiledPuct
from bonspiel.agents.search.puct.steps import Selection
from bonspiel.agents.search.puct.tree import NODES, reuse_tree
from bonspiel.agents.search.pvs.root import Pvs
from bonspiel.envs.core import MOVER, children_of

GAME = "gomoku:size=5,connect=4"


class Clueless(StateStack):
    """Every position is level, and every legal move is as likely."""

    def value(self):
        return 0.0

    def policy(self, edges, wanted, effort):
        count = 0
        for action in range(self.game.action_count()):
            if self.game.is_legal(self.states[self.top.ply], action):
                edges[count].action = action
                edges[count].prior = 0
                count += 1
        return count, 1


def by_minimax(games, depth):
    """Each position's value and proof, as `SearchResult` gives them."""
    values = make_agent(f"minimax:depth={depth}", games.game).search(games, games.rows).values
    is_decided = alphabeta.is_decided(values)
    proofs = np.where(is_decided, np.sign(values) * (alphabeta.WIN - abs(values)), 0)
    return np.where(is_decided, np.sign(values), values).tolist(), proofs.tolist()


@pytest.mark.parametrize("depth", [1, 2, 3, 4])
def test_pvs_over_a_games_heuristic_is_minimax(depth):
    games = random_games(GAME, 40, 9)
    found = Pvs([StateStack.new(games.game, MAX_PLIES)], table_bits=12).run(games.states, Limits(depth=depth))
    assert (found.values.tolist(), found.proofs.tolist()) == by_minimax(games, depth)
    assert 0 < np.count_nonzero(found.proofs) < len(games)


def test_pvs_rates_every_move_as_minimax_does():
    games = random_games(GAME, 20, 5)
    found = Pvs([StateStack.new(games.game, MAX_PLIES)], table_bits=12).analyse(games.states, Limits(depth=3))
    children, parents, actions = children_of(games.game, games.states, games.masks(games.rows))
    values, _ = by_minimax(children, 2)
    assert (children.states[:, MOVER] != games.states[parents, MOVER]).all()
    assert (-found.action_values[parents, actions]).tolist() == values


def clueless_search(games, limits):
    return CompiledPuct([Clueless.new(games.game, MAX_PLIES)], limits, Selection(8.0, 8.0, 0.15), edges_a_leaf=40)


def test_compiled_puct_proves_small_trees_with_no_knowledge():
    games = random_games("tictactoe", 40, 4)
    found = clueless_search(games, Limits(nodes=4000)).run(games.states, Limits(nodes=4000), in_full=True)
    moves = make_agent("perfect", games.game).move_values(games.states)
    best = np.where(moves.legal, moves.values, -2).max(axis=1)
    assert found.values.tolist() == best.tolist() == moves.values[games.rows, found.actions].tolist()
    assert set(best) == {-1, 0, 1}


def lines_in(tree, node=0, line=()):
    """The visits of each line of moves below a node."""
    here = tree.nodes[node]
    found = {line: int(here["visits"])}
    for edge in tree.edges[here["first_edge"] :][: here["edge_count"]]:
        if edge["child"]:
            assert tree.nodes["parent"][edge["child"]] == node
            found |= lines_in(tree, edge["child"], (*line, int(edge["action"])))
    return found


@pytest.mark.parametrize("line", [(4,), (4, 0)])
def test_a_reused_tree_is_the_old_ones_branch(line):
    games = random_games("tictactoe", 1, 0)
    search = clueless_search(games, Limits(nodes=1000))
    search.run(games.states, Limits(nodes=1000))
    branch = {
        moves[len(line) :]: visits for moves, visits in lines_in(search.tree).items() if moves[: len(line)] == line
    }
    for action in line:
        games.play(games.rows, np.array([action]))
    assert len(branch) > 8
    assert reuse_tree(games.game, search.tree, games.start, games.states[0])
    assert lines_in(search.tree) == branch
    assert search.tree.used[NODES] == len(branch)
