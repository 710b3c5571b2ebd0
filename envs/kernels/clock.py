"""A clock for compiled code, which reads it without the interpreter's lock."""

import sys

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from bonspiel.envs.kernels.compiling import call_by_name
from bonspiel.envs.kernels.llvm_types import Builder, Context, Signature, Value

_NANOSECONDS = ir.IntType(64)


@intrinsic
def now(_typing: Context) -> object:
    """The value of `time.perf_counter()`."""

    def emit(_context: Context, builder: Builder, _signature: Signature, _arguments: list[Value]) -> Value:
        if sys.version_info >= (3, 13):
            place = cgutils.alloca_once(builder, _NANOSECONDS)
            call_by_name(builder, "PyTime_PerfCounterRaw", ir.IntType(32), place)
            nanoseconds = builder.load(place)
        else:
            nanoseconds = call_by_name(builder, "_PyTime_GetPerfCounter", _NANOSECONDS)
        return builder.fdiv(builder.sitofp(nanoseconds, ir.DoubleType()), ir.DoubleType()(1e9))

    return types.float64(), emit
