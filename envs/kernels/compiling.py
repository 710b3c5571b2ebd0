"""How rules and kernels are compiled, and cached on disk without ever running stale or foreign code."""

import contextlib
import functools
import inspect
import itertools
import sys
from collections.abc import Callable
from types import FunctionType
from typing import Any, TypeVar, cast

import numba
from llvmlite import ir
from numba.core import cgutils
from numba.core.caching import FunctionCache
from numba.core.typing.templates import AttributeTemplate
from numba.extending import infer_getattr, models, overload_method, register_jitable, register_model, typeof_impl
from numpy.typing import NDArray

from bonspiel.envs.kernels.dependencies import fingerprint
from bonspiel.envs.kernels.helper_compiler import HelperCompiler

Array = NDArray[Any]
Function = TypeVar("Function", bound=Callable[..., Any])

# numba's "python" error model would test every division for zero.
_OPTIONS = {"error_model": "numpy", "forceinline": True, "no_cfunc_wrapper": True, "pipeline_class": HelperCompiler}


def jit(function: Function) -> Function:
    """Let kernels call a helper. From Python it stays the plain function."""
    return register_jitable(**_OPTIONS)(function)


def recursive(function: Function) -> Function:
    """A helper that calls itself. Cast literal arguments to it, or it works cold and crashes on a warm cache."""
    # With options other than those of `jit`, the helpers that it calls would compile twice.
    return numba.njit(no_cpython_wrapper=True, **_OPTIONS)(function)


def call_by_name(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    """For intrinsics: emit a call of a function of LLVM's or of the interpreter's."""
    kind = ir.FunctionType(result, [each.type for each in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


class GameType(numba.types.NamedTuple):
    """numba's type for a game. Were it a plain named tuple, its methods would hide the fields of all others."""


register_model(GameType)(models.TupleModel)


def expose(game_class: type) -> None:
    """Let compiled code take games of a class, and call their methods."""
    typeof_impl.register(game_class)(lambda game, _: GameType([numba.typeof(option) for option in game], type(game)))


@infer_getattr
class _GameMethods(AttributeTemplate):
    """numba allows one signature for each method name, so each method gets a name that no other game shares."""

    key = GameType

    def generic_resolve(self, game: GameType, name: str) -> Any:
        method = getattr(game.instance_class, name, None)
        if not isinstance(method, FunctionType):
            return None
        own_name = _overloaded(method)
        self.context.refresh()
        return self.context.resolve_getattr(game, own_name)


_method_numbers = itertools.count()


@functools.cache
def _overloaded(method: FunctionType) -> str:
    def choose(*_: Any) -> FunctionType:
        return method

    choose.__signature__ = inspect.signature(method)  # type: ignore[attr-defined]
    name = f"{method.__name__}#{next(_method_numbers)}"
    overload_method(GameType, name, jit_options=_OPTIONS, strict=False)(choose)
    return name


class _ForgivingCache(FunctionCache):
    """A cache that is damaged or cannot be written costs only the time to compile again."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            return super().load_overload(signature, context)
        except Exception:  # unpickling a damaged file can raise anything
            with contextlib.suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with contextlib.suppress(Exception):
            super().save_overload(signature, compiled)


def cached(function: Function, **options: Any) -> Function:
    """Compile an entry point from Python, and cache it. Unlike `kernel`, it notices edits only to its own file."""
    dispatcher = numba.njit(nogil=True, **options)(function)
    with contextlib.suppress(RuntimeError):  # no folder can be written
        dispatcher._cache = _ForgivingCache(function)
    return dispatcher


def kernel(function: Function) -> Function:
    """Compile an entry point from Python whose first argument is a game, once for each game class.

    A kernel allocates nothing and checks no bounds: its caller passes in valid, big enough arrays.
    """

    @functools.wraps(function)
    def call(game: Any, *args: Any) -> Any:
        return _clone(function, game.__class__)(game, *args)

    return cast(Function, call)


def bound(entry_point: Any, game: Any, *examples: Any) -> Callable[..., Any]:
    """A kernel for one game, without numba's look at the types, which costs more than a move does.

    Its arguments must have exactly the types of `examples`.
    """
    types = tuple(map(numba.typeof, (game, *examples)))
    return functools.partial(_clone(entry_point.__wrapped__, game.__class__).compile(types), game)


@functools.cache
def _clone(function: Any, game_class: type) -> Any:
    """numba keys its cache on a function's name and own file alone, so put all else that matters in the name."""
    module, title = game_class.__module__, game_class.__qualname__
    # Rules that allocate nothing can do without reference counts, which would halve their speed.
    options = {"error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": vars(game_class).get("allocates", True)}
    settings = module, title, numba.config.BOUNDSCHECK, *options.items(), *_OPTIONS.items()
    name = f"{function.__name__}_{fingerprint([function, game_class, settings, recursive], game_class)}"
    clone = FunctionType(function.__code__, function.__globals__, name)
    clone.__qualname__ = name
    is_importable = getattr(sys.modules.get(module), "__file__", None) and module != "__main__" and "<" not in title
    return cached(clone, **options) if is_importable else numba.njit(nogil=True, **options)(clone)
