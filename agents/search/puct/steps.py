"""The steps of one simulation: select a leaf, expand it, and back its value up, proving results where possible."""

import math
from typing import NamedTuple

import numpy as np

from bonspiel.agents.search.evaluators.for_puct import NOT_KNOWN_TO_LOSE, PuctEvaluator
from bonspiel.agents.search.puct.graph import find_position, note_position
from bonspiel.agents.search.puct.outcomes import find_outcome, link_outcome
from bonspiel.agents.search.puct.tree import (
    EDGES,
    NO_CHILD,
    Tree,
    add_node,
    edges_of,
    has_luck,
    is_graph,
    is_lost,
    mark_proved,
)
from bonspiel.agents.search.reuse import NO_NODE, ROOT
from bonspiel.envs.core import sign_of
from bonspiel.envs.kernels import Array, Record, i64, jit, u64

_LOWEST_LOGIT = np.float32(-30)
"""Relative to the highest. It keeps every prior above zero."""
_PENALTY_FOR_A_PROVED_LOSS = 1e6
"""So large that such a move is selected only when all the others lose too."""
_LONGER_THAN_ANY_PROOF = 100_000
_VISITS_BEFORE_GROWTH = 200


class Selection(NamedTuple):
    exploration: float
    """PUCT's constant, where the root's mover is to move."""
    reply_exploration: float
    """The same for the other side."""
    untried_penalty: float
    """A move that has not been tried is taken to be worth this much less than its node: first-play urgency."""
    growth: float = 0.0
    """The share by which exploration grows with the logarithm of a node's visits."""


@jit
def select(tree: Tree, evaluator: PuctEvaluator, node: int, selection: Selection) -> int:
    """Walk down from a node to a leaf, which is proved or not yet expanded. The evaluator follows."""
    while tree.nodes[u64(node)].edge_count and not tree.nodes[u64(node)].is_proved:
        node = follow(tree, evaluator, node, best_edge(tree, node, selection))
    return node


@jit
def follow(tree: Tree, evaluator: PuctEvaluator, node: int, place: int) -> int:
    """Go along one of a node's edges to the node of the next position, which is added if it is new."""
    edges = tree.edges[edges_of(tree.nodes[u64(node)])]
    edge = edges[u64(place)]
    action = i64(edge.action)
    edge.walks += 1
    evaluator.push(action)
    if edge.child == NO_CHILD:
        if has_luck(tree):
            edge.child = add_node(tree, node, action, i64(tree.nodes[u64(node)].sign))
        elif is_graph(tree):
            edge.child = _transposition_of(tree, evaluator, node, action)
        else:
            edge.child = _add_position(tree, evaluator, node, action)
        _bring_likeliest_to_front(edges[place + 1 :])
    child = i64(edge.child)
    return _outcome_of(tree, evaluator, child, action) if has_luck(tree) else child


@jit
def _outcome_of(tree: Tree, evaluator: PuctEvaluator, move_node: int, action: int) -> int:
    key = evaluator.position_key()
    node = find_outcome(tree, move_node, key)
    if node == NO_CHILD:
        node = _add_position(tree, evaluator, move_node, action)
        link_outcome(tree, move_node, key, node)
    return node


@jit
def _transposition_of(tree: Tree, evaluator: PuctEvaluator, parent: int, action: int) -> int:
    key = evaluator.position_key()
    node = find_position(tree, key)
    if node == NO_CHILD:
        node = _add_position(tree, evaluator, parent, action)
        note_position(tree, node, key)
    return node


@jit
def _add_position(tree: Tree, evaluator: PuctEvaluator, parent: int, action: int) -> int:
    node = add_node(tree, parent, action, sign_of(evaluator.mover()))
    if evaluator.is_over():
        mark_proved(tree.nodes[node], evaluator.result(), 0)
    return node


@jit
def rewind(tree: Tree, evaluator: PuctEvaluator, node: int) -> None:
    """Take the evaluator from a node back to the root."""
    while node != ROOT:
        evaluator.pop()
        node = tree.nodes[u64(node)].parent
        if has_luck(tree):  # that was the move's own node
            node = tree.nodes[u64(node)].parent


@jit
def expand(tree: Tree, node: int, count: int, others_lose_in: int) -> None:
    """Give a node the first `count` of the tree's unused edges, whose actions and logits have been written.

    They replace any edges that it had.
    """
    edges = tree.edges[tree.used[EDGES] : tree.used[EDGES] + count]
    highest = np.float32(-math.inf)
    for edge in edges:
        highest = max(highest, edge.prior)
    total = 0.0
    for edge in edges:
        edge.child = NO_CHILD
        edge.walks = 0
        edge.prior = math.exp(max(edge.prior - highest, _LOWEST_LOGIT))
        total += edge.prior
    for edge in edges:
        edge.prior /= total

    here = tree.nodes[u64(node)]
    _bring_likeliest_to_front(edges[_keep_tried(tree.edges[edges_of(here)], edges) :])
    here.first_edge = tree.used[EDGES]
    here.edge_count = count
    here.others_lose_in = others_lose_in
    tree.used[EDGES] += count


@jit
def _keep_tried(old_edges: Array, edges: Array) -> int:
    """Give the tried moves their children and their places at the front again. Returns their number."""
    tried = 0
    for old in old_edges:
        for place in range(tried, len(edges) if old.child != NO_CHILD else 0):
            if edges[place].action == old.action:
                old.prior = edges[place].prior
                edges[place] = edges[tried]
                edges[tried] = old
                tried += 1
                break
    return tried


@jit
def accept_proof(node: Record, proof: int) -> None:
    """A proof is +n for the mover's win within n plies, -n for its loss, or 0 for neither."""
    if proof:
        mark_proved(node, np.sign(proof) * node.sign, abs(proof))


@jit
def backup(tree: Tree, leaf: int, value: float) -> None:
    """Count a visit from a leaf up to the root. `value` is for the leaf's mover, and is ignored if it is proved."""
    here = tree.nodes[u64(leaf)]
    value = float(here.result) if here.is_proved else here.sign * value
    is_proving = here.is_proved and not has_luck(tree)
    node = leaf
    while node != NO_NODE:
        here = tree.nodes[u64(node)]
        if is_proving and not here.is_proved:
            is_proving = try_to_prove(tree, node)
        here.visits += 1
        if here.is_proved:
            here.total = here.result * here.visits
        else:
            here.total += value
        node = here.parent


@jit
def best_edge(tree: Tree, node: int, selection: Selection) -> int:
    """PUCT's choice. Pending walks count as losses, which spreads the walks of one batch over different leaves."""
    here = tree.nodes[u64(node)]
    is_roots_mover = here.sign == tree.nodes[ROOT].sign
    exploration = selection.exploration if is_roots_mover else selection.reply_exploration
    visits = max(here.visits, 1)  # a node with a forced move is passed through before its first visit is counted
    reach = exploration * math.sqrt(visits + here.pending)
    if selection.growth and visits > _VISITS_BEFORE_GROWTH:
        reach *= 1 + selection.growth * math.log(visits / _VISITS_BEFORE_GROWTH)

    best = 0
    best_score = -math.inf
    for place in range(here.edge_count):
        edge = tree.edges[u64(here.first_edge + place)]
        if edge.child == NO_CHILD:
            # The untried edges come last, and the first of them has the highest prior.
            score = here.sign * here.total / visits - selection.untried_penalty + reach * edge.prior
            return place if score > best_score else best
        child = tree.nodes[u64(edge.child)]
        tries = child.visits + child.pending
        mean = (here.sign * child.total - child.pending) / tries
        score = mean + reach * edge.prior / (1 + (edge.walks if is_graph(tree) else tries))
        if is_lost(here, child):
            score -= _PENALTY_FOR_A_PROVED_LOSS
        if score > best_score:
            best = place
            best_score = score
    return best


@jit
def _bring_likeliest_to_front(edges: Array) -> None:
    """One step of a stable sort. Most nodes try few of their moves, so sorting them all would be wasted."""
    likeliest = 0
    for place in range(1, len(edges)):
        if edges[place].prior > edges[u64(likeliest)].prior:
            likeliest = place
    if likeliest == 0:
        return
    prior = edges[likeliest].prior
    child = edges[likeliest].child
    action = edges[likeliest].action
    for place in range(likeliest, 0, -1):
        edges[u64(place)] = edges[u64(place - 1)]
    edges[0].prior = prior
    edges[0].child = child
    edges[0].action = action


@jit
def try_to_prove(tree: Tree, node: int) -> bool:
    """A node is proved by one winning move, or once the results of all its moves are known."""
    here = tree.nodes[node]
    are_all_known = here.others_lose_in != NOT_KNOWN_TO_LOSE
    # The moves that have no edge are the first candidates.
    result = -i64(here.sign)
    plies = i64(here.others_lose_in)
    for edge in tree.edges[edges_of(here)]:
        child = tree.nodes[edge.child]
        if edge.child == NO_CHILD or not child.is_proved:
            are_all_known = False
        elif _rank(here.sign * child.result, child.plies + 1) > _rank(here.sign * result, plies):
            result = i64(child.result)
            plies = child.plies + 1
    if are_all_known or result == here.sign:
        mark_proved(here, result, plies)
    return here.is_proved


@jit
def _rank(result: int, plies: int) -> int:
    """Faster wins rank higher, and so do slower losses."""
    return result * (_LONGER_THAN_ANY_PROOF - plies)
