"""The compiled half of KR-UCT (Yee, Lisý and Bowling): many preallocated trees of continuous shots, grown in step.

Shots in the tree are played without noise. The kernel stands in for it, by mixing each shot's results with those
of its neighbours. `select_leaves` walks to leaves, an evaluator rates them all at once, and `back_up` takes the values.
"""

import math
from typing import NamedTuple

import numpy as np

from bonspiel.agents.games.curling.aims import aim_of, write_action
from bonspiel.agents.games.curling.candidates import Candidates, candidate_shot, draw_shots
from bonspiel.agents.games.curling.win_probability import END_SCORES
from bonspiel.envs.core import copy_state, sign_of
from bonspiel.envs.curling.entries import END, SHOT, score_between
from bonspiel.envs.curling.game import Curling
from bonspiel.envs.kernels import Array, i64, jit, kernel, random_uniform, stack_matrix

NODE = np.dtype(
    [
        ("bearing", np.float32),  # these three are the shot that led here
        ("weight", np.float32),
        ("spin", np.float32),
        ("sibling", np.int32),  # the next child of the same parent, or 0 for none
        ("density", np.float32),  # W: the kernel-weighted walks through this shot and its siblings
        ("evidence", np.float32),  # W without the walks whose leaf is not yet evaluated
        ("smoothed", np.float32),  # the kernel-weighted sum of their values, for the team that throws first
        ("walks", np.int32),  # the simulations that have passed through this node
        ("visits", np.int32),  # those of them that have been backed up
        ("total", np.float32),  # the sum of their values
        ("parent", np.int32),
        ("child", np.int32),  # the newest child, or 0 for none
        ("children", np.int32),
        ("picks", np.int32),  # the number of shots that the policy offered here, or 0 until it is asked
    ],
    align=True,
)
_FAR = 18.0
"""Beyond this squared distance the kernel is about a ten-thousandth, and is taken as 0."""
_NEARBY = 2.0
"""New shots are tried within this distance of the selected one, where K > gamma = exp(-2)."""
_SAMPLES = 3
"""A new shot is the least explored of this many random ones."""
_SCORE_COUNT = len(END_SCORES)
_SCORED_PER_STEP = 16
"""The last stone's walks need no evaluator, so they pause this often to let the caller look at its clock."""
_MUST_WAIT = -1
"""A descent returns this in place of a node if it can go no further until some leaves are evaluated."""


class Trees(NamedTuple):
    nodes: Array  # [tree, node]; node 0 is the root
    states: Array  # [tree, node]
    scores: Array  # [tree, node, score]: the sum of the distributions that were backed up through it
    picks: Array  # [tree, node, pick] -> a shot among the candidates
    sizes: Array  # [tree] -> the number of nodes in use
    utilities: Array  # [tree, score]
    streams: Array  # [tree]


class Selection(NamedTuple):
    simulations: int
    leaves_per_step: int
    exploration: float  # C
    widening: float  # a walk goes deeper while a node's walks are under this times its children squared
    depth: int  # in shots
    width: float  # of the kernel
    smooths: bool  # without this it is plain UCT


def new_trees(roots: Array, utilities: Array, streams: Array, simulations: int, picks: int) -> Trees:
    shape = len(roots), simulations + 1
    nodes = np.zeros(shape, NODE)
    nodes["parent"][:, 0] = -1
    states = np.empty((*shape, roots.shape[1]))
    states[:, 0] = roots
    return Trees(
        nodes=nodes,
        states=states,
        scores=np.zeros((*shape, _SCORE_COUNT), np.float32),
        picks=np.empty((*shape, picks), np.int16),
        sizes=np.ones(len(roots), int),
        utilities=utilities,
        streams=streams,
    )


@kernel
def select_leaves(
    game: Curling, trees: Trees, selection: Selection, candidates: Candidates, leaves: Array, closed: Array
) -> tuple[int, int, int]:
    """List, by tree and node, the leaves that need a value and the nodes that need a policy. `game` has no noise.

    It returns how many there are of each, and how many walks it backed up itself because they finished the end.
    """
    leaf_count = 0
    closed_count = 0
    scored_count = 0
    for tree in range(len(trees.nodes)):
        nodes = trees.nodes[tree]
        first_leaf = leaf_count
        most_scored = scored_count + _SCORED_PER_STEP
        while leaf_count < first_leaf + selection.leaves_per_step and nodes[0].walks < selection.simulations:
            # A pause with no leaf waiting leaves the search as it would have been.
            if scored_count >= most_scored and leaf_count == first_leaf:
                break
            node = _descend(game, trees, tree, selection, candidates)
            if node == _MUST_WAIT:
                break
            needs_policy = node == 0 or nodes[node].walks > 0
            if needs_policy:
                closed[closed_count, 0] = tree
                closed[closed_count, 1] = node
                closed_count += 1
                break
            _begin_visit(nodes, node, selection)
            if _ends_the_end(trees, tree, node):
                certain = stack_matrix(1, _SCORE_COUNT)[0]
                write_score(trees.states[tree, 0], trees.states[tree, node], certain)
                _back_up(trees, tree, node, certain, selection)
                scored_count += 1
            else:
                leaves[leaf_count, 0] = tree
                leaves[leaf_count, 1] = node
                leaf_count += 1
    return leaf_count, closed_count, scored_count


@kernel
def back_up(game: Curling, trees: Trees, selection: Selection, leaves: Array, distributions: Array) -> None:
    for leaf in range(len(distributions)):
        _back_up(trees, leaves[leaf, 0], leaves[leaf, 1], distributions[leaf], selection)


@kernel
def open_nodes(game: Curling, trees: Trees, closed: Array, logits: Array, at_root: int, below: int) -> None:
    """Draw each node's first shots from its policy."""
    for row in range(len(logits)):
        tree = closed[row, 0]
        node = closed[row, 1]
        picks = below if node else at_root
        trees.nodes[tree, node].picks = picks
        draw_shots(logits[row], trees.streams[tree], trees.picks[tree, node], picks)


@jit
def _ends_the_end(trees: Trees, tree: int, node: int) -> bool:
    """Whether a node's shot was the last of the end, so that its score is known. The search stops there."""
    return trees.states[tree, node, END] != trees.states[tree, 0, END]


@jit
def write_score(before: Array, after: Array, distribution: Array) -> None:
    """The score of the end that lies between two states, as a distribution."""
    score = score_between(before, after)
    for index in range(len(distribution)):
        distribution[index] = END_SCORES[index] == score


@jit
def likeness(nodes: Array, node: int, bearing: float, weight: float, spin: float, width: float) -> float:
    """K, the Gaussian kernel between a node's shot and another. It is 0 for shots of opposite spins."""
    squared = ((nodes[node].bearing - bearing) ** 2 + (nodes[node].weight - weight) ** 2) / width**2
    if squared < _FAR and nodes[node].spin == spin:
        return math.exp(np.float32(-squared / 2))
    return 0.0


@jit
def _share(nodes: Array, one: int, other: int, selection: Selection) -> float:
    """How much a result of one shot counts for a sibling."""
    if not selection.smooths:
        return 1.0 if one == other else 0.0
    return likeness(nodes, one, nodes[other].bearing, nodes[other].weight, nodes[other].spin, selection.width)


@jit
def select(nodes: Array, node: int, sign: int, exploration: float) -> int:
    """The child with the highest value + C * sqrt(log(sum of W) / W), or 0 if none has a value yet."""
    total_density = 0.0
    child = nodes[node].child
    while child:
        total_density += nodes[child].density
        child = nodes[child].sibling
    bonus = exploration * math.sqrt(math.log(max(total_density, 1.0)))

    best = 0
    best_score = -math.inf
    child = nodes[node].child
    while child:
        if nodes[child].visits:
            value = sign * nodes[child].smoothed / nodes[child].evidence
            score = value + bonus / math.sqrt(nodes[child].density)
            if score > best_score:
                best = child
                best_score = score
        child = nodes[child].sibling
    return best


@jit
def _descend(game: Curling, trees: Trees, tree: int, selection: Selection, candidates: Candidates) -> int:
    """Walk down from the root, and return a new node, or one that needs its policy, or _MUST_WAIT.

    A node first tries each of its policy's picks. After that it goes down to its best child, or widens with a new
    shot near that child's.
    """
    nodes = trees.nodes[tree]
    node = 0
    depth = 1
    while nodes[node].picks:
        state = trees.states[tree, node]
        children = nodes[node].children
        if children < nodes[node].picks:
            shot = i64(trees.picks[tree, node, children])
            aim, spin = candidate_shot(game.ice_in(state), candidates, state, shot, 1.0)
        else:
            child = select(nodes, node, sign_of(int(state[SHOT]) % 2), selection.exploration)
            if not child:
                return _MUST_WAIT
            has_replies = depth < selection.depth and not _ends_the_end(trees, tree, child)
            if has_replies and nodes[node].walks < selection.widening * children**2:
                node = child
                depth += 1
                continue
            aim = _least_dense(game, nodes, child, selection, trees.streams[tree])
            spin = nodes[child].spin
        return _expand(game, trees, tree, node, aim, spin, selection)
    return node


@jit
def _least_dense(game: Curling, nodes: Array, selected: int, selection: Selection, stream: Array) -> complex:
    """Sample some aims near the selected node's, and return the one that its siblings cover least."""
    heaviest = aim_of(game.ice(), 0.0, 1.0).imag
    spin = nodes[selected].spin
    parent = nodes[selected].parent
    best = 0j
    least = math.inf
    for _ in range(_SAMPLES):
        radius = _NEARBY * selection.width * math.sqrt(random_uniform(stream))
        angle = 2 * math.pi * random_uniform(stream)
        bearing = nodes[selected].bearing + radius * math.cos(angle)
        weight = min(nodes[selected].weight + radius * math.sin(angle), heaviest)
        density = 0.0
        other = nodes[parent].child
        while other:
            density += nodes[other].walks * likeness(nodes, other, bearing, weight, spin, selection.width)
            other = nodes[other].sibling
        if density < least:
            best = complex(bearing, weight)
            least = density
    return best


@jit
def _expand(
    game: Curling, trees: Trees, tree: int, parent: int, aim: complex, spin: float, selection: Selection
) -> int:
    """Add a child for a shot, play the shot, and return the new node."""
    node = trees.sizes[tree]
    trees.sizes[tree] += 1
    _link_child(trees.nodes[tree], parent, node, aim, spin)
    _inherit_from_siblings(trees.nodes[tree], node, selection)
    action = stack_matrix(1, 3)[0]
    write_action(game.ice_in(trees.states[tree, parent]), aim, spin, action)
    copy_state(trees.states[tree, parent], trees.states[tree, node])
    game.play(trees.states[tree, node], action, trees.streams[tree])
    return node


@jit
def _link_child(nodes: Array, parent: int, node: int, aim: complex, spin: float) -> None:
    nodes[node].bearing = aim.real
    nodes[node].weight = aim.imag
    nodes[node].spin = spin
    nodes[node].parent = parent
    nodes[node].sibling = nodes[parent].child
    nodes[parent].child = node
    nodes[parent].children += 1


@jit
def _inherit_from_siblings(nodes: Array, node: int, selection: Selection) -> None:
    """Start a new node's kernel-weighted sums from the walks that its siblings have had."""
    new = nodes[node]
    other = new.sibling
    while other:
        share = _share(nodes, other, node, selection)
        new.density += share * nodes[other].walks
        new.evidence += share * nodes[other].visits
        new.smoothed += share * nodes[other].total
        other = nodes[other].sibling


@jit
def _begin_visit(nodes: Array, node: int, selection: Selection) -> None:
    """Count a walk to a leaf before its value is known, so that the next walks of this step go elsewhere."""
    nodes[0].walks += 1
    while node:
        nodes[node].walks += 1
        other = nodes[nodes[node].parent].child
        while other:
            nodes[other].density += _share(nodes, other, node, selection)
            other = nodes[other].sibling
        node = nodes[node].parent


@jit
def _back_up(trees: Trees, tree: int, node: int, distribution: Array, selection: Selection) -> None:
    nodes = trees.nodes[tree]
    value = 0.0
    for score in range(len(distribution)):
        value += distribution[score] * trees.utilities[tree, score]
    while node:
        nodes[node].visits += 1
        nodes[node].total += value
        for score in range(len(distribution)):
            trees.scores[tree, node, score] += distribution[score]
        other = nodes[nodes[node].parent].child
        while other:
            share = _share(nodes, other, node, selection)
            nodes[other].evidence += share
            nodes[other].smoothed += share * value
            other = nodes[other].sibling
        node = nodes[node].parent


@kernel
def decide(game: Curling, trees: Trees, selection: Selection, caution: float, actions: Array, scores: Array) -> None:
    """Each root's shot with the best lower bound, and its kernel-weighted distribution of scores."""
    for tree in range(len(trees.nodes)):
        nodes = trees.nodes[tree]
        sign = sign_of(int(trees.states[tree, 0, SHOT]) % 2)
        best = select(nodes, 0, sign, -caution)
        aim = complex(nodes[best].bearing, nodes[best].weight)
        write_action(game.ice_in(trees.states[tree, 0]), aim, nodes[best].spin, actions[tree])
        other = nodes[0].child
        while other:
            share = _share(nodes, other, best, selection) / nodes[best].evidence
            for score in range(scores.shape[1]):
                scores[tree, score] += share * trees.scores[tree, other, score]
            other = nodes[other].sibling
