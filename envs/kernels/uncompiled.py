"""Rules that stay plain Python. Kernels call back into the interpreter for them, so every search still works.

All such games have one type in numba's eyes, and so share one set of compiled kernels.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import NativeValue, intrinsic, models, overload_method, register_model, unbox
from numba.np.numpy_support import as_dtype

from bonspiel.envs.kernels.llvm_types import Builder, Context, Kind, Signature, Value

_RESULT_OF_RULE = {
    "action_count": types.int64,
    "evaluate": types.int64,
    "in_action_space": types.boolean,
    "is_legal": types.boolean,
    "legal_mask": types.none,
    "legal_moves": types.int64,
    "observe": types.none,
    "payoff": types.float64,
    "play": types.none,
    "random_move": types.none,
}
_READABLE, _WRITABLE = 0x100, 0x200
"""`PyBUF_READ` and `PyBUF_WRITE` of Python's C interface."""


class UncompiledGame(types.Type):
    """A pointer to the game's Python object, which the kernel's caller keeps alive."""

    def __init__(self) -> None:
        super().__init__("UncompiledGame")


register_model(UncompiledGame)(models.OpaqueModel)
unbox(UncompiledGame)(lambda _kind, game, _context: NativeValue(game))


@np.errstate(over="ignore")  # random streams wrap round on purpose
def run_rule(game: object, name: str, *given: Any) -> Any:
    """An array comes as its shape, its type and its memory. The rule gets a copy, which may outlive the kernel."""
    shared = {place: np.ndarray(*each) for place, each in enumerate(given) if isinstance(each, tuple)}
    arguments = list(given)
    for place, array in shared.items():
        arguments[place] = _widened(array)
    result = getattr(game, name)(*arguments)
    for place, array in shared.items():
        if array.flags.writeable:
            array[...] = arguments[place]
    return result


def _widened(array: np.ndarray) -> np.ndarray:
    """Compiled code does its sums in 64 bits, where numpy would overflow a small type."""
    is_narrow = array.dtype.kind in "iu" and array.itemsize < 8
    return array.astype(np.int64 if is_narrow else array.dtype)


def _constant(python: Any, text: str) -> Value:
    return python.string_from_string(python.context.insert_const_string(python.module, text))


def _boxed(context: Context, builder: Builder, kind: Kind, value: Value) -> Value:
    python = context.get_python_api(builder)
    if not isinstance(kind, types.Array):
        return python.from_native_value(types.unliteral(kind), value)
    array = context.make_array(kind)(context, builder, value)
    signature = ir.FunctionType(python.pyobj, [python.cstring, python.py_ssize_t, ir.IntType(32)])
    view_of = cgutils.get_or_insert_function(builder.module, signature, "PyMemoryView_FromMemory")
    access = ir.IntType(32)(_WRITABLE if kind.mutable else _READABLE)
    size = builder.mul(array.nitems, array.itemsize)
    parts = [
        python.from_native_value(types.UniTuple(types.intp, kind.ndim), array.shape),
        _constant(python, as_dtype(kind.dtype).char),
        builder.call(view_of, [builder.bitcast(array.data, python.cstring), size, access]),
    ]
    packed = python.tuple_pack(parts)
    for part in parts:
        python.decref(part)
    return packed


def _emit_call(name: str, context: Context, builder: Builder, signature: Signature, values: list[Value]) -> Value:
    python = context.get_python_api(builder)
    lock = python.gil_ensure()
    arguments = zip(signature.args[1], cgutils.unpack_tuple(builder, values[1]), strict=True)
    objects = [_constant(python, name), *(_boxed(context, builder, *each) for each in arguments)]
    module = python.import_module(context.insert_const_string(builder.module, __name__))
    answer = python.call_method(module, "run_rule", [values[0], *objects])
    for each in (*objects, module):
        python.decref(each)

    def raise_if(has_failed: Value) -> None:
        with builder.if_then(has_failed, likely=False):
            python.gil_release(lock)
            context.call_conv.return_exc(builder)

    raise_if(cgutils.is_null(builder, answer))
    result = python.to_native_value(signature.return_type, answer)
    python.decref(answer)
    raise_if(result.is_error)
    python.gil_release(lock)
    return result.value


def _add_rule(name: str, result: Kind) -> None:
    @intrinsic
    def call(_typing: Context, game: Kind, arguments: Kind) -> object:
        if any(isinstance(each, types.Array) and each.layout != "C" for each in arguments):
            return None
        return result(game, arguments), lambda *parts: _emit_call(name, *parts)

    overload_method(UncompiledGame, name)(lambda game, *arguments: lambda game, *arguments: call(game, arguments))


for _name, _result in _RESULT_OF_RULE.items():
    _add_rule(_name, _result)
