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
_VARIETY, _FORCED_WIN = 0.08, 2.0
"""On the scale of a move's promise, where 1 means that the model takes every plausible reply to lose."""


def with_traps(
    model: Model, search: Callable[[Array], SearchResult], states: Array, found: SearchResult, horizon: int
) -> Array:
    """The moves to play, against an opponent who sees `horizon` plies ahead. A search of its own vets each trap."""
    is_even = (found.proofs == 0) & (found.values < _EVEN) & ((found.priors > 0).sum(axis=1) > 1)
    candidates, actions = (found.priors > 0) & is_even[:, None], found.actions.copy()
    if not candidates.any():
        return actions
    promise = promise_of_moves(model, states, candidates, horizon)
    is_trap = np.isfinite(promise) & (np.arange(promise.shape[1]) == promise.argmax(axis=1, keepdims=True))
    is_trap[np.arange(len(states)), actions] = False  # the search's own move needs no vetting
    if not is_trap.any():
        return actions
    children, parents, moves = children_of(model.game, states, is_trap)
    is_sound = -search(children.states).values > np.maximum(found.values[parents] - _MOST_GIVEN_UP, _WORST_VALUE)
    actions[parents[is_sound]] = moves[is_sound]
    return actions


def promise_of_moves(model: Model, states: Array, candidates: Array, horizon: int) -> Array:
    """For each position and action, about 0 to 2, or minus infinity where the move is no trap."""
    children, parents, moves = children_of(model.game, states, candidates)
    promise = np.full(candidates.shape, -np.inf)
    promise[parents, moves] = _promise(model, children, states[parents, MOVER], horizon)
    for row in np.unique(parents):  # seeded by the position, so that the agent stays deterministic
        rng = np.random.default_rng(zlib.crc32(states[row].tobytes()))
        promise[row] += rng.gumbel(0, _VARIETY, candidates.shape[1])
    return promise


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
    parents, chances, least = parents[~is_seen], values[~is_seen].clip(min=0) ** 2, np.ones(len(children))
    np.minimum.at(least, parents, chances)  # in a draw some reply holds, so a forced one is no trap
    plausible = np.bincount(parents, minlength=len(children))
    losing = np.bincount(parents, chances, len(children)) - least
    return np.where(is_trap, np.where(plausible > 0, losing / plausible.clip(min=1), _FORCED_WIN), -np.inf)
