"""Short proofs that spare the network: sure wins, sure losses, and moves that lose at once."""

import numpy as np

from bonspiel.agents.chains_of_fours import narrow_by_threats
from bonspiel.agents.wipeouts import narrow_by_wipeouts
from bonspiel.envs.board import BoardGame
from bonspiel.envs.compiling import Array, kernel
from bonspiel.envs.contract import ENDING, MOVER, RESULT, copy_state, has_rules_of, sign_of
from bonspiel.envs.games import Games
from bonspiel.envs.gomoku.rules import Gomoku
from bonspiel.envs.reversi.rules import Reversi


def narrow(games: Games, rows: Array, masks: Array) -> Array:
    """Clear the moves not worth searching from `masks`, and return the proofs of a `Judgement`."""
    game, proofs = games.game, np.zeros(len(rows), np.int64)
    assert isinstance(game, BoardGame)
    if has_rules_of(game, Gomoku):
        narrow_by_threats(game, games.states, rows, masks, proofs)
    elif has_rules_of(game, Reversi):
        narrow_by_wipeouts(game, games.states, rows, masks, proofs)
    else:
        lists = np.empty((3, game.action_count() + 1), np.int64)
        _look_two_plies(game, games.states, rows, masks, proofs, np.tile(games.start, (2, 1)), lists, games.chance[0])
    return proofs


@kernel
def _look_two_plies(
    game: BoardGame, states: Array, rows: Array, masks: Array, proofs: Array, line: Array, lists: Array, chance: Array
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
