"""The one check of every option, setting and argument: a type annotation, which pydantic enforces."""

import dataclasses
import functools
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from types import GenericAlias, NoneType
from typing import Annotated, Any, Literal, Self, get_args, get_origin, get_type_hints

from pydantic import BeforeValidator, Field, InstanceOf, TypeAdapter, ValidationError, WrapValidator

from bonspiel.envs.core.machine import usable_memory
from bonspiel.envs.errors import InputError, located, unknown


@dataclass(frozen=True)
class Range:
    """The inclusive limits of a number option, as in `size: Annotated[int, Range(4, 8)] = 8`."""

    low: float
    high: float


Count = Annotated[int, Range(1, 10**9)]
CountOrZero = Annotated[int, Range(0, 10**9)]
Share = Annotated[float, Range(0, 1)]
Amount = Annotated[float, Range(0, 10**9)]


class Choice:
    """An option given by name and stored as the name's index, since strings slow every compiled call."""

    def __init__(self, *names: str) -> None:
        self.names = names


@dataclass(frozen=True)
class ShownDefault:
    """What lists of options show for a default of None, which stands for an option that was not given."""

    text: str


@dataclass(frozen=True)
class Option:
    name: str
    kind: Any
    default: Any
    limit: Range | Choice | None
    """A tuple's Range limits its length."""
    exception: WrapValidator | None = None
    """Lets values of some other kind through."""
    shown_default: ShownDefault | None = None

    @classmethod
    def annotated(cls, name: str, hint: Any, default: Any = None) -> Self:
        if default is None and get_args(hint)[1:] == (NoneType,):  # a value that is given is never None
            hint = get_args(hint)[0]
        kind, *notes = get_args(hint) if get_origin(hint) is Annotated else (hint,)

        def note_of(note_class: Any) -> Any:
            return next((note for note in notes if isinstance(note, note_class)), None)

        return cls(name, kind, default, note_of(Range | Choice), note_of(WrapValidator), note_of(ShownDefault))

    def parse(self, given: Any) -> Any:
        """The stored value for a Python value or its text."""
        try:
            value = _validator(self).validate_python(given)
        except ValidationError:
            raise InputError(f"{self.name} must be {self.allowed()}, not {given!r:.80}") from None
        return self.limit.names.index(value) if isinstance(self.limit, Choice) else value

    def show(self, stored: Any) -> str:
        return self.limit.names[stored] if isinstance(self.limit, Choice) else str(stored).lower()

    def show_default(self) -> str:
        return self.shown_default.text if self.shown_default else self.show(self.default)

    def allowed(self) -> str:
        if names := self._names():
            return " or ".join(names)
        if get_origin(self.kind) is tuple:
            most = f"at most {self.limit.high} items" if isinstance(self.limit, Range) else "items"
            return f"a list of {most}, each {self._item().allowed()}"
        kind = _KINDS.get(self.kind, "a dict of its settings")
        return f"{kind} from {self.limit.low} to {self.limit.high}" if isinstance(self.limit, Range) else kind

    def _names(self) -> tuple[str, ...]:
        if isinstance(self.limit, Choice):
            return self.limit.names
        return get_args(self.kind) if get_origin(self.kind) is Literal else ()

    def _item(self) -> "Option":
        return Option.annotated(self.name, get_args(self.kind)[0])

    def _for_pydantic(self) -> Any:
        kind: Any = self.kind
        limit = self.limit if isinstance(self.limit, Range) else Range(-(10**18), 10**18)
        if names := self._names():
            return Annotated[Literal[names], _FROM_TEXT]
        if get_origin(kind) is tuple:
            items = GenericAlias(tuple, (self._item()._for_pydantic(), ...))
            return Annotated[items, Field(max_length=int(limit.high)), _ONE_IS_A_LIST]
        if kind in (int, float):
            bounds = Field(ge=kind(max(limit.low, -(2**64))), le=kind(min(limit.high, 2**64)))
            return Annotated[kind, bounds, _FROM_TEXT]
        if kind is str:
            return Annotated[str, _PATH_IS_TEXT, self.exception]
        return Annotated[bool, _FROM_TEXT] if kind is bool else Annotated[kind, InstanceOf()]


_KINDS = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}
# Through its text, a NumPy scalar is a number and True is not.
_FROM_TEXT = BeforeValidator(lambda given: str(given).strip().lower())
_PATH_IS_TEXT = BeforeValidator(lambda given: os.fspath(given) if isinstance(given, os.PathLike) else given)
_ONE_IS_A_LIST = BeforeValidator(lambda given: given if isinstance(given, list | tuple) else [given])


@functools.lru_cache(1024)
def _validator(option: Option) -> TypeAdapter[Any]:
    return TypeAdapter(option._for_pydantic())


@dataclass(frozen=True)
class Checked:
    """A group of settings, each checked against its annotation."""

    def __post_init__(self) -> None:
        for name, option in self._options().items():
            object.__setattr__(self, name, option.parse(getattr(self, name)))

    def changed(self, **changes: Any) -> Self:
        """A dict changes some of the settings of a nested group."""
        for name, value in changes.items():
            if name not in self._options():
                raise unknown("setting", name, self._options())
            if isinstance(group := getattr(self, name), Checked) and isinstance(value, Mapping):
                with located(name):
                    changes[name] = group.changed(**{str(key): each for key, each in value.items()})
        return dataclasses.replace(self, **changes)

    @classmethod
    @functools.cache
    def _options(cls) -> dict[str, Option]:
        return {name: Option.annotated(name, hint) for name, hint in get_type_hints(cls, include_extras=True).items()}


def check_memory(what: str, needed_bytes: int) -> None:
    """Refuse at once what would otherwise be killed for its memory, perhaps hours later."""
    if needed_bytes > 2**28 and needed_bytes > (usable := usable_memory()):
        raise InputError(
            f"{what} would need about {needed_bytes / 2**30:,.1f} GB of memory, and this machine has "
            f"{round(usable / 2**30, 1):g} GB that this process may use"
        )


def listed(given: Any) -> list[Any]:
    """For an argument that is one thing or several. Text is one thing."""
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
