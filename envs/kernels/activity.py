"""When numba compiles: for those who would otherwise wait in silence, and for clocks that leave it out."""

import contextlib
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator

from numba.core import event

_SECONDS_BETWEEN_LOOKS = 0.1
_LOOKS_IN_A_SECOND = 10


class _Compiles(event.Listener):
    """Loading from the cache is no event. numba compiles under one lock, so the count needs none."""

    running = 0

    def on_start(self, _: event.Event) -> None:
        self.running += 1

    def on_end(self, _: event.Event) -> None:
        self.running -= 1


class _CompilerTimer(event.Listener):
    """Adds up the time in which any thread holds or awaits numba's lock, under which it compiles, loads and saves."""

    def __init__(self) -> None:
        self._guard = threading.RLock()  # these events come outside numba's lock
        self._depths: Counter[int] = Counter()
        """By thread, since the lock is re-entrant."""
        self._seconds = 0.0
        self._counted_until = 0.0

    def on_start(self, _: event.Event) -> None:
        with self._guard:
            self._catch_up()
            self._depths[threading.get_ident()] += 1

    def on_end(self, _: event.Event) -> None:
        with self._guard:
            self._catch_up()
            self._depths -= Counter([threading.get_ident()])  # which drops a thread that reaches 0

    def seconds(self) -> float:
        with self._guard:
            self._catch_up()
            # The caller is not compiling. If it seems to be, Ctrl-C has cost it the end of an event.
            self._depths.pop(threading.get_ident(), None)
            return self._seconds

    def add(self, seconds: float) -> None:
        with self._guard:
            self._seconds += seconds

    def _catch_up(self) -> None:
        now = time.perf_counter()
        if self._depths:
            self._seconds += now - self._counted_until
        self._counted_until = now


_compiles = _Compiles()
event.register("numba:compile", _compiles)
_timer = _CompilerTimer()
event.register("numba:compiler_lock", _timer)


def is_compiling() -> bool:
    return _compiles.running > 0


def compiling_seconds() -> float:
    """All that this process has spent so far on making kernels ready. Threads that do so together count once."""
    return _timer.seconds()


def add_compiling_seconds(seconds: float) -> None:
    """Count a wait for another process's compiling as this one's own."""
    _timer.add(seconds)


@contextlib.contextmanager
def on_slow_compiling(tell: Callable[[], object]) -> Iterator[None]:
    """Calls `tell` once, when compiling has taken a second in all."""
    done = threading.Event()

    def watch() -> None:
        looks = 0
        while looks < _LOOKS_IN_A_SECOND:
            if done.wait(_SECONDS_BETWEEN_LOOKS):
                return
            looks += is_compiling()
        tell()

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield
    finally:
        done.set()
