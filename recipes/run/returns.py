"""The lambda-return of TD(lambda), which is the value target of every recipe that plays itself by search."""

import numpy as np

from bonspiel.envs.core import Array


def lambda_returns(games: Array, values: Array, results: Array, weight: float, cuts: Array | None = None) -> Array:
    """Each move's return: its own value, mixed with the return of the next move of its game.

    `games` and `values` have a row for each move, and each game's moves are in the order of play. `games` are numbers
    that index `results`, which stand in for the return after a game's last move. Values and results are all seen from
    one side, and may be vectors. A `weight` of 0 gives the values, and 1 gives the results. A move at which `cuts` is
    true takes nothing from those after it.
    """
    moves_by_game = np.argsort(games, kind="stable")
    lengths = np.bincount(games, minlength=len(results))
    ends = np.cumsum(lengths)
    later = results.astype(np.float64)
    returns = np.zeros(values.shape)
    for from_end in range(1, lengths.max(initial=0) + 1):
        long_enough = np.flatnonzero(lengths >= from_end)
        moves = moves_by_game[ends[long_enough] - from_end]
        returns[moves] = (1 - weight) * values[moves] + weight * later[long_enough]
        if cuts is not None:
            cut = moves[cuts[moves]]
            returns[cut] = values[cut]
        later[long_enough] = returns[moves]
    return returns
