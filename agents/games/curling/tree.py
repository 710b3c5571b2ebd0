"""The compiled half of KR-UCT (Yee, Lisý and Bowling): many preallocated trees of continuous shots, grown in step.

Shots in the tree are played without noise. The kernel stands in for it, by mixing each shot's results with those
of its neighbours. `select_leaves` walks to leaves, an evaluator rates them all at once, and `back_up` takes the values.
"""

import math
from typing import NamedTuple

import numpy as np

from bonspiel.agents.games.curling.aims import aim_of, write_action
from bonspiel.agents.games.curling.candidates import Candidates, candidate_shot
from bonspiel.agents.games.curling.win_probability import END_SCORES
from bonspiel.envs.core import copy_state, sign_of
from bonspiel.envs.curling.game import Curling
from bonspiel.envs.curling.rules import SHOT, score_between
from bonspiel.envs.kernels import Array, i64, jit, kernel, stack_matrix, uniform

NODE = np.dtype(
    [
        ("bearing", np.float32),  # of the shot that led here
        ("weight", np.float32),
        ("spin", np.float32),
        ("sibling", np.int32),  # the next; 0 for none
        ("density", np.float32),  # W: the kernel-weighted walks through this shot and its siblings
        ("evidence", np.float32),  # the same, without the walks whose leaf is not yet evaluated
        ("smoothed", np.float32),  # their kernel-weighted values, for the team that throws first
        ("walks", np.int32),
        ("visits", np.int32),
        ("total", np.float32),
        ("parent", np.int32),
        ("child", np.int32),  # the newest; 0 for none
        ("children", np.int32),
        ("picks", np.int32),  # the shots that the policy offered here; 0 until it is asked
    ],
    align=True,
)
_FAR = 18.0
"""Beyond this squared distance the kernel is about a ten-thousandth, and is taken as 0."""
_NEARBY = 2.0
"""New shots are tried within this distance of the selected one, where K > gamma = exp(-2)."""
_SAMPLES = 3


class Trees(NamedTuple):
    nodes: Array  # [tree, node]; node 0 is the root
    states: Array  # [tree, node]
    scores: Array  # [tree, node, score]: the sum of the distributions that were backed up through it
    picks: Array  # [tree, node, pick] -> a shot among the candidates
    sizes: Array  # [tree]
    utilities: Array  # [tree, score]
    streams: Array  # [tree]


class Selection(NamedTuple):
    simulations: int
    leaves_per_step: int
    exploration: float
    widening: float
    depth: int
    width: float  # of the kernel
    smooths: bool  # without this it is plain UCT


def new_trees(roots: Array, utilities: Array, streams: Array, simulations: int, picks: int) -> Trees:
    shape = len(roots), simulations + 1
    nodes, states = np.zeros(shape, NODE), np.empty((*shape, roots.shape[1]))
    states[:, 0], nodes["parent"][:, 0] = roots, -1
    scores = np.zeros((*shape, len(END_SCORES)), np.float32)
    sizes = np.ones(len(roots), int)
    return Trees(nodes, states, scores, np.empty((*shape, picks), np.int16), sizes, utilities, streams)


@kernel
def select_leaves(
    game: Curling, trees: Trees, selection: Selection, candidates: Candidates, leaves: Array, closed: Array
) -> tuple[int, int]:
    """List, by tree and node, the leaves that need a value and the nodes that need a policy. `game` has no noise."""
    leaf_count = closed_count = 0
    for tree in range(len(trees.nodes)):
        nodes, first = trees.nodes[tree], leaf_count
        while leaf_count - first < selection.leaves_per_step and nodes[0].walks < selection.simulations:
            node = _walk(game, trees, tree, selection, candidates)
            if node < 0:
                break
            if node == 0 or nodes[node].walks:
                closed[closed_count, 0], closed[closed_count, 1] = tree, node
                closed_count += 1
                break
            _begin_visit(nodes, node, selection)
            if trees.states[tree, node, SHOT]:
                leaves[leaf_count, 0], leaves[leaf_count, 1] = tree, node
                leaf_count += 1
            else:
                certain = stack_matrix(1, 17)[0]
                write_score(trees.states[tree, 0], trees.states[tree, node], certain)
                _back_up(trees, tree, node, certain, selection)
    return leaf_count, closed_count


@kernel
def back_up(game: Curling, trees: Trees, selection: Selection, leaves: Array, distributions: Array) -> None:
    for leaf in range(len(distributions)):
        _back_up(trees, leaves[leaf, 0], leaves[leaf, 1], distributions[leaf], selection)


@kernel
def open_nodes(game: Curling, trees: Trees, closed: Array, logits: Array, at_root: int, below: int) -> None:
    """Draw each node's first shots from its policy, without replacement: the top logits after Gumbel noise."""
    for row in range(len(logits)):
        tree, node, own = closed[row, 0], closed[row, 1], logits[row]
        for shot in range(len(own)):
            if own[shot] > -math.inf:
                own[shot] -= math.log(-math.log(uniform(trees.streams[tree])))
        trees.nodes[tree, node].picks = below if node else at_root
        for pick in range(below if node else at_root):
            best = 0
            for shot in range(len(own)):
                best = shot if own[shot] > own[best] else best
            trees.picks[tree, node, pick], own[best] = best, -math.inf


@jit
def write_score(before: Array, after: Array, distribution: Array) -> None:
    """The score of the end that lies between two states, as a distribution."""
    score = score_between(before, after)
    for index in range(len(distribution)):
        distribution[index] = END_SCORES[index] == score


@jit
def likeness(nodes: Array, node: int, bearing: float, weight: float, spin: float, width: float) -> float:
    """K, between a node's shot and another."""
    squared = ((nodes[node].bearing - bearing) ** 2 + (nodes[node].weight - weight) ** 2) / width**2
    return math.exp(np.float32(-squared / 2)) if squared < _FAR and nodes[node].spin == spin else 0.0


@jit
def _share(nodes: Array, one: int, other: int, selection: Selection) -> float:
    if not selection.smooths:
        return 1.0 if one == other else 0.0
    return likeness(nodes, one, nodes[other].bearing, nodes[other].weight, nodes[other].spin, selection.width)


@jit
def select(nodes: Array, node: int, sign: int, exploration: float) -> int:
    """The child with the highest value + C * sqrt(log(sum of W) / W), or 0 if none has a value yet."""
    total, child = 0.0, nodes[node].child
    while child:
        total, child = total + nodes[child].density, nodes[child].sibling
    reach = exploration * math.sqrt(math.log(max(total, 1.0)))
    best, best_score, child = 0, -math.inf, nodes[node].child
    while child:
        if nodes[child].visits:
            score = sign * nodes[child].smoothed / nodes[child].evidence + reach / math.sqrt(nodes[child].density)
            if score > best_score:
                best, best_score = child, score
        child = nodes[child].sibling
    return best


@jit
def _walk(game: Curling, trees: Trees, tree: int, selection: Selection, candidates: Candidates) -> int:
    """Down to a new node, or to one that needs its policy; or -1 if the way on waits for an evaluation."""
    nodes, node, depth = trees.nodes[tree], 0, 1
    while nodes[node].picks:
        state, children = trees.states[tree, node], nodes[node].children
        if children < nodes[node].picks:
            aim, spin = candidate_shot(game.ice(), candidates, state, i64(trees.picks[tree, node, children]))
        else:
            child = select(nodes, node, sign_of(int(state[SHOT]) % 2), selection.exploration)
            if not child:
                return -1
            has_replies = depth < selection.depth and trees.states[tree, child, SHOT] != 0
            if has_replies and nodes[node].walks < selection.widening * children**2:
                node, depth = child, depth + 1
                continue
            aim, spin = _least_dense(game, nodes, child, selection, trees.streams[tree]), nodes[child].spin
        return _add_child(game, trees, tree, node, aim, spin, selection)
    return node


@jit
def _least_dense(game: Curling, nodes: Array, selected: int, selection: Selection, stream: Array) -> complex:
    best, least, heaviest, spin = 0j, math.inf, aim_of(game.ice(), 0.0, 1.0).imag, nodes[selected].spin
    for _ in range(_SAMPLES):
        radius, angle = _NEARBY * selection.width * math.sqrt(uniform(stream)), 2 * math.pi * uniform(stream)
        bearing = nodes[selected].bearing + radius * math.cos(angle)
        weight = min(nodes[selected].weight + radius * math.sin(angle), heaviest)
        density, other = 0.0, nodes[nodes[selected].parent].child
        while other:
            density += nodes[other].walks * likeness(nodes, other, bearing, weight, spin, selection.width)
            other = nodes[other].sibling
        if density < least:
            best, least = complex(bearing, weight), density
    return best


@jit
def _add_child(
    game: Curling, trees: Trees, tree: int, parent: int, aim: complex, spin: float, selection: Selection
) -> int:
    nodes, node, action = trees.nodes[tree], trees.sizes[tree], stack_matrix(1, 3)[0]
    trees.sizes[tree] += 1
    new, other = nodes[node], nodes[parent].child
    new.bearing, new.weight, new.spin, new.parent, new.sibling = aim.real, aim.imag, spin, parent, other
    nodes[parent].child, nodes[parent].children = node, nodes[parent].children + 1
    while other:
        share = _share(nodes, other, node, selection)
        new.density += share * nodes[other].walks
        new.evidence += share * nodes[other].visits
        new.smoothed += share * nodes[other].total
        other = nodes[other].sibling
    write_action(game.ice(), aim, spin, action)
    copy_state(trees.states[tree, parent], trees.states[tree, node])
    game.play(trees.states[tree, node], action, trees.streams[tree])
    return node


@jit
def _begin_visit(nodes: Array, node: int, selection: Selection) -> None:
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
    nodes, value = trees.nodes[tree], 0.0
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
        best = select(nodes, 0, sign_of(int(trees.states[tree, 0, SHOT]) % 2), -caution)
        write_action(game.ice(), complex(nodes[best].bearing, nodes[best].weight), nodes[best].spin, actions[tree])
        other = nodes[0].child
        while other:
            share = _share(nodes, other, best, selection) / nodes[best].evidence
            for score in range(scores.shape[1]):
                scores[tree, score] += share * trees.scores[tree, other, score]
            other = nodes[other].sibling
