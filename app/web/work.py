"""When the server's work runs: a search only while its browser waits, and preparing only while no browser does."""

import asyncio
import contextlib
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from typing import Any

from fastapi import Request
from fastapi.concurrency import run_in_threadpool

from bonspiel.envs.kernels.interrupts import unless

_QUIET_SECONDS = 1.5


async def while_wanted(request: Request, work: Callable[[], Any]) -> Any:
    """Run `work` in a thread. Once the request's body is read, the only message left to come is its disconnection."""
    abandoned = threading.Event()

    def run() -> Any:
        with contextlib.suppress(CancelledError), unless(abandoned):
            return work()

    async def watch() -> None:
        while (await request.receive())["type"] != "http.disconnect":
            pass
        abandoned.set()

    watching = asyncio.create_task(watch())
    try:
        return await run_in_threadpool(run)
    finally:
        watching.cancel()


class Traffic:
    """numba compiles one function at a time, so preparing another game would hold up the one in play."""

    def __init__(self) -> None:
        self._open = 0
        self._latest = time.monotonic()

    @contextlib.contextmanager
    def request(self) -> Iterator[None]:
        """Only for the server's own thread."""
        self._open += 1
        try:
            yield
        finally:
            self._open -= 1
            self._latest = time.monotonic()

    def wait_for_quiet(self) -> None:
        while self._open or time.monotonic() - self._latest < _QUIET_SECONDS:
            time.sleep(0.1)
