"""PUCT over a line network, which proves wins and losses as it goes.

Chains of fours are found at each leaf. A move that threatens one, as a three does, leaves the defender only the few
replies that might break it, so the tree proves a chain of threes by refuting each of those.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from bonspiel.agents.games.gomoku.chains_of_fours import (
    MOST_FOURS_TRIED,
    NO_CELL,
    ThreatBoard,
    change_stone,
    forced_move,
    room_to_win,
    set_up,
    threat_plies,
)
from bonspiel.agents.games.gomoku.line_tables import LineBoard, LineTables, change_patterns, evaluate
from bonspiel.agents.search.budget import Budget, is_spent, set_limits
from bonspiel.agents.search.expert import Findings
from bonspiel.agents.search.subtrees import subtree
from bonspiel.envs.core import MOVER
from bonspiel.envs.core.lines import CELLS
from bonspiel.envs.gomoku.rules import Gomoku
from bonspiel.envs.kernels import Array, i64, jit, kernel, u64

NODE = np.dtype(
    [
        ("total", np.float32),  # for its mover
        ("visits", np.int32),
        ("parent", np.int32),
        ("first", np.int32),  # of its edges, which are in order of their priors
        ("edges", np.int16),
        ("proof", np.int16),  # +n for its mover's win within n plies, -n for a loss
        ("lost_in", np.int16),  # the plies within which each move that has no edge loses; 0 if that is not known
    ],
    align=True,
)
EDGE = np.dtype([("prior", np.float32), ("child", np.int32), ("cell", np.int16)], align=True)
MOST_EDGES = 16
"""Of a node below the root, unless it is threatened."""
_LEAST_LOGIT = np.float32(-5)
"""Beside the best. A move that is less likely gets no edge there."""
_FOURS_AT_A_LEAF, _FOURS_OF_A_THREAT = 16, 8
_UNTRIED_PENALTY, _ROOT_FLATTENING = 0.15, 0.8
_WALKS_BETWEEN_LOOKS = 8
_NODES, _EDGES, _ROOM = 0, 1, 2
_LEAST_ROOM = 40
_DRAWISH_ROOM, _DRAWISH_VALUE, _WIDER_REPLIES = 250, 0.25, 3.0
"""With less room and a smaller value than these, contempt explores the other side's replies this much more.

Its errors then count in each mean, which favours moves that are hard to answer. On an open board that costs strength.
"""


class Tree(NamedTuple):
    """Node 0 is the root, so a child of 0 is none. Nodes and their edges lie in the order that they were made."""

    nodes: Array
    edges: Array
    sizes: Array  # of those two, and the room to win where the tree began
    path: Array  # [ply] -> the cell that the present walk took
    threats: ThreatBoard
    lines: LineBoard
    meter: Any


class Style(NamedTuple):
    exploration: float
    contempt: float
    """How much the root's mover likes, in level positions, to keep room for a win. Without it, it drifts to draws."""
    is_bounded: bool
    """Whether the network's value is to be squashed."""
    carries_on: bool
    """Whether the tree is already that of the position."""
    in_full: bool
    noise: Array  # [position, cell]: added to the root's logits


@kernel
def search(
    game: Gomoku, tables: LineTables, tree: Tree, states: Array, budget: Budget, style: Style, found: Findings
) -> None:
    meter = tree.meter
    for row in range(len(states)):
        _set_root(game, tables, tree, states[row], style.carries_on)
        root = tree.nodes[0]
        set_limits(meter, meter.nodes + budget.nodes, budget.deadline)
        room = room_to_win(tree.threats, i64(states[row, MOVER]))
        if not style.carries_on:
            tree.sizes[_ROOM] = _LEAST_ROOM + room
        is_cramped, widening = style.contempt > 0 and room < _DRAWISH_ROOM, 1.0
        while True:
            found.evaluations[row] += _walk(game, tables, tree, style, style.noise[row], widening)
            widening = _WIDER_REPLIES if is_cramped and abs(root.total) < _DRAWISH_VALUE * root.visits else 1.0
            meter.nodes += 1
            is_sure = root.proof or root.edges <= (0 if style.in_full else 1)
            if is_spent(meter, _WALKS_BETWEEN_LOOKS) or is_sure or not _has_room(game, tree):
                break
        _report(game, tree, found, row)


@jit
def _has_room(game: Gomoku, tree: Tree) -> bool:
    """For one more walk, which makes a node for each forced move on its way."""
    cells = game.action_count()
    return tree.sizes[_NODES] + cells < len(tree.nodes) and tree.sizes[_EDGES] + 2 * cells < len(tree.edges)


@jit
def _change(tables: LineTables, tree: Tree, cell: int, player: int, change: int) -> None:
    change_stone(tree.threats, cell, player, change)
    change_patterns(tables, tree.lines, cell, player, change)


@jit
def _set_root(game: Gomoku, tables: LineTables, tree: Tree, state: Array, carries_on: bool) -> None:
    if not carries_on:
        tree.sizes[_NODES] = tree.sizes[_EDGES] = 0
    for cell in range(game.action_count()):
        for stone, change in ((tree.threats.state[CELLS + cell], -1), (state[CELLS + cell], 1)):
            if stone:
                change_patterns(tables, tree.lines, cell, stone - 1, change)
    set_up(game, tree.threats, state)


def carry_on(game: Gomoku, tree: Tree, state: Array) -> bool:
    """Keep the part of the tree below a position that is one or two moves on from its root, if there is any."""
    nodes = tree.nodes[: tree.sizes[_NODES]]
    root = _node_of(game, tree, state) if len(nodes) else 0
    if not root or not nodes["edges"][root] or nodes["proof"][root] < 0:
        return False
    _move_to_front(game, tree, *subtree(nodes["parent"], root))
    return True


@kernel
def _node_of(game: Gomoku, tree: Tree, state: Array) -> int:
    old, added, node = tree.threats.state, 0, 0
    for cell in range(game.action_count()):
        if old[CELLS + cell] and old[CELLS + cell] != state[CELLS + cell]:
            return 0
        added += old[CELLS + cell] != state[CELLS + cell]
    for ply in range(added if added <= 2 else 0):
        here, node = tree.nodes[node], 0
        for edge in tree.edges[here.first : here.first + here.edges]:
            if state[CELLS + edge.cell] == (old[MOVER] + ply) % 2 + 1:
                node = edge.child
        if not node:
            break
    return node


@kernel
def _move_to_front(game: Gomoku, tree: Tree, kept: Array, places: Array) -> None:
    edges = 0
    for place in range(len(kept)):
        tree.nodes[place] = tree.nodes[kept[place]]
        here = tree.nodes[place]
        for edge in range(here.edges):
            tree.edges[edges + edge] = tree.edges[here.first + edge]
            tree.edges[edges + edge].child = places[tree.edges[edges + edge].child]
        here.parent, here.first, edges = places[here.parent] if place else -1, edges, edges + here.edges
    tree.sizes[_NODES], tree.sizes[_EDGES] = len(kept), edges


@jit
def _walk(game: Gomoku, tables: LineTables, tree: Tree, style: Style, noise: Array, widening: float) -> int:
    """One simulation, with `widening` times the exploration of replies. It returns 1 if the network was asked."""
    nodes, mover = tree.nodes, i64(tree.threats.state[MOVER])
    node, parent, plies, value, is_new = 0, -1, 0, math.nan, tree.sizes[_NODES] == 0
    while True:
        if is_new:
            value = _add_node(game, tables, tree, parent, mover, style, noise)
        here = nodes[u64(node)]
        if here.proof or not here.edges or not math.isnan(value):
            break
        edge = _select(tree, node, style.exploration * (widening if plies % 2 else 1))
        if edge < 0:  # each move that seemed worth an edge loses
            value = -1.0
            break
        link = tree.edges[u64(edge)]
        _change(tables, tree, i64(link.cell), mover, 1)
        tree.path[plies], is_new = link.cell, link.child == 0
        if is_new:
            link.child = tree.sizes[_NODES]
        node, parent, plies, mover = i64(link.child), node, plies + 1, 1 - mover

    is_proving, asked = here.proof != 0, is_new and here.edges > 0 and not here.proof
    value = np.sign(here.proof) if is_proving or not here.edges else value
    for ply in range(plies, -1, -1):
        here = nodes[u64(node)]
        is_proving = is_proving and (ply == plies or _prove(tree, node))
        here.visits += 1
        here.total += value
        node, value, mover = i64(here.parent), -value, 1 - mover
        if ply:
            _change(tables, tree, tree.path[ply - 1], mover, -1)
    return int(asked)


@jit
def _add_node(
    game: Gomoku, tables: LineTables, tree: Tree, parent: int, mover: int, style: Style, noise: Array
) -> float:
    """Returns its value, or NaN where it is proved or its move is forced."""
    new, board, is_root = tree.nodes[tree.sizes[_NODES]], tree.threats, parent < 0
    move, proof = forced_move(game, board, mover, i64(MOST_FOURS_TRIED if is_root else _FOURS_AT_A_LEAF), is_root)
    new.total, new.visits, new.parent, new.first, new.proof = 0, 0, parent, tree.sizes[_EDGES], proof
    edges, value = tree.edges[new.first :], math.nan
    if move != NO_CELL or proof:
        new.edges, new.lost_in, edges[0].cell, edges[0].prior, edges[0].child = move != NO_CELL, 2, move, 1, 0
    else:
        plies = threat_plies(game, board, mover, i64(_FOURS_OF_A_THREAT))
        new.lost_in = plies + 1 if plies else is_root
        value = evaluate(tables, tree.lines, mover)
        value = math.tanh(value) if style.is_bounded else min(max(value, -1), 1)
        if style.contempt:
            room = _LEAST_ROOM + room_to_win(board, i64(board.state[MOVER]))
            gain = style.contempt * (1 - abs(value)) * (room / tree.sizes[_ROOM] - 1)
            value += gain if mover == board.state[MOVER] else -gain
        new.edges = _list_moves(game, tree, edges, mover, plies > 0, is_root, noise)
    tree.sizes[_NODES] += 1
    tree.sizes[_EDGES] += new.edges
    return value


@jit
def _list_moves(
    game: Gomoku, tree: Tree, edges: Array, mover: int, is_threatened: bool, is_root: bool, noise: Array
) -> int:
    """Fill in the edges, likeliest first, and return their number."""
    state, logits, listed, takes_all = (
        tree.threats.state,
        tree.lines.logits,
        tree.lines.listed,
        is_threatened or is_root,
    )
    for cell in range(len(logits) if is_root else 0):
        logits[cell] = _ROOT_FLATTENING * logits[cell] + noise[cell]
    best, candidates = np.float32(-math.inf), 0
    for cell in range(len(logits)):  # without branches, which would often be mispredicted
        is_open = (state[u64(CELLS + cell)] == 0) & (tree.threats.zone[cell] | (not is_threatened))
        if game.renju and is_open and logits[cell] > best:
            is_open = not game.forbids(state, cell, mover)
        score = logits[cell] if is_open else np.float32(-math.inf)
        best = max(best, score)
        listed[u64(candidates)], candidates = cell, candidates + (is_open & (takes_all | (score > best + _LEAST_LOGIT)))

    count, most = 0, len(logits) if takes_all else MOST_EDGES
    floor = -math.inf if takes_all else best + _LEAST_LOGIT
    for cell in listed[:candidates]:
        if logits[cell] < floor or game.forbids(state, i64(cell), mover):
            continue
        place, count = min(count, most - 1), min(count + 1, most)
        while place and edges[u64(place - 1)].prior < logits[cell]:
            edges[u64(place)] = edges[u64(place - 1)]
            place -= 1
        edges[u64(place)].prior, edges[u64(place)].cell = logits[cell], cell
        floor = edges[most - 1].prior if count == most else floor
    highest, total = edges[0].prior, 0.0
    for place in range(count):
        edges[place].prior, edges[place].child = math.exp(edges[place].prior - highest), 0
        total += edges[place].prior
    for place in range(count):
        edges[place].prior /= total
    return count


@jit
def _select(tree: Tree, node: int, exploration: float) -> int:
    """The edge to follow, or -1 if all lose. Of those not tried yet, only the first can be the best."""
    here = tree.nodes[u64(node)]
    visits = max(here.visits, 1)
    reach, best, best_score = exploration * math.sqrt(visits), -1, -math.inf
    for edge in range(here.first, here.first + here.edges):
        link = tree.edges[u64(edge)]
        if not link.child:
            return edge if here.total / visits - _UNTRIED_PENALTY + reach * link.prior > best_score else best
        child = tree.nodes[u64(link.child)]
        score = reach * link.prior / (1 + child.visits) - child.total / child.visits
        if score > best_score and not child.proof:
            best, best_score = edge, score
    return best


@jit
def _prove(tree: Tree, node: int) -> bool:
    """A node is won by one move, and lost when all its moves are."""
    here = tree.nodes[node]
    slowest = here.lost_in
    for edge in range(here.first, here.first + here.edges):
        proof = tree.nodes[tree.edges[edge].child].proof if tree.edges[edge].child else 0
        if proof < 0:
            here.proof = 1 - proof
            return True
        slowest = max(slowest, proof + 1) if slowest and proof else 0
    here.proof = -slowest
    return slowest != 0


@jit
def _report(game: Gomoku, tree: Tree, found: Findings, row: int) -> None:
    """The move is a proved win, or else the most visited of those not lost, or else the hardest to refute."""
    root, best_rank = tree.nodes[0], -math.inf
    found.actions[row], found.proofs[row] = 0, root.proof
    while not game.is_legal(tree.threats.state, found.actions[row]):
        found.actions[row] += 1
    value = root.total / root.visits
    for link in tree.edges[root.first : root.first + root.edges]:
        rank, child = link.prior, tree.nodes[link.child]
        if link.child:
            mean = -np.sign(child.proof) if child.proof else -child.total / child.visits
            found.visits[row, link.cell], found.action_values[row, link.cell] = child.visits, mean
            rank += child.visits + mean - 1e12 * np.sign(child.proof)
        if rank > best_rank:
            best_rank, found.actions[row] = rank, link.cell
    chosen = found.action_values[row, found.actions[row]]
    found.values[row] = np.sign(root.proof) if root.proof else value if math.isnan(chosen) else chosen
