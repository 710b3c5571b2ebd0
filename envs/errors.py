"""The one exception that bad input raises."""

import contextlib
from collections.abc import Iterable, Iterator


class InputError(ValueError):
    """Something that the caller gave us is wrong. The message names the cause, and nothing has changed."""


class NotFiniteError(InputError):
    """A network holds or gives NaN or infinity."""


class WrongGameError(InputError):
    """An agent is sound, but does not play this game."""


@contextlib.contextmanager
def located(place: str) -> Iterator[None]:
    """Say where the bad input was."""
    try:
        yield
    except InputError as error:
        raise type(error)(f"{place}: {error}") from None


def unknown(kind: str, name: object, choices: Iterable[object]) -> InputError:
    return InputError(f"unknown {kind} {name!r}; choose from {', '.join(map(str, choices)) or 'nothing'}")
