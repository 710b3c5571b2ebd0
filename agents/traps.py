"""Play for a win in a drawn position: among the safe moves, prefer one after which plausible replies lose.

A search expects the best reply, so to it all drawing moves are alike, and it would repeat a few of them for ever.

A move's *promise* says how good a trap it is. 1 means that the model takes every plausible reply to lose.
"""

import zlib
from collections.abc import Callable

import numpy as np

from bonspiel.agents.baselines.alphabeta import AlphaBeta, is_decided
from bonspiel.agents.models import Model
from bonspiel.agents.search.result import SearchResult
from bonspiel.envs.core import MOVER, RESULT, Array, Batch, children_of, sign_of

_MAX_VALUE_OF_AN_EVEN_POSITION = 0.6
"""With a higher value than this, the search is already playing for a win."""
_MIN_VALUE_AFTER_ANY_REPLY = -0.4
"""A move is no trap if the model thinks that some reply leaves its player worse off than this."""
_MIN_VALUE_OF_A_TRAP = -0.2
"""By the search that vets it."""
_MAX_VALUE_GIVEN_UP = 0.5
"""How much worse than the search's own move a trap may be."""
_NOISE_IN_PROMISE = 0.08
"""The scale of the Gumbel noise that varies the traps."""
_PROMISE_OF_A_FORCED_WIN = 2.0


def with_traps(
    model: Model, search: Callable[[Array], SearchResult], states: Array, found: SearchResult, horizon: int
) -> Array:
    """The moves to play, against an opponent who sees `horizon` plies ahead. A search of its own vets each trap."""
    actions = found.actions.copy()
    was_searched = found.priors > 0
    has_choice = was_searched.sum(axis=1) > 1
    is_even = (found.proofs == 0) & (found.values < _MAX_VALUE_OF_AN_EVEN_POSITION)
    candidates = was_searched & (has_choice & is_even)[:, None]
    if not candidates.any():
        return actions

    promise = promise_of_moves(model, states, candidates, horizon)
    is_most_promising = np.arange(promise.shape[1]) == promise.argmax(axis=1, keepdims=True)
    is_trap = is_most_promising & np.isfinite(promise)
    is_trap[np.arange(len(states)), actions] = False  # the search's own move needs no vetting
    if not is_trap.any():
        return actions

    children, parents, moves = children_of(model.game, states, is_trap)
    least_value = np.maximum(found.values[parents] - _MAX_VALUE_GIVEN_UP, _MIN_VALUE_OF_A_TRAP)
    is_sound = -search(children.states).values > least_value
    actions[parents[is_sound]] = moves[is_sound]
    return actions


def promise_of_moves(model: Model, states: Array, candidates: Array, horizon: int) -> Array:
    """For each position and action, about 0 to 2, or minus infinity where the move is no trap."""
    children, parents, moves = children_of(model.game, states, candidates)
    promise = np.full(candidates.shape, -np.inf)
    promise[parents, moves] = _promise(model, children, states[parents, MOVER], horizon)
    for row in np.unique(parents):
        # The noise is seeded by the position, so that the agent stays deterministic.
        rng = np.random.default_rng(zlib.crc32(states[row].tobytes()))
        promise[row] += rng.gumbel(0, _NOISE_IN_PROMISE, candidates.shape[1])
    return promise


def _promise(model: Model, children: Batch, setters: Array, horizon: int) -> Array:
    """How surely, by the model's values, the replies that look safe lose. `setters` are the players who just moved."""
    is_trap = (children.states[:, MOVER] != setters) & ~children.over(children.rows)
    if not is_trap.any():
        return np.full(len(children), -np.inf)
    reply_masks = children.masks(children.rows) * is_trap[:, None]
    after_replies, traps, _ = children_of(model.game, children.states, reply_masks)
    values, is_obvious = _values_for_setters(model, after_replies, setters[traps], horizon)
    is_trap[traps[values < _MIN_VALUE_AFTER_ANY_REPLY]] = False

    # A reply is plausible if the opponent cannot see how it ends.
    traps = traps[~is_obvious]
    chances_to_lose = values[~is_obvious].clip(min=0) ** 2
    plausible_replies = np.bincount(traps, minlength=len(children))
    # In a drawn position some reply holds, so the safest one is not counted as losing.
    safest = np.ones(len(children))
    np.minimum.at(safest, traps, chances_to_lose)
    losing_replies = np.bincount(traps, chances_to_lose, len(children)) - safest

    share_that_lose = losing_replies / plausible_replies.clip(min=1)
    promise = np.where(plausible_replies > 0, share_that_lose, _PROMISE_OF_A_FORCED_WIN)
    return np.where(is_trap, promise, -np.inf)


def _values_for_setters(model: Model, games: Batch, setters: Array, horizon: int) -> tuple[Array, Array]:
    """Each position's value for the player who set the trap, and whether it is decided within the horizon."""
    values = (games.states[:, RESULT] * sign_of(setters)).astype(float)
    is_obvious = games.states[:, RESULT] != 0
    from_movers = sign_of(setters) * sign_of(games.states[:, MOVER])
    rows = games.unfinished()
    for depth in sorted({1, horizon - 1}):  # most bad replies lose at once, and the deeper search is spared those
        found = AlphaBeta(model.game, depth=depth).search(games, rows).values
        values[rows] = np.sign(found) * from_movers[rows]
        is_obvious[rows] = is_decided(found)
        rows = rows[~is_obvious[rows]]
    if len(rows):
        _, guesses = model.judge(games, rows)
        values[rows] = guesses * from_movers[rows]
    return values, is_obvious
