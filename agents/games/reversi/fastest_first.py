"""The search of the last dozen squares. It tries first the moves that leave few replies, and has its own table.

That table is small enough to stay in the processor's cache. Margins here are in whole discs.
"""

import numpy as np

from bonspiel.agents.games.reversi.last_moves import is_in_odd_region, odd_regions, solve_few
from bonspiel.agents.games.reversi.stability import BEYOND_ANY_MARGIN, best_margin
from bonspiel.envs.kernels import GOLDEN_RATIO, Record, jit, recursive
from bonspiel.envs.kernels.bits import (
    ONE,
    SECOND_MULTIPLIER,
    bit,
    count_bits,
    has_bit,
    i64,
    lowest_bit,
    u64,
    without_lowest,
)
from bonspiel.envs.reversi.bitboards import margin, place, placements

FEWEST_EMPTIES = 4
MOST_EMPTIES = 12
_MOST_EMPTIES_UNSORTED = 6
_TABLE_BITS = 13
_PLACE_BITS = 4
"""A move is sorted by one number, which has its cost above its place in the list."""
_TRIED = 2**30
_HEAD_START = 1000
"""Of the move that the table names."""
_NO_SQUARE = -1

CORNERS = u64(0x8100000000000081)
X_SQUARES = u64(0x0042000000004200)
"""They lie diagonally next to the corners."""
_NOT_LEFT_EDGE = u64(0xFEFEFEFEFEFEFEFE)
_NOT_RIGHT_EDGE = u64(0x7F7F7F7F7F7F7F7F)

_ENTRY = np.dtype(
    [
        ("own", np.uint64),
        ("other", np.uint64),
        ("generation", np.uint32),
        ("lower", np.int8),
        ("upper", np.int8),
        ("square", np.int8),
    ],
    align=True,
)
_MOVE = np.dtype(
    [("own", np.uint64), ("other", np.uint64), ("replies", np.uint64), ("rank", np.int32), ("square", np.int32)]
)
"""With the position after it."""
_WORK = np.dtype(
    [
        ("nodes", np.int64),
        ("generation", np.uint32),
        ("moves", _MOVE, (MOST_EMPTIES + 1, MOST_EMPTIES)),  # [empty squares, place]
        ("table", _ENTRY, (2**_TABLE_BITS,)),
    ],
    align=True,
)


def new_work() -> Record:
    return np.zeros(1, _WORK)[0]


@jit
def forget(work: Record) -> None:
    """What it knows would stay true, but would make the count of nodes depend on earlier searches."""
    work.generation += 1


@jit
def cost_of_move(square: int, discs: int, empty: int, replies: int) -> int:
    """A move should leave few replies, now and later. `discs` are its player's, and `empty` is what it leaves."""
    cost = 8 * count_bits(replies)
    cost += 12 * count_bits(replies & CORNERS)
    cost += 2 * count_bits(_around(discs) & empty)  # the replies that may open up
    # These three count as 0 or 1, since a branch would often be mispredicted.
    cost += 6 * has_bit(X_SQUARES, square)
    cost -= 10 * has_bit(CORNERS, square)
    cost -= 2 * is_in_odd_region(square, empty | bit(square))
    return cost


@jit
def _around(discs: int) -> int:
    """The discs, and the squares next to them."""
    wide = discs | ((discs << ONE) & _NOT_LEFT_EDGE) | ((discs >> ONE) & _NOT_RIGHT_EDGE)
    return wide | (wide << u64(8)) | (wide >> u64(8))


@jit
def solve(work: Record, own: int, other: int, empty: int, alpha: int, beta: int) -> tuple[int, int]:
    """The margin, which is exact inside the window and a bound outside it, and the nodes searched."""
    work.nodes = 0
    squares = placements(own, other, empty)
    lower = -BEYOND_ANY_MARGIN
    upper = BEYOND_ANY_MARGIN
    value = 0
    while lower < upper and lower < beta and upper > alpha:
        # Each answer is a bound, and the next question is whether it is the margin itself.
        question = min(max(value - (value == upper), alpha), beta - 1)
        value = _is_above(work, own, other, empty, squares, i64(question))
        if value > question:
            lower = value
        else:
            upper = value
    return value, work.nodes


@recursive
def _is_above(work: Record, own: int, other: int, empty: int, squares: int, alpha: int) -> int:
    """A bound that shows whether the margin is above `alpha`. The mover can play on `squares`."""
    empties = count_bits(empty)
    if empties <= _MOST_EMPTIES_UNSORTED:
        value, nodes = solve_few(own, other, empty, odd_regions(empty), alpha)
        work.nodes += nodes
        return value
    work.nodes += 1
    if not squares:
        replies = placements(other, own, empty)
        if not replies:
            return margin(own, other, own | other | empty)
        return -_is_above(work, other, own, empty, replies, -alpha - 1)
    lower = -BEYOND_ANY_MARGIN
    upper = best_margin(own, other, empty, alpha)
    if upper <= alpha:
        return upper

    entry = work.table[(own * GOLDEN_RATIO + other * SECOND_MULTIPLIER) >> u64(64 - _TABLE_BITS)]
    best_square = _NO_SQUARE
    if entry.own == own and entry.other == other and entry.generation == work.generation:
        lower = i64(entry.lower)
        upper = i64(entry.upper)
        best_square = i64(entry.square)
        if lower > alpha:
            return lower
        if upper <= alpha:
            return upper

    count = _list_moves(work, own, other, empty, squares, best_square)
    best = -BEYOND_ANY_MARGIN
    for _ in range(count):
        move = work.moves[u64(empties), _cheapest(work, empties, count)]
        move.rank = _TRIED
        value = -_is_above(work, move.own, move.other, empty ^ bit(move.square), move.replies, -alpha - 1)
        best = max(best, value)
        if best > alpha:
            best_square = i64(move.square)
            break

    entry.own = own
    entry.other = other
    entry.generation = work.generation
    entry.lower = best if best > alpha else lower
    entry.upper = upper if best > alpha else best
    entry.square = best_square
    return best


@jit
def _list_moves(work: Record, own: int, other: int, empty: int, squares: int, favourite: int) -> int:
    empties = u64(count_bits(empty))
    count = 0
    while squares:
        square = lowest_bit(squares)
        squares = without_lowest(squares)
        left = empty ^ bit(square)
        next_own, next_other = place(own, other, square)
        replies = placements(next_own, next_other, left)
        cost = cost_of_move(square, next_other, left, replies) - _HEAD_START * (square == favourite)
        move = work.moves[empties, u64(count)]
        move.own = next_own
        move.other = next_other
        move.replies = replies
        move.rank = (cost << _PLACE_BITS) + count
        move.square = square
        count += 1
    return count


@jit
def _cheapest(work: Record, empties: int, count: int) -> int:
    lowest = _TRIED
    for number in range(count):
        lowest = min(lowest, work.moves[u64(empties), number].rank)
    return u64(lowest & (2**_PLACE_BITS - 1))
