"""The root of a Reversi search: ever deeper, then to the end of the game, and ever less selectively until exact."""

import math

import numpy as np

from bonspiel.agents.games.reversi.evaluation import DISC
from bonspiel.agents.games.reversi.pvs import EXACT, Searcher, has_evaluator, value_of
from bonspiel.agents.games.reversi.transpositions import BEYOND
from bonspiel.agents.search.budget import ENDLESS, Budget, set_limits
from bonspiel.agents.search.expert import Findings
from bonspiel.envs.core import MOVER
from bonspiel.envs.kernels import Array, jit, kernel
from bonspiel.envs.kernels.bits import bit, count_bits, i64, lowest_bit, without_lowest
from bonspiel.envs.reversi.bitboards import BOARDS, place, placements
from bonspiel.envs.reversi.rules import Reversi

_SOLVING_LEAD = 8
"""A solve costs about as much as a search that stops this many squares short of the end."""
_LEAST_SELECTIVE = 15
"""With fewer empty squares, an exact solve comes at once."""
_WINDOW = 2 * DISC
_ROOT = 64
"""The row of a searcher's keys that lists the squares to try at the root."""


@kernel
def search(
    game: Reversi, searcher: Searcher, states: Array, budget: Budget, carries_on: bool, in_full: bool, found: Findings
) -> None:
    """Values are margins. An exact solve gives a proof, whose plies leave out any passes."""
    meter, moves = searcher.meter, searcher.keys[_ROOT]
    for row in range(len(states)):
        own, other = game.discs(states[row], states[row, MOVER])
        empty, start = BOARDS[game.size] & ~(own | other), meter.nodes
        meter.age += 1
        meter.oldest = max(meter.oldest, 1) if carries_on else meter.age
        set_limits(meter, ENDLESS, math.inf)  # the first search is never cut short, so that there is always a move
        squares, count, empties = placements(own, other, empty), 0, count_bits(empty)
        while squares:
            moves[count], squares, count = lowest_bit(squares), without_lowest(squares), count + 1

        depth = level = value = 0
        while level < EXACT and not meter.is_stopped and not (depth and count <= 1 and not in_full):
            depth, level = next_stage(searcher, empties, depth, level)
            if budget.depth < depth < empties:
                break
            value = _aspire(searcher, own, other, empty, count, value, depth, level)
            if not meter.is_stopped:
                set_limits(meter, start + budget.nodes, budget.deadline)

        action = game.action_of(moves[0]) if count else game.pass_action()
        found.actions[row], found.evaluations[row] = action, meter.nodes - start
        found.values[row] = value / DISC
        found.proofs[row] = (level == EXACT and not meter.is_stopped) * np.sign(value) * empties


@kernel
def search_move(
    game: Reversi, searcher: Searcher, state: Array, action: int, guess: int, depth: int, level: int, budget: Budget
) -> tuple[int, int]:
    """The value of one move at one stage, which is never a mere bound, and the nodes that it took."""
    meter = searcher.meter
    start = meter.nodes
    set_limits(meter, start + budget.nodes, budget.deadline)
    own, other = game.discs(state, state[MOVER])
    empty = BOARDS[game.size] & ~(own | other)
    count = 0
    if action != game.pass_action():
        searcher.keys[_ROOT, 0] = game.square_of(action)
        count = 1
    value = _aspire(searcher, own, other, empty, count, guess, depth, level)
    return value, meter.nodes - start


@jit
def next_stage(searcher: Searcher, empties: int, depth: int, level: int) -> tuple[int, int]:
    """The depth and the level of selectivity that follow these."""
    if has_evaluator(searcher) and depth < empties - _SOLVING_LEAD:
        return depth + 1, level
    if not has_evaluator(searcher) or empties < _LEAST_SELECTIVE:
        return empties, EXACT
    if depth < empties:
        return empties, level
    return empties, level + 1


@jit
def _aspire(
    searcher: Searcher, own: int, other: int, empty: int, count: int, guess: int, depth: int, level: int
) -> int:
    """Search in a window round the guess, widening it until the value is inside. A stopped search keeps the guess."""
    width = _WINDOW if depth > 3 and has_evaluator(searcher) else 2 * BEYOND
    alpha, beta = guess - width, guess + width
    if depth >= count_bits(empty):  # margins are even on a full board, so the next ones up and down are outside
        middle = (guess + DISC) // (2 * DISC) * 2 * DISC
        alpha, beta = middle - width // 2, middle + width // 2
    while True:
        alpha, beta = max(alpha, -BEYOND), min(beta, BEYOND)
        value = _best_first(searcher, own, other, empty, count, alpha, beta, depth, level)
        if searcher.meter.is_stopped or alpha < value < beta:
            return value if alpha < value < beta else guess
        alpha, beta = (value - 1, value + width // 2) if value >= beta else (value - width // 2, value + 1)
        width += width // 2


@jit
def _best_first(
    searcher: Searcher, own: int, other: int, empty: int, count: int, alpha: int, beta: int, depth: int, level: int
) -> int:
    """A move goes to the front as soon as it proves better, so a search that is cut short still counts."""
    moves, best, fewest = searcher.keys[_ROOT], -BEYOND, 0
    for number in range(max(count, 1)):
        square, floor = moves[number], max(alpha, best)
        next_own, next_other = place(own, other, square) if count else (other, own)
        left, rest = (empty ^ bit(square), depth - 1) if count else (empty, depth)
        replies = count_bits(placements(next_own, next_other, left))
        # Of equal moves, the one with fewer replies will be quicker to prove exactly.
        floor -= depth == count_bits(empty) and level < EXACT and best > alpha and replies < fewest
        ceiling, value = floor + 1 if number and depth > 1 else beta, i64(-BEYOND)
        while True:
            latest = -value_of(searcher, next_own, next_other, left, -ceiling, -floor, i64(rest), i64(level))
            value = value if searcher.meter.is_stopped else latest
            if searcher.meter.is_stopped or not ceiling <= value < beta:
                break
            ceiling = beta
        if value > floor:
            for slot in range(number, 0, -1):
                moves[slot] = moves[slot - 1]
            moves[0], fewest = square, replies
        best = max(best, value)
        if best >= beta or searcher.meter.is_stopped:
            break
    return best
