"""The kernels of a search in batches: collect leaves from many trees, and take back what a network made of them."""

from typing import NamedTuple

import numpy as np

from bonspiel.agents.search.evaluators.state_stack import StateStack
from bonspiel.agents.search.puct.gumbel import Halving, next_edge
from bonspiel.agents.search.puct.roots import Roots, read_root
from bonspiel.agents.search.puct.steps import Selection, accept_proof, backup, expand, follow, rewind, select
from bonspiel.agents.search.puct.tree import EDGES, WALKS, Forest, Tree, add_root, has_luck, tree_in
from bonspiel.agents.search.reuse import NO_NODE, ROOT
from bonspiel.envs.core import MOVER, BoardGame, copy_state, sign_of
from bonspiel.envs.kernels import Array, i64, jit, kernel, search_kernel

_MASKED_MOVES_LOSE_IN = 1
"""A move that the mask leaves out is illegal, or no better than the others. It never holds up a proof."""


class Evaluation(NamedTuple):
    """A network's view of some unfinished positions, for their movers."""

    masks: Array
    """The moves worth searching: legal ones, and at least one."""
    logits: Array
    values: Array
    proofs: Array
    """+n for a sure win within n plies, -n for a sure loss, 0 if unknown. The mask then holds the moves to play."""


def empty_evaluation(positions: int, actions: int) -> Evaluation:
    return Evaluation(
        masks=np.empty((positions, actions), np.int8),
        logits=np.empty((positions, actions), np.float32),
        values=np.empty(positions, np.float32),
        proofs=np.empty(positions, np.int64),
    )


@jit
def copy_evaluation(source: Evaluation, source_row: int, target: Evaluation, target_row: int) -> None:
    for action in range(source.masks.shape[1]):
        target.masks[target_row, action] = source.masks[source_row, action]
    for action in range(source.logits.shape[1]):
        target.logits[target_row, action] = source.logits[source_row, action]
    target.values[target_row] = source.values[source_row]
    target.proofs[target_row] = source.proofs[source_row]


class Leaves(NamedTuple):
    """A row for each leaf that waits for the network."""

    states: Array
    trees: Array
    nodes: Array


class Quota(NamedTuple):
    """For each tree."""

    simulations: int
    leaves_per_step: int
    skips_forced_moves: bool


@kernel
def plant_roots(game: BoardGame, forest: Forest, roots: Array, leaves: Leaves) -> None:
    """Start a tree for each position, with its root as the one leaf that waits."""
    for number in range(len(roots)):
        tree = tree_in(forest, number)
        add_root(tree, sign_of(i64(roots[number, MOVER])))
        _add_pending(tree, ROOT, 1)
        leaves.trees[number] = number
        leaves.nodes[number] = ROOT


@search_kernel
def collect_leaves(
    stack: StateStack,
    forest: Forest,
    roots: Array,
    quota: Quota,
    selection: Selection,
    halving: Halving,
    leaves: Leaves,
    luck: int,
) -> int:
    """Returns the number of leaves, which is 0 once every search is done. `luck` seeds the walks, by their numbers."""
    count = 0
    for number in range(len(roots)):
        tree = tree_in(forest, number)
        stack.reset(roots[number])
        full_count = count + quota.leaves_per_step
        while count < full_count and not _is_done(tree, quota):
            if has_luck(tree):
                stack.seed_luck(luck + tree.used[WALKS])
            node = i64(ROOT)
            if len(halving.schedule):
                node = follow(tree, stack, node, next_edge(tree, halving, number))
            node = select(tree, stack, node, selection)
            if tree.nodes[node].is_proved:
                backup(tree, node, 0.0)
            elif tree.nodes[node].pending:
                break  # another walk of this step already ends here
            else:
                _add_pending(tree, node, 1)
                copy_state(stack.states[stack.top.ply], leaves.states[count])
                leaves.trees[count] = number
                leaves.nodes[count] = node
                count += 1
            tree.used[WALKS] += 1
            rewind(tree, stack, node)
    return count


@kernel
def take_evaluations(game: BoardGame, forest: Forest, leaves: Leaves, evaluation: Evaluation) -> None:
    for leaf in range(len(evaluation.values)):
        tree = tree_in(forest, leaves.trees[leaf])
        node = leaves.nodes[leaf]
        edges = tree.edges[tree.used[EDGES] :]
        count = 0
        for action in range(evaluation.masks.shape[1]):
            if evaluation.masks[leaf, action]:
                edges[count].action = action
                edges[count].prior = evaluation.logits[leaf, action]
                count += 1
        expand(tree, node, count, _MASKED_MOVES_LOSE_IN)
        accept_proof(tree.nodes[node], evaluation.proofs[leaf])
        _add_pending(tree, node, -1)
        backup(tree, node, evaluation.values[leaf])


@kernel
def read_roots(game: BoardGame, forest: Forest, roots: Roots) -> None:
    for number in range(len(roots.means)):
        read_root(tree_in(forest, number), roots, number)


@jit
def _is_done(tree: Tree, quota: Quota) -> bool:
    root = tree.nodes[ROOT]
    if quota.skips_forced_moves and root.edge_count == 1 and tree.used[WALKS] > 0:
        return True
    return root.is_proved or tree.used[WALKS] >= quota.simulations


@jit
def _add_pending(tree: Tree, node: int, change: int) -> None:
    while node != NO_NODE:
        tree.nodes[node].pending += change
        node = tree.nodes[node].parent
