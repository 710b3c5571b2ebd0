"""The compiled half of the guided search: many preallocated trees, grown in step.

`select_leaves` walks each tree to new leaves, an evaluator rates them all at once, and `expand_and_back_up` takes the
results. Sums of values are player 0's, so a sign follows from who moves. Wins and losses are proved where possible.
"""

import math
from typing import NamedTuple

import numpy as np

from bonspiel.agents.search.subtrees import subtree
from bonspiel.envs.core import ENDING, MOVER, RESULT, BoardGame, copy_state, sign_of
from bonspiel.envs.kernels import Array, jit, kernel

NODE = np.dtype(
    [
        ("total", np.float32),
        ("visits", np.int32),
        ("pending", np.int32),  # walks through here whose leaf is not yet evaluated
        ("parent", np.int32),
        ("edges", np.int16),  # 0 until evaluated
        ("plies", np.int16),  # to the end, if proved
        ("sign", np.int8),  # of the player to move
        ("proved", np.bool_),
        ("result", np.int8),  # for player 0, if proved
    ],
    align=True,
)
EDGE = np.dtype([("prior", np.float32), ("child", np.int32), ("action", np.int32)], align=True)
GUMBEL_VISITS = 50.0
"""c_visit of Danihelka et al., "Policy improvement by planning with Gumbel"."""
LEAST_VALUE_RANGE = 0.1
"""Gumbel search scales the values of a root's moves to a range of 1, but trusts no smaller differences."""
_UNTRIED_PENALTY = 0.2


class Evaluation(NamedTuple):
    """An evaluator's view of some unfinished positions, for their movers."""

    masks: Array
    """The moves worth searching: legal ones, and at least one."""
    logits: Array
    values: Array
    proofs: Array
    """+n for a sure win within n plies, -n for a sure loss, 0 if unknown. The mask then holds the moves to play."""


class Trees(NamedTuple):
    nodes: Array  # [tree, node]; node 0 is the root, so a child of 0 is none
    edges: Array  # [tree, node, edge]
    states: Array  # [tree, node]
    sizes: Array  # [tree]
    walks: Array  # [tree]: the simulations begun
    leaves: Array  # [leaf] -> tree, node
    proves: bool  # not in a game with luck, where a move's node is only one of its outcomes


class Selection(NamedTuple):
    simulations: int
    leaves_per_step: int
    exploration: float
    q_scale: float
    skips_forced_moves: bool
    halving: Array  # [moves considered, simulation] -> the visits that the next root move must have; empty for PUCT
    gumbels: Array  # [tree, action]


def new_trees(game: BoardGame, tree_count: int, simulations: int, leaves_per_step: int) -> Trees:
    shape, start = (tree_count, simulations + 1), game.start()
    nodes, edges = np.empty(shape, NODE), np.empty((*shape, game.action_count()), EDGE)
    (sizes, walks), leaves = np.zeros((2, tree_count), np.int64), np.zeros((tree_count * leaves_per_step, 2), np.int64)
    states = np.empty((*shape, len(start)), start.dtype)
    return Trees(nodes, edges, states, sizes, walks, leaves, proves=not game.has_chance)


def carry_on(trees: Trees, state: Array) -> bool:
    """Keep the part of the first tree that is below a later position, if that has been evaluated."""
    nodes, edges, states = (part[0, : trees.sizes[0]] for part in (trees.nodes, trees.edges, trees.states))
    same = np.flatnonzero((states == state).all(axis=1) & (nodes["edges"] > 0))
    if not len(same) or same[0] == 0:
        return False
    kept, places = subtree(nodes["parent"], same[nodes["visits"][same].argmax()])
    count, widest = len(kept), nodes["edges"][kept].max()
    nodes[:count], states[:count], edges[:count, :widest] = nodes[kept], states[kept], edges[kept, :widest]
    children, is_edge = edges["child"][:count, :widest], np.arange(widest) < nodes["edges"][:count, None]
    children[:], nodes["parent"][:count] = places[children * is_edge], places[nodes["parent"][:count]]
    nodes["parent"][0], trees.sizes[0], trees.walks[0] = -1, count, nodes["visits"][0] - 1
    return True


@kernel
def set_roots(game: BoardGame, trees: Trees, roots: Array) -> None:
    """Make each root the one leaf of its tree."""
    for tree in range(len(roots)):
        copy_state(roots[tree], trees.states[tree, 0])
        _start_node(trees.nodes[tree], 0, -1, roots[tree])
        trees.nodes[tree, 0].pending = 1
        trees.sizes[tree], trees.walks[tree] = 1, 0
        trees.leaves[tree, 0], trees.leaves[tree, 1] = tree, 0


@kernel
def select_leaves(
    game: BoardGame, trees: Trees, tree_count: int, selection: Selection, leaf_states: Array, chance: Array
) -> int:
    """Fill `leaf_states` and return their number, which is 0 once every search is done."""
    count = 0
    for tree in range(tree_count):
        nodes, first = trees.nodes[tree], count
        while count - first < selection.leaves_per_step and trees.walks[tree] < selection.simulations:
            if nodes[0].proved or (selection.skips_forced_moves and nodes[0].edges == 1 and trees.walks[tree] > 0):
                break
            node = _walk(game, trees, tree, selection, chance)
            if nodes[node].pending and not nodes[node].proved:
                break  # another walk of this step already ends here
            trees.walks[tree] += 1
            if nodes[node].proved:
                _back_up(nodes, trees.edges[tree], node, nodes[node].result, 0, trees.proves)
            else:
                copy_state(trees.states[tree, node], leaf_states[count])
                trees.leaves[count, 0], trees.leaves[count, 1] = tree, node
                count += 1
                while node >= 0:
                    nodes[node].pending += 1
                    node = nodes[node].parent
    return count


@kernel
def expand_and_back_up(game: BoardGame, trees: Trees, evaluation: Evaluation) -> None:
    masks, logits, values, proofs = evaluation
    for leaf in range(len(values)):
        tree, node = trees.leaves[leaf, 0], trees.leaves[leaf, 1]
        new, edges = trees.nodes[tree, node], trees.edges[tree, node]
        count, highest, total = 0, -math.inf, 0.0
        for action in range(masks.shape[1]):
            if masks[leaf, action]:
                edges[count].action, edges[count].child = action, 0
                count, highest = count + 1, max(highest, logits[leaf, action])
        for edge in range(count):
            edges[edge].prior = math.exp(np.float32(max(logits[leaf, edges[edge].action] - highest, -30.0)))
            total += edges[edge].prior
        for edge in range(count):
            edges[edge].prior /= total
        new.edges, value = count, values[leaf]
        if proofs[leaf]:
            value = np.sign(proofs[leaf])
            new.proved, new.result, new.plies = True, value * new.sign, abs(proofs[leaf])
        _back_up(trees.nodes[tree], trees.edges[tree], node, value * new.sign, 1, trees.proves)


@kernel
def read_roots(game: BoardGame, trees: Trees, priors: Array, visits: Array, means: Array, proofs: Array) -> None:
    """Fill the entries of each root's moves: means and proofs are for the root's mover."""
    for tree in range(len(priors)):
        root = trees.nodes[tree, 0]
        for edge in range(root.edges):
            link = trees.edges[tree, 0, edge]
            priors[tree, link.action] = link.prior
            if link.child:
                child = trees.nodes[tree, link.child]
                visits[tree, link.action] = child.visits
                means[tree, link.action] = root.sign * (child.result if child.proved else child.total / child.visits)
                if trees.proves and child.proved:
                    proofs[tree, link.action] = root.sign * child.result * (child.plies + 1)


@jit
def _start_node(nodes: Array, node: int, parent: int, state: Array) -> None:
    new = nodes[node]
    new.total, new.visits, new.pending, new.edges, new.plies = 0, 0, 0, 0, 0
    new.parent, new.sign, new.proved, new.result = parent, sign_of(state[MOVER]), state[ENDING] != 0, state[RESULT]


@jit
def _walk(game: BoardGame, trees: Trees, tree: int, selection: Selection, chance: Array) -> int:
    """Down to a node that is proved or not yet evaluated, which is added if it is new."""
    nodes, node = trees.nodes[tree], 0
    while nodes[node].edges and not nodes[node].proved:
        edges = trees.edges[tree, node]
        if node == 0 and len(selection.halving):
            considered = min(nodes[0].edges, len(selection.halving) - 1)
            wanted = selection.halving[considered, trees.walks[tree]]
            link = edges[_by_gumbel(nodes, edges, wanted, selection.gumbels[tree], selection.q_scale)]
        else:
            link = edges[_by_puct(nodes, edges, node, selection.exploration)]
        if not link.child:
            link.child = trees.sizes[tree]
            trees.sizes[tree] += 1
            state = trees.states[tree, link.child]
            copy_state(trees.states[tree, node], state)
            game.play(state, np.int64(link.action), chance)
            _start_node(nodes, link.child, node, state)
        node = link.child
    return node


@jit
def _is_lost(nodes: Array, node: int, child: int) -> bool:
    return child != 0 and nodes[child].proved and nodes[child].result == -nodes[node].sign


@jit
def _by_puct(nodes: Array, edges: Array, node: int, exploration: float) -> int:
    """Pending walks count as losses, which spreads the walks of one step over different leaves."""
    here = nodes[node]
    reach = exploration * math.sqrt(here.visits + here.pending)
    untried = here.sign * here.total / here.visits - _UNTRIED_PENALTY
    best, best_score = 0, -math.inf
    for edge in range(here.edges):
        score, child = untried + reach * edges[edge].prior, edges[edge].child
        if child:
            tries = nodes[child].visits + nodes[child].pending
            mean = (here.sign * nodes[child].total - nodes[child].pending) / tries
            score = mean + reach * edges[edge].prior / (1 + tries) - 1e6 * _is_lost(nodes, node, child)
        if score > best_score:
            best, best_score = edge, score
    return best


@jit
def _by_gumbel(nodes: Array, edges: Array, wanted_visits: int, gumbels: Array, q_scale: float) -> int:
    """Sequential halving: the best of the moves that have had this round's visits, or the nearest to that."""
    lowest, highest = math.inf, -math.inf
    for edge in range(nodes[0].edges):
        child = nodes[edges[edge].child]
        if edges[edge].child and child.visits:
            lowest, highest = min(lowest, child.total / child.visits), max(highest, child.total / child.visits)
    q_scale /= max(highest - lowest, LEAST_VALUE_RANGE)

    best, best_score = 0, -math.inf
    for edge in range(nodes[0].edges):
        score, child, tries = gumbels[edges[edge].action] + math.log(edges[edge].prior), edges[edge].child, 0
        if child:
            tries = nodes[child].visits + nodes[child].pending
            mean = nodes[0].sign * nodes[child].total / max(nodes[child].visits, 1)
            score += (GUMBEL_VISITS + wanted_visits) * q_scale * mean - 1e9 * _is_lost(nodes, 0, child)
        score -= 1e4 * abs(tries - wanted_visits)
        if score > best_score:
            best, best_score = edge, score
    return best


@jit
def _back_up(nodes: Array, edges: Array, node: int, value: float, was_pending: int, proves: bool) -> None:
    proving = proves and nodes[node].proved
    while node >= 0:
        here = nodes[node]
        proving = proving and (here.proved or _prove(nodes, edges[node], node))
        here.visits += 1
        here.pending -= was_pending
        here.total = here.result * here.visits if here.proved else here.total + value
        node = here.parent


@jit
def _prove(nodes: Array, edges: Array, node: int) -> bool:
    """A node is proved by one winning move, or by all its moves."""
    here, all_proved, best, best_rank = nodes[node], True, 0, -math.inf
    for edge in range(here.edges):
        child = edges[edge].child
        if child and nodes[child].proved:
            rank = here.sign * nodes[child].result * (1e5 - nodes[child].plies)
            if rank > best_rank:
                best, best_rank = child, rank
        else:
            all_proved = False
    if all_proved or best_rank > 0:
        here.proved, here.result, here.plies = True, nodes[best].result, nodes[best].plies + 1
    return here.proved
