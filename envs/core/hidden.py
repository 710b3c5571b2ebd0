"""Finding hidden information. A search would see through it, and so every agent that we train would cheat."""

import numpy as np

from bonspiel.envs.core.batch import Batch
from bonspiel.envs.core.board import BoardGame
from bonspiel.envs.kernels import Array

_PLIES = 12
_TRIES = 16
"""The random moves that are tried in each position, each with luck of its own."""


def shows_everything(game: BoardGame) -> bool:
    """Whether, along the start of a random game, the next mover can always see what the last move has done."""
    games = Batch(game, _TRIES)
    games.seed(0)
    for ply in range(_PLIES):
        actions = games.random_actions(games.rows)
        games.play(games.rows, actions)
        rows = games.unfinished()
        if not len(rows):
            break
        movers = games.movers(rows)
        seen_by_mover = np.column_stack([movers, _flat_observations(games, rows, movers)])
        seen_by_either = np.column_stack([seen_by_mover, _flat_observations(games, rows, 1 - movers)])
        views = _count_distinct(seen_by_mover)
        if views < _count_distinct(seen_by_either):
            return False
        # Where moves are made at once, neither player's observation may show the first of them.
        is_first_move_unseen = ply == 0 and views == 1 and len(set(actions[rows])) > 1
        if is_first_move_unseen:
            return False
        games.states[:] = games.states[rows[0]]
    return True


def _flat_observations(games: Batch, rows: Array, players: Array) -> Array:
    observations, _ = games.observe(rows, players)
    return observations.reshape(len(rows), -1)


def _count_distinct(rows: Array) -> int:
    return len({row.tobytes() for row in rows})
