"""Matrices for compiled rules, which may not allocate. Neither may be returned from the function that makes it."""

from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from bonspiel.envs.kernels.llvm_types import Builder, Context, Kind, Signature, Value
from bonspiel.envs.kernels.numba_internals import array_over

_MATRIX = types.float64[:, ::1]


def _matrix(context: Context, builder: Builder, data: Value, rows: Value, columns: Value) -> Value:
    item_bytes = context.get_constant(types.intp, 8)
    strides = [builder.mul(columns, item_bytes), item_bytes]
    return array_over(context, builder, _MATRIX, data, shape=[rows, columns], strides=strides, itemsize=item_bytes)


@intrinsic(prefer_literal=True)
def stack_matrix(_typing: Context, rows: Kind, columns: Kind) -> object:
    """Uninitialised floats on the caller's stack. Both sizes are constants."""
    if not (isinstance(rows, types.IntegerLiteral) and isinstance(columns, types.IntegerLiteral)):
        return None

    def emit(context: Context, builder: Builder, _signature: Signature, arguments: list[Value]) -> Value:
        size = max(rows.literal_value * columns.literal_value, 1)
        data = cgutils.alloca_once(builder, context.get_data_type(types.float64), size=size)
        return _matrix(context, builder, data, *arguments)

    return _MATRIX(rows, columns), emit


@intrinsic
def matrix_at(_typing: Context, floats: Kind, start: Kind, rows: Kind, columns: Kind) -> object:
    """A view of part of a flat array of floats."""
    if floats != types.float64[::1]:
        return None

    def emit(context: Context, builder: Builder, _signature: Signature, arguments: list[Value]) -> Value:
        data = context.make_array(floats)(context, builder, arguments[0]).data
        return _matrix(context, builder, builder.gep(data, [arguments[1]]), *arguments[2:])

    return _MATRIX(floats, types.intp, types.intp, types.intp), emit
