"""Pure Monte Carlo tree search with random rollouts: the baseline of Li's study, and a fixed yardstick.

Selection maximises Q + 5 * sqrt(parent visits) / (legal moves * (1 + visits)), with Q = 0 for an unvisited move
and ties to the lowest action. Unvisited moves therefore enter in rising order, and the tree stores no others.
"""

import math
from typing import Annotated, Any, NamedTuple

import numpy as np

from bonspiel.agents.agent import Analysis
from bonspiel.agents.search.budget import Budget, is_spent, new_meter
from bonspiel.agents.search.subtrees import subtree
from bonspiel.agents.search.timed import Milliseconds, TimedAgent, Usual
from bonspiel.envs.core import ENDING, MOVER, RESULT, Batch, BoardGame, Range, copy_state, sign_of
from bonspiel.envs.kernels import Array, jit, kernel

EXPLORATION = 5.0
_USUAL_PLAYOUTS, _MOST_PLAYOUTS, _PLAYOUTS_BETWEEN_LOOKS = Usual(2000), 10_000_000, 16
_NODE = np.dtype(
    [
        ("mean", np.float64),  # for the player who moved here
        ("visits", np.int32),
        ("action", np.int32),
        ("sign", np.int32),  # of that player
        ("parent", np.int32),
        ("child", np.int32),  # the first; 0 for none
        ("sibling", np.int32),  # the next; 0 for none
        ("legal", np.int32),  # the number of moves from here; 0 until counted
    ],
    align=True,
)


class Found(NamedTuple):
    actions: Array  # [game]: the most visited
    values: Array  # [game]: that move's mean result
    tree: Array  # the last game's


class _Tree(NamedTuple):
    nodes: Array
    size: Array  # one entry
    root: Array  # its state


class PureMCTS(TimedAgent):
    game: BoardGame

    def __init__(
        self,
        game: BoardGame,
        *,
        playouts: Annotated[int, Range(1, _MOST_PLAYOUTS)] = _USUAL_PLAYOUTS,
        ms: Milliseconds = 0,
    ) -> None:
        super().__init__(game, ms, playouts)
        self.playouts = _MOST_PLAYOUTS if self.is_uncounted else int(playouts)

    def search(self, games: Batch, rows: Array) -> Found:
        meter = new_meter(Budget(deadline=self.deadline()))
        tree = self.memory(
            games, lambda: _Tree(np.empty(self.playouts, _NODE), np.zeros(1, np.int64), games.start.copy())
        )
        if tree.size[0] and len(rows):
            _carry_on(self.game, tree, games.states[rows[0]])
        found = Found(np.empty(len(rows), np.int64), np.empty(len(rows)), tree.nodes)
        moves = np.empty(self.game.action_count() + 1, np.int64)
        _search(self.game, games.states, games.choice, rows, found, tree, games.start.copy(), moves, meter)
        return found._replace(tree=tree.nodes[: tree.size[0]])

    def choose(self, games: Batch, rows: Array) -> Array:
        return self.search(games, rows).actions

    def analyse(self, games: Batch, row: int) -> Analysis:
        actions, values, tree = self.search(games, np.array([row]))
        tried = tree[(tree["parent"] == 0) & (tree["visits"] > 0)]
        policy, means = np.zeros(self.game.action_count()), np.full(self.game.action_count(), np.nan)
        policy[tried["action"]], means[tried["action"]] = tried["visits"] / tried["visits"].sum(), tried["mean"]
        return Analysis(int(actions[0]), float(values[0]), policy=policy, move_values=means)


def _carry_on(game: BoardGame, tree: _Tree, state: Array) -> None:
    """Keep what lies below a position that is one or two moves on from the root, and drop the rest."""
    nodes, tree.size[0] = tree.nodes[: tree.size[0]], 0
    if root := _node_of(game, nodes, np.tile(tree.root, (3, 1)), state, np.zeros(1, np.uint64)):
        kept, places = subtree(nodes["parent"], root)
        nodes[: len(kept)], tree.size[0] = nodes[kept], len(kept)
        for link in ("parent", "child", "sibling"):
            nodes[link][: len(kept)] = places[nodes[link][: len(kept)]]
        nodes["parent"][0] = -1


@kernel
def _node_of(game: BoardGame, nodes: Array, line: Array, state: Array, chance: Array) -> int:
    node, ply = nodes[0].child, 1
    while node:
        copy_state(line[ply - 1], line[ply])
        game.play(line[ply], nodes[node].action, chance)
        differences = 0
        for entry in range(len(state)):
            differences += line[ply, entry] != state[entry]
        if not differences:
            break
        if ply == 1 and nodes[node].child:
            node, ply = nodes[node].child, 2
        elif ply == 1 or nodes[node].sibling:
            node = nodes[node].sibling
        else:
            node, ply = nodes[nodes[node].parent].sibling, 1
    return node


@kernel
def _search(
    game: BoardGame, roots: Array, streams: Array, rows: Array, found: Found, kept: _Tree, state: Array, moves: Array,
    meter: Any,
) -> None:  # fmt: skip
    tree, actions, values = found.tree, found.actions, found.values
    for index in range(len(rows)):
        root, stream, size = roots[rows[index]], streams[rows[index]], kept.size[0]
        if index or not size:
            _start_node(tree, 0, -1, -1, 0)
            size = 1
        while tree[0].visits < len(tree) and not (is_spent(meter, _PLAYOUTS_BETWEEN_LOOKS) and tree[0].visits > 1):
            meter.nodes += 1
            copy_state(root, state)
            node = 0
            while tree[node].visits and not state[ENDING]:
                node = _select(game, tree, node, size, state, moves)
                size = max(size, node + 1)
                game.play(state, tree[node].action, stream)
            while not state[ENDING]:
                game.random_move(state, stream, moves, 0)
                game.play(state, moves[0], stream)
            while node >= 0:
                tree[node].visits += 1
                tree[node].mean += (state[RESULT] * tree[node].sign - tree[node].mean) / tree[node].visits
                node = tree[node].parent

        kept.size[0] = size
        copy_state(root, kept.root)
        game.legal_moves(root, moves)
        actions[index], values[index] = moves[0], 0.0
        most, child = 0, tree[0].child
        while child:
            if tree[child].visits > most:
                most, actions[index], values[index] = tree[child].visits, tree[child].action, tree[child].mean
            child = tree[child].sibling


@jit
def _start_node(tree: Array, node: int, parent: int, action: int, sign: int) -> None:
    new = tree[node]
    new.mean, new.visits, new.child, new.sibling, new.legal = 0.0, 0, 0, 0, 0
    new.parent, new.action, new.sign = parent, action, sign


@jit
def _select(game: BoardGame, tree: Array, node: int, free: int, state: Array, moves: Array) -> int:
    """The child to descend to, which is put at `free` if it is new."""
    if not tree[node].legal:
        tree[node].legal = game.legal_moves(state, moves)
    bonus = EXPLORATION * (1.0 / tree[node].legal) * math.sqrt(tree[node].visits)
    best, best_score, tried, last, child = 0, -math.inf, 0, 0, tree[node].child
    while child:
        score = tree[child].mean + bonus / (1 + tree[child].visits)
        if score > best_score:
            best, best_score = child, score
        tried, last, child = tried + 1, child, tree[child].sibling
    if tried == tree[node].legal or best_score >= bonus:
        return best
    game.legal_moves(state, moves)
    _start_node(tree, free, node, moves[tried], sign_of(state[MOVER]))
    if last:
        tree[last].sibling = free
    else:
        tree[node].child = free
    return free
