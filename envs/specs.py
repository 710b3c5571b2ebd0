"""Specs: one string, `name` or `name:key=value,key=value`, that names a game or an agent with its options."""

import functools
import inspect
import json
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, get_args, get_origin, get_type_hints

import numpy as np

from bonspiel.envs.errors import InputError, unknown

_TAKES_THE_REST = ("command", "path")


@dataclass(frozen=True)
class Range:
    """The inclusive limits of a number option, as in `size: Annotated[int, Range(4, 8)] = 8`."""

    low: float
    high: float


class Choice:
    """An option given by name and stored as the name's index, since strings slow every compiled call."""

    def __init__(self, *names: str) -> None:
        self.names = names


class NoOptions(NamedTuple):
    """The options of a game that has none. numba cannot call a method of an empty tuple."""

    placeholder: bool = False


@dataclass(frozen=True)
class Option:
    name: str
    kind: type
    default: Any
    limit: Range | Choice | None

    def parse(self, given: Any) -> Any:
        """The stored value for a Python value or its text."""
        text = str(given).strip().lower()
        if isinstance(self.limit, Choice):
            if text in self.limit.names:
                return self.limit.names.index(text)
        elif self.kind is str:
            return str(given)
        elif self.kind is bool:
            if text in ("true", "false"):
                return text == "true"
        elif isinstance(given, str | int | float | np.number):
            try:
                number = self.kind(text)
            except ValueError:
                number = math.nan
            limit = self.limit or Range(-1e18, 1e18)
            if limit.low <= number <= limit.high:
                return number
        raise InputError(f"{self.name} must be {self.allowed()}, not {given!r}")

    def show(self, stored: Any) -> str:
        return self.limit.names[stored] if isinstance(self.limit, Choice) else str(stored).lower()

    def allowed(self) -> str:
        if isinstance(self.limit, Choice):
            return " or ".join(self.limit.names)
        kind = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}[self.kind]
        return f"{kind} from {self.limit.low} to {self.limit.high}" if self.limit else kind


@functools.cache
def options_of(factory: Any) -> dict[str, Option]:
    """The options of a game class, or the keyword-only ones of an agent class."""
    if issubclass(factory, NoOptions):
        return {}
    is_game = issubclass(factory, tuple)
    hints = get_type_hints(factory if is_game else factory.__init__, include_extras=True)
    options = {}
    for name, parameter in inspect.signature(factory).parameters.items():
        if is_game or parameter.kind is parameter.KEYWORD_ONLY:
            kind, limit = get_args(hints[name]) if get_origin(hints[name]) else (hints[name], None)
            options[name] = Option(name, kind, parameter.default, limit)
    return options


def parse_options(name: str, factory: Any, given: Mapping[str, Any]) -> dict[str, Any]:
    options = options_of(factory)
    for key in given:
        if key not in options:
            raise unknown(f"{name} option", key, options)
    for key, option in options.items():
        if option.default is inspect.Parameter.empty and key not in given:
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
