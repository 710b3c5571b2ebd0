"""What a compiled function depends on: the helpers, methods and constants that it can reach, in any module."""

import enum
import functools
import hashlib
import inspect
import numbers
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

_LIBRARIES = {"llvmlite", "numba", "numpy", *sys.stdlib_module_names}


def dependencies(roots: Iterable[Any], *classes: type) -> Iterator[tuple[Any, list[Any]]]:
    """The roots and all that they reach, each once and in a fixed order, with what each uses directly.

    A name that some code uses may be that of a method of any of the `classes`.
    """
    pending = list(roots)
    seen: dict[int, object] = {}
    while pending:
        item = pending.pop()
        if id(item) not in seen:
            seen[id(item)] = item  # kept, so that its id is not used again
            used = _used_by(item, classes)
            yield item, used
            pending += used


def fingerprint(roots: Iterable[Any], *classes: type) -> str:
    """Changes whenever the code compiled from the roots could."""
    digest = hashlib.sha256()
    for item, used in dependencies(roots, *classes):
        digest.update(_content(item))
        digest.update(repr([_literal(part) for part in used]).encode())
    return digest.hexdigest()[:16]


def _used_by(item: Any, classes: tuple[type, ...]) -> list[Any]:
    if isinstance(item, tuple):
        return list(item)
    if isinstance(item, enum.EnumType):
        return [(name, member.value) for name, member in item.__members__.items()]  # type: ignore[var-annotated]
    if isinstance(item, type):  # a named tuple's fields are compiled as positions
        return [item._fields, *inspect.get_annotations(item).values()] if hasattr(item, "_fields") else []
    if isinstance(item, CodeType):
        return [item.co_names, *item.co_consts]
    if not isinstance(item, FunctionType):
        return [item.__wrapped__] if callable(item) and hasattr(item, "__wrapped__") else []  # numba's decorators
    if _is_library(item.__module__):
        return []
    names = list(dict.fromkeys(_names_in(item.__code__)))
    members = [getattr(kind, name, None) for kind in classes for name in names]
    methods = [member for member in members if isinstance(member, FunctionType)]
    closure = [cell.cell_contents for cell in item.__closure__ or ()]
    named = _looked_up(names, [*(item.__globals__.get(name) for name in names), *closure])
    return [item.__code__, item.__defaults__, *item.__annotations__.values(), *methods, *named]


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)


def _looked_up(names: list[str], found: list[Any]) -> list[Any]:
    """Adds what `module.name` may stand for, through any depth of packages."""
    opened = set()
    for item in found:  # which grows meanwhile
        if isinstance(item, ModuleType) and item not in opened and not _is_library(item.__name__):
            opened.add(item)
            found += [getattr(item, name, None) for name in names]
    return [item for item in found if item is not None and not isinstance(item, ModuleType)]


def _is_library(module: str | None) -> bool:
    return (module or "").partition(".")[0] in _LIBRARIES


def _literal(item: Any) -> str:
    """A constant's value, or a function's name. Anything else may print differently in each process."""
    if isinstance(item, numbers.Number | str | bytes | np.generic | np.dtype):
        return repr(item)
    return repr(sorted(map(repr, item))) if isinstance(item, frozenset) else getattr(item, "__name__", "")


def _content(item: Any) -> bytes:
    if isinstance(item, np.ndarray):
        return f"{item.dtype}{item.shape}".encode() + item.tobytes()
    # The bytecode is what runs, even if its file was edited since. The file also has any decorator or overload.
    return item.co_code + _file_digest(item.co_filename) if isinstance(item, CodeType) else b""


@functools.cache
def _file_digest(file: str) -> bytes:
    return hashlib.sha256(Path(file).read_bytes()).digest() if Path(file).is_file() else b""
