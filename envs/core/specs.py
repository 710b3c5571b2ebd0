"""Specs: one string, `name` or `name:key=value,key=value`, that names a game or an agent with its options."""

import functools
import inspect
import json
from collections.abc import Mapping
from typing import Any, NamedTuple, get_type_hints

from bonspiel.envs.core.checking import Option, Range
from bonspiel.envs.core.contract import Game, check_rules_are_whole
from bonspiel.envs.errors import InputError, unknown
from bonspiel.envs.registry import GAMES

REQUIRED = inspect.Parameter.empty
"""The default of an option that has none."""
GameSpec = str | Game
_TAKES_THE_REST = ("command", "path", "game")


class NoOptions(NamedTuple):
    """The options of a game that has none. numba cannot call a method of an empty tuple."""

    placeholder: bool = False


@functools.cache
def options_of(factory: Any) -> dict[str, Option]:
    """The options of a game class, or the keyword-only ones of an agent's class or function."""
    is_game = isinstance(factory, type) and issubclass(factory, tuple)
    if is_game and issubclass(factory, NoOptions):
        return {}
    hints = get_type_hints(factory, include_extras=True) if is_game else {}
    return {
        name: Option.annotated(name, hints.get(name) or _type_of(parameter), parameter.default)
        for name, parameter in inspect.signature(factory, eval_str=not is_game).parameters.items()
        if is_game or parameter.kind is parameter.KEYWORD_ONLY
    }


def _type_of(parameter: inspect.Parameter) -> Any:
    guess = type(parameter.default) if isinstance(parameter.default, int | float) else str
    return guess if parameter.annotation is parameter.empty else parameter.annotation


def parse_options(name: str, factory: Any, given: Mapping[str, Any]) -> dict[str, Any]:
    options = options_of(factory)
    for key in given:
        if key not in options:
            raise unknown(f"{name} option", key, options)
    for key, option in options.items():
        if option.default is REQUIRED and key not in given:
            raise InputError(f"{name} needs the option {key}, as in {name}:{key}=...")
    return {key: options[key].parse(value) for key, value in given.items()}


def parse_json(text: str | bytes) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{text!r:.60} is not JSON: {error}") from None


def split_spec(spec: str) -> tuple[str, dict[str, str]]:
    name, _, rest = spec.strip().partition(":")
    options = {}
    while rest:
        key, equals, rest = rest.partition("=")
        key = key.strip().lower()
        if not equals or key in options:
            raise InputError(f"cannot read {spec!r}; write name:key=value,key=value, with each key once")
        options[key], _, rest = (rest, "", "") if key in _TAKES_THE_REST else rest.partition(",")
    return name.strip().lower(), options


def game_names() -> list[str]:
    """The names of the registered games, those of installed plugins included."""
    return list(GAMES)


def make_game(spec: GameSpec, /, **options: Any) -> Game:
    """The game that a spec names, with every option checked."""
    if isinstance(spec, Game):
        name = type(spec).__name__
        factory: Any = type(spec)
        given = shown_options(spec)
    elif isinstance(spec, str):
        name, given = split_spec(spec)
        factory = GAMES[name]
    else:
        raise unknown("game", spec, GAMES)
    check_rules_are_whole(factory)
    game = factory(**parse_options(name, factory, given | options))
    game.check_options()
    return game


def sample_game(name: str) -> Game:
    """A game with its default options, and the lowest value of any option that has no default."""
    kind = GAMES[name]
    required = (option for option in options_of(kind).values() if option.default is REQUIRED)
    return kind(**{each.name: each.kind(each.limit.low if isinstance(each.limit, Range) else 1) for each in required})


def game_name(game: Game) -> str:
    """The name that a game is registered under, or else its class's, in a form that no registered game has."""
    kind = type(game)
    clashes = kind.__name__.lower() in GAMES.entries
    return GAMES.name_of(kind) or (f"{kind.__module__}.{kind.__name__}" if clashes else kind.__name__)


def shown_options(game: Game) -> dict[str, str]:
    kind: Any = type(game)
    return {name: option.show(getattr(game, name)) for name, option in options_of(kind).items()}


def game_spec(game: Game) -> str:
    """The shortest spec that `make_game` turns back into this game."""
    kind: Any = type(game)
    options = (each for each in options_of(kind).values() if getattr(game, each.name) != each.default)
    changed = ",".join(f"{each.name}={each.show(getattr(game, each.name))}" for each in options)
    return f"{game_name(game)}:{changed}" if changed else game_name(game)
