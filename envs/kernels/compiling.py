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
from numba.core.typing.templates import AttributeTemplate
from numba.extending import infer_getattr, models, overload_method, register_jitable, register_model, typeof_impl
from numpy.typing import NDArray

from bonspiel.envs.kernels.dependencies import fingerprint
from bonspiel.envs.kernels.disk_cache import DiskCache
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


def cached(function: Function, **options: Any) -> Function:
    """Compile an entry point from Python that takes no game, and cache it."""
    return _cached(function, options, lambda: _fingerprint(function, options))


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
    """A copy with a name of its own, since numba's symbols do not tell apart two game classes of one name."""
    # Rules that allocate nothing can do without reference counts, which would halve their speed.
    options = {"error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": vars(game_class).get("allocates", True)}
    digest = _fingerprint(function, options, game_class)
    clone = FunctionType(function.__code__, function.__globals__, f"{function.__name__}_{digest}")
    clone.__qualname__ = clone.__name__
    if _is_importable(game_class):
        return _cached(clone, options, lambda: digest)
    return numba.njit(nogil=True, **options)(clone)


def _is_importable(game_class: type) -> bool:
    module = game_class.__module__
    has_file = getattr(sys.modules.get(module), "__file__", None) is not None
    return has_file and module != "__main__" and "<" not in game_class.__qualname__


def _cached(function: Function, options: dict[str, Any], take_fingerprint: Callable[[], str]) -> Function:
    dispatcher = numba.njit(nogil=True, **options)(function)
    with contextlib.suppress(RuntimeError):  # no folder can be written
        dispatcher._cache = DiskCache(function, take_fingerprint)
    return dispatcher


def _fingerprint(function: Callable[..., Any], options: dict[str, Any], game_class: type = object) -> str:
    """Covers the function, all that it reaches, and how they are compiled."""
    game = (game_class, game_class.__module__, game_class.__qualname__)
    settings = (numba.config.BOUNDSCHECK, numba.config.OPT, *options.items(), *_OPTIONS.items())
    compiler = (recursive, HelperCompiler.compile_extra)  # a function stands for its whole file
    return fingerprint([function, game, settings, compiler], game_class)
