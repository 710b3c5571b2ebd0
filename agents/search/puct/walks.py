"""One simulation with a compiled evaluator. Threads lock the tree to walk down it and back, but not to rate a leaf."""

from typing import NamedTuple

import numpy as np

from bonspiel.agents.search.evaluators.contract import NO_MOVE
from bonspiel.agents.search.evaluators.for_puct import NOT_KNOWN_TO_LOSE, PuctEvaluator
from bonspiel.agents.search.meter import Meter, new_meter
from bonspiel.agents.search.puct.graph import count_walks, mean_of_children
from bonspiel.agents.search.puct.steps import Selection, accept_proof, backup, best_edge, expand, follow, try_to_prove
from bonspiel.agents.search.puct.tree import EDGE, EDGES, NO_CHILD, Tree, is_graph, is_lost, mark_proved
from bonspiel.agents.search.reuse import ROOT
from bonspiel.envs.core import BoardGame
from bonspiel.envs.kernels import Array, Record, i64, jit, u64
from bonspiel.envs.kernels.atomics import UNLOCKED, acquire, release

MOST_PLIES = 1024
"""Of a walk. An evaluator must call a line this long a draw."""
_FIRST_EDGES = 8
_WIDENING = 4
"""A node that comes to its last edge asks for this many times as many."""
_MOST_WIDENINGS = 2
_FIRST_LOOK = 32
_LOOK_FACTOR = 8
"""In a graph, a node with so many visits is worth more effort, and again each time that they grow so many times."""
_OTHERS_LOSE_TO_THE_REPLY = 2
"""The plies within which any move but a forced one loses."""
_FEWEST_VISITS_FOR_A_CAMP = 24
_STAYS_AT_A_CAMP = 5
_COUNTS = np.dtype(
    [
        ("plies", np.int64),
        ("evaluations", np.int64),
        ("camp", np.int64),  # the ply of the node that its next walks start from
        ("stays_left", np.int64),  # how many of them
    ]
)


class Walker(NamedTuple):
    """What is one thread's own, and the lock that they all share."""

    number: int
    """From 1 up."""
    threads: int
    """Those that share the tree."""
    lock: Array
    meter: Meter
    path: Array  # [ply] -> node
    edges: Array  # a leaf's, before the tree takes them
    counts: Record


def new_walkers(game: BoardGame, threads: int) -> list[Walker]:
    lock = np.full(1, UNLOCKED)
    return [
        Walker(
            number=1 + thread,
            threads=threads,
            lock=lock,
            meter=new_meter(),
            path=np.full(MOST_PLIES + 1, ROOT),
            edges=np.empty(game.action_count(), EDGE),
            counts=np.zeros(1, _COUNTS)[0],
        )
        for thread in range(threads)
    ]


@jit
def simulate(evaluator: PuctEvaluator, tree: Tree, walker: Walker, selection: Selection, noise: Array) -> None:
    """It plays through forced moves, whose positions are not worth a guess. The caller holds the lock."""
    value = 0.0
    # A tree keeps room for so many forced moves and widenings.
    forced_moves_left = len(noise) - 1
    widenings_left = _MOST_WIDENINGS
    while _walk_down(evaluator, tree, walker, selection, widenings_left > 0):
        leaf = walker.path[walker.counts.plies]
        had_edges = tree.nodes[leaf].edge_count
        widenings_left -= had_edges > 0
        wanted = len(noise) if leaf == ROOT else max(_FIRST_EDGES, _WIDENING * had_edges)
        effort = max(i64(tree.nodes[leaf].visits), i64(leaf == ROOT))
        wants_tactics = not had_edges or _is_due_another_look(tree, leaf)
        if wants_tactics and is_graph(tree):
            tree.positions[leaf].next_look = max(_FIRST_LOOK, _LOOK_FACTOR * effort)

        release(walker.lock)
        forced_move, proof = evaluator.tactics(effort) if wants_tactics else (i64(NO_MOVE), i64(0))
        is_forced = proof != 0 or (forced_move != NO_MOVE and forced_moves_left > 0)
        count = others_lose_in = 0
        if not is_forced:
            value = evaluator.value()
            walker.counts.evaluations += 1
            count, others_lose_in = evaluator.policy(walker.edges, wanted, effort)
        acquire(walker.lock, walker.number)

        if tree.nodes[leaf].is_proved or tree.nodes[leaf].edge_count != had_edges:
            continue  # another thread was quicker
        if is_forced:
            forced_moves_left -= 1
            _take_tactics(tree, leaf, forced_move, proof)
            continue
        _take_policy(tree, leaf, walker.edges[:count], others_lose_in, noise)
        if not had_edges:
            if is_graph(tree):
                tree.positions[leaf].guess = tree.nodes[leaf].sign * value
            break
    _walk_back(evaluator, tree, walker, value)


@jit
def _walk_down(evaluator: PuctEvaluator, tree: Tree, walker: Walker, selection: Selection, may_widen: bool) -> bool:
    """Go on from the end of the path. Returns whether the node that it stops at needs the evaluator."""
    node = walker.path[walker.counts.plies]
    while not tree.nodes[u64(node)].is_proved:
        here = tree.nodes[u64(node)]
        if not here.edge_count or (may_widen and _is_due_another_look(tree, node)):
            return True
        place = best_edge(tree, node, selection)
        edge = tree.edges[u64(here.first_edge + place)]
        if here.others_lose_in == NOT_KNOWN_TO_LOSE and may_widen:
            are_all_lost = edge.child != NO_CHILD and is_lost(here, tree.nodes[u64(edge.child)])
            if place == here.edge_count - 1 or are_all_lost or node == ROOT:
                return True
        node = follow(tree, evaluator, node, place)
        tree.nodes[u64(node)].pending += 1
        walker.counts.plies += 1
        walker.path[u64(walker.counts.plies)] = node
        if is_graph(tree) and tree.nodes[u64(node)].visits >= edge.walks:
            break  # other lines have led here more often than this one, so its mean will do
    return False


@jit
def _is_due_another_look(tree: Tree, node: int) -> bool:
    return is_graph(tree) and tree.nodes[u64(node)].visits >= tree.positions[u64(node)].next_look


@jit
def _take_tactics(tree: Tree, node: int, forced_move: int, proof: int) -> None:
    accept_proof(tree.nodes[node], proof)
    if forced_move != NO_MOVE:
        edge = tree.edges[tree.used[EDGES]]
        edge.action = forced_move
        edge.prior = 0
        expand(tree, node, i64(1), i64(_OTHERS_LOSE_TO_THE_REPLY))


@jit
def _take_policy(tree: Tree, leaf: int, listed: Array, others_lose_in: int, noise: Array) -> None:
    edges = tree.edges[tree.used[EDGES] :]
    for place in range(len(listed)):
        edges[place].action = listed[place].action
        edges[place].prior = listed[place].prior + (noise[listed[place].action] if leaf == ROOT else 0)
    expand(tree, leaf, len(listed), others_lose_in)
    if not len(listed):  # an evaluator need not notice a draw until no move is left
        mark_proved(tree.nodes[leaf], 0, 0)


@jit
def _walk_back(evaluator: PuctEvaluator, tree: Tree, walker: Walker, value: float) -> None:
    counts = walker.counts
    if not is_graph(tree):
        backup(tree, walker.path[counts.plies], value)
        _retreat(evaluator, tree, walker, i64(0))
        return
    if counts.stays_left:
        counts.stays_left -= 1
    elif walker.threads > 1:
        _choose_camp(tree, walker)
    camp = counts.camp if counts.stays_left else 0
    _back_up_graph(tree, walker.path[camp : counts.plies + 1])
    _retreat(evaluator, tree, walker, camp)
    if tree.nodes[walker.path[camp]].is_proved:
        return_to_root(evaluator, tree, walker)


@jit
def _choose_camp(tree: Tree, walker: Walker) -> None:
    """Threads slow each other down in the nodes near the root, so each starts several walks from a deeper one."""
    camp = 0
    for ply in range(1, walker.counts.plies):
        if tree.nodes[u64(walker.path[ply])].visits >= _FEWEST_VISITS_FOR_A_CAMP:
            camp = ply
    if camp:
        walker.counts.camp = camp
        walker.counts.stays_left = _STAYS_AT_A_CAMP
        count_walks(tree, walker.path[: camp + 1], _STAYS_AT_A_CAMP)


@jit
def return_to_root(evaluator: PuctEvaluator, tree: Tree, walker: Walker) -> None:
    """Leave the camp, if there is one."""
    if walker.counts.plies:
        walker.counts.stays_left = 0
        _back_up_graph(tree, walker.path[: walker.counts.plies + 1])
        _retreat(evaluator, tree, walker, i64(0))


@jit
def _retreat(evaluator: PuctEvaluator, tree: Tree, walker: Walker, plies: int) -> None:
    for ply in range(walker.counts.plies, plies, -1):
        tree.nodes[u64(walker.path[ply])].pending -= 1
        evaluator.pop()
    walker.counts.plies = plies


@jit
def _back_up_graph(tree: Tree, path: Array) -> None:
    is_proving = False
    for ply in range(len(path) - 1, -1, -1):
        node = path[ply]
        here = tree.nodes[u64(node)]
        if is_proving and not here.is_proved:
            try_to_prove(tree, node)
        is_proving = here.is_proved
        if ply < len(path) - 1 or not here.visits:  # a walk that ends at a known node adds nothing to it
            here.visits += 1
        here.total = here.visits * (here.result if here.is_proved else mean_of_children(tree, node))
