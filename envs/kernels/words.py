"""Reading small arrays eight bytes at a time, which is how states are hashed and observations are compared."""

import math

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic
from numpy.typing import DTypeLike

from bonspiel.envs.kernels.compiling import Array
from bonspiel.envs.kernels.llvm_types import Builder, Context, Kind, Signature, Value

WORD_BYTES = 8


def word_count(array: Array) -> int:
    return math.ceil(array.nbytes / WORD_BYTES)


def zeros_with_a_spare_word(shape: tuple[int, ...], dtype: DTypeLike) -> Array:
    """Zeros follow the array in memory, so that its last word can be read even if it fills only part of that."""
    size = math.prod(shape)
    return np.zeros(size + WORD_BYTES, dtype)[:size].reshape(shape)


@intrinsic
def word_at(_typing: Context, array: Kind, _index: Kind) -> object:
    """`word_at(array, index)` is that word of a contiguous array's memory."""

    def emit(context: Context, builder: Builder, _signature: Signature, arguments: list[Value]) -> Value:
        data = context.make_array(array)(context, builder, arguments[0]).data
        words = builder.bitcast(data, ir.IntType(64).as_pointer())
        return builder.load(builder.gep(words, [arguments[1]]), align=1)

    return (types.uint64(array, types.intp), emit) if array.layout == "C" else None
