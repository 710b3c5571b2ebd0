"""Time inside an agent's turn that is not its own, such as an engine's start-up. A match leaves it out."""

import contextlib
import threading
import time
from collections.abc import Iterator


class _Excused(threading.local):
    seconds = 0.0


_excused = _Excused()


@contextlib.contextmanager
def off_the_clock() -> Iterator[None]:
    before = _excused.seconds
    started = time.perf_counter()
    try:
        yield
    finally:
        # Counting from `before` keeps a nested use from being excused twice.
        _excused.seconds = before + time.perf_counter() - started


def seconds_off_the_clock() -> float:
    """This thread's total so far."""
    return _excused.seconds
