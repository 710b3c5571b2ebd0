"""What Reversi gives to PVS: bitboards, an order of moves, stable discs, and its own routines for the last plies."""

from typing import NamedTuple

import numpy as np

from bonspiel.agents.games.reversi import fastest_first
from bonspiel.agents.games.reversi.fastest_first import CORNERS, X_SQUARES, cost_of_move
from bonspiel.agents.games.reversi.stability import best_margin
from bonspiel.agents.games.reversi.tables import DISC, GREATEST_GUESS, LANES, Tables, evaluate
from bonspiel.agents.search.evaluators.for_pvs import (
    EXACT,
    INFINITY,
    MAX_PLIES,
    NO_ORDERING_SEARCH,
    NO_SCORE,
    PASS,
    PvsEvaluator,
)
from bonspiel.agents.search.meter import Meter
from bonspiel.envs.core import MOVER
from bonspiel.envs.kernels import Array, Record, jit
from bonspiel.envs.kernels.bits import bit, count_bits, i64, lowest_bit, u64, without_lowest
from bonspiel.envs.reversi.bitboards import BOARDS, margin, place, placements
from bonspiel.envs.reversi.rules import Reversi

_MIN_EMPTIES_TO_ORDER_BY_TABLES = 15
_MIN_EMPTIES_TO_ORDER_BY_SEARCH = 18
_MIN_EMPTIES_TO_SOLVE_IN_STAGES = 15
"""With fewer, the exact solve comes at once, and no selective one before it."""
_MIN_DEPTH_TO_ORDER_BY_TABLES = 3
_MIN_DEPTH_TO_ORDER_BY_SEARCH = 10
_PLIES_FOR_A_PLY_OF_ORDERING = 4
_MIN_DEPTH_TO_REDUCE = 3
_MOVES_SEARCHED_IN_FULL = 4
_MIN_EMPTIES_TO_SHARE = 14
_MIN_DEPTH_TO_SHARE = 4
_SOLVING_LEAD = 8
"""A solve costs about as much as a search that stops this many squares short of the end."""

# What a point of a move's plain cost counts for beside its score. Few replies matter most in a solve.
_COST_WHEN_SOLVING = DISC // 4
_COST_IN_THE_MIDGAME = DISC // 32

_OWN, _OTHER, _EMPTY, _PLACEMENTS = range(4)
_POSITION = np.dtype(
    [
        ("own", np.uint64),
        ("other", np.uint64),
        ("empty", np.uint64),
        ("placements", np.uint64),
        ("ply", np.uint64),
        ("earlier", np.uint64, (MAX_PLIES + 1, 4)),  # the four sets at each earlier ply
        ("places", np.uint16, (LANES,)),  # scratch for `evaluate`
    ],
    align=True,
)


class Fields(NamedTuple):
    game: Reversi
    tables: Tables
    here: Record  # one record, since a recursive call passes that as one word and an array as seven
    work: Record  # of `fastest_first`


class ReversiEvaluator(PvsEvaluator, Fields):
    """Its moves are squares of an 8x8 bitboard, and its scores are margins."""

    game: Reversi

    @classmethod
    def new(cls, game: Reversi, tables: Tables) -> "ReversiEvaluator":
        return cls(game, tables, np.zeros(1, _POSITION)[0], fastest_first.new_work())

    # Compiled.

    def reset(self, state: Array) -> None:
        own, other = self.game.discs(state, state[MOVER])
        self.here.ply = 0
        fastest_first.forget(self.work)
        self.set_position(own, other, BOARDS[self.game.size] & ~(own | other))

    def set_position(self, own: int, other: int, empty: int) -> None:
        self.here.own = own
        self.here.other = other
        self.here.empty = empty
        self.here.placements = placements(own, other, empty)

    def push(self, move: int) -> int:
        here = self.here
        here.earlier[here.ply, _OWN] = here.own
        here.earlier[here.ply, _OTHER] = here.other
        here.earlier[here.ply, _EMPTY] = here.empty
        here.earlier[here.ply, _PLACEMENTS] = here.placements
        here.ply += u64(1)
        if move == PASS:
            self.set_position(here.other, here.own, here.empty)
        else:
            own, other = place(here.own, here.other, move)
            self.set_position(own, other, here.empty ^ bit(move))
        return -1

    def pop(self) -> None:
        here = self.here
        here.ply -= u64(1)
        here.own = here.earlier[here.ply, _OWN]
        here.other = here.earlier[here.ply, _OTHER]
        here.empty = here.earlier[here.ply, _EMPTY]
        here.placements = here.earlier[here.ply, _PLACEMENTS]

    def key(self) -> tuple[int, int]:
        return self.here.own, self.here.other

    def legal_moves(self, moves: Array) -> int:
        squares = self.here.placements
        count = 0
        while squares:
            moves[u64(count)] = lowest_bit(squares)
            squares = without_lowest(squares)
            count += 1
        return count

    def must_pass(self) -> bool:
        return self.here.placements == 0

    def is_over(self) -> bool:
        return self.must_pass() and placements(self.here.other, self.here.own, self.here.empty) == 0

    def plies_left(self) -> int:
        return count_bits(self.here.empty)

    def action_of(self, move: int) -> int:
        return self.game.pass_action() if move == PASS else self.game.action_of(move)

    def score_unit(self) -> int:
        return DISC

    def greatest_guess(self) -> int:
        return GREATEST_GUESS

    def has_tables(self) -> bool:
        return len(self.tables.weights) > 0

    # The ends of lines. These routines keep the discs in registers, and most nodes are theirs.

    def is_leaf(self, depth: int) -> bool:
        return depth <= 1 or self.solves_by_itself(depth) or self.is_over()

    def solves_by_itself(self, depth: int) -> bool:
        empties = self.plies_left()
        return depth >= empties and fastest_first.FEWEST_EMPTIES <= empties <= fastest_first.MOST_EMPTIES

    def leaf_score(self, meter: Meter, alpha: int, beta: int, depth: int) -> int:
        own = self.here.own
        other = self.here.other
        empty = self.here.empty
        if self.solves_by_itself(depth):
            # The window is rounded outwards to whole discs.
            discs, nodes = fastest_first.solve(self.work, own, other, empty, alpha // DISC, -(-beta // DISC))
            meter.nodes += nodes
            return DISC * discs
        if depth == 0 or self.is_over():
            return self.guess(meter, own, other, empty, self.here.placements)

        squares = self.here.placements
        sign = 1
        meter.nodes += 1
        if not squares:  # a pass costs no depth
            own, other = other, own
            squares = placements(own, other, empty)
            sign = -1
            beta = -alpha
            meter.nodes += 1
        return sign * self.best_guess(meter, own, other, empty, squares, beta)

    def guess(self, meter: Meter, own: int, other: int, empty: int, squares: int) -> int:
        """The score of a position whose mover can play on `squares`. The tables know only movers who can."""
        meter.nodes += 1
        sign = 1
        if not squares:
            squares = placements(other, own, empty)
            if not squares:
                return DISC * margin(own, other, own | other | empty)
            own, other = other, own
            sign = -1
        return sign * evaluate(self.tables, self.here.places, own, other, count_bits(squares))

    def best_guess(self, meter: Meter, own: int, other: int, empty: int, squares: int, beta: int) -> int:
        """A search of one ply."""
        best = -INFINITY
        while squares and best < beta:
            square = _likeliest(squares)
            squares ^= bit(square)
            next_own, next_other = place(own, other, square)
            left = empty ^ bit(square)
            best = max(best, -self.guess(meter, next_own, next_other, left, placements(next_own, next_other, left)))
        return best

    # Pruning.

    def upper_bound(self, alpha: int, depth: int) -> int:
        if depth < self.plies_left():
            return INFINITY
        return DISC * best_margin(self.here.own, self.here.other, self.here.empty, alpha // DISC)

    def level_here(self, level: int) -> int:
        return level

    def probcut_deviation(self, depth: int, shallow_depth: int) -> float:
        """`benchmarks/probcut.py` fits these numbers to the shipped evaluator."""
        return DISC * (4.46 - 0.0504 * self.plies_left()) * (1 + 0.033 * (depth - shallow_depth))

    def futile_score(self, beta: int, depth: int) -> int:
        """As ProbCut, for a search that is too short for it. The replies to the root's moves are always searched."""
        here = self.here
        if depth != 2 or here.ply < 2 or depth >= self.plies_left() or not self.has_tables():
            return NO_SCORE
        guess = evaluate(self.tables, here.places, here.own, here.other, count_bits(here.placements))
        at_least = guess - i64(self.probcut_deviation(depth, i64(0)))
        return at_least if at_least >= beta else NO_SCORE

    def reduction(self, depth: int, place: int, is_principal: bool) -> int:
        """Two plies, since scores swing with who moves last."""
        is_late = not is_principal and place >= _MOVES_SEARCHED_IN_FULL
        return 2 if is_late and _MIN_DEPTH_TO_REDUCE <= depth < self.plies_left() else 0

    # The order of moves.

    def ordering_depth(self, depth: int, is_principal: bool) -> int:
        """It grows slowly with the depth, and begins sooner on the principal variation."""
        empties = self.plies_left()
        if depth < empties:
            is_worth_it = depth >= _MIN_DEPTH_TO_ORDER_BY_TABLES
            spare_plies = depth - _MIN_DEPTH_TO_ORDER_BY_SEARCH
        else:
            is_worth_it = empties >= _MIN_EMPTIES_TO_ORDER_BY_TABLES and self.has_tables()
            spare_plies = empties - _MIN_EMPTIES_TO_ORDER_BY_SEARCH
        if is_principal:
            spare_plies += 2
        return max(1 + spare_plies // _PLIES_FOR_A_PLY_OF_ORDERING, 0) if is_worth_it else NO_ORDERING_SEARCH

    def ordering_cost(self, move: int, depth: int) -> int:
        here = self.here
        cost = cost_of_move(move, here.other, here.empty, here.placements)
        return cost * (_COST_WHEN_SOLVING if depth >= self.plies_left() else _COST_IN_THE_MIDGAME)

    def is_worth_sharing(self, depth: int) -> bool:
        return depth >= (_MIN_EMPTIES_TO_SHARE if depth >= self.plies_left() else _MIN_DEPTH_TO_SHARE)

    # Deepening.

    def next_stage(self, depth: int, level: int) -> tuple[int, int]:
        empties = self.plies_left()
        if self.has_tables() and depth < empties - _SOLVING_LEAD:
            return depth + 1, level
        if not self.has_tables() or empties < _MIN_EMPTIES_TO_SOLVE_IN_STAGES:
            return empties, i64(EXACT)
        if depth < empties:
            return empties, level
        return empties, level + 1

    def aspiration_width(self) -> int:
        """Margins are even on a full board."""
        return 2 * DISC if self.has_tables() else 0


@jit
def _likeliest(squares: int) -> int:
    """Corners come first, and X-squares last."""
    if squares & CORNERS:
        return lowest_bit(squares & CORNERS)
    if squares & ~X_SQUARES:
        return lowest_bit(squares & ~X_SQUARES)
    return lowest_bit(squares)
