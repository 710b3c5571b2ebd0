"""Pure Monte Carlo tree search with random rollouts: the baseline of Li's study, and a fixed yardstick.

Selection maximises Q + 5 * sqrt(parent visits) / (legal moves * (1 + visits)), with Q = 0 for an unvisited move
and ties to the lowest action. Unvisited moves therefore enter in rising order, and the tree stores no others.
"""

import math
from typing import Annotated, NamedTuple

import numpy as np

from bonspiel.agents.agent import Agent, Analysis
from bonspiel.envs.core import ENDING, MOVER, RESULT, Batch, BoardGame, Range, copy_state, sign_of
from bonspiel.envs.kernels import Array, check_interrupt, jit, kernel

EXPLORATION = 5.0
_PLAYOUTS_BETWEEN_CHECKS = 8192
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


class PureMCTS(Agent):
    game: BoardGame

    def __init__(self, game: BoardGame, *, playouts: Annotated[int, Range(1, 10_000_000)] = 2000) -> None:
        super().__init__(game)
        self.playouts = playouts

    def search(self, games: Batch, rows: Array) -> Found:
        found = Found(np.empty(len(rows), np.int64), np.empty(len(rows)), np.zeros(self.playouts, _NODE))
        moves = np.empty(self.game.action_count() + 1, np.int64)
        _search(self.game, games.states, games.choice, rows, found, games.start.copy(), moves)
        return found

    def act(self, games: Batch, rows: Array) -> Array:
        return self.search(games, rows).actions

    def analyse(self, games: Batch, row: int) -> Analysis:
        actions, values, tree = self.search(games, np.array([row]))
        tried = tree[(tree["parent"] == 0) & (tree["visits"] > 0)]
        policy, means = np.zeros(self.game.action_count()), np.full(self.game.action_count(), np.nan)
        policy[tried["action"]], means[tried["action"]] = tried["visits"] / tried["visits"].sum(), tried["mean"]
        return Analysis(int(actions[0]), float(values[0]), policy=policy, move_values=means)


@kernel
def _search(
    game: BoardGame, roots: Array, streams: Array, rows: Array, found: Found, state: Array, moves: Array
) -> None:
    tree, actions, values = found.tree, found.actions, found.values
    for index in range(len(rows)):
        root, stream = roots[rows[index]], streams[rows[index]]
        _start_node(tree, 0, -1, -1, 0)
        size = 1
        for playout in range(len(tree)):
            if (index * len(tree) + playout + 1) % _PLAYOUTS_BETWEEN_CHECKS == 0:
                check_interrupt()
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
