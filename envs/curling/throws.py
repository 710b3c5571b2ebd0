"""Shots from a `State`: many noisy throws of many, and one in a curler's words."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from bonspiel.envs.core import Count, InputError, Option, State, checked_actions, copy_state, sign_of
from bonspiel.envs.core.checking import check_memory
from bonspiel.envs.core.state import arrays_of, new_luck
from bonspiel.envs.curling.calls import action_of_words, words_for
from bonspiel.envs.curling.entries import SHEET, SHOT
from bonspiel.envs.curling.game import Curling
from bonspiel.envs.curling.sheet import STONES, end_score, to_official
from bonspiel.envs.kernels import Array, check_interrupt, kernel, matrix_at

_THROWS = Option.annotated("throws", Count)
_THROWS_AT_ONCE = 4096
"""Ctrl-C is noticed between such runs."""


class Throws(NamedTuple):
    """What each throw of each shot did."""

    stones: Array
    """Shot, throw, stone, x and y, in the official frame. A stone that is out of play has NaN."""
    scores: Array
    """Shot and throw: what the stones would then score, positive for the thrower."""


def _unpacked(state: State) -> tuple[Curling, Array]:
    if not (isinstance(state, State) and isinstance(state.game, Curling)):
        raise InputError(f"expected a State of curling, from initial_state() or snapshot(), not {state!r:.80}")
    return state.game, arrays_of(state.game, [state])[0]


def describe_action(state: State, action: ArrayLike) -> str:
    """An action in a curler's words, by what it would do if it were thrown exactly."""
    game, start = _unpacked(state)
    return words_for(game, start, checked_actions(game.action_space(), action, ()))


def action_for(state: State, words: str) -> Array:
    """The action of a shot such as "in-turn draw, 30 cm left of the tee", on the ice of the state's game."""
    return action_of_words(*_unpacked(state), str(words))


def sample_throws(state: State, actions: ArrayLike, throws: int = 1000, seed: int | None = None) -> Throws:
    """Throw each of a list of actions many times, by the rules and with the noise and the ice of the state's game.

    The same throw of each shot has the same error, so that shots can be compared from fewer throws.
    """
    game, start = _unpacked(state)
    if game.is_placing(start):
        raise InputError("the next move places the stones of doubles, so there is nothing to throw yet")
    count = len(actions) if isinstance(actions, list | tuple) or np.ndim(actions) else 0  # type: ignore[arg-type]
    shots = checked_actions(game.action_space(), actions, (count,))
    throws = _THROWS.parse(throws)
    check_memory(f"{count * throws:,} throws", 3 * count * throws * STONES * 2 * 8)
    luck = new_luck(seed)

    stones = np.empty((count, throws, STONES, 2))
    scores = np.empty((count, throws), int)
    for shot, action in enumerate(shots):
        chance = luck.copy()
        for first in range(0, throws, _THROWS_AT_ONCE):
            check_interrupt()
            run = slice(first, first + _THROWS_AT_ONCE)
            _throw(game, start, action, chance, np.empty_like(start), stones[shot, run], scores[shot, run])
    return Throws(to_official(game.ice(), stones), scores)


@kernel
def _throw(
    game: Curling, start: Array, action: Array, chance: Array, state: Array, stones: Array, scores: Array
) -> None:
    for throw in range(len(stones)):
        copy_state(start, state)
        game.move_stones(state, action, chance)
        after = matrix_at(state, SHEET, STONES, 2)
        for stone in range(STONES):
            stones[throw, stone, 0] = after[stone, 0]
            stones[throw, stone, 1] = after[stone, 1]
        scores[throw] = end_score(game.ice(), after) * sign_of(int(start[SHOT]) % 2)
