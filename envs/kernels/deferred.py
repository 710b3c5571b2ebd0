"""Rules that only a rare option needs. Kernels reach them through a pointer, so others never compile them."""

import ctypes
from collections.abc import Callable
from typing import Any

from llvmlite import binding, ir
from numba import types
from numba.extending import intrinsic

from bonspiel.envs.kernels.compiling import cached
from bonspiel.envs.kernels.llvm_types import Builder, Context, Kind, Signature, Value
from bonspiel.envs.kernels.numba_internals import address_of

_SIGNATURE = types.int64(types.CPointer(types.int16), types.int64, types.int64)
_C_FUNCTION = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_void_p, ctypes.c_int64, ctypes.c_int64)
_alive: list[object] = []


def deferred(function: Callable[[Any, int, int], int]) -> Callable[[Any, int, int], int]:
    """For a function of a state of int16 and two numbers, which is compiled when a kernel first calls it.

    It gets the state as a bare pointer.
    """
    symbol = f"{function.__module__}.{function.__name__}"
    pointer = ctypes.c_void_p()

    @_C_FUNCTION
    def first_call(*arguments: int) -> int:
        compiled = cached(function)
        _alive.append(compiled)
        pointer.value = address_of(compiled, _SIGNATURE)
        return _C_FUNCTION(pointer.value)(*arguments)

    _alive.extend((pointer, first_call))
    pointer.value = ctypes.cast(first_call, ctypes.c_void_p).value
    binding.add_symbol(symbol, ctypes.addressof(pointer))

    @intrinsic
    def call(_typing: Context, state: Kind, _first: Kind, _second: Kind) -> object:
        def emit(context: Context, builder: Builder, _signature: Signature, arguments: list[Value]) -> Value:
            values = [context.make_array(state)(context, builder, arguments[0]).data, *arguments[1:]]
            kind = ir.FunctionType(ir.IntType(64), [value.type for value in values]).as_pointer()
            variable = builder.module.globals.get(symbol) or ir.GlobalVariable(builder.module, kind, symbol)
            return builder.call(builder.load(variable), values)

        return (types.int64(state, types.int64, types.int64), emit) if state.dtype == types.int16 else None

    return call
