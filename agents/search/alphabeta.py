"""Fixed-depth search: alpha-beta, and the plain minimax that it must agree with.

Both know only wins, losses and the game's `evaluate`. They prefer the fastest win and the slowest loss, and break
ties uniformly at random. They are yardsticks: a change may make them faster, but never stronger or weaker.
"""

import math
from typing import Annotated, Any, NamedTuple

import numpy as np

from bonspiel.agents.agent import Analysis
from bonspiel.agents.search.budget import ENDLESS, Budget, is_spent, new_meter
from bonspiel.agents.search.timed import Milliseconds, Nodes, TimedAgent, Usual
from bonspiel.envs.core import Batch, BoardGame, InputError, Range, game_spec
from bonspiel.envs.core.header import ENDING, MOVER, RESULT, copy_state, sign_of
from bonspiel.envs.kernels import Array, i64, jit, kernel, recursive
from bonspiel.envs.kernels.streams import shuffle

WIN = 2**31
"""A win in n plies is worth WIN - n."""
MAX_DEPTH = 64
_BEYOND = 2 * WIN
_KILLER_DEPTH, _NODES_BETWEEN_LOOKS = 3, 256
_USUAL_DEPTH = Usual(4)


class Stack(NamedTuple):
    """The search's memory. The first four have a row for each ply."""

    states: Array
    moves: Array
    keys: Array
    killers: Array  # the move that last raised alpha
    meter: Any  # which counts the moves that are generated
    depth: int


class BestMoves(NamedTuple):
    actions: Array  # [game]
    values: Array  # [game]: for the mover


class AlphaBeta(TimedAgent):
    """With `ms` or `nodes` it deepens until those are spent, and plays the move of the last depth that it finished."""

    game: BoardGame

    def __init__(
        self,
        game: BoardGame,
        *,
        depth: Annotated[int, Range(1, MAX_DEPTH)] = _USUAL_DEPTH,
        ms: Milliseconds = 0,
        nodes: Nodes = 0,
    ) -> None:
        super().__init__(game, ms)
        self.depth, self.nodes = MAX_DEPTH if isinstance(depth, Usual) and (ms or nodes) else int(depth), nodes

    def search(self, games: Batch, rows: Array) -> BestMoves:
        if not len(rows) or (self.seconds == math.inf and not self.nodes):
            return self._to_depth(games, rows, self.depth, new_meter())
        return BestMoves(*map(np.concatenate, zip(*(self._deepen(games, one) for one in rows[:, None]), strict=True)))

    def _deepen(self, games: Batch, one: Array) -> BestMoves:
        meter = new_meter(Budget(self.nodes or ENDLESS, self.deadline()))
        found = self._to_depth(games, one, 1, new_meter())
        for depth in range(2, self.depth + 1):
            if is_decided(found.values[0]):
                break
            deeper = self._to_depth(games, one, depth, meter)
            if meter["is_stopped"]:
                break
            found = deeper
        return found

    def _to_depth(self, games: Batch, rows: Array, depth: int, meter: Any) -> BestMoves:
        plies, width = depth + 2, self.game.action_count() + 1
        stack = Stack(
            states=np.tile(games.start, (plies, 1)),
            moves=np.empty((plies, width), np.int64),
            keys=np.empty((plies, width), np.int64),
            killers=np.full(plies, -1),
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
        action, value = (int(found[0]) for found in self.search(games, np.array([row])))
        if is_decided(value) and self.game.has_chance:
            return Analysis(action)  # the search saw one run of luck, which proves nothing
        if is_decided(value):
            return Analysis(action, 1 if value > 0 else -1, WIN - abs(value))
        return Analysis(action, value)

    @staticmethod
    @kernel
    def _search(game: BoardGame, states: Array, streams: Array, rows: Array, stack: Stack, found: BestMoves) -> None:
        for index in range(len(rows)):
            stream, best = streams[rows[index]], i64(-_BEYOND)
            for place in range(_shuffled_root(game, states[rows[index]], stream, stack)):
                action = stack.moves[0, place]
                value = _value_of_move(game, stack, stream, i64(0), action, stack.depth, best, i64(_BEYOND))
                if value > best:
                    found.actions[index], best = action, value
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
    best_action, best = -1, -_BEYOND
    stack.meter.nodes += count
    for place in range(0 if is_spent(stack.meter, _NODES_BETWEEN_LOOKS) else count):
        sign = _descend(game, stack, stream, ply, stack.moves[ply, place])
        child = stack.states[ply + 1]
        if child[ENDING] or depth == 1:
            value = sign * _leaf_value(game, child, ply + 1)
        else:
            replies = game.legal_moves(child, stack.moves[ply + 1])
            value = sign * _minimax(game, stack, stream, ply + 1, replies, depth - 1)[1]
        if value > best:
            best_action, best = stack.moves[ply, place], value
    return best_action, best


@recursive
def _value_of_move(
    game: BoardGame, stack: Stack, stream: Array, ply: int, action: int, depth: int, alpha: int, beta: int
) -> int:
    """The value of a move for its player: exact between alpha and beta, and a bound outside them."""
    sign = _descend(game, stack, stream, ply, action)
    ply, depth = ply + 1, depth - 1
    if stack.states[ply, ENDING] or depth == 0:
        return sign * _leaf_value(game, stack.states[ply], ply)
    if sign < 0:
        alpha, beta = -beta, -alpha
    beta = min(beta, WIN - ply - 1)  # nothing beats a win in one
    if alpha >= beta:
        return sign * beta

    # Near the leaves the killer move, at place -1, mostly cuts off before any other is generated.
    killer = stack.killers[ply]
    if depth > _KILLER_DEPTH or killer < 0 or not game.is_legal(stack.states[ply], killer):
        killer = -1
    best, place, count = -_BEYOND, -1 if killer >= 0 else 0, 1
    while place < count:
        if place == 0:
            count = game.legal_moves(stack.states[ply], stack.moves[ply])
            stack.meter.nodes += count
            if is_spent(stack.meter, _NODES_BETWEEN_LOOKS):
                return 0
            if depth >= _KILLER_DEPTH:
                _sort_moves(game, stack, stream, ply, count)
        reply = stack.moves[ply, place] if place >= 0 else killer
        place += 1
        if place > 0 and reply == killer:
            continue
        if depth == 1:  # most nodes are leaves, and spared a call here
            value = _descend(game, stack, stream, ply, reply) * _leaf_value(game, stack.states[ply + 1], ply + 1)
        else:
            # Moves after the first are expected to be worse, which a null window shows cheaply.
            ceiling = alpha + 1 if best > -_BEYOND and depth > 2 else beta
            value = _value_of_move(game, stack, stream, ply, reply, depth, alpha, ceiling)
            if ceiling <= value < beta:
                value = _value_of_move(game, stack, stream, ply, reply, depth, value, beta)
        best = max(best, value)
        if value > alpha:
            alpha, stack.killers[ply] = value, reply
            if alpha >= beta:
                break
    return sign * best


@jit
def _sort_moves(game: BoardGame, stack: Stack, stream: Array, ply: int, count: int) -> None:
    """Good-looking moves first, and among equals those that leave few replies."""
    moves, keys = stack.moves[ply], stack.keys[ply]
    for place in range(count):
        action = moves[place]
        key = _descend(game, stack, stream, ply, action) * _leaf_value(game, stack.states[ply + 1], ply + 1) * 1024
        if not stack.states[ply + 1, ENDING]:
            key -= game.legal_moves(stack.states[ply + 1], stack.moves[ply + 1])
        key += 4 * (action == stack.killers[ply])
        while place > 0 and keys[place - 1] < key:
            moves[place], keys[place] = moves[place - 1], keys[place - 1]
            place -= 1
        moves[place], keys[place] = action, key
