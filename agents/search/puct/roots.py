"""Reading what a search has found out about its roots, and picking their moves."""

from typing import NamedTuple

import numpy as np

from bonspiel.agents.search.puct.tree import NO_CHILD, Tree, edges_of, has_luck, is_graph, is_lost
from bonspiel.agents.search.reuse import ROOT
from bonspiel.envs.kernels import Array, Record, jit

_LONGER_THAN_ANY_PROOF = 1e5


class Roots(NamedTuple):
    """A row for each root, and then a column for each action. Everything is for the root's mover."""

    means: Array
    """The root's mean value, or its result if that is proved."""
    is_proved: Array
    proofs: Array
    priors: Array
    """0 for a move that has no edge."""
    visits: Array
    move_means: Array
    """0 for a move that was not tried."""
    move_proofs: Array


def blank_roots(count: int, actions: int) -> Roots:
    shape = count, actions
    return Roots(
        means=np.zeros(count),
        is_proved=np.zeros(count, np.bool_),
        proofs=np.zeros(count, np.int64),
        priors=np.zeros(shape),
        visits=np.zeros(shape, np.int64),
        move_means=np.zeros(shape),
        move_proofs=np.zeros(shape, np.int64),
    )


@jit
def read_root(tree: Tree, roots: Roots, row: int) -> None:
    root = tree.nodes[ROOT]
    roots.means[row] = root.sign * _mean(root)
    roots.is_proved[row] = root.is_proved
    roots.proofs[row] = root.sign * root.result * root.plies
    for action in range(roots.priors.shape[1]):  # another thread may have read a root that had more edges
        roots.priors[row, action] = 0
    for edge in tree.edges[edges_of(root)]:
        roots.priors[row, edge.action] = edge.prior
        if edge.child != NO_CHILD:
            child = tree.nodes[edge.child]
            roots.visits[row, edge.action] = edge.walks if is_graph(tree) else child.visits
            roots.move_means[row, edge.action] = root.sign * _mean(child)
            if not has_luck(tree):
                roots.move_proofs[row, edge.action] = root.sign * child.result * (child.plies + 1)


@jit
def _mean(node: Record) -> float:
    return node.result if node.is_proved else node.total / node.visits


@jit
def lead_of_best_move(tree: Tree) -> int:
    """In walks, over the next one that is not lost. It is 0 if that one has the better mean."""
    root = tree.nodes[ROOT]
    most = second_most = 0
    mean = second_mean = -1.0
    for edge in tree.edges[edges_of(root)]:
        child = tree.nodes[edge.child]
        if edge.child == NO_CHILD or not child.visits or is_lost(root, child):
            continue
        own_mean = root.sign * child.total / child.visits
        if edge.walks > most:
            second_most, second_mean = most, mean
            most, mean = edge.walks, own_mean
        elif edge.walks > second_most:
            second_most, second_mean = edge.walks, own_mean
    return most - second_most if mean >= second_mean else 0


def allowed_by_proofs(roots: Roots) -> Array:
    """Only the fastest proved wins if there are any, or else whatever is not lost, or else the slowest losses."""
    ranks = np.sign(roots.move_proofs) * _LONGER_THAN_ANY_PROOF - roots.move_proofs
    ranks[roots.priors == 0] = -np.inf
    return ranks == ranks.max(axis=1, keepdims=True)


def tried_values(roots: Roots) -> Array:
    """Each move's mean, or NaN if it was not tried."""
    return np.where(roots.visits > 0, roots.move_means, np.nan)
