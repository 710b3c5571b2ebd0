"""Pure Monte Carlo tree search with random rollouts: the baseline of Li's study, and a fixed yardstick.

Selection maximises Q + 5 * sqrt(parent visits) / (legal moves * (1 + visits)), with Q = 0 for an unvisited move
and ties to the lowest action. Unvisited moves therefore enter in rising order, and the tree stores no others.

In a game with luck, a node stands for a line of moves whatever their outcomes, which each playout draws afresh.
"""

import math
from dataclasses import replace
from typing import Annotated, NamedTuple

import numpy as np

from bonspiel.agents.agent import Analysis
from bonspiel.agents.baselines.alphabeta import BestMoves
from bonspiel.agents.limits import Limits, Milliseconds
from bonspiel.agents.search.agent import SearchingAgent
from bonspiel.agents.search.evaluators.contract import NO_MOVE
from bonspiel.agents.search.meter import Meter, is_spent, new_meter
from bonspiel.agents.search.reuse import NO_NODE, ROOT, subtree_at
from bonspiel.envs.core import ENDING, MOVER, RESULT, Batch, BoardGame, Range, copy_state, sign_of
from bonspiel.envs.core.checking import ShownDefault
from bonspiel.envs.kernels import Array, jit, kernel

EXPLORATION = 5.0
_USUAL_PLAYOUTS = 2000
_MOST_PLAYOUTS = 10_000_000
_PLAYOUTS_BETWEEN_LOOKS = 16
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


class _Tree(NamedTuple):
    nodes: Array  # one for each playout
    size: Array  # one entry
    root_state: Array
    state: Array  # scratch for a playout
    moves: Array  # scratch
    has_luck: bool
    first_move: int = NO_MOVE
    """If there is one, the root stands for the position after it."""


class PureMCTS(SearchingAgent):
    game: BoardGame
    deterministic_without_clock = False

    def __init__(
        self,
        game: BoardGame,
        *,
        playouts: Annotated[int, Range(1, _MOST_PLAYOUTS), ShownDefault(str(_USUAL_PLAYOUTS))] | None = None,
        ms: Milliseconds = 0,
    ) -> None:
        super().__init__(game, Limits.of_spec(ms, playouts, _USUAL_PLAYOUTS))

    def search(self, games: Batch, rows: Array) -> tuple[BestMoves, Array]:
        """The most visited moves with their mean results, and the nodes of the last game's tree."""
        limits = self.limits_now()
        meter = new_meter(Limits(ms=limits.usual_ms))
        playouts = _playouts_for(limits)
        tree = self.memory(limits, lambda: _new_tree(games, playouts))
        if tree.size[0] and len(rows):
            _reuse(self.game, tree, games.states[rows[0]])
        found = BestMoves(np.empty(len(rows), np.int64), np.empty(len(rows)))
        _search(self.game, games.states, games.choice, rows, tree, playouts, meter, found)
        return found, tree.nodes[: tree.size[0]]

    def choose(self, games: Batch, rows: Array) -> Array:
        found, _ = self.search(games, rows)
        return found.actions

    def analyse(self, games: Batch, row: int) -> Analysis:
        found, nodes = self.search(games, np.array([row]))
        tried = nodes[(nodes["parent"] == ROOT) & (nodes["visits"] > 0)]
        policy = np.zeros(self.game.action_count())
        policy[tried["action"]] = tried["visits"] / tried["visits"].sum()
        means = np.full(self.game.action_count(), np.nan)
        means[tried["action"]] = tried["mean"]
        return Analysis(int(found.actions[0]), float(found.values[0]), policy=policy, move_values=means)

    def analyse_move(self, games: Batch, row: int, action: int) -> Analysis:
        """The search gives a move that it dislikes only a few playouts, and its best move is partly the luckiest one.

        So both moves are rated again, each in a tree of its own and with the same random numbers.
        """
        half = self.limits_now().with_half_the_time()
        found = self.with_limits(half).analyse(games, row)
        means = np.full(self.game.action_count(), np.nan)
        for move in {found.best, action}:
            means[move] = self._mean_after(games, row, move, half.with_half_the_time())
        return replace(found, value=float(means[found.best]), move_values=means)

    def _mean_after(self, games: Batch, row: int, move: int, limits: Limits) -> float:
        tree = _new_tree(games, _playouts_for(limits))._replace(first_move=move)
        tree.root_state[:] = games.states[row]
        return _rate_first_move(self.game, tree, games.choice[row].copy(), new_meter(Limits(ms=limits.usual_ms)))


def _playouts_for(limits: Limits) -> int:
    return min(max(limits.nodes, 1), _MOST_PLAYOUTS)


def _new_tree(games: Batch, playouts: int) -> _Tree:
    return _Tree(
        nodes=np.empty(playouts, _NODE),
        size=np.zeros(1, np.int64),
        root_state=games.start.copy(),
        state=games.start.copy(),
        moves=np.empty(games.mask_size + 1, np.int64),
        has_luck=bool(games.game.has_chance),
    )


def _reuse(game: BoardGame, tree: _Tree, state: Array) -> None:
    """Keep what lies below a later position, and drop the rest."""
    found = subtree_at(game, tree.nodes[: tree.size[0]], tree.root_state, state)
    if found is None:
        tree.size[0] = 0
        return
    nodes = tree.nodes[found.kept]
    for link in ("parent", "child", "sibling"):
        nodes[link] = found.places[nodes[link]]
    nodes["parent"][ROOT] = NO_NODE
    tree.nodes[: len(nodes)] = nodes
    tree.size[0] = len(nodes)


@kernel
def _search(
    game: BoardGame,
    states: Array,
    streams: Array,
    rows: Array,
    tree: _Tree,
    playouts: int,
    meter: Meter,
    found: BestMoves,
) -> None:
    """Only the first game can go on from a tree that was kept."""
    for index in range(len(rows)):
        copy_state(states[rows[index]], tree.root_state)
        if index or not tree.size[0]:
            _start_node(tree.nodes, ROOT, NO_NODE, -1, 0)
            tree.size[0] = 1
        _grow(game, tree, streams[rows[index]], min(playouts, len(tree.nodes)), meter)
        found.actions[index], found.values[index] = _most_visited(game, tree)


@kernel
def _rate_first_move(game: BoardGame, tree: _Tree, stream: Array, meter: Meter) -> float:
    _start_node(tree.nodes, ROOT, NO_NODE, tree.first_move, sign_of(tree.root_state[MOVER]))
    tree.size[0] = 1
    _grow(game, tree, stream, len(tree.nodes), meter)
    return tree.nodes[ROOT].mean


@jit
def _grow(game: BoardGame, tree: _Tree, stream: Array, playouts: int, meter: Meter) -> None:
    root = tree.nodes[ROOT]
    while root.visits < playouts:
        # It takes two playouts to try a move.
        if is_spent(meter, _PLAYOUTS_BETWEEN_LOOKS) and root.visits > 1:
            break
        meter.nodes += 1
        _play_out(game, tree, stream)


@jit
def _play_out(game: BoardGame, tree: _Tree, stream: Array) -> None:
    """Select down to a new node, roll the game out at random, and back its result up."""
    nodes = tree.nodes
    state = tree.state
    copy_state(tree.root_state, state)
    if tree.first_move != NO_MOVE:
        game.play(state, tree.first_move, stream)
    node = ROOT
    while nodes[node].visits and not state[ENDING]:
        if tree.has_luck:
            node = _select_with_luck(game, nodes, node, tree.size[0], state, tree.moves)
        else:
            node = _select(game, nodes, node, tree.size[0], state, tree.moves)
        tree.size[0] = max(tree.size[0], node + 1)
        game.play(state, nodes[node].action, stream)
    while not state[ENDING]:
        game.random_move(state, stream, tree.moves, 0)
        game.play(state, tree.moves[0], stream)
    while node != NO_NODE:
        nodes[node].visits += 1
        nodes[node].mean += (state[RESULT] * nodes[node].sign - nodes[node].mean) / nodes[node].visits
        node = nodes[node].parent


@jit
def _most_visited(game: BoardGame, tree: _Tree) -> tuple[int, float]:
    """That move and its mean result. If none was tried, the first legal move."""
    game.legal_moves(tree.root_state, tree.moves)
    action = tree.moves[0]
    mean = 0.0
    most_visits = 0
    child = tree.nodes[ROOT].child
    while child:
        node = tree.nodes[child]
        if node.visits > most_visits:
            most_visits = node.visits
            action = node.action
            mean = node.mean
        child = node.sibling
    return action, mean


@jit
def _start_node(tree: Array, node: int, parent: int, action: int, sign: int) -> None:
    new = tree[node]
    new.mean = 0.0
    new.visits = 0
    new.action = action
    new.sign = sign
    new.parent = parent
    new.child = 0
    new.sibling = 0
    new.legal = 0


@jit
def _select(game: BoardGame, tree: Array, node: int, free: int, state: Array, moves: Array) -> int:
    """The child to descend to, which is put at `free` if it is new."""
    if not tree[node].legal:
        tree[node].legal = game.legal_moves(state, moves)
    bonus = EXPLORATION * (1.0 / tree[node].legal) * math.sqrt(tree[node].visits)
    best = 0
    best_score = -math.inf
    tried = 0
    last = 0
    child = tree[node].child
    while child:
        score = tree[child].mean + bonus / (1 + tree[child].visits)
        if score > best_score:
            best = child
            best_score = score
        tried += 1
        last = child
        child = tree[child].sibling
    if tried == tree[node].legal or best_score >= bonus:
        return best
    game.legal_moves(state, moves)
    _start_node(tree, free, node, moves[tried], sign_of(state[MOVER]))
    if last:
        tree[last].sibling = free
    else:
        tree[node].child = free
    return free


@jit
def _select_with_luck(game: BoardGame, tree: Array, node: int, free: int, state: Array, moves: Array) -> int:
    """The mover and the legal moves may differ at each visit, so only the children that fit this one compete.

    The children are kept in order of sign and then of action, so that one pass pairs them with the legal moves.
    """
    legal = game.legal_moves(state, moves)
    sign = sign_of(state[MOVER])
    bonus = EXPLORATION * (1.0 / legal) * math.sqrt(tree[node].visits)
    best = 0
    best_score = -math.inf
    best_action = 0
    before_best = 0
    before = 0
    child = tree[node].child
    for action in moves[:legal]:
        while child and (tree[child].sign < sign or (tree[child].sign == sign and tree[child].action < action)):
            before = child
            child = tree[child].sibling
        is_tried = child > 0 and tree[child].sign == sign and tree[child].action == action
        score = tree[child].mean + bonus / (1 + tree[child].visits) if is_tried else bonus
        if score > best_score:
            best = child if is_tried else free
            best_score = score
            best_action = action
            before_best = before
    if best != free:
        return best
    _start_node(tree, free, node, best_action, sign)
    if before_best:
        tree[free].sibling = tree[before_best].sibling
        tree[before_best].sibling = free
    else:
        tree[free].sibling = tree[node].child
        tree[node].child = free
    return free
