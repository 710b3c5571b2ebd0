"""How rules and kernels are compiled, and cached on disk without ever running stale or foreign code."""

import functools
import hashlib
import inspect
import sys
from collections.abc import Callable
from pathlib import Path
from types import FunctionType
from typing import Any, TypeVar, cast

import numba
from numba.extending import overload_method, register_jitable
from numpy.typing import NDArray

Array = NDArray[Any]
Function = TypeVar("Function", bound=Callable[..., Any])

# numba's "python" error model would test every division for zero.
_OPTIONS = {"error_model": "numpy", "forceinline": True, "no_cfunc_wrapper": True}


def jit(function: Function) -> Function:
    """Let kernels call a helper. From Python it stays the plain function."""
    return register_jitable(**_OPTIONS)(function)


def recursive(function: Function) -> Function:
    """A helper that calls itself. Cast literal arguments to it, or it works cold and crashes on a warm cache."""
    return numba.njit(error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True)(function)


_exposed: dict[str, int] = {}


def expose_method(method: FunctionType) -> None:
    """Let compiled code call `game.name(...)`, which is then the method of that game's own class."""
    name, arguments = method.__name__, method.__code__.co_argcount
    if name in _exposed:
        if _exposed[name] != arguments:
            raise TypeError(f"rename {method.__qualname__}: other games give {name} other arguments")
        return
    _exposed[name] = arguments

    def own_method(game: Any, *_: Any) -> Any:
        found = getattr(game.instance_class, name, None)
        return found if isinstance(found, FunctionType) else None

    own_method.__signature__ = inspect.signature(method)  # type: ignore[attr-defined]
    overload_method(numba.types.BaseNamedTuple, name, jit_options=_OPTIONS, strict=False)(own_method)


def kernel(function: Function) -> Function:
    """Compile an entry point from Python whose first argument is a game, once for each game class.

    A kernel allocates nothing and checks no bounds: its caller passes in valid, big enough arrays.
    """
    clones: dict[type, Callable[..., Any]] = {}

    @functools.wraps(function)
    def call(game: Any, *args: Any) -> Any:
        try:
            clone = clones[type(game)]
        except KeyError:
            clone = clones[type(game)] = _clone(function, type(game))
        return clone(game, *args)

    return cast(Function, call)


def _clone(function: Any, game_class: type) -> Callable[..., Any]:
    """numba keys its cache on a function's name and own file alone, so put all else that matters in the name."""
    game_file = getattr(sys.modules.get(game_class.__module__), "__file__", None)
    cached = bool(game_file) and game_class.__module__ != "__main__" and "<" not in game_class.__qualname__
    digest = hashlib.sha256(f"{game_class.__module__}.{game_class.__qualname__}".encode())
    if cached:
        digest.update(str(numba.config.BOUNDSCHECK).encode())
        for file in (__file__, function.__code__.co_filename, game_file):
            digest.update(_folder_digest(Path(str(file)).parent))
        for base in game_class.__mro__[1:]:
            if base.__module__.startswith("bonspiel."):
                digest.update(_folder_digest(Path(str(sys.modules[base.__module__].__file__)).parent))
    name = f"{function.__name__}_{digest.hexdigest()[:16]}"

    clone = FunctionType(function.__code__, function.__globals__, name)
    clone.__qualname__ = name
    # Our rules allocate nothing either, so they can do without reference counts, which would halve their speed.
    counts_references = not game_class.__module__.startswith("bonspiel.")
    return numba.njit(cache=cached, nogil=True, error_model="numpy", no_cfunc_wrapper=True, _nrt=counts_references)(
        clone
    )


@functools.cache
def _folder_digest(folder: Path) -> bytes:
    return hashlib.sha256(b"".join(file.read_bytes() for file in sorted(folder.glob("*.py")))).digest()
