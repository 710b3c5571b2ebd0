"""Luck in the tree. There a move's node only averages, and has a child for each position that the move has led to.

Those children form a binary search tree by their keys, so that a move with thousands of outcomes stays quick.
"""

from bonspiel.agents.search.puct.tree import NO_CHILD, Tree
from bonspiel.envs.kernels import i64, jit, u64


@jit
def find_outcome(tree: Tree, move_node: int, key: int) -> int:
    """The node of the position with this key, or `NO_CHILD`."""
    last = _last_on_the_way(tree, move_node, key)
    return last if last != move_node and tree.outcomes[u64(last)].key == key else NO_CHILD


@jit
def link_outcome(tree: Tree, move_node: int, key: int, node: int) -> None:
    last = tree.outcomes[u64(_last_on_the_way(tree, move_node, key))]
    if key < last.key:
        last.lower = node
    else:
        last.higher = node
    tree.outcomes[u64(node)].key = key


@jit
def _last_on_the_way(tree: Tree, move_node: int, key: int) -> int:
    """The node that has this key, or else the one that it would hang from. The move's own key is the lowest, 0."""
    node = move_node
    while True:
        here = tree.outcomes[u64(node)]
        following = i64(here.lower if key < here.key else here.higher)
        if following == NO_CHILD or (key == here.key and node != move_node):
            return node
        node = following
