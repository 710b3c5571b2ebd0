"""Names for what an intrinsic handles. numba and llvmlite ship no type annotations."""

from typing import Any

Context = Any
"""numba's typing context, or its target context while it emits code."""
Kind = Any
"""A numba type."""
Signature = Any
"""The numba types of a function's arguments and result."""
Builder = Any
"""llvmlite's builder of instructions."""
Value = Any
"""An LLVM value."""
