"""The search of one node: the table, ProbCut, the order of its moves, and their windows."""

from typing import NamedTuple

import numpy as np

from bonspiel.agents.search.evaluators.contract import NO_MOVE
from bonspiel.agents.search.evaluators.for_pvs import (
    EXACT,
    FULL_DEPTH,
    INFINITY,
    MAX_PLIES,
    NO_ORDERING_SEARCH,
    NO_SCORE,
    PASS,
    WIN,
    PvsEvaluator,
    is_decided,
)
from bonspiel.agents.search.meter import Meter, is_spent, new_meter, stop
from bonspiel.agents.search.pvs.table import Table, claim, is_claimed, prefetch, probe, store
from bonspiel.envs.core import BoardGame
from bonspiel.envs.kernels import Array, i64, jit, recursive, u64

_NODES_BETWEEN_LOOKS = 512
_MIN_DEPTH_FOR_PROBCUT = 3
_PROBCUT_CONFIDENCE = np.array([0.8, 1.4])
"""For each level of selectivity, the standard deviations by which a shallow search must miss the window."""
_MIN_DEPTH_TO_PROBE_CHILDREN = 10
"""Below this, searching a move costs less than looking all the moves up in the table."""
_HOPELESS_UNITS = 8
"""Moves that fall this many units of score short of the window need not be put in order among themselves."""
_MOVE_BITS = 32
"""A move is sorted by one number, which has its cost above these bits and the move in them."""


class Memory(NamedTuple):
    table: Table
    meter: Meter
    moves: Array  # [ply, place]: the moves to try, with their costs, and then those that were put off
    shares_table: bool


def new_memory(game: BoardGame, table: Table, shares_table: bool = False) -> Memory:
    moves = np.empty((MAX_PLIES + 1, 2 * (game.action_count() + 1)), np.int64)
    return Memory(table, new_meter(), moves, shares_table)


@recursive
def search_node(
    evaluator: PvsEvaluator, memory: Memory, alpha: int, beta: int, depth: int, level: int, ply: int
) -> int:
    """The mover's score: exact inside the window, and a bound outside it. It means nothing once the search stops.

    numba can cache only a function that calls itself directly, so every search of a child is made from here.
    """
    meter = memory.meter
    if evaluator.is_leaf(depth):
        return evaluator.leaf_score(meter, alpha, beta, depth)
    meter.nodes += 1
    if ply == MAX_PLIES:
        stop(meter)
        return 0
    if evaluator.must_pass():
        evaluator.push(i64(PASS))
        score = -search_node(evaluator, memory, -beta, -alpha, depth, level, ply + 1)
        evaluator.pop()
        return score
    if is_spent(meter, _NODES_BETWEEN_LOOKS):
        return 0

    beta = min(beta, WIN - ply - 1)  # nothing beats a win at the next ply
    if beta <= alpha:
        return beta
    at_most = evaluator.upper_bound(alpha, depth)
    if at_most <= alpha:
        return at_most

    level = i64(evaluator.level_here(level))
    key = evaluator.key()
    lower, upper, best_move = probe(memory.table, key, depth, level, ply)
    if upper <= alpha:
        return upper
    if lower >= beta or lower == upper:
        return lower

    is_principal = beta > alpha + 1
    if not is_principal and not is_decided(beta):
        score = i64(evaluator.futile_score(beta, depth))
        if score != NO_SCORE:
            return score

    # ProbCut: if a shallow search misses the window by far, the deep one will very likely miss it too.
    if level < EXACT and depth >= _MIN_DEPTH_FOR_PROBCUT and not is_principal:
        shallow_depth = probcut_depth(depth)
        bound = _probcut_bound(evaluator, meter, beta, depth, shallow_depth, level)
        if bound != beta:
            score = search_node(evaluator, memory, bound - 1, bound, shallow_depth, level, ply)
            if beta < bound <= score:
                return beta
            if score < bound < beta:
                return alpha

    # The table's move mostly cuts off, so the others are sorted only once it has failed to.
    moves = memory.moves[u64(ply)]
    count = evaluator.legal_moves(moves)
    first_unsorted = _bring_to_front(moves, count, best_move)
    child_depth = depth_after_move(depth)
    best = -INFINITY
    floor = alpha
    is_shared = memory.shares_table and evaluator.is_worth_sharing(depth)
    turns = count
    for turn in range(2 * count):
        if turn == turns:
            break
        place = turn if turn < count else moves[u64(turn)]
        if turn == first_unsorted:
            if evaluator.has_policy():
                _add_policy_costs(evaluator, moves[place:count])
            else:
                _add_costs(evaluator, memory.table, moves[place:count], beta, depth, level, ply)
            ordering_depth = i64(evaluator.ordering_depth(depth, is_principal))
            if ordering_depth != NO_ORDERING_SEARCH:
                hopeless = max(floor - _HOPELESS_UNITS * evaluator.score_unit(), -INFINITY)
                for other in range(place, count):
                    sign = evaluator.push(_move_in(moves[u64(other)]))
                    low, high = child_window(sign, hopeless, INFINITY)
                    score = sign * search_node(evaluator, memory, low, high, ordering_depth, i64(0), ply + 1)
                    evaluator.pop()
                    moves[u64(other)] -= score << _MOVE_BITS
            _sort(moves[place:count])

        # Until some move avoids a loss, all are searched in full. So a loss is only ever reported with a proof.
        may_reduce = not is_decided(best) and not is_decided(floor)
        reduction = i64(evaluator.reduction(depth, place, is_principal)) if may_reduce else 0
        if reduction > child_depth:
            if turns == count:
                break
            continue

        move = _move_in(moves[u64(place)])
        sign = evaluator.push(move)

        # ABDADA: threads all search the first move. They put off any other that one of them is already searching.
        may_claim = is_shared and 0 < turn < count
        if may_claim:
            if is_claimed(memory.table, evaluator.key()):
                evaluator.pop()
                moves[u64(turns)] = place
                turns += 1
                continue
            claim(memory.table, evaluator.key(), True)

        # A move after the first is expected to be worse, which a null window shows cheaply.
        ceiling = floor + 1 if place else beta
        while True:
            low, high = child_window(sign, floor, ceiling)
            score = sign * search_node(evaluator, memory, low, high, child_depth - reduction, level, ply + 1)
            if reduction and score > floor:
                reduction = 0
            elif ceiling <= score < beta:
                ceiling = beta
            else:
                break
        if may_claim:
            claim(memory.table, evaluator.key(), False)
        evaluator.pop()
        if meter.is_stopped:
            return 0

        if score > best:
            best = score
            if score > alpha or place == 0:
                best_move = move
            floor = max(floor, score)
            if floor >= beta:
                break
        if is_shared:  # another thread may have settled this node meanwhile
            lower, upper, _ = probe(memory.table, key, depth, level, ply)
            if lower >= beta or upper <= alpha:
                return lower if lower >= beta else upper

    lower = best if best > alpha else -INFINITY
    upper = best if best < beta else INFINITY
    store(memory.table, key, depth, level, ply, lower, upper, best_move)
    return best


@jit
def depth_after_move(depth: int) -> int:
    return depth if depth == FULL_DEPTH else depth - 1


@jit
def child_window(sign: int, alpha: int, beta: int) -> tuple[int, int]:
    """A window as the next mover sees it. `sign` is what `push` returned."""
    if sign > 0:
        return i64(alpha), i64(beta)
    return i64(-beta), i64(-alpha)


@jit
def probcut_depth(depth: int) -> int:
    """About a third of the depth, and of the same parity, since scores swing with who moves last."""
    return depth // 6 * 2 + depth % 2


@jit
def _probcut_bound(evaluator: PvsEvaluator, meter: Meter, beta: int, depth: int, shallow_depth: int, level: int) -> int:
    """The score that a shallow search must reach or stay under, or `beta` itself where that is not worth a try."""
    guess = evaluator.leaf_score(meter, beta - 1, beta, i64(0))
    margin = i64(_PROBCUT_CONFIDENCE[level] * evaluator.probcut_deviation(depth, shallow_depth))
    bound = beta + margin if guess >= beta else beta - margin
    if abs(bound) < evaluator.greatest_guess() and abs(guess - beta) > margin // 4:
        return bound
    return beta


@jit
def _bring_to_front(moves: Array, count: int, move: int) -> int:
    """Returns 1 if the move is there, and otherwise 0."""
    if move != NO_MOVE:
        for place in range(count):
            if moves[u64(place)] == move:
                moves[u64(place)] = moves[0]
                moves[0] = move
                return 1
    return 0


@jit
def _add_costs(
    evaluator: PvsEvaluator, table: Table, moves: Array, beta: int, depth: int, level: int, ply: int
) -> None:
    """The evaluator says how each move looks. One that the table knows to cut off comes before all the others."""
    child_depth = depth_after_move(depth)
    for place in range(len(moves)):
        move = moves[place]
        sign = evaluator.push(move)
        cost = evaluator.ordering_cost(move, child_depth)
        if depth >= _MIN_DEPTH_TO_PROBE_CHILDREN:
            lower, upper, _ = probe(table, evaluator.key(), child_depth, level, ply + 1)
            at_least = lower if sign > 0 else -upper
            if at_least >= beta:
                cost -= 4 * INFINITY
        elif not evaluator.is_leaf(child_depth):
            prefetch(table, evaluator.key())
        evaluator.pop()
        moves[place] = (cost << _MOVE_BITS) + move


@jit
def _add_policy_costs(evaluator: PvsEvaluator, moves: Array) -> None:
    for place in range(len(moves)):
        moves[place] += evaluator.policy_cost(moves[place]) << _MOVE_BITS


@jit
def sort_by_policy(evaluator: PvsEvaluator, moves: Array) -> None:
    _add_policy_costs(evaluator, moves)
    _sort(moves)
    for place in range(len(moves)):
        moves[place] = _move_in(moves[place])


@jit
def _move_in(costed_move: int) -> int:
    return costed_move & ((1 << _MOVE_BITS) - 1)


@jit
def _sort(numbers: Array) -> None:
    """By insertion, which is the fastest way for so few."""
    for unsorted in range(1, len(numbers)):
        number = numbers[unsorted]
        place = unsorted
        while place > 0 and numbers[u64(place - 1)] > number:
            numbers[u64(place)] = numbers[u64(place - 1)]
            place -= 1
        numbers[u64(place)] = number
