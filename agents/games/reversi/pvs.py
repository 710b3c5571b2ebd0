"""Principal-variation search of a Reversi position, with ProbCut. A depth of all the empty squares solves it."""

from typing import Any, NamedTuple

import numpy as np

from bonspiel.agents.games.reversi.evaluation import DISC, LANES, Evaluator, evaluate
from bonspiel.agents.games.reversi.last_moves import around, best_margin, odd_regions, solve_few
from bonspiel.agents.games.reversi.transpositions import BEYOND, NO_SQUARE, expect, new_table, recall, remember
from bonspiel.agents.search.budget import is_spent, new_meter
from bonspiel.envs.kernels import Array, jit, recursive
from bonspiel.envs.kernels.bits import bit, count_bits, i64, lowest_bit, u64, without_lowest
from bonspiel.envs.reversi.bitboards import margin, place, placements

_CONFIDENCE = np.array([1.1, 2.0])
"""For each level of selectivity, the standard deviations by which a shallow search must miss the window."""
EXACT = len(_CONFIDENCE)
_FEW = 6
"""With this few empty squares, sorting moves and hashing positions cost more than they save."""
_LEAST_JUDGED, _LEAST_SELECTIVE, _LEAST_LOOKED_UP = 12, 11, 10
"""The empty squares from which a solve sorts by the evaluator, uses ProbCut, and looks its moves up in the table."""
_SOLVING_WEIGHT, _JUDGING_WEIGHT = DISC // 6, DISC // 32
"""Of a move's plain cost, beside its value."""
_HOPELESS = 8 * DISC
"""Moves that look this far short of the window need not be put in order."""
_LEAST_SEARCHED = 17
"""Those from which it sorts by a search."""
_NODES_BETWEEN_LOOKS = 512
_CORNERS, _X_SQUARES = u64(0x8100000000000081), u64(0x0042000000004200)


class Searcher(NamedTuple):
    evaluator: Evaluator
    table: Array
    meter: Any
    keys: Array  # [empty squares, move]: the moves in order. A key's low six bits are its square.
    entries: Array


def new_searcher(evaluator: Evaluator, table_bits: int) -> Searcher:
    keys, entries = np.zeros((65, 64), np.int64), np.zeros(LANES, np.uint16)
    return Searcher(evaluator, new_table(table_bits), new_meter(), keys, entries)


@jit
def has_evaluator(searcher: Searcher) -> bool:
    return len(searcher.evaluator.weights) > 0


@recursive
def value_of(
    searcher: Searcher, own: int, other: int, empty: int, alpha: int, beta: int, depth: int, level: int
) -> int:
    """For the mover: exact inside the window, and a bound outside it. It means nothing once the search is stopped."""
    meter, empties = searcher.meter, count_bits(empty)
    is_solving = depth >= empties
    if is_solving and 2 < empties <= _FEW:
        return _solved(meter, own, other, empty, alpha, beta)
    if depth == 0:
        return _judged(searcher, own, other, empty)
    squares = placements(own, other, empty)
    meter.nodes += 1
    if not squares:
        if not placements(other, own, empty):
            return DISC * margin(own, other, own | other | empty)
        return -value_of(searcher, other, own, empty, -beta, -alpha, depth, level)
    if depth == 1:
        return _best_judged(searcher, own, other, empty, squares, beta)
    if is_spent(meter, _NODES_BETWEEN_LOOKS):
        return 0

    most = DISC * best_margin(own, other, empty, alpha // DISC) if is_solving else BEYOND
    if most <= alpha:
        return most
    level = EXACT if is_solving and empties < _LEAST_SELECTIVE else level
    lower, upper, best_square = recall(searcher.table, meter, own, other, depth, level)
    if lower >= beta or upper <= alpha or lower == upper:
        return upper if upper <= alpha else lower

    if level < EXACT and depth > 2 and beta == alpha + 1:  # ProbCut
        shallow, guess = depth // 6 * 2 + depth % 2, _judged(searcher, own, other, empty)
        error = i64(_CONFIDENCE[level] * _deviation(empties, depth, shallow))
        bound = beta + error if guess >= beta else beta - error
        if abs(bound) < 63 * DISC and abs(guess - beta) > error // 4:
            is_above = value_of(searcher, own, other, empty, bound - 1, bound, shallow, level) >= bound
            if is_above == (guess >= beta):
                return beta if is_above else alpha

    keys, count, sorted_count = searcher.keys[u64(empties)], count_bits(squares), 0
    best, floor = -BEYOND, alpha
    if best_square != NO_SQUARE:  # it mostly cuts off, and spares the others a sort
        keys[0], squares, sorted_count = best_square, squares ^ bit(best_square), 1
    for number in range(count):
        if number == sorted_count:
            sorted_count, look = count, _sorting_depth(searcher, empties, depth, beta > alpha + 1)
            _rate_plainly(searcher, own, other, empty, squares, keys[number:], beta, depth, level, look)
            for slot in range(number, count):
                key = keys[u64(slot)]
                if look >= 0:
                    next_own, next_other = place(own, other, key & 63)
                    left, ceiling = empty ^ bit(key & 63), min(_HOPELESS - floor, BEYOND)
                    key += 64 * value_of(searcher, next_own, next_other, left, i64(-BEYOND), ceiling, look, i64(0))
                _insert(keys, number, slot, key)
        square = keys[u64(number)] & 63
        next_own, next_other = place(own, other, square)
        left, ceiling = empty ^ bit(square), floor + 1 if number else beta
        while True:
            if is_solving and 3 < empties <= _FEW + 1:
                value = -_solved(meter, next_own, next_other, left, -ceiling, -floor)
            else:
                value = -value_of(searcher, next_own, next_other, left, -ceiling, -floor, depth - 1, level)
            if not ceiling <= value < beta:
                break
            ceiling = beta
        if meter.is_stopped:
            return 0
        if value > best:
            best_square = square if value > alpha or not number else best_square
            best, floor = value, max(floor, value)
            if floor >= beta:
                break
    lower, upper = best if best > alpha else -BEYOND, best if best < beta else BEYOND
    remember(searcher.table, meter, own, other, depth, level, lower, upper, best_square)
    return best


@jit
def _solved(meter: Any, own: int, other: int, empty: int, alpha: int, beta: int) -> int:
    value, nodes = solve_few(own, other, empty, odd_regions(empty), alpha // DISC, -(-beta // DISC))
    meter.nodes += nodes
    return DISC * value


@jit
def _judged(searcher: Searcher, own: int, other: int, empty: int) -> int:
    squares, sign = placements(own, other, empty), 1
    searcher.meter.nodes += 1
    if not squares:
        own, other, squares, sign = other, own, placements(other, own, empty), -1
        if not squares:
            return -DISC * margin(own, other, own | other | empty)
    return sign * evaluate(searcher.evaluator, searcher.entries, own, other, count_bits(squares))


@jit
def _best_judged(searcher: Searcher, own: int, other: int, empty: int, squares: int, beta: int) -> int:
    best = -BEYOND
    while squares and best < beta:
        corners, plain = squares & _CORNERS, squares & ~_X_SQUARES
        square = lowest_bit(corners if corners else plain if plain else squares)
        next_own, next_other = place(own, other, square)
        best, squares = max(best, -_judged(searcher, next_own, next_other, empty ^ bit(square))), squares ^ bit(square)
    return best


@jit
def _deviation(empties: int, depth: int, shallow: int) -> float:
    """Of a deep search's value from a shallow one's, as fitted roughly to a short run of `td`."""
    return DISC * (5.0 - 0.065 * empties) * (1 + 0.06 * (depth - shallow))


@jit
def _sorting_depth(searcher: Searcher, empties: int, depth: int, is_principal: bool) -> int:
    """Of the searches that put the moves in order, or -1 for none."""
    if depth < empties:
        return -1 if depth < 3 else max((depth - 5 + 2 * is_principal) // 3, 0)
    if empties < _LEAST_JUDGED or not has_evaluator(searcher):
        return -1
    return max((empties - _LEAST_SEARCHED + 3 + 2 * is_principal) // 3, 0)


@jit
def _rate_plainly(
    searcher: Searcher, own: int, other: int, empty: int, squares: int, keys: Array, beta: int, depth: int, level: int,
    look: int,
) -> None:  # fmt: skip
    """Fastest first: a move should leave few replies, now and later. One that the table knows to cut off beats all."""
    weight, odd = _SOLVING_WEIGHT if look < 0 or depth >= count_bits(empty) else _JUDGING_WEIGHT, odd_regions(empty)
    for slot in range(count_bits(squares)):
        square, squares = lowest_bit(squares), without_lowest(squares)
        (next_own, next_other), left = place(own, other, square), empty ^ bit(square)
        if depth > (_FEW + 1 if depth >= count_bits(empty) else 2):
            expect(searcher.table, next_own, next_other)
        replies = placements(next_own, next_other, left)
        cost = 8 * count_bits(replies) + 12 * count_bits(replies & _CORNERS) + 2 * count_bits(around(next_other) & left)
        cost += 6 * count_bits(bit(square) & _X_SQUARES) - 10 * count_bits(bit(square) & _CORNERS)
        cost = weight * (cost - 2 * count_bits(bit(square) & odd))
        if depth >= _LEAST_LOOKED_UP:
            most = recall(searcher.table, searcher.meter, next_own, next_other, depth - 1, level)[1]
            cost -= 4 * BEYOND * (-most >= beta)
        keys[slot] = 64 * cost + square


@jit
def _insert(keys: Array, first: int, slot: int, key: int) -> None:
    while slot > first and keys[u64(slot - 1)] > key:
        keys[u64(slot)], slot = keys[u64(slot - 1)], slot - 1
    keys[u64(slot)] = key
