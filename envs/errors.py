"""The one exception that bad input raises."""

from collections.abc import Iterable


class InputError(ValueError):
    """Something that the caller gave us is wrong. The message names the cause, and nothing has changed."""


def unknown(kind: str, name: object, choices: Iterable[object]) -> InputError:
    return InputError(f"unknown {kind} {name!r}; choose from {', '.join(map(str, choices)) or 'nothing'}")
