"""How large a game is, from which the recipes choose their settings for a game that has no preset."""

import functools
import math
from typing import NamedTuple

import numpy as np

from bonspiel.envs.core import Batch, BoardGame

_RANDOM_GAMES = 32
_MOST_PLIES = 1000


class GameSize(NamedTuple):
    entries: int
    """Of an observation."""
    branching: float
    """The mean number of legal moves in random games."""
    length: float
    """The mean plies of those games."""

    def opening_plies(self) -> int:
        """Random plies that vary the games of self-play, and still leave most of each to be played well."""
        return int(np.clip(self.length / 3, 2, 12))


@functools.cache
def size_of(game: BoardGame) -> GameSize:
    games = Batch(game, _RANDOM_GAMES)
    games.seed(0)
    plies = 0
    moves = 0
    for _ in range(_MOST_PLIES):
        rows = games.unfinished()
        if not len(rows):
            break
        plies += len(rows)
        moves += int(games.masks(rows).sum())
        games.play(rows, games.random_actions(rows))
    return GameSize(math.prod(games.observation_space.shape), moves / max(plies, 1), plies / _RANDOM_GAMES)


def power_of_two_near(number: float, least: int, most: int) -> int:
    return int(2 ** round(math.log2(np.clip(number, least, most))))
