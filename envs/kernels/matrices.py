"""Matrices for compiled rules, which may not allocate. Neither may be returned from the function that makes it."""

from typing import Any

from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numba.np.arrayobj import populate_array

_MATRIX = types.float64[:, ::1]


def _matrix(context: Any, builder: Any, data: Any, rows: Any, columns: Any) -> Any:
    matrix, item = context.make_array(_MATRIX)(context, builder), context.get_constant(types.intp, 8)
    strides = [builder.mul(columns, item), item]
    populate_array(matrix, data=data, shape=[rows, columns], strides=strides, itemsize=item, meminfo=None)
    return matrix._getvalue()


@intrinsic(prefer_literal=True)
def stack_matrix(_typing: Any, rows: Any, columns: Any) -> Any:
    """Uninitialised floats on the caller's stack. Both sizes are constants."""
    if not (isinstance(rows, types.IntegerLiteral) and isinstance(columns, types.IntegerLiteral)):
        return None

    def emit(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        size = max(rows.literal_value * columns.literal_value, 1)
        data = cgutils.alloca_once(builder, context.get_data_type(types.float64), size=size)
        return _matrix(context, builder, data, *arguments)

    return _MATRIX(rows, columns), emit


@intrinsic
def matrix_at(_typing: Any, floats: Any, start: Any, rows: Any, columns: Any) -> Any:
    """A view of part of a flat array of floats."""
    if floats != types.float64[::1]:
        return None

    def emit(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        data = context.make_array(floats)(context, builder, arguments[0]).data
        return _matrix(context, builder, builder.gep(data, [arguments[1]]), *arguments[2:])

    return _MATRIX(floats, types.intp, types.intp, types.intp), emit
