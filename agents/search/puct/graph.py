"""Transpositions in the tree, which make it a graph: every line to a position shares that position's node.

A node then learns from walks that did not pass through its parent. So the parent's mean is not a running one, but is
worked out afresh from its children, each weighed by the walks along its edge.
"""

from bonspiel.agents.search.puct.tree import NO_CHILD, NODES, Tree, edges_of, is_lost
from bonspiel.envs.kernels import Array, i64, jit, u64

_WEIGHT_OF_A_LOST_MOVE = 1
"""However long it took to refute. Any more would drag down a node that has good moves too."""


@jit
def find_position(tree: Tree, key: int) -> int:
    """Its node, or `NO_CHILD`. The slots are never cleared, so a slot's node is checked."""
    node = i64(tree.slots[key & u64(len(tree.slots) - 1)])
    return node if node < tree.used[NODES] and tree.positions[u64(node)].key == key else NO_CHILD


@jit
def note_position(tree: Tree, node: int, key: int) -> None:
    """A position that loses its slot to another only misses its later transpositions."""
    tree.slots[key & u64(len(tree.slots) - 1)] = node
    tree.positions[u64(node)].key = key
    tree.positions[u64(node)].guess = 0


@jit
def count_walks(tree: Tree, path: Array, walks: int) -> None:
    """Add so many to the edges of a path and to the nodes that they leave. No mean changes."""
    for ply in range(len(path) - 1):
        here = tree.nodes[u64(path[ply])]
        here.total += walks * here.total / max(here.visits, 1)
        here.visits += walks
        for edge in tree.edges[edges_of(here)]:
            if edge.child == path[ply + 1]:
                edge.walks += walks
                break


@jit
def mean_of_children(tree: Tree, node: int) -> float:
    """For player 0. The node's own guess counts as one more child, unless its move is forced."""
    here = tree.nodes[u64(node)]
    weights = 1e-9 if here.edge_count == 1 else 1.0
    total = weights * tree.positions[u64(node)].guess
    for edge in tree.edges[edges_of(here)]:
        if edge.child == NO_CHILD:
            break
        child = tree.nodes[u64(edge.child)]
        if child.visits:  # or else another thread is still at its first visit
            mean = child.total / child.visits
            weight = _WEIGHT_OF_A_LOST_MOVE if is_lost(here, child) else edge.walks
            weights += weight
            total += weight * mean
    return total / weights
