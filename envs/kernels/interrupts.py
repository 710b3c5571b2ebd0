"""Stopping long work early. Python delivers Ctrl-C only to its main thread, and never inside compiled code."""

import contextlib
import threading
from collections.abc import Iterator
from concurrent.futures import CancelledError

from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, overload

from bonspiel.envs.kernels.llvm_types import Builder, Context, Signature, Value


class _Job(threading.local):
    abandoned: threading.Event | None = None


_job = _Job()


def check_interrupt() -> None:
    """Raise if Ctrl-C was pressed, or if this thread's job is no longer wanted.

    Kernels may call it too. It takes the interpreter's lock, so they do that only some tens of times a second.
    """
    if _job.abandoned and _job.abandoned.is_set():
        raise CancelledError


@contextlib.contextmanager
def unless(abandoned: threading.Event) -> Iterator[None]:
    """This thread's work inside stops at its next check once the event is set."""
    outer = _job.abandoned
    _job.abandoned = abandoned
    try:
        check_interrupt()
        yield
    finally:
        _job.abandoned = outer


@intrinsic
def _check_from_compiled_code(_typing: Context) -> object:
    def emit(context: Context, builder: Builder, _signature: Signature, _arguments: list[Value]) -> Value:
        python = context.get_python_api(builder)
        lock = python.gil_ensure()
        module = python.import_module(context.insert_const_string(builder.module, __name__))
        result = python.call_method(module, "check_interrupt")  # running any Python also runs pending signal handlers
        python.decref(module)
        python.decref(result)
        python.gil_release(lock)
        with builder.if_then(cgutils.is_null(builder, result), likely=False):
            context.call_conv.return_exc(builder)
        return context.get_dummy_value()

    return types.none(), emit


overload(check_interrupt, strict=False)(lambda: lambda: _check_from_compiled_code())
