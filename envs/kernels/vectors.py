"""SIMD vectors for compiled code. numba vectorises long loops by itself, but not the few dozen numbers of a search.

A vector has numpy's operators, with a scalar standing for itself in every lane. LLVM splits it to fit the processor.
"""

import operator
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from bonspiel.envs.kernels.compiling import Array, address_of_entry, call_by_name
from bonspiel.envs.kernels.llvm_types import Builder, Context, Kind, Signature, Value

Vector = Any
_Emit = Callable[[Builder, Value, Value], Value]
_LANE_NUMBER = ir.IntType(32)
_CACHE_LINE_BYTES = 64


class _VectorType(types.Type):
    def __init__(self, dtype: Kind, lanes: int) -> None:
        self.dtype = dtype
        self.lanes = lanes
        super().__init__(f"{dtype}x{lanes}")


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _VectorType) -> None:
        super().__init__(manager, kind, ir.VectorType(manager.lookup(kind.dtype).get_value_type(), kind.lanes))


def _address(context: Context, builder: Builder, signature: Signature, arguments: list[Value], kind: Kind) -> Value:
    address = address_of_entry(context, builder, signature, arguments)
    return builder.bitcast(address, context.get_value_type(kind).as_pointer())


def loader(lanes: int) -> Callable[[Any, int], Vector]:
    """`load(array, first)`, for so many lanes. It counts a contiguous array's entries as if that were flat."""

    @intrinsic
    def load(_typing: Context, array: Kind, _first: Kind) -> object:
        kind = _VectorType(array.dtype, lanes)

        def emit(context: Context, builder: Builder, signature: Signature, arguments: list[Value]) -> Value:
            return builder.load(_address(context, builder, signature, arguments, kind), align=1)

        return (kind(array, types.intp), emit) if array.layout == "C" else None

    return load


@intrinsic
def store(_typing: Context, array: Kind, _first: Kind, vector: Kind) -> object:
    def emit(context: Context, builder: Builder, signature: Signature, arguments: list[Value]) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments, vector), align=1)

    return (types.none(array, types.intp, vector), emit) if (array.layout, array.dtype) == ("C", vector.dtype) else None


def _spread(context: Context, builder: Builder, value: Value, given: Kind, kind: _VectorType) -> Any:
    if given == kind:
        return value
    unset = context.get_value_type(kind)(ir.Undefined)
    lane = context.cast(builder, value, given, kind.dtype)
    first = builder.insert_element(unset, lane, _LANE_NUMBER(0))
    return builder.shuffle_vector(first, unset, ir.VectorType(_LANE_NUMBER, kind.lanes)(None))


def _lanewise(functions: Iterable[Any], on_floats: _Emit | None, on_unsigned: _Emit | None) -> None:
    """Let some functions of two arguments take vectors."""

    def emit(context: Context, builder: Builder, signature: Signature, arguments: list[Value]) -> Value:
        kind = signature.return_type
        operation: Any = on_floats if isinstance(kind.dtype, types.Float) else on_unsigned
        operands = (_spread(context, builder, *each, kind) for each in zip(arguments, signature.args, strict=True))
        return operation(builder, *operands)

    def result(left: Kind, right: Kind) -> Kind:
        return next((kind for kind in (left, right) if isinstance(kind, _VectorType)), None)

    for function in functions:
        type_callable(function)(lambda _: result)
        for kinds in (_VectorType, _VectorType), (_VectorType, types.Number), (types.Number, _VectorType):
            lower_builtin(function, *kinds)(emit)


def _fused(name: str) -> _Emit:
    """A product may fuse with the sum that takes it."""
    return lambda builder, left, right: getattr(builder, name)(left, right, flags=["contract"])


def larger(left: Vector, right: Vector) -> Vector:
    """The larger number in each lane. Only compiled code can call it."""


def _larger(builder: Builder, left: Value, right: Value) -> Value:
    return builder.select(builder.fcmp_ordered(">", left, right), left, right)


def _exceeds(builder: Builder, left: Value, right: Value) -> Value:
    """1 or 0 in each lane, as a float."""
    return builder.uitofp(builder.fcmp_ordered(">", left, right), left.type)


def _differs(builder: Builder, left: Value, right: Value) -> Value:
    """A lane that differs has every bit set."""
    return builder.sext(builder.icmp_unsigned("!=", left, right), left.type)


_lanewise((operator.add, operator.iadd), _fused("fadd"), ir.IRBuilder.add)
_lanewise((operator.sub, operator.isub), _fused("fsub"), ir.IRBuilder.sub)
_lanewise([operator.mul], _fused("fmul"), ir.IRBuilder.mul)
_lanewise([operator.truediv], ir.IRBuilder.fdiv, None)
_lanewise([larger], _larger, None)
_lanewise([operator.gt], _exceeds, None)
_lanewise((operator.and_, operator.iand), None, ir.IRBuilder.and_)
_lanewise((operator.or_, operator.ior), None, ir.IRBuilder.or_)
_lanewise([operator.xor], None, ir.IRBuilder.xor)
_lanewise([operator.lshift], None, ir.IRBuilder.shl)
_lanewise([operator.rshift], None, ir.IRBuilder.lshr)
_lanewise([operator.ne], None, _differs)


def _reducer(operation: _Emit) -> Callable[[Vector], Any]:
    @intrinsic
    def reduce(_typing: Context, vector: Kind) -> object:
        def emit(_context: Context, builder: Builder, _signature: Signature, arguments: list[Value]) -> Value:
            value = arguments[0]
            lanes = vector.lanes
            while lanes > 1:
                lanes //= 2
                halves = (ir.VectorType(_LANE_NUMBER, lanes)(list(range(at, at + lanes))) for at in (0, lanes))
                value = operation(builder, *[builder.shuffle_vector(value, value, half) for half in halves])
            return builder.extract_element(value, _LANE_NUMBER(0))

        return vector.dtype(vector), emit

    return reduce


sum_of_lanes = _reducer(ir.IRBuilder.fadd)
total_of_lanes = _reducer(ir.IRBuilder.add)
"""For whole numbers."""
union_of_lanes = _reducer(ir.IRBuilder.or_)


@intrinsic
def nonzero_lanes(_typing: Context, vector: Kind) -> object:
    """A bit for each lane of whole numbers."""

    def emit(_context: Context, builder: Builder, _signature: Signature, arguments: list[Value]) -> Value:
        flags = builder.icmp_unsigned("!=", arguments[0], arguments[0].type(None))
        return builder.zext(builder.bitcast(flags, ir.IntType(vector.lanes)), ir.IntType(64))

    return types.uint64(vector), emit


@intrinsic
def bit_counts(_typing: Context, vector: Kind) -> object:
    def emit(_context: Context, builder: Builder, _signature: Signature, arguments: list[Value]) -> Value:
        name = f"llvm.ctpop.v{vector.lanes}i{vector.dtype.bitwidth}"
        return call_by_name(builder, name, arguments[0].type, *arguments)

    return vector(vector), emit


@intrinsic
def square_roots(_typing: Context, vector: Kind) -> object:
    def emit(_context: Context, builder: Builder, _signature: Signature, arguments: list[Value]) -> Value:
        return call_by_name(
            builder, f"llvm.sqrt.v{vector.lanes}f{vector.dtype.bitwidth}", arguments[0].type, *arguments
        )

    return vector(vector), emit


@intrinsic
def prefetch(_typing: Context, array: Kind, _index: Kind) -> object:
    """Start to bring an entry into the processor's cache."""

    def emit(context: Context, builder: Builder, signature: Signature, arguments: list[Value]) -> None:
        address = _address(context, builder, signature, arguments, types.uint8)
        for_writing, to_keep, as_data = map(_LANE_NUMBER, (1, 3, 1))
        call_by_name(builder, "llvm.prefetch.p0", ir.VoidType(), address, for_writing, to_keep, as_data)

    return types.none(array, types.intp), emit


def aligned_zeros(count: int, dtype: Any) -> Array:
    """They start on a cache line, so that no vector or record among them lies across two."""
    size = count * np.dtype(dtype).itemsize
    memory = np.zeros(size + _CACHE_LINE_BYTES, np.uint8)
    first = -memory.ctypes.data % _CACHE_LINE_BYTES
    return memory[first : first + size].view(dtype)


def padded(array: Array, lanes: int, last_axes: int = 1) -> Array:
    """An array whose last axes are filled up with zeros to whole vectors."""
    untouched = [(0, 0)] * (array.ndim - last_axes)
    filled = [(0, -size % lanes) for size in array.shape[-last_axes:]]
    return np.pad(array, untouched + filled)


def aligned(array: Array, dtype: Any) -> Array:
    copy = aligned_zeros(array.size, dtype).reshape(array.shape)
    copy[...] = array
    return copy
