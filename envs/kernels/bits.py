"""Single-instruction operations on 64-bit sets, for compiled code."""

from collections.abc import Callable
from typing import Any, cast

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from bonspiel.envs.kernels.compiling import jit
from bonspiel.envs.kernels.llvm_types import Builder, Context, Kind, Value

# numba turns a mix of signed and unsigned integers into signed ones or floats, so sets are cast at every source.
u64 = cast(Callable[[Any], int], np.uint64)
i64 = cast(Callable[[Any], int], np.int64)
NONE = u64(0)
ONE = u64(1)
ALL = u64(2**64 - 1)
GOLDEN_RATIO = u64(0x9E3779B97F4A7C15)
"""Its fraction in 64 bits, whose multiples spread evenly. Hashes and random streams use it."""
SECOND_MULTIPLIER = u64(0xC2B2AE3D27D4EB4F)
"""For the second word of a key. It is one of xxHash's primes."""


def _bit_counter(emit: Callable[[Builder, Value], Value]) -> Callable[[int], int]:
    @intrinsic
    def count(_typing: Context, bits: Kind) -> object:
        return types.int64(types.uint64), lambda _context, builder, _signature, args: emit(builder, args[0])

    return count


_ZERO_IS_DEFINED = ir.Constant(ir.IntType(1), 0)
count_bits = _bit_counter(lambda builder, bits: builder.ctpop(bits))
lowest_bit = _bit_counter(lambda builder, bits: builder.cttz(bits, _ZERO_IS_DEFINED))
leading_zeros = _bit_counter(lambda builder, bits: builder.ctlz(bits, _ZERO_IS_DEFINED))


@jit
def bit(index: int) -> int:
    return ONE << u64(index)


@jit
def has_bit(bits: int, index: int) -> bool:
    return (u64(bits) >> u64(index)) & ONE != NONE


@jit
def without_lowest(bits: int) -> int:
    return bits & (bits - ONE)


@jit
def nth_bit(bits: int, skipped: int) -> int:
    """The lowest bit after some are skipped, found without a branch that the processor would mispredict."""
    index = 0
    for width in (32, 16, 8, 4, 2, 1):
        lower = count_bits((u64(bits) >> u64(index)) & (bit(width) - ONE))
        beyond = i64(skipped >= lower)
        index += width * beyond
        skipped -= lower * beyond
    return index
