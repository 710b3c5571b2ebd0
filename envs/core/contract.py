"""The game contract: what environments, search and training know of any game.

A game is an immutable tuple of its options, with the rules as methods. A position is a small plain array, the
state. The compiled methods run only inside kernels; Python code reaches them through `Batch`.
"""

import functools
import inspect
import re
from collections.abc import Callable, Hashable, Mapping
from enum import IntEnum
from types import FunctionType
from typing import Any, ClassVar, TypeGuard, TypeVar

import numpy as np
from gymnasium import spaces

from bonspiel.envs.core.header import ENDING, RESULT, Ending
from bonspiel.envs.core.symmetry import Symmetries
from bonspiel.envs.errors import InputError
from bonspiel.envs.kernels import Array
from bonspiel.envs.kernels.compiling import expose
from bonspiel.envs.kernels.dependencies import dependencies

PLAYERS = ("player_0", "player_1")
_NUMBER = re.compile(r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[+-]?[0-9]+)?")


class Game:
    """Subclass this, or `BoardGame`, together with a NamedTuple of number and bool options."""

    version = 0
    """Goes up whenever rules or observations change."""
    has_chance = False
    """Whether `play` draws from `chance`. No search claims a proof in such a game."""
    match_opening_plies = 0
    """The random plies that start a game in a match, so that deterministic agents play varied games."""
    side_names = ("X", "O")
    own_endings: ClassVar[type[IntEnum]] = Ending
    """Its own ways to end, for `finish`, numbered from 2 up. Records hold their names."""
    compiled = True
    """False runs the rules as plain Python, so that `print` and a debugger work. That is about 100 times slower."""
    needs_compiling = False
    """Whether the rules use the processor's own instructions, which plain Python lacks."""
    allocates = True
    """False promises that no compiled method makes an array, and can double the speed. It is not inherited."""

    def __init_subclass__(cls) -> None:
        expose(cls)

    # A bare tuple would equal another game's with the same options.
    def __eq__(self, other: object) -> bool:
        return type(self) is type(other) and super().__eq__(other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        return hash((type(self), super().__hash__()))

    # Compiled.

    def is_legal(self, state: Array, action: Any) -> bool:
        """Asked only of unfinished games, and of actions that pass `in_action_space`."""
        raise NotImplementedError

    def in_action_space(self, action: Any) -> bool:
        raise NotImplementedError

    def play(self, state: Array, action: Any, chance: Array) -> None:
        """Make a legal move in place, drawing any luck from the stream `chance`."""
        raise NotImplementedError

    def payoff(self, state: Array) -> float:
        """The sum of player 0's rewards so far."""
        return state[RESULT]

    def observe(self, state: Array, player: int, observation: Array) -> None:
        """Fill every entry of `observation` with the state as `player` sees it."""
        raise InputError("the game needs the method observe(self, state, player, observation)")

    def legal_mask(self, state: Array, mask: Array) -> None:
        """Fill `mask` with 1 for each legal action. A game with continuous actions has an empty mask."""

    def random_move(self, state: Array, stream: Array, actions: Array, index: int) -> None:
        """Set `actions[index]` to a uniformly random legal move."""
        raise NotImplementedError

    # Plain Python.

    def rules_key(self) -> Hashable:
        """Equal for two games with the same rules, so that an agent for one can play the other."""
        return self

    def check_options(self) -> None:
        """Raise InputError for options that are each in range but do not go together."""

    def check_start(self, state: Array) -> None:
        """Raise InputError for a position that can be written down, but that no game could reach."""

    def python_rules(self, batched: bool) -> Callable[[Array, Any, Array], None] | None:
        """A stand-in for `play` that environments use where the physics lives in a Python library."""
        return None

    def start(self) -> Array:
        """The first state: an array from `new_state`."""
        raise NotImplementedError

    def observation_space(self) -> spaces.Box:
        raise NotImplementedError

    def action_space(self) -> spaces.Discrete | spaces.Box:
        raise NotImplementedError

    def symmetries(self) -> Symmetries:
        raise NotImplementedError

    def parse_position(self, position: Any) -> Array:
        raise NotImplementedError

    def format_position(self, state: Array) -> str | Mapping[str, Any]:
        raise NotImplementedError

    def split_moves(self, text: str) -> list[Any]:
        return text.replace(",", " ").split()

    def parse_move(self, move: Any) -> Any:
        raise NotImplementedError

    def format_move(self, action: Any) -> Any:
        raise NotImplementedError

    def pass_action(self) -> int | None:
        """The action that lists of moves may leave out, being the only legal one when it is legal."""
        return None

    def ending_name(self, state: Array) -> str:
        return _ending_names(self.own_endings).get(int(state[ENDING]), str(state[ENDING]))

    def describe(self, state: Array) -> str:
        """The `ansi` rendering."""
        raise NotImplementedError

    def draw(self, state: Array) -> Any:
        """A Pillow image: the `rgb_array` rendering."""
        raise NotImplementedError

    # Text, for a player that reads.

    def describe_rules(self) -> str:
        """By default this is the docstring of the game's class."""
        return inspect.cleandoc(type(self).__doc__ or "")

    def describe_position(self, state: Array) -> str:
        return self.describe(state)

    def describe_move(self, state: Array, action: Any) -> str:
        """A legal move as a person would name it."""
        return str(self.format_move(action))

    def describe_legal_moves(self, state: Array, actions: list[int]) -> str:
        """`actions` is empty where they are continuous."""
        space: Any = self.action_space()
        return f"A move is a list of numbers, from {space.low.tolist()} to {space.high.tolist()}."

    def moves_in(self, state: Array, text: str) -> list[Any]:
        """The different actions that a passage names, legal or not, in their order."""
        numbers = [float(number) for number in _NUMBER.findall(text)]
        return [numbers] if numbers else []


Rules = TypeVar("Rules", bound=Game)


@functools.cache
def check_rules_are_whole(game_class: Any) -> None:
    """numba would report a rule that is missing, or that takes the wrong arguments, as a fault of the caller's."""
    if game_class.needs_compiling and not game_class.compiled:
        raise InputError(f"{game_class.__name__} inherits rules that run only compiled, so remove `compiled = False`")
    for name in ("is_legal", "play", "observe", "start"):
        rule = getattr(game_class, name)
        arguments = list(inspect.signature(getattr(Game, name)).parameters)
        wanted = f"{name}({', '.join(arguments)})"
        if rule is getattr(Game, name) and name != "observe":  # the searches can do without that one
            raise InputError(f"{game_class.__name__} needs the method {wanted}")
        try:
            inspect.signature(rule).bind(*arguments)
        except TypeError:
            code = rule.__code__
            raise InputError(f"{code.co_filename}, line {code.co_firstlineno}: the method must be {wanted}") from None


def check_chance_is_declared(game: Game, has_drawn: bool) -> None:
    """`has_drawn` says whether `play` used its stream. A search that overlooked luck would prove what is not so."""
    if has_drawn and not game.has_chance:
        raise InputError(f"{type(game).__name__}.play draws from `chance`, so the class must say has_chance = True")


def has_rules_of(game: Game, game_class: type[Rules]) -> TypeGuard[Rules]:
    """Whether a solver or a tactic that was written for `game_class` holds. A subclass may have changed the rules."""
    classes: Any = type(game), game_class
    return isinstance(game, game_class) and game.compiled and _inherits_rules(*classes)


@functools.cache
def _inherits_rules(subclass: type, base: type[Game]) -> bool:
    reached = (item for item, _ in dependencies([base.play, base.is_legal], base) if isinstance(item, FunctionType))
    methods = (each for each in reached if getattr(base, each.__name__, None) is each)
    return all(getattr(subclass, method.__name__) is method for method in methods)


@functools.cache
def _ending_names(own_endings: type[IntEnum]) -> dict[int, str]:
    return {ending.value: ending.name.lower() for ending in (*Ending, *own_endings)}


def mask_size(action_space: spaces.Space[Any]) -> int:
    return int(action_space.n) if isinstance(action_space, spaces.Discrete) else 0


def checked_actions(space: spaces.Space[Any], actions: Any, batch: tuple[int, ...]) -> Array:
    """Actions of shape `batch` as a new array that kernels can trust, or an InputError."""
    discrete = isinstance(space, spaces.Discrete)
    wanted = f"a whole number from 0 to {mask_size(space) - 1}" if discrete else f"{space.shape} finite numbers"
    try:
        array = np.asarray(actions)
    except (TypeError, ValueError):
        array = np.asarray(None)
    if array.dtype.kind not in ("iu" if discrete else "iuf"):
        raise InputError(f"an action is {wanted}, not {actions!r:.80}")
    shape = (*batch, *(space.shape or ()))
    if array.shape != shape:
        raise InputError(f"expected actions of shape {shape}, not {array.shape}")
    if discrete:
        whole = array.astype(np.int64)
        if whole.view(np.uint64).max(initial=0) < mask_size(space):  # as unsigned numbers, negative ones are huge
            return whole
    wrong = (array < 0) | (array >= mask_size(space)) if discrete else ~np.isfinite(array)
    if wrong.any():
        where = tuple(np.argwhere(wrong)[0][: len(batch)])
        game = f" (game {where[0]} of the batch)" if batch else ""
        raise InputError(f"an action is {wanted}, not {array[where]}{game}")
    assert isinstance(space, spaces.Box)
    return np.ascontiguousarray(np.clip(array, space.low, space.high), np.float64)
