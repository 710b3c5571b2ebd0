"""Random positions to start training games from, so that a learner meets more than its favourite lines."""

import numpy as np

from bonspiel.agents.baselines.alphabeta import AlphaBeta, is_decided
from bonspiel.envs.core import Array, Batch, BoardGame, Game
from bonspiel.envs.core.planes import cells_of_actions


def random_positions(game: Game, tries: int, most_plies: int, undecided_plies: int, seed: int, area: int = 0) -> Array:
    """Unfinished positions after 0 to `most_plies` random plies, without those that a short search already decides."""
    games = Batch(game, tries)
    games.seed(seed)
    rng = np.random.default_rng(seed)
    plies = rng.integers(most_plies, size=tries, endpoint=True)
    if area:
        play_in_squares(games, plies, area, rng)
    else:
        games.play_randomly(plies)
    rows = games.unfinished()
    if undecided_plies and isinstance(game, BoardGame):
        found = AlphaBeta(game, depth=undecided_plies).search(games, rows)
        rows = rows[~is_decided(found.values)]
    return games.states[rows] if len(rows) else games.start[None]


def play_in_squares(games: Batch, plies: Array, side: int, rng: np.random.Generator) -> None:
    """Random plies that keep, where the rules allow it, to a square of cells that is drawn for each game."""
    game = games.game
    assert isinstance(game, BoardGame)
    shape = np.array(game.board_shape())[:, None, None]
    corners = rng.integers(np.maximum(shape - side, 0), size=(2, len(games), 1), endpoint=True)
    offsets = np.array(np.divmod(cells_of_actions(game)[:-1], shape[1, 0, 0]))[:, None] - corners
    is_inside = ((offsets >= 0) & (offsets < side)).all(axis=0)
    for ply in range(plies.max(initial=0)):
        rows = np.flatnonzero((plies > ply) & ~games.over(games.rows))
        preferences = 1 + is_inside[rows] + rng.random(is_inside[rows].shape, np.float32)
        games.play(rows, (games.masks(rows) * preferences).argmax(axis=1))
