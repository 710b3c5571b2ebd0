"""One evaluator on the device for all the workers, since a GPU takes no longer for a large batch than for a small."""

import contextlib
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, wait
from typing import NamedTuple

import numpy as np

from bonspiel.envs.core import Array
from bonspiel.envs.kernels import check_interrupt
from bonspiel.recipes.run.placement import Pass

_SECONDS_BETWEEN_CHECKS = 0.1


class _Request(NamedTuple):
    run: Pass
    inputs: Array
    answer: Future[Sequence[Array]]


class Batcher:
    """A batch is one request from each job that is still running, in the jobs' order. So it never depends on timing.

    All the jobs need threads of their own, as each waits for the others.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._thread = threading.local()
        self.expect(0)

    def expect(self, jobs: int) -> None:
        """Before a round starts."""
        self._running = jobs
        self._requests: dict[int, _Request] = {}

    @contextlib.contextmanager
    def job(self, number: int) -> Iterator[None]:
        self._thread.job = number
        try:
            yield
        finally:
            with self._lock:
                self._running -= 1
                self._answer_if_all_wait()

    def ask(self, run: Pass, inputs: Array) -> Sequence[Array]:
        answer: Future[Sequence[Array]] = Future()
        with self._lock:
            self._requests[self._thread.job] = _Request(run, inputs, answer)
            self._answer_if_all_wait()
        while not wait([answer], _SECONDS_BETWEEN_CHECKS).done:
            check_interrupt()
        return answer.result()

    def _answer_if_all_wait(self) -> None:
        if len(self._requests) < self._running:
            return
        requests = [self._requests.pop(job) for job in sorted(self._requests)]
        for run in dict.fromkeys(request.run for request in requests):  # each variant of a game has its own
            _answer(run, [request for request in requests if request.run is run])


def _answer(run: Pass, requests: list[_Request]) -> None:
    try:
        outputs = run(np.concatenate([request.inputs for request in requests]))
    except Exception as error:
        for request in requests:
            request.answer.set_exception(error)
        return
    first = 0
    for request in requests:
        last = first + len(request.inputs)
        request.answer.set_result([output[first:last] for output in outputs])
        first = last
