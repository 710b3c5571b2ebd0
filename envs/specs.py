"""Specs: one string, `name` or `name:key=value,key=value`, that names a game or an agent with its options."""

import functools
import inspect
import json
from collections.abc import Mapping
from typing import Any, NamedTuple, get_type_hints

from bonspiel.envs.checking import Option
from bonspiel.envs.errors import InputError, unknown

REQUIRED = inspect.Parameter.empty
"""The default of an option that has none."""
_TAKES_THE_REST = ("command", "path")


class NoOptions(NamedTuple):
    """The options of a game that has none. numba cannot call a method of an empty tuple."""

    placeholder: bool = False


@functools.cache
def options_of(factory: Any) -> dict[str, Option]:
    """The options of a game class, or the keyword-only ones of an agent class."""
    if issubclass(factory, NoOptions):
        return {}
    is_game = issubclass(factory, tuple)
    hints = get_type_hints(factory if is_game else factory.__init__, include_extras=True)
    return {
        name: Option.annotated(name, hints[name], parameter.default)
        for name, parameter in inspect.signature(factory).parameters.items()
        if is_game or parameter.kind is parameter.KEYWORD_ONLY
    }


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
