"""Keeping part of a tree for the next move. In all our trees a node comes after its parent, and 0 is no child."""

import numpy as np

from bonspiel.envs.kernels import Array, cached


def subtree(parents: Array, root: int) -> tuple[Array, Array]:
    """The nodes from `root` down, in order, and each old node's place among them. That is 0 for the rest."""
    kept = np.flatnonzero(_descends(np.ascontiguousarray(parents), int(root)))
    places = np.zeros(len(parents), np.int32)
    places[kept] = np.arange(len(kept))
    return kept, places


@cached
def _descends(parents: Array, root: int) -> Array:
    descends = np.zeros(len(parents), np.bool_)
    descends[root] = True
    for node in range(root + 1, len(parents)):
        descends[node] = descends[parents[node]]
    return descends
