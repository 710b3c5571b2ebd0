"""How rules and kernels are compiled, and cached on disk without ever running stale or foreign code."""

import functools
import hashlib
import inspect
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from types import FunctionType
from typing import Any, TypeVar, cast

import numba
from numba.extending import models, overload_method, register_jitable, register_model, typeof_impl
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


class GameType(numba.types.NamedTuple):
    """numba's type for a game. Were it a plain named tuple, its methods would hide the fields of all others."""


register_model(GameType)(models.TupleModel)
_exposed: dict[str, int] = {}


def expose(game_class: type, methods: Iterable[FunctionType]) -> None:
    """Let compiled code take games of a class, and call `game.name(...)` for each of these methods."""
    typeof_impl.register(game_class)(lambda game, _: GameType([numba.typeof(option) for option in game], type(game)))
    for method in methods:
        name, arguments = method.__name__, method.__code__.co_argcount
        if name not in _exposed:
            _exposed[name] = arguments
            _overload(name, inspect.signature(method))
        elif _exposed[name] != arguments:
            raise TypeError(f"rename {method.__qualname__}: other games give {name} other arguments")


def _overload(name: str, signature: inspect.Signature) -> None:
    def own_method(game: GameType, *_: Any) -> Any:
        found = getattr(game.instance_class, name, None)
        return found if isinstance(found, FunctionType) else None

    own_method.__signature__ = signature  # type: ignore[attr-defined]
    overload_method(GameType, name, jit_options=_OPTIONS, strict=False)(own_method)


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
