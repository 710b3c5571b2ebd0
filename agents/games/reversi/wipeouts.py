"""Reversi's forced wipeouts. Good play keeps few discs, so a network that never meets these walks into them."""

from bonspiel.envs.core import MOVER
from bonspiel.envs.kernels import Array, count_bits, i64, kernel, lowest_bit, recursive, without_lowest
from bonspiel.envs.reversi.bitboards import BOARDS, place, placements
from bonspiel.envs.reversi.rules import Reversi

_MOST_MOVES = 5
"""The longest attack that is looked for."""
_MAX_DISCS_AFTER_AN_ATTACK = 3
"""Each attacking move must leave the defender this few discs."""
_MAX_DISCS_TO_LOOK = 12
"""A defender with more is rarely brought down so far in one move."""
_NO_SQUARE = -1


@kernel
def find_wipeouts(game: Reversi, states: Array, rows: Array, masks: Array, proofs: Array) -> None:
    for index in range(len(rows)):
        own, other = game.discs(states[rows[index]], states[rows[index], MOVER])
        if count_bits(other) > _MAX_DISCS_TO_LOOK:
            continue
        for moves in range(_MOST_MOVES, 0, -1):
            square = _attack(own, other, BOARDS[game.size], i64(moves))
            if square == _NO_SQUARE:
                break  # so the last one found was the fastest
            proofs[index] = 2 * moves - 1
            for action in range(masks.shape[1]):
                masks[index, action] = action == game.action_of(square)


@recursive
def _attack(own: int, other: int, board: int, moves: int) -> int:
    """A square from which the mover takes every disc within so many moves."""
    squares = placements(own, other, board)
    while squares:
        square = lowest_bit(squares)
        squares = without_lowest(squares)
        defender, attacker = place(own, other, square)
        if not defender:
            return square
        if moves == 1 or count_bits(defender) > _MAX_DISCS_AFTER_AN_ATTACK:
            continue
        replies = placements(defender, attacker, board)
        wins = replies != 0 or _attack(attacker, defender, board, moves - 1) != _NO_SQUARE
        while wins and replies:
            next_own, next_other = place(defender, attacker, lowest_bit(replies))
            replies = without_lowest(replies)
            wins = _attack(next_own, next_other, board, moves - 1) != _NO_SQUARE
        if wins:
            return square
    return i64(_NO_SQUARE)
