"""Memory that several compiled threads share."""

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from bonspiel.envs.kernels.compiling import Array, address_of_entry, jit
from bonspiel.envs.kernels.llvm_types import Builder, Context, Kind, Signature, Value

_WORD = ir.IntType(64)
_WORD_BYTES = 8
UNLOCKED = 0


@intrinsic
def load_whole(_typing: Context, words: Kind, _index: Kind) -> object:
    """A 64-bit entry, read once and in one piece, though another thread may be writing it."""

    def emit(context: Context, builder: Builder, signature: Signature, arguments: list[Value]) -> Value:
        return builder.load_atomic(address_of_entry(context, builder, signature, arguments), "monotonic", _WORD_BYTES)

    return words.dtype(words, types.intp), emit


@intrinsic
def store_whole(_typing: Context, words: Kind, _index: Kind, _word: Kind) -> object:
    """A thread that takes a lock after this also sees all that was written before it."""

    def emit(context: Context, builder: Builder, signature: Signature, arguments: list[Value]) -> None:
        builder.store_atomic(
            arguments[2], address_of_entry(context, builder, signature, arguments), "release", _WORD_BYTES
        )

    return types.none(words, types.intp, words.dtype), emit


@intrinsic
def _try_to_claim(_typing: Context, words: Kind, _index: Kind, _holder: Kind) -> object:
    def emit(context: Context, builder: Builder, signature: Signature, arguments: list[Value]) -> Value:
        address = address_of_entry(context, builder, signature, arguments)
        outcome = builder.cmpxchg(address, _WORD(UNLOCKED), arguments[2], "acquire", "monotonic")
        return builder.extract_value(outcome, 1)

    return types.boolean(words, types.intp, words.dtype), emit


@jit
def acquire(lock: Array, holder: int) -> None:
    """Wait for a lock of one entry, and write a number above 0 in it. It spins, so hold it for a microsecond or so."""
    while not _try_to_claim(lock, 0, holder):
        while load_whole(lock, 0) != UNLOCKED:
            pass


@jit
def release(lock: Array) -> None:
    store_whole(lock, 0, UNLOCKED)
