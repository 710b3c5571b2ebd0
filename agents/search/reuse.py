"""Reusing the part of a tree that is below the next position.

It serves any array of nodes with the fields `parent`, `action` and `visits`, in which the root is first and each node
comes after its parent.
"""

from typing import NamedTuple

import numpy as np

from bonspiel.envs.core import MOVER, BoardGame, copy_state
from bonspiel.envs.kernels import Array, cached, jit, kernel

ROOT = 0
NO_NODE = -1
"""The parent of the root."""


class Subtree(NamedTuple):
    kept: Array
    """The nodes from the new root down, in their old order."""
    places: Array
    """[old node] -> its place among those that are kept, or 0 if it is not one of them."""


def subtree_at(game: BoardGame, nodes: Array, root_state: Array, state: Array) -> Subtree | None:
    """The part of a tree below a position that follows its root, no later than the next turn of the root's mover."""
    # With luck, a line of moves does not say which position it leads to.
    if game.has_chance or not len(nodes):
        return None
    is_open = np.zeros(len(nodes), np.bool_)
    line = np.empty(len(nodes), np.int64)
    node = _find(game, nodes, root_state, state, is_open, line, np.empty_like(state), np.zeros(1, np.uint64))
    return None if node == NO_NODE else subtree(nodes["parent"], node)


def subtree(parents: Array, root: int) -> Subtree:
    kept = np.flatnonzero(_descends_from(np.ascontiguousarray(parents), int(root)))
    places = np.zeros(len(parents), np.int32)
    places[kept] = np.arange(len(kept))
    return Subtree(kept, places)


@kernel
def _find(
    game: BoardGame,
    nodes: Array,
    root_state: Array,
    wanted: Array,
    is_open: Array,
    line: Array,
    state: Array,
    chance: Array,
) -> int:
    """`is_open` marks the nodes whose children may be the one that is wanted."""
    is_open[ROOT] = True
    for node in range(1, len(nodes)):
        if is_open[nodes[node].parent]:
            copy_state(root_state, state)
            for ply in range(_line_to(nodes, node, line) - 1, -1, -1):
                game.play(state, line[ply], chance)
            if _are_equal(state, wanted):
                return node
            is_open[node] = state[MOVER] != root_state[MOVER]
    return NO_NODE


@jit
def _line_to(nodes: Array, node: int, line: Array) -> int:
    """Write the moves that lead to a node, last first, and return their number."""
    plies = 0
    while node != ROOT:
        line[plies] = nodes[node].action
        plies += 1
        node = nodes[node].parent
    return plies


@jit
def _are_equal(first: Array, second: Array) -> bool:
    for entry in range(len(first)):
        if first[entry] != second[entry]:
            return False
    return True


@cached
def _descends_from(parents: Array, root: int) -> Array:
    descends = np.zeros(len(parents), np.bool_)
    descends[root] = True
    for node in range(root + 1, len(parents)):
        descends[node] = descends[parents[node]]
    return descends
