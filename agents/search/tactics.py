"""Short proofs that spare the network: sure wins, sure losses, and moves that lose at once."""

from typing import NamedTuple

import numpy as np

from bonspiel.envs.core import ENDING, MOVER, RESULT, Batch, BoardGame, copy_state, sign_of
from bonspiel.envs.kernels import Array, jit, kernel

# The ranks of a move, from the worst to the best, and the proof that each gives a position whose best move has it.
_LOSES_AT_ONCE, _LOSES_TO_A_REPLY, _IS_UNKNOWN, _WINS = range(4)
_PROOF_OF_RANK = np.array([-1, -2, 0, 1])


class _Scratch(NamedTuple):
    after_move: Array
    after_reply: Array
    moves: Array
    replies: Array
    ranks: Array
    chance: Array


def look_two_plies(game: BoardGame, games: Batch, rows: Array, masks: Array) -> Array:
    """Leave only each position's best-ranked moves in `masks`, and return its proof."""
    proofs = np.zeros(len(rows), np.int64)
    moves, replies, ranks = np.empty((3, games.mask_size + 1), np.int64)
    scratch = _Scratch(games.start.copy(), games.start.copy(), moves, replies, ranks, games.chance[0])
    _look_two_plies(game, games.states, rows, masks, proofs, scratch)
    return proofs


@kernel
def _look_two_plies(
    game: BoardGame, states: Array, rows: Array, masks: Array, proofs: Array, scratch: _Scratch
) -> None:
    for index in range(len(rows)):
        state = states[rows[index]]
        count = game.legal_moves(state, scratch.moves)
        best = _LOSES_AT_ONCE
        for place in range(count):
            # Once a move wins, the replies to the others no longer matter.
            scratch.ranks[place] = _rank(game, state, scratch.moves[place], best != _WINS, scratch)
            best = max(best, scratch.ranks[place])
        for place in range(count):
            masks[index, scratch.moves[place]] = scratch.ranks[place] == best
        proofs[index] = _PROOF_OF_RANK[best]


@jit
def _rank(game: BoardGame, state: Array, move: int, tries_replies: bool, scratch: _Scratch) -> int:
    sign = sign_of(state[MOVER])
    after_move = scratch.after_move
    copy_state(state, after_move)
    game.play(after_move, move, scratch.chance)
    if sign * after_move[RESULT] > 0:
        return _WINS
    if sign * after_move[RESULT] < 0:
        return _LOSES_AT_ONCE
    if tries_replies and not after_move[ENDING] and after_move[MOVER] != state[MOVER]:
        for reply in range(game.legal_moves(after_move, scratch.replies)):
            copy_state(after_move, scratch.after_reply)
            game.play(scratch.after_reply, scratch.replies[reply], scratch.chance)
            if sign * scratch.after_reply[RESULT] < 0:
                return _LOSES_TO_A_REPLY
    return _IS_UNKNOWN
