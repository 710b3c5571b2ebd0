"""Games by name."""

import pkgutil
import re
from typing import Any

from bonspiel.envs.checking import Range
from bonspiel.envs.contract import Game
from bonspiel.envs.errors import InputError, unknown
from bonspiel.envs.specs import REQUIRED, options_of, parse_options, split_spec

GameSpec = str | Game

_GAMES: dict[str, str | type[Game]] = {
    "tictactoe": "bonspiel.envs.tictactoe:TicTacToe",
    "reversi": "bonspiel.envs.reversi:Reversi",
    "gomoku": "bonspiel.envs.gomoku:Gomoku",
    "duel": "bonspiel.envs.duel:Duel",
    "curling": "bonspiel.envs.curling:Curling",
}


def add_game(name: str, game_class: type[Game]) -> None:
    if not re.fullmatch(r"[a-z][a-z0-9_]*", name):
        raise InputError(f"a game's name is lower-case letters, digits and _, not {name!r}")
    if not (isinstance(game_class, type) and issubclass(game_class, Game) and getattr(game_class, "_fields", False)):
        raise InputError("a game subclasses both BoardGame and a NamedTuple of its options (or NoOptions)")
    if isinstance(_GAMES.get(name), str):
        raise InputError(f"{name!r} is the name of a built-in game")
    _GAMES[name] = game_class


def game_names() -> list[str]:
    return list(_GAMES)


def game_class(name: str) -> type[Game]:
    if name not in _GAMES:
        raise unknown("game", name, _GAMES)
    entry = _GAMES[name]
    return pkgutil.resolve_name(entry) if isinstance(entry, str) else entry


def make_game(spec: GameSpec, /, **options: Any) -> Game:
    """The game that a spec such as `gomoku:size=15` names, with every option checked."""
    if isinstance(spec, Game):
        name, factory, given = type(spec).__name__, type(spec), shown_options(spec)
    elif isinstance(spec, str):
        name, given = split_spec(spec)
        factory = game_class(name)
    else:
        raise unknown("game", spec, _GAMES)
    game = factory(**parse_options(name, factory, given | options))
    game.check_options()
    return game


def sample_game(name: str) -> Game:
    """A game with its default options, and the lowest value of any option that has no default."""
    kind: Any = game_class(name)
    required = (option for option in options_of(kind).values() if option.default is REQUIRED)
    return kind(**{each.name: each.kind(each.limit.low if isinstance(each.limit, Range) else 1) for each in required})


def game_name(game: Game) -> str:
    """The name that a game is registered under, or else its class's, in a form that no registered game has."""
    kind = type(game)
    for name, entry in _GAMES.items():
        if entry is kind or entry == f"{kind.__module__.rpartition('.')[0]}:{kind.__name__}":
            return name
    return f"{kind.__module__}.{kind.__name__}" if kind.__name__.lower() in _GAMES else kind.__name__


def shown_options(game: Game) -> dict[str, str]:
    kind: Any = type(game)
    return {name: option.show(getattr(game, name)) for name, option in options_of(kind).items()}


def game_spec(game: Game) -> str:
    """The shortest spec that `make_game` turns back into this game."""
    kind: Any = type(game)
    options = (each for each in options_of(kind).values() if getattr(game, each.name) != each.default)
    changed = ",".join(f"{each.name}={each.show(getattr(game, each.name))}" for each in options)
    return f"{game_name(game)}:{changed}" if changed else game_name(game)
