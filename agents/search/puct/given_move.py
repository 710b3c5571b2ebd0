"""The value of a move that a tree search did not choose."""

from collections.abc import Callable

import numpy as np

from bonspiel.agents.search.result import SearchResult
from bonspiel.envs.core import ENDING, MOVER, RESULT, Array, Batch, BoardGame, sign_of


def grow_below(
    game: BoardGame, state: Array, action: int, result: SearchResult, go_on: Callable[[Array], SearchResult]
) -> None:
    """Mend a move's value in the result of a search. `go_on` grows the same tree from a later position.

    A tree gives a move that it dislikes a few visits, and their mean is often wrong by a tenth of a win. With luck,
    only the root's mean covers every outcome of the move, so that stays.
    """
    if action == result.actions[0] or result.proofs[0] < 0 or game.has_chance:
        return
    games = Batch.holding(game, state[None])
    games.play(games.rows, np.array([action]))
    later = games.states[0]
    for_player_0 = later[RESULT] if later[ENDING] else go_on(games.states).values[0] * sign_of(later[MOVER])
    result.action_values[0, action] = for_player_0 * sign_of(state[MOVER])
