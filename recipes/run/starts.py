"""Random positions to start training games from, so that a learner meets more than its favourite lines."""

import numpy as np

from bonspiel.agents.baselines.alphabeta import AlphaBeta, is_decided
from bonspiel.envs.core import Array, Batch, BoardGame, Game


def random_positions(game: Game, tries: int, most_plies: int, undecided_plies: int, seed: int) -> Array:
    """Unfinished positions after 0 to `most_plies` random plies, without those that a short search already decides."""
    games = Batch(game, tries)
    games.seed(seed)
    plies = np.random.default_rng(seed).integers(most_plies, size=tries, endpoint=True)
    games.play_randomly(plies)
    rows = games.unfinished()
    if undecided_plies and isinstance(game, BoardGame):
        found = AlphaBeta(game, depth=undecided_plies).search(games, rows)
        rows = rows[~is_decided(found.values)]
    return games.states[rows] if len(rows) else games.start[None]
