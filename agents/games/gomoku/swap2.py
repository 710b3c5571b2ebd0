"""How the expert plays the Swap2 opening: it offers the most even position that it finds, and takes the better side."""

from collections.abc import Callable

import numpy as np

from bonspiel.agents import Analysis, Limits, SearchResult
from bonspiel.envs.core import Array, Batch
from bonspiel.envs.core.lines import STONES
from bonspiel.envs.gomoku import swap2
from bonspiel.envs.gomoku.rules import Gomoku
from bonspiel.envs.kernels.streams import draw_uniform

_CANDIDATES = 16
"""For the last stone of an offer."""
_SCATTER = 3
"""The candidates are the cells nearest to the stones, by a distance that has up to this much added at random."""


def opening_move(games: Batch, row: int, limits: Limits, search: Callable[[Array, Limits], SearchResult]) -> Analysis:
    """`search` looks at positions as if their opening were over."""
    game = games.game
    assert isinstance(game, Gomoku)
    state = games.states[row]
    if state[swap2.PHASE] == swap2.CHOOSING:
        found = search(state[None], limits)
        value = float(found.values[0])
        return Analysis(int(found.actions[0]) if value >= 0 else game.cell_count() + swap2.SWAP, abs(value))

    rng = np.random.default_rng(int(2**32 * draw_uniform(games.choice, np.array([row]))[0]))
    cells = _candidates(game, state, rng)
    if state[STONES] + 1 not in (swap2.OFFERED_STONES, swap2.ALL_STONES):
        return Analysis(int(cells[0]), 0.0)
    offers = Batch.holding(game, np.repeat(state[None], len(cells), axis=0))
    offers.play(offers.rows, cells)
    share = limits._replace(ms=limits.usual_ms / len(cells), nodes=-(-limits.nodes // len(cells)))
    leads = [abs(float(search(offer[None], share).values[0])) for offer in offers.states]
    return Analysis(int(cells[np.argmin(leads)]), -min(leads))


def _candidates(game: Gomoku, state: Array, rng: np.random.Generator) -> Array:
    stones = game.stones_of(state)
    empty = np.flatnonzero(stones == 0)
    if len(empty) == len(stones):
        return rng.permutation(empty)
    points = np.indices(game.board_shape()).reshape(2, -1)
    distances = abs(points[:, empty] - points[:, stones != 0].mean(axis=1, keepdims=True)).max(axis=0)
    return empty[np.argsort(distances + _SCATTER * rng.random(len(empty)))[:_CANDIDATES]]
