"""Play for a win in a drawn position: among the safe moves, prefer one after which plausible replies lose.

A search expects the best reply, so to it all drawing moves are alike, and it would repeat a few of them for ever.
"""

import zlib
from collections.abc import Callable

import numpy as np

from bonspiel.agents.models import Model
from bonspiel.agents.search.alphabeta import AlphaBeta, is_decided
from bonspiel.agents.search.guided import SearchResult
from bonspiel.envs.core import MOVER, RESULT, Array, Batch, children_of, sign_of

_EVEN = 0.6
"""With a higher value than this, the search is already playing for a win."""
_WORST_REPLY, _WORST_VALUE, _MOST_GIVEN_UP = -0.4, -0.2, 0.5
_VARIETY, _FORCED_WIN = 0.05, 2.0
"""On the scale of a move's promise, where 1 means that the model takes every plausible reply to lose."""


def with_traps(
    model: Model, search: Callable[[Array], SearchResult], states: Array, found: SearchResult, horizon: int
) -> Array:
    """The moves to play, against an opponent who sees `horizon` plies ahead. A search of its own vets each trap."""
    is_even = (found.proofs == 0) & (found.values < _EVEN) & ((found.priors > 0).sum(axis=1) > 1)
    candidates, actions = (found.priors > 0) & is_even[:, None], found.actions.copy()
    if not candidates.any():
        return actions
    children, parents, moves = children_of(model.game, states, candidates)
    promise = np.full(candidates.shape, -np.inf)
    promise[parents, moves] = _promise(model, children, states[parents, MOVER], horizon)
    for row in np.flatnonzero(is_even):  # seeded by the position, so that the agent stays deterministic
        promise[row] += np.random.default_rng(zlib.crc32(states[row].tobytes())).gumbel(0, _VARIETY, promise.shape[1])

    is_trap = (moves == promise.argmax(axis=1)[parents]) & np.isfinite(promise[parents, moves])
    traps = np.flatnonzero(is_trap & (moves != actions[parents]))
    values = -search(children.states[traps]).values
    sound = traps[values > np.maximum(found.values[parents[traps]] - _MOST_GIVEN_UP, _WORST_VALUE)]
    actions[parents[sound]] = moves[sound]
    return actions


def _promise(model: Model, children: Batch, setters: Array, horizon: int) -> Array:
    """How surely, by the model's values, the replies that look safe lose. Minus infinity where a move is no trap."""
    is_trap = (children.states[:, MOVER] != setters) & ~children.over(children.rows)
    if not is_trap.any():
        return np.full(len(children), -np.inf)
    after, parents, _ = children_of(model.game, children.states, children.masks(children.rows) * is_trap[:, None])
    signs, rows = sign_of(setters[parents]), after.unfinished()
    values, is_seen = (after.states[:, RESULT] * signs).astype(float), after.states[:, RESULT] != 0
    signs *= sign_of(after.states[:, MOVER])
    for depth in sorted({1, horizon - 1}):  # most bad replies lose at once, and the deeper search is spared those
        found = AlphaBeta(model.game, depth=depth).search(after, rows).values
        values[rows], is_seen[rows] = np.sign(found) * signs[rows], is_decided(found)
        rows = rows[~is_seen[rows]]
    if len(rows):
        values[rows] = model.judge(after, rows)[1] * signs[rows]

    is_trap[parents[values < _WORST_REPLY]] = False
    plausible = np.bincount(parents[~is_seen], minlength=len(children))
    losing = np.bincount(parents[~is_seen], values[~is_seen].clip(min=0) ** 2, len(children))
    return np.where(is_trap, np.where(plausible > 0, losing / plausible.clip(min=1), _FORCED_WIN), -np.inf)
