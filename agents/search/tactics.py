"""Short proofs that spare the network: sure wins, sure losses, and moves that lose at once."""

from typing import Any

import numpy as np

from bonspiel.envs.core import ENDING, MOVER, RESULT, Batch, copy_state, sign_of
from bonspiel.envs.kernels import Array, kernel


def look_two_plies(games: Batch, rows: Array, masks: Array) -> Array:
    proofs, lists = np.zeros(len(rows), np.int64), np.empty((3, games.mask_size + 1), np.int64)
    _look_two_plies(games.game, games.states, rows, masks, proofs, np.tile(games.start, (2, 1)), lists, games.chance[0])
    return proofs


@kernel
def _look_two_plies(
    game: Any, states: Array, rows: Array, masks: Array, proofs: Array, line: Array, lists: Array, chance: Array
) -> None:
    moves, replies, ranks = lists[0], lists[1], lists[2]
    wins, loses_in_two, loses_in_one = 1, -1, -2
    for index in range(len(rows)):
        state, best = states[rows[index]], loses_in_one
        sign, count = sign_of(state[MOVER]), game.legal_moves(state, moves)
        for place in range(count):
            copy_state(state, line[0])
            game.play(line[0], moves[place], chance)
            result = sign * line[0, RESULT]
            ranks[place] = wins if result > 0 else loses_in_one if result < 0 else 0
            if best != wins and not line[0, ENDING] and line[0, MOVER] != state[MOVER]:
                for reply in range(game.legal_moves(line[0], replies)):
                    copy_state(line[0], line[1])
                    game.play(line[1], replies[reply], chance)
                    if sign * line[1, RESULT] < 0:
                        ranks[place] = loses_in_two
                        break
            best = max(best, ranks[place])
        for place in range(count):
            masks[index, moves[place]] = ranks[place] == best
        proofs[index] = -2 if best == loses_in_two else -1 if best == loses_in_one else best
