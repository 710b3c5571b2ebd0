"""Whether numba is compiling, for those who would otherwise wait in silence."""

import contextlib
import threading
from collections.abc import Callable, Iterator
from typing import Any

from numba.core import event

_LOOK_SECONDS, _LOOKS = 0.1, 10


class _Compiles(event.Listener):
    """Loading from the cache is no event. numba compiles under one lock, so the count needs none."""

    running = 0

    def on_start(self, _: Any) -> None:
        self.running += 1

    def on_end(self, _: Any) -> None:
        self.running -= 1


_compiles = _Compiles()
event.register("numba:compile", _compiles)


def is_compiling() -> bool:
    return _compiles.running > 0


@contextlib.contextmanager
def on_slow_compiling(tell: Callable[[], object]) -> Iterator[None]:
    """Calls `tell` once, when compiling has taken a second in all."""
    done = threading.Event()

    def watch() -> None:
        looks = 0
        while looks < _LOOKS:
            if done.wait(_LOOK_SECONDS):
                return
            looks += is_compiling()
        tell()

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield
    finally:
        done.set()
