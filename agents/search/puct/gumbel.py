"""The Gumbel root, from Danihelka et al., "Policy improvement by planning with Gumbel". Below it the search is PUCT."""

import functools
import math
from typing import NamedTuple

import numpy as np

from bonspiel.agents.search.puct.roots import Roots
from bonspiel.agents.search.puct.steps import is_lost
from bonspiel.agents.search.puct.tree import NO_CHILD, WALKS, Tree, edges_of
from bonspiel.agents.search.reuse import ROOT
from bonspiel.envs.kernels import Array, jit

_C_VISIT = 50.0
"""The paper's constant of that name."""
_LEAST_VALUE_RANGE = 0.1
"""The values of a root's moves are scaled to a range of 1, but smaller differences than this are not trusted."""
WORTH_OF_A_VISIT = 1e4
"""More than any logit and value add up to, so that the number of visits decides first."""
_PENALTY_FOR_A_PROVED_LOSS = 1e9
"""More than any number of visits is worth."""


class Halving(NamedTuple):
    schedule: Array  # [moves considered, simulation] -> the visits that the next move must have; empty for a PUCT root
    gumbels: Array  # [tree, action]
    q_scale: float


@functools.cache
def halving_schedule(most_considered: int, simulations: int) -> Array:
    """For each number of moves, the visits that the move picked for each simulation has had so far."""
    schedule = np.tile(np.arange(simulations), (most_considered + 1, 1))
    for considered in range(2, most_considered + 1):
        phases = math.ceil(math.log2(considered))
        remaining = considered
        visits = 0
        sequence: list[int] = []
        while len(sequence) < simulations:
            for _ in range(max(1, simulations // (phases * remaining))):
                sequence += [visits] * remaining
                visits += 1
            remaining = max(2, remaining // 2)
        schedule[considered] = sequence[:simulations]
    return schedule


@jit
def next_edge(tree: Tree, halving: Halving, number: int) -> int:
    """Sequential halving in tree `number`: the best of the moves that have had this round's visits, or the nearest."""
    root = tree.nodes[ROOT]
    considered = min(root.edge_count, len(halving.schedule) - 1)
    wanted_visits = halving.schedule[considered, tree.used[WALKS]]
    q_scale = halving.q_scale / max(_range_of_means(tree), _LEAST_VALUE_RANGE)

    best = 0
    best_score = -math.inf
    for place, edge in enumerate(tree.edges[edges_of(root)]):
        score = halving.gumbels[number, edge.action] + math.log(edge.prior)
        tries = 0
        if edge.child != NO_CHILD:
            child = tree.nodes[edge.child]
            tries = child.visits + child.pending
            mean = root.sign * child.total / max(child.visits, 1)
            score += (_C_VISIT + wanted_visits) * q_scale * mean
            if is_lost(root, child):
                score -= _PENALTY_FOR_A_PROVED_LOSS
        score -= WORTH_OF_A_VISIT * abs(tries - wanted_visits)
        if score > best_score:
            best = place
            best_score = score
    return best


@jit
def _range_of_means(tree: Tree) -> float:
    lowest = math.inf
    highest = -math.inf
    for edge in tree.edges[edges_of(tree.nodes[ROOT])]:
        child = tree.nodes[edge.child]
        if edge.child != NO_CHILD and child.visits:
            lowest = min(lowest, child.total / child.visits)
            highest = max(highest, child.total / child.visits)
    return highest - lowest


def completed_values(roots: Roots, own_values: Array) -> Array:
    """Each move's mean. One that was not tried gets the mixed value of the paper's appendix D."""
    was_tried = roots.visits > 0
    weights = roots.priors * was_tried
    visits = roots.visits.sum(axis=1)
    of_tried = visits * (weights * roots.move_means).sum(axis=1) / (weights.sum(axis=1) + 1e-30)
    mixed = (own_values + of_tried) / (1 + visits)
    return np.where(was_tried, roots.move_means, mixed[:, None])


def improved_logits(roots: Roots, values: Array, q_scale: float) -> Array:
    """The logits of the improved policy, given the completed values."""
    scale = (_C_VISIT + roots.visits.max(axis=1, keepdims=True)) * q_scale
    scale /= np.maximum(np.ptp(values, axis=1, keepdims=True), _LEAST_VALUE_RANGE)
    with np.errstate(divide="ignore"):
        return np.log(roots.priors) + scale * values
