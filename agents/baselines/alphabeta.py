"""Fixed-depth search: alpha-beta, and the plain minimax that it must agree with.

Both know only wins, losses and the game's `evaluate`. They prefer the fastest win and the slowest loss, and break
ties uniformly at random. They are yardsticks: a change may make them faster, but never stronger or weaker.
"""

from typing import Annotated, Any, NamedTuple

import numpy as np

from bonspiel.agents.agent import Analysis
from bonspiel.agents.limits import UNLIMITED, Limits, Milliseconds, Nodes
from bonspiel.agents.search.agent import SearchingAgent
from bonspiel.agents.search.meter import Meter, is_spent, new_meter
from bonspiel.envs.core import Batch, BoardGame, InputError, Range, game_spec
from bonspiel.envs.core.checking import ShownDefault
from bonspiel.envs.core.header import ENDING, MOVER, RESULT, copy_state, sign_of
from bonspiel.envs.kernels import Array, i64, jit, kernel, recursive
from bonspiel.envs.kernels.streams import shuffle

WIN = 2**31
"""A win in n plies is worth WIN - n."""
MAX_DEPTH = 64
_USUAL_DEPTH = 4
_INFINITY = 2 * WIN
_MAX_DEPTH_TO_TRY_KILLER_FIRST = 3
_MIN_DEPTH_TO_SORT = 3
_NODES_BETWEEN_LOOKS = 256
_NO_KILLER = -1
# In sorting, what a point of value and being the killer move are worth, beside one reply fewer.
_REPLIES_TO_A_POINT = 1024
_REPLIES_TO_THE_KILLER = 4


class Stack(NamedTuple):
    """The search's memory. The first four have a row for each ply."""

    states: Array
    moves: Array
    keys: Array
    killers: Array  # the move that last raised alpha
    meter: Meter  # which counts the moves that are generated
    depth: int


class BestMoves(NamedTuple):
    actions: Array  # [game]
    values: Array  # [game]: for the mover


class AlphaBeta(SearchingAgent):
    """With `ms` or `nodes` it deepens until those are spent, and plays the move of the last depth that it finished."""

    game: BoardGame
    deterministic_without_clock = False

    def __init__(
        self,
        game: BoardGame,
        *,
        depth: Annotated[int, Range(1, MAX_DEPTH), ShownDefault(str(_USUAL_DEPTH))] | None = None,
        ms: Milliseconds = 0,
        nodes: Nodes = 0,
    ) -> None:
        if depth is None:
            depth = MAX_DEPTH if ms or nodes else _USUAL_DEPTH
        super().__init__(game, Limits.from_options(ms, nodes, depth))

    def search(self, games: Batch, rows: Array) -> BestMoves:
        limits = self.limits_now()
        depth = min(max(limits.depth, 1), MAX_DEPTH)
        if not len(rows) or (not limits.has_clock and limits.nodes == UNLIMITED):
            return self.search_to_depth(games, rows, depth, new_meter())
        found = [self._deepen(games, one_row, limits, depth) for one_row in rows[:, None]]
        return BestMoves(*map(np.concatenate, zip(*found, strict=True)))

    def _deepen(self, games: Batch, one_row: Array, limits: Limits, last_depth: int) -> BestMoves:
        meter = new_meter(limits)
        found = self.search_to_depth(games, one_row, 1, new_meter())  # which is never cut short
        for depth in range(2, last_depth + 1):
            if is_decided(found.values[0]):
                break
            deeper = self.search_to_depth(games, one_row, depth, meter)
            if meter["is_stopped"]:
                break
            found = deeper
        return found

    def search_to_depth(self, games: Batch, rows: Array, depth: int, meter: Meter) -> BestMoves:
        plies = depth + 2
        width = self.game.action_count() + 1
        stack = Stack(
            states=np.empty((plies, len(games.start)), games.start.dtype),
            moves=np.empty((plies, width), np.int64),
            keys=np.empty((plies, width), np.int64),
            killers=np.full(plies, _NO_KILLER),
            meter=meter,
            depth=depth,
        )
        found = BestMoves(*np.empty((2, len(rows)), np.int64))
        self._search(self.game, games.states, games.choice, rows, stack, found)
        return found

    def choose(self, games: Batch, rows: Array) -> Array:
        return self.search(games, rows).actions

    def analyse(self, games: Batch, row: int) -> Analysis:
        """The value is +1 or -1 for a proved win or loss, and otherwise the game's evaluation."""
        found = self.search(games, np.array([row]))
        action = int(found.actions[0])
        value = int(found.values[0])
        if is_decided(value) and self.game.has_chance:
            return Analysis(action)  # the search saw one run of luck, which proves nothing
        if is_decided(value):
            return Analysis(action, 1 if value > 0 else -1, WIN - abs(value))
        return Analysis(action, value)

    def outlook(self, analysis: Analysis) -> float | None:
        """An evaluation has no scale, so a position in which nothing is proved counts as even."""
        return analysis.value if analysis.plies else 0.0

    @staticmethod
    @kernel
    def _search(game: BoardGame, states: Array, streams: Array, rows: Array, stack: Stack, found: BestMoves) -> None:
        for index in range(len(rows)):
            stream = streams[rows[index]]
            best = i64(-_INFINITY)
            for place in range(_shuffled_root(game, states[rows[index]], stream, stack)):
                action = stack.moves[0, place]
                value = _value_of_move(game, stack, stream, i64(0), action, stack.depth, best, i64(_INFINITY))
                if value > best:
                    found.actions[index] = action
                    best = value
            found.values[index] = best


class Minimax(AlphaBeta):
    """Depth 0 is the whole tree."""

    def __init__(
        self, game: BoardGame, *, depth: Annotated[int, Range(0, MAX_DEPTH)] = 0, ms: Milliseconds = 0, nodes: Nodes = 0
    ) -> None:
        if not (depth or ms or nodes or game.has_small_tree()):
            raise InputError(f"the whole tree of {game_spec(game)} is too large for minimax; give a depth")
        super().__init__(game, depth=depth or MAX_DEPTH, ms=ms, nodes=nodes)

    @staticmethod
    @kernel
    def _search(game: BoardGame, states: Array, streams: Array, rows: Array, stack: Stack, found: BestMoves) -> None:
        for index in range(len(rows)):
            stream = streams[rows[index]]
            count = _shuffled_root(game, states[rows[index]], stream, stack)
            found.actions[index], found.values[index] = _minimax(game, stack, stream, i64(0), count, stack.depth)


def is_decided(value: Any) -> Any:
    return abs(value) >= WIN - MAX_DEPTH


@jit
def _shuffled_root(game: BoardGame, state: Array, stream: Array, stack: Stack) -> int:
    """The first best move of a shuffled list is a fair pick among ties, and costs no wider window."""
    copy_state(state, stack.states[0])
    count = game.legal_moves(state, stack.moves[0])
    shuffle(stream, stack.moves[0], count)
    return count


@jit
def _descend(game: BoardGame, stack: Stack, stream: Array, ply: int, action: int) -> int:
    """Play a move into the next row, and return the factor that turns the values there into the mover's."""
    copy_state(stack.states[ply], stack.states[ply + 1])
    game.play(stack.states[ply + 1], action, stream)
    return 1 if stack.states[ply, MOVER] == stack.states[ply + 1, MOVER] else -1


@jit
def _leaf_value(game: BoardGame, state: Array, ply: int) -> int:
    if state[ENDING]:
        return state[RESULT] * sign_of(state[MOVER]) * (WIN - ply)
    return game.evaluate(state)


@recursive
def _minimax(game: BoardGame, stack: Stack, stream: Array, ply: int, count: int, depth: int) -> tuple[int, int]:
    best_action = i64(-1)
    best = i64(-_INFINITY)
    stack.meter.nodes += count
    if is_spent(stack.meter, _NODES_BETWEEN_LOOKS):
        return best_action, best
    for place in range(count):
        sign = _descend(game, stack, stream, ply, stack.moves[ply, place])
        child = stack.states[ply + 1]
        if child[ENDING] or depth == 1:
            value = sign * _leaf_value(game, child, ply + 1)
        else:
            replies = game.legal_moves(child, stack.moves[ply + 1])
            value = sign * _minimax(game, stack, stream, ply + 1, replies, depth - 1)[1]
        if value > best:
            best_action = stack.moves[ply, place]
            best = value
    return best_action, best


@recursive
def _value_of_move(
    game: BoardGame, stack: Stack, stream: Array, ply: int, action: int, depth: int, alpha: int, beta: int
) -> int:
    """The value of a move for its player: exact between alpha and beta, and a bound outside them."""
    sign = _descend(game, stack, stream, ply, action)
    ply += 1
    depth -= 1
    if stack.states[ply, ENDING] or depth == 0:
        return sign * _leaf_value(game, stack.states[ply], ply)
    if sign < 0:
        alpha, beta = -beta, -alpha
    beta = min(beta, WIN - ply - 1)  # nothing beats a win in one
    if alpha >= beta:
        return sign * beta

    # Near the leaves the killer move, at place -1, mostly cuts off before any other is generated.
    killer = stack.killers[ply]
    if depth > _MAX_DEPTH_TO_TRY_KILLER_FIRST or killer == _NO_KILLER or not game.is_legal(stack.states[ply], killer):
        killer = _NO_KILLER
    best = -_INFINITY
    place = 0 if killer == _NO_KILLER else -1
    count = 1
    while place < count:
        if place == 0:
            count = game.legal_moves(stack.states[ply], stack.moves[ply])
            stack.meter.nodes += count
            if is_spent(stack.meter, _NODES_BETWEEN_LOOKS):
                return 0
            if depth >= _MIN_DEPTH_TO_SORT:
                _sort_moves(game, stack, stream, ply, count)
        reply = stack.moves[ply, place] if place >= 0 else killer
        place += 1
        if place > 0 and reply == killer:
            continue
        if depth == 1:  # most nodes are leaves, and spared a call here
            value = _descend(game, stack, stream, ply, reply) * _leaf_value(game, stack.states[ply + 1], ply + 1)
        else:
            # Moves after the first are expected to be worse, which a null window shows cheaply.
            ceiling = alpha + 1 if best > -_INFINITY and depth > 2 else beta
            value = _value_of_move(game, stack, stream, ply, reply, depth, alpha, ceiling)
            if ceiling <= value < beta:
                value = _value_of_move(game, stack, stream, ply, reply, depth, value, beta)
        best = max(best, value)
        if value > alpha:
            alpha = value
            stack.killers[ply] = reply
            if alpha >= beta:
                break
    return sign * best


@jit
def _sort_moves(game: BoardGame, stack: Stack, stream: Array, ply: int, count: int) -> None:
    """Good-looking moves first, and among equals those that leave few replies."""
    moves = stack.moves[ply]
    keys = stack.keys[ply]
    for place in range(count):
        action = moves[place]
        sign = _descend(game, stack, stream, ply, action)
        key = sign * _leaf_value(game, stack.states[ply + 1], ply + 1) * _REPLIES_TO_A_POINT
        if not stack.states[ply + 1, ENDING]:
            key -= game.legal_moves(stack.states[ply + 1], stack.moves[ply + 1])
        if action == stack.killers[ply]:
            key += _REPLIES_TO_THE_KILLER
        while place > 0 and keys[place - 1] < key:
            moves[place] = moves[place - 1]
            keys[place] = keys[place - 1]
            place -= 1
        moves[place] = action
        keys[place] = key
