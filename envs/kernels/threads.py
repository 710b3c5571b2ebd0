"""Jobs side by side. Kernels and torch release the interpreter's lock, and a thread that waits here sleeps."""

import contextlib
import math
import threading
import time
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, as_completed, wait
from typing import Any, TypeVar

from bonspiel.envs.kernels.interrupts import unless

Result = TypeVar("Result")
_LEAST_SECONDS_TO_SHARE = 4e-4


class Threads:
    """With a count of 1 there are none, and the caller does the work. Each thread first calls `prepare`."""

    def __init__(self, count: int, prepare: Callable[[], object] | None = None) -> None:
        self.count = count
        self._pool = ThreadPoolExecutor(count, initializer=prepare)
        self._seconds_a_row: dict[Hashable, float] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy of an env gets threads of its own."""
        return Threads, (self.count,)

    @contextlib.contextmanager
    def started(self, function: Callable[[Any], Result], jobs: Iterable[Any]) -> Iterator[Iterator[Result]]:
        """For long jobs. It gives their results in order, each as soon as it is known.

        When one fails or the caller leaves, the rest stop at their next check.
        """
        if self.count == 1:
            yield map(function, jobs)
            return
        abandoned = threading.Event()

        def run(job: Any) -> Result:
            with unless(abandoned):
                return function(job)

        try:
            yield _in_order([self._pool.submit(run, job) for job in jobs])
        finally:
            abandoned.set()

    def share(self, function: Callable[[Any], Result], jobs: Sequence[Any]) -> list[Result]:
        """For short jobs. Idle threads help, and the caller does whatever they have not begun."""
        if self.count == 1 or len(jobs) == 1:
            return list(map(function, jobs))
        # A cancelled job stays in the pool's queue, so it holds its data only through this list.
        work = [(function, job) for job in jobs]

        def run(number: int) -> Result:
            function, job = work[number]
            return function(job)

        offered = {number: self._pool.submit(run, number) for number in range(1, len(jobs))}
        try:
            own = {0: run(0)}
            for number in reversed(offered):
                if offered[number].cancel():
                    own[number] = run(number)
            return [own[number] if number in own else offered[number].result() for number in range(len(jobs))]
        finally:
            wait([future for future in offered.values() if not future.cancel()])
            work.clear()

    def in_parts(self, function: Callable[[slice], Result], size: int, kind: Hashable) -> list[Result]:
        """Shares the rows of a batch, as one slice for each thread. The result must not depend on the slices.

        The caller works alone where the last work of this `kind` says that waking the others would take longer.
        """
        is_long = size > 1 and size * self._seconds_a_row.get(kind, math.inf) > _LEAST_SECONDS_TO_SHARE
        parts = min(self.count, size) if is_long else 1

        def timed(part: slice) -> Result:
            began = time.perf_counter()
            result = function(part)
            self._seconds_a_row[kind] = (time.perf_counter() - began) / max(part.stop - part.start, 1)
            return result

        return self.share(timed, [slice(size * part // parts, size * (part + 1) // parts) for part in range(parts)])

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)


def _in_order(futures: list[Future[Result]]) -> Iterator[Result]:
    given = 0
    for finished in as_completed(futures):
        finished.result()  # a failure does not wait for its turn
        while given < len(futures) and futures[given].done():
            yield futures[given].result()
            given += 1


NO_THREADS = Threads(1)
