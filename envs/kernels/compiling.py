"""How rules and kernels are compiled, and cached on disk without ever running stale or foreign code."""

import functools
import inspect
import itertools
import sys
from collections.abc import Callable
from pathlib import Path
from types import FunctionType
from typing import Any, TypeVar, cast

import numba
from llvmlite import ir
from numba.core import cgutils
from numba.extending import models, overload_method, register_jitable, register_model, typeof_impl
from numpy.typing import NDArray

from bonspiel.envs.errors import InputError
from bonspiel.envs.kernels.dependencies import fingerprint
from bonspiel.envs.kernels.disk_cache import DiskCache
from bonspiel.envs.kernels.llvm_types import Builder, Context, Kind, Signature, Value
from bonspiel.envs.kernels.mistakes import COMPILE_ERRORS, raise_users_mistake
from bonspiel.envs.kernels.numba_internals import Dispatcher, HelperCompiler, alias_attributes, reference_counting
from bonspiel.envs.kernels.uncompiled import UncompiledGame, run_rule

Array = NDArray[Any]
Record = Any
"""One entry of a structured array. Compiled code reads and writes its fields as attributes, and Python by name."""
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


def call_by_name(builder: Builder, name: str, result: ir.Type, *arguments: Value) -> Value:
    """For intrinsics: emit a call of a function of LLVM's or of the interpreter's."""
    kind = ir.FunctionType(result, [each.type for each in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


def address_of_entry(context: Context, builder: Builder, signature: Signature, arguments: list[Value]) -> Value:
    """For intrinsics whose first two arguments are a contiguous array and a flat index."""
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.gep(data, [arguments[1]])


class TupleWithMethods(numba.types.NamedTuple):
    """numba's type for a game or an evaluator. As a plain named tuple, its methods would hide the fields of others."""


register_model(TupleWithMethods)(models.TupleModel)


def expose(tuple_class: type) -> None:
    """Let compiled code take named tuples of a class, and call their methods."""

    @typeof_impl.register(tuple_class)
    def type_of(instance: tuple[object, ...], _: object) -> Kind:
        if not _is_compiled(type(instance)):
            return UncompiledGame()
        return TupleWithMethods([numba.typeof(field) for field in instance], type(instance))


def _is_compiled(tuple_class: Any) -> bool:
    return getattr(tuple_class, "compiled", True)


def _allocates(tuple_class: type) -> bool:
    """Only games have this trait, and a subclass must make the promise again."""
    return vars(tuple_class).get("allocates", hasattr(tuple_class, "allocates"))


def _own_name_of_method(owner: Kind, name: str) -> str | None:
    """numba allows one signature for each method name, so each method gets a name that no other class shares."""
    method = getattr(owner.instance_class, name, None)
    return _overloaded(method, _allocates(owner.instance_class)) if isinstance(method, FunctionType) else None


alias_attributes(TupleWithMethods, _own_name_of_method)
_method_numbers = itertools.count()


@functools.cache
def _overloaded(method: FunctionType, allocates: bool) -> str:
    """Reference counts are kept only inside rules that allocate. In a whole search they would take most of its time."""

    def choose(*_: Any) -> FunctionType:
        return method

    choose.__name__ = method.__name__  # for numba's messages
    choose.__signature__ = inspect.signature(method)  # type: ignore[attr-defined]
    name = f"{method.__name__}#{next(_method_numbers)}"
    options = _OPTIONS | reference_counting(allocates)
    overload_method(TupleWithMethods, name, jit_options=options, strict=False)(choose)
    return name


def cached(function: Function, /, **options: Any) -> Function:
    """Compile an entry point from Python that takes no game, and cache it."""
    return _cached(function, options, lambda: _fingerprint(function, options))


def without_allocating(function: Function) -> Function:
    """As `cached`, for one that allocates nothing, and so is spared the cost of counting references."""
    return cached(function, error_model="numpy", **reference_counting(False))


def kernel(function: Function) -> Function:
    """Compile an entry point from Python whose first argument is a game, once for each game class.

    A kernel allocates nothing and checks no bounds: its caller passes in valid, big enough arrays.
    """

    @functools.wraps(function)
    def call(game: Any, *args: Any) -> Any:
        try:
            return _clone(function, game.__class__)(game, *args)
        except COMPILE_ERRORS:
            raise_users_mistake(game)
            raise

    return cast(Function, call)


def search_kernel(function: Function) -> Function:
    """A kernel whose first argument is an evaluator. It is compiled for each class of that, and of its `game`."""

    @functools.wraps(function)
    def call(evaluator: Any, *args: Any) -> Any:
        try:
            return _clone(function, evaluator.game.__class__, evaluator.__class__)(evaluator, *args)
        except COMPILE_ERRORS:
            raise_users_mistake(evaluator.game)
            raise

    return cast(Function, call)


def bound(entry_point: Any, game: Any, *examples: Any) -> Callable[..., Any]:
    """A kernel for one game, without numba's look at the types, which costs more than a move does.

    Its arguments must have exactly the types of `examples`.
    """
    types = tuple(map(numba.typeof, (game, *examples)))
    try:
        return functools.partial(_clone(entry_point.__wrapped__, game.__class__).compile(types), game)
    except COMPILE_ERRORS:
        raise_users_mistake(game)
        raise


@functools.cache
def _clone(function: FunctionType, game_class: type, *other_classes: type) -> Dispatcher:
    """A copy with a name of its own, since numba's symbols do not tell apart two classes of one name."""
    if numba.config.DISABLE_JIT:
        raise InputError("Bonspiel cannot run with NUMBA_DISABLE_JIT; give your game's class `compiled = False`")
    if not _is_compiled(game_class):
        return _clone(function, UncompiledGame, *other_classes)
    classes = (game_class, *other_classes)
    options = {"error_model": "numpy", "no_cfunc_wrapper": True, **reference_counting(False)}
    # A kernel that calls Python at every step keeps the interpreter's lock, since threads would fight over it.
    options["nogil"] = game_class is not UncompiledGame
    digest = _fingerprint(function, options, *classes)
    clone = FunctionType(function.__code__, function.__globals__, f"{function.__name__}_{digest}")
    clone.__qualname__ = clone.__name__
    if all(map(_is_importable, classes)):
        return _cached(clone, options, lambda: digest)
    return numba.njit(**options)(clone)


def _is_importable(kind: type) -> bool:
    module = kind.__module__
    has_file = getattr(sys.modules.get(module), "__file__", None) is not None
    return has_file and module != "__main__" and "<" not in kind.__qualname__


def _cached(function: Function, options: dict[str, Any], take_fingerprint: Callable[[], str]) -> Function:
    dispatcher = numba.njit(**{"nogil": True} | options)(function)
    if Path(function.__code__.co_filename).is_file():  # a later process could not import any other
        DiskCache(function, take_fingerprint).install(dispatcher)
    return dispatcher


def _fingerprint(function: Callable[..., Any], options: dict[str, Any], *classes: type) -> str:
    """Covers the function, all that it reaches, and how they are compiled."""
    named_classes = tuple((kind, kind.__module__, kind.__qualname__, _allocates(kind)) for kind in classes)
    settings = (numba.config.BOUNDSCHECK, numba.config.OPT, *options.items(), *_OPTIONS.items())
    compiler = (recursive, HelperCompiler.compile_extra, run_rule)  # a function stands for its whole file
    return fingerprint([function, named_classes, settings, compiler], *classes)
