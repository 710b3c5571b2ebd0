"""The tree of PUCT, as preallocated arrays. Nodes and their edges lie in the order in which they were made."""

from typing import NamedTuple

import numpy as np

from bonspiel.agents.search.reuse import NO_NODE, ROOT, subtree_at
from bonspiel.envs.core import BoardGame
from bonspiel.envs.kernels import Array, Record, cached, jit, u64

NO_CHILD = ROOT
"""The root is nobody's child, so its number is free to mean this."""
NODE = np.dtype(
    [
        ("total", np.float32),  # the sum of its values for player 0, so that a sign follows from who moves
        ("visits", np.int32),
        ("parent", np.int32),
        ("action", np.int32),  # that led here
        ("first_edge", np.int32),
        ("edge_count", np.int16),  # 0 until it is expanded
        ("pending", np.int16),  # walks through here whose leaf is waiting for the network
        ("others_lose_in", np.int16),  # the plies within which every move that has no edge loses, if that is known
        ("plies", np.int16),  # to the end of the game, if proved
        ("sign", np.int8),  # of the player to move
        ("is_proved", np.bool_),
        ("result", np.int8),  # for player 0, if proved
    ],
    align=True,
)
EDGE = np.dtype(
    [
        ("prior", np.float32),
        ("child", np.int32),
        ("action", np.int32),
        ("walks", np.int32),  # along it, which in a graph may be fewer than its child's visits
    ],
    align=True,
)
POSITION = np.dtype([("key", np.uint64), ("guess", np.float32), ("next_look", np.int32)], align=True)
"""A guess is the evaluator's value for player 0. At `next_look` visits, the evaluator is asked again."""
OUTCOME = np.dtype([("key", np.uint64), ("lower", np.int32), ("higher", np.int32)], align=True)
NODES, EDGES, WALKS = range(3)
"""The entries of `Tree.used`."""


class Tree(NamedTuple):
    nodes: Array
    edges: Array
    used: Array  # how many nodes and edges are in use, and how many simulations have begun
    outcomes: Array  # [node] in a game with luck, and otherwise empty: see `outcomes.py`
    positions: Array  # [node] where transpositions are merged, and otherwise empty: see `graph.py`
    slots: Array  # a hash table of those nodes


class Forest(NamedTuple):
    """Many trees of one size. The arrays have a row for each."""

    nodes: Array
    edges: Array
    used: Array
    outcomes: Array
    positions: Array
    slots: Array


def new_forest(game: BoardGame, trees: int, nodes: int, edges: int, as_graphs: bool = False) -> Forest:
    return Forest(
        nodes=np.empty((trees, nodes), NODE),
        edges=np.empty((trees, edges), EDGE),
        used=np.zeros((trees, 3), np.int64),
        outcomes=np.empty((trees, nodes if game.has_chance else 0), OUTCOME),
        positions=np.empty((trees, nodes if as_graphs else 0), POSITION),
        slots=np.empty((trees, 1 << nodes.bit_length() if as_graphs else 0), np.uint32),
    )


@jit
def has_luck(tree: Tree) -> bool:
    """Nothing is proved in such a tree but the ends of games, since a move may have outcomes that it has not met."""
    return len(tree.outcomes) > 0


@jit
def is_graph(tree: Tree) -> bool:
    return len(tree.positions) > 0


@jit
def tree_in(forest: Forest, number: int) -> Tree:
    return Tree(
        forest.nodes[number],
        forest.edges[number],
        forest.used[number],
        forest.outcomes[number],
        forest.positions[number],
        forest.slots[number],
    )


@jit
def edges_of(node: Record) -> slice:
    """Where a node's edges lie in its tree. Code without reference counts could not return the edges themselves."""
    return slice(node.first_edge, node.first_edge + node.edge_count)


@jit
def add_root(tree: Tree, sign: int) -> None:
    """It empties the tree first."""
    tree.used[NODES] = 0
    tree.used[EDGES] = 0
    tree.used[WALKS] = 0
    add_node(tree, NO_NODE, 0, sign)


@jit
def add_node(tree: Tree, parent: int, action: int, sign: int) -> int:
    node = tree.used[NODES]
    tree.used[NODES] += 1
    new = tree.nodes[u64(node)]
    new.total = 0
    new.visits = 0
    new.parent = parent
    new.action = action
    new.first_edge = 0
    new.edge_count = 0
    new.pending = 0
    new.others_lose_in = 0
    new.plies = 0
    new.sign = sign
    new.is_proved = False
    new.result = 0
    if has_luck(tree):
        outcome = tree.outcomes[u64(node)]
        outcome.key = 0
        outcome.lower = NO_CHILD
        outcome.higher = NO_CHILD
    return node


@jit
def mark_proved(node: Record, result: int, plies: int) -> None:
    node.is_proved = True
    node.result = result
    node.plies = plies


@jit
def is_lost(parent: Record, child: Record) -> bool:
    """Whether the move from one to the other is proved to lose."""
    return child.is_proved and child.result == -parent.sign


@jit
def can_be_root(node: Record) -> bool:
    """Below the root, a lost node may lack the moves that would hold out longest."""
    mover_loses = node["is_proved"] and node["result"] == -node["sign"]
    return node["edge_count"] > 0 and not mover_loses


def reuse_tree(game: BoardGame, tree: Tree, root_state: Array, state: Array) -> bool:
    """Make the node of a later position the root, if the tree has one that is worth keeping."""
    found = subtree_at(game, tree.nodes[: tree.used[NODES]], root_state, state)
    if found is None or not can_be_root(tree.nodes[found.kept[0]]):
        return False
    _compact(tree, found.kept, found.places, np.argsort(tree.nodes["first_edge"][found.kept]))
    return True


@cached
def _compact(tree: Tree, kept: Array, places: Array, in_order_of_edges: Array) -> None:
    """Nodes and edges move only towards the front, and in order, so none is overwritten before it has moved."""
    for place in range(len(kept)):
        tree.nodes[place] = tree.nodes[kept[place]]
        tree.nodes[place].parent = places[tree.nodes[place].parent]
    tree.nodes[ROOT].parent = NO_NODE

    used_edges = 0
    for node in in_order_of_edges:
        here = tree.nodes[node]
        for edge in range(here.edge_count):
            tree.edges[used_edges + edge] = tree.edges[here.first_edge + edge]
            moved = tree.edges[used_edges + edge]
            moved.child = places[moved.child]
        here.first_edge = used_edges
        used_edges += here.edge_count

    tree.used[NODES] = len(kept)
    tree.used[EDGES] = used_edges
    tree.used[WALKS] = tree.nodes[ROOT].visits - 1
