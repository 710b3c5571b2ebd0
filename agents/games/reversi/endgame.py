"""The exact margin of a Reversi endgame: principal variation search over bitboards."""

from typing import NamedTuple

import numpy as np

from bonspiel.agents import Agent, Analysis, Solution, Solver
from bonspiel.agents.search.solver import MoveValues
from bonspiel.envs.core import ENDING, MOVER, Batch, Game, InputError, sign_of
from bonspiel.envs.kernels import Array, count_work, jit, kernel, recursive
from bonspiel.envs.kernels.bits import NONE, ONE, bit, count_bits, i64, lowest_bit, u64, without_lowest
from bonspiel.envs.reversi.bitboards import BOARDS, flips, margin, place, placements
from bonspiel.envs.reversi.rules import Reversi

_SHALLOW = 6
"""With this few empty squares, sorting moves and hashing positions cost more than they save."""
_BEYOND, _NO_SQUARE = 65, 64
_WORK_OF_A_NODE, _MOST_EXAM_EMPTIES = 512, 12
_CORNERS = u64(0x8100000000000081)
_X_SQUARES = u64(0x0042000000004200)
_NOT_LEFT, _NOT_RIGHT = u64(0xFEFEFEFEFEFEFEFE), u64(0x7F7F7F7F7F7F7F7F)
_QUADRANTS = tuple(u64(0x0F0F0F0F << shift) for shift in (0, 4, 32, 36))
_HASH_OWN, _HASH_OTHER = u64(0x9E3779B97F4A7C15), u64(0xC2B2AE3D27D4EB4F)
_ENTRY = np.dtype(
    [("own", np.uint64), ("other", np.uint64), ("lower", np.int8), ("upper", np.int8), ("square", np.int8)],
    align=True,
)


class Endgame(NamedTuple):
    action: int
    margin: int
    """For the mover, with the empty cells going to the winner."""
    nodes: int


def empty_cells(game: Reversi, state: Array) -> int:
    return game.cells(state).count("-")


def solve_endgame(game: Reversi, state: Array) -> Endgame:
    hashed = np.zeros(1 << min(empty_cells(game, state) + 2, 22), _ENTRY)
    return Endgame(*_solve(game, state, hashed, np.zeros((65, 64), np.int64)))


class EndgameSolver(Solver):
    """Its values are margins. Each further empty cell costs about 2.5 times the time."""

    game: Reversi
    deterministic = solves_endgames = True
    depth_unit = "empty cells"

    @classmethod
    def plays(cls, game: Game) -> bool:
        return True

    def reaches(self, state: Array) -> bool:
        return empty_cells(self.game, state) <= self.empties

    def solve(self, states: Array) -> Solution:
        values = np.array([self.game.black_margin(state) or 0 for state in states]) * sign_of(states[:, MOVER])
        rows = np.flatnonzero(states[:, ENDING] == 0)
        values[rows] = [endgame.margin for endgame in self._endgames(states[rows])]
        return Solution(values, np.zeros_like(values))

    def act(self, games: Batch, rows: Array) -> Array:
        return np.array([endgame.action for endgame in self._endgames(games.states[rows])])

    def analyse(self, games: Batch, row: int) -> Analysis:
        if self.game.size == 4:  # on a larger board the other moves would take many times longer
            return super().analyse(games, row)
        (endgame,) = self._endgames(games.states[[row]])
        return Analysis(endgame.action, endgame.margin)

    def _endgames(self, states: Array) -> list[Endgame]:
        if (most := max((empty_cells(self.game, state) for state in states), default=0)) > self.empties:
            raise InputError(
                f"perfect solves Reversi positions with at most {self.empties} empty cells (its option empties), "
                f"and this one has {most}"
            )
        return [solve_endgame(self.game, state) for state in states]

    def exam_plies(self, wanted: int, rng: np.random.Generator) -> Array:
        """Few positions hold a choice between outcomes, but all are slow to solve."""
        return self.game.size**2 - 4 - rng.integers(2, _MOST_EXAM_EMPTIES, 5 * wanted, endpoint=True)

    def exam_depths(self, states: Array, moves: MoveValues) -> Array:
        return np.array([empty_cells(self.game, state) for state in states])

    def best_response_tries(self, agent: Agent) -> int:
        return 0


@kernel
def _solve(game: Reversi, state: Array, hashed: Array, lists: Array) -> tuple[int, int, int]:
    own, other = game.discs(state, state[MOVER])
    empty = BOARDS[game.size] & ~(own | other)
    value, square, nodes = _deep(own, other, empty, i64(-_BEYOND), i64(_BEYOND), hashed, lists)
    return game.pass_action() if square == _NO_SQUARE else game.action_of(square), value, nodes


@recursive
def _deep(own: int, other: int, empty: int, alpha: int, beta: int, hashed: Array, lists: Array) -> tuple[int, int, int]:
    """The margin (a bound, outside the window), the best square, and the number of positions searched."""
    board = own | other | empty
    squares = placements(own, other, board)
    if not squares:
        if not placements(other, own, board):
            return margin(own, other, board), _NO_SQUARE, 1
        value, _, nodes = _deep(other, own, empty, -beta, -alpha, hashed, lists)
        return -value, _NO_SQUARE, nodes + 1

    entry = hashed[((own * _HASH_OWN ^ other * _HASH_OTHER) >> u64(40)) & u64(len(hashed) - 1)]
    lower, upper, best_square = -_BEYOND, _BEYOND, _NO_SQUARE
    if entry.own == own and entry.other == other:
        lower, upper, best_square = i64(entry.lower), i64(entry.upper), i64(entry.square)
        if lower >= beta or upper <= alpha or lower == upper:
            return upper if upper <= alpha else lower, best_square, 1

    count_work(lists[0], _WORK_OF_A_NODE)  # a full board has no moves to list
    keys = lists[count_bits(empty)]
    count = _sort_moves(own, other, empty, squares, best_square, keys)
    best, nodes, floor = -_BEYOND, 1, alpha
    for number in range(count):
        square = keys[number] & 63
        next_own, next_other = place(own, other, square)
        rest = empty ^ bit(square)
        ceiling = floor + 1 if number else beta
        while True:
            if count_bits(rest) > _SHALLOW:
                value, _, searched = _deep(next_own, next_other, rest, -ceiling, -floor, hashed, lists)
            else:
                value, searched = _shallow(next_own, next_other, rest, -ceiling, -floor)
            value, nodes = -value, nodes + searched
            if not ceiling <= value < beta:
                break
            ceiling = beta
        if value > best:
            best, best_square, floor = value, square, max(floor, value)
            if floor >= beta:
                break
    entry.own, entry.other, entry.square = own, other, best_square
    entry.lower, entry.upper = best if best > alpha else lower, best if best < beta else upper
    return best, best_square, nodes


@jit
def _sort_moves(own: int, other: int, empty: int, squares: int, first: int, keys: Array) -> int:
    """Fastest first: moves that leave the fewest replies, now and later. A key's low six bits are its square."""
    count, odd = 0, _odd_regions(empty)
    while squares:
        square, squares = lowest_bit(squares), without_lowest(squares)
        next_own, next_other = place(own, other, square)
        replies = placements(next_own, next_other, own | other | empty)
        cost = 8 * count_bits(replies) + 12 * count_bits(replies & _CORNERS)
        cost += 2 * count_bits(_around(next_other) & (empty ^ bit(square)))
        cost += 6 * count_bits(bit(square) & _X_SQUARES) - 10 * count_bits(bit(square) & _CORNERS)
        cost -= 2 * count_bits(bit(square) & odd)
        key, slot = (-1000 if square == first else cost) * 64 + square, count
        while slot > 0 and keys[slot - 1] > key:
            keys[slot], slot = keys[slot - 1], slot - 1
        keys[slot], count = key, count + 1
    return count


@jit
def _around(discs: int) -> int:
    wide = discs | ((discs << ONE) & _NOT_LEFT) | ((discs >> ONE) & _NOT_RIGHT)
    return wide | wide << u64(8) | wide >> u64(8)


@jit
def _odd_regions(empty: int) -> int:
    """The quadrants with an odd number of empty squares, where the mover may get the last word."""
    odd = NONE
    for quadrant in _QUADRANTS:
        odd |= quadrant * u64(count_bits(empty & quadrant) & 1)
    return odd


@recursive
def _shallow(own: int, other: int, empty: int, alpha: int, beta: int) -> tuple[int, int]:
    board = own | other | empty
    best, nodes = -_BEYOND, 1
    candidates, odd = empty & _around(other), _odd_regions(empty)
    while candidates:
        preferred = candidates & odd
        square = lowest_bit(preferred if preferred else candidates)
        candidates ^= bit(square)
        flipped = flips(own, other, square)
        if flipped:
            next_own, next_other, rest = other ^ flipped, own | flipped | bit(square), empty ^ bit(square)
            if without_lowest(rest):
                value, searched = _shallow(next_own, next_other, rest, -beta, -max(alpha, best))
            else:
                value, searched = _last_square(next_own, next_other, rest), 1
            best, nodes = max(best, -value), nodes + searched
            if best >= beta:
                break
    if best > -_BEYOND:
        return best, nodes
    if not placements(other, own, board):
        return margin(own, other, board), nodes
    value, searched = _shallow(other, own, empty, -beta, -alpha)
    return -value, searched + 1


@jit
def _last_square(own: int, other: int, empty: int) -> int:
    """The margin when at most one square is empty."""
    lead = count_bits(own) - count_bits(other)
    if empty:
        square = lowest_bit(empty)
        turned = flips(own, other, square)
        if turned:
            return lead + 2 * count_bits(turned) + 1
        turned = flips(other, own, square)
        if turned:
            return lead - 2 * count_bits(turned) - 1
    return margin(own, other, own | other | empty)
