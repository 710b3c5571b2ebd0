"""What we must know of a Python game before it is played. Whatever it does not declare, random games show."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from bonspiel.envs.core import Array, InputError
from bonspiel.envs.foreign.replaying import CHANCE, FINISHED, Line, facts_of

_NEEDED_METHODS = ("current_player", "legal_actions", "apply_action", "is_terminal", "returns", "observation_tensor")
_TRIAL_GAMES = 20
_LEAST_PLY_LIMIT = 200
MOST_PLIES = 10_000
MOST_ACTIONS = 2**15 - 2
"""A state holds its moves in 16 bits, and a game may need one more action to start."""


class Outline(NamedTuple):
    actions: int
    shape: tuple[int, ...]
    """Of `observation_tensor`. If it has three axes, the planes are the first."""
    most_plies: int
    """Chance's are counted too."""
    has_chance: bool


class _Trial(NamedTuple):
    line: Line
    highest_action: int
    has_chance: bool


def outline_of(new_state: Callable[[], Any], actions: int, most_plies: int) -> Outline:
    """`actions` and `most_plies` may be 0, to have them found out."""
    first = new_state()
    missing = [name for name in _NEEDED_METHODS if not hasattr(first, name)]
    if missing:
        raise InputError(f"{type(first).__name__} needs OpenSpiel's methods {', '.join(missing)}")
    rng = np.random.default_rng(0)
    trials = [_play_at_random(new_state, rng) for _ in range(_TRIAL_GAMES)]
    longest = max(len(trial.line) for trial in trials)
    shape = _seen_by_player_0(new_state, trials[0].line).shape
    actions = actions or _declared(first, "num_distinct_actions") or max(trial.highest_action for trial in trials) + 1
    return Outline(
        actions=actions,
        shape=tuple(_declared(first, "observation_tensor_shape") or shape),
        most_plies=most_plies or min(max(4 * longest, _LEAST_PLY_LIMIT), MOST_PLIES),
        has_chance=any(trial.has_chance for trial in trials),
    )


def _declared(position: Any, method: str) -> Any:
    """OpenSpiel has these methods on the game, and a plain class may have them on its state."""
    owners = [position, position.get_game()] if hasattr(position, "get_game") else [position]
    return next((getattr(owner, method)() for owner in owners if hasattr(owner, method)), None)


def _play_at_random(new_state: Callable[[], Any], rng: np.random.Generator) -> _Trial:
    """A twin makes the same moves, since positions are later found again from their moves alone."""
    position = new_state()
    twin = new_state()
    line: list[int] = []
    highest_action = 0
    has_chance = False
    while len(line) < MOST_PLIES:
        facts = facts_of(position)
        if facts != facts_of(twin) or (facts.player >= 0 and not _look_alike(position, twin)):
            raise InputError(
                "the same moves led to two different positions, so the game has luck or hidden information of its "
                "own. Hidden information is not supported, and luck needs from_python with chance_outcomes()"
            )
        if facts.player == FINISHED:
            break
        if facts.player == CHANCE:
            has_chance = True
        else:
            highest_action = max(highest_action, *facts.actions)
        chances = np.divide(facts.chances, math.fsum(facts.chances)) if facts.chances else None
        line.append(int(rng.choice(facts.actions, p=chances)))
        position.apply_action(line[-1])
        twin.apply_action(line[-1])
    return _Trial(tuple(line), highest_action, has_chance)


def _look_alike(first: Any, second: Any) -> bool:
    return all(np.array_equal(first.observation_tensor(each), second.observation_tensor(each)) for each in (0, 1))


def _seen_by_player_0(new_state: Callable[[], Any], line: Line) -> Array:
    """At the first move of a player's."""
    position = new_state()
    for action in line:
        if facts_of(position).player != CHANCE:
            break
        position.apply_action(action)
    return np.asarray(position.observation_tensor(0))
