"""Where self-play runs: on this machine's cores, or on a Ray cluster.

A job carries all that it needs and returns all that it changed, so it gives the same result anywhere, and one that
is lost with its worker is simply run again.
"""

from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import partial
from typing import Protocol, TypeVar

from bonspiel.agents import Weights
from bonspiel.envs.kernels import Threads
from bonspiel.recipes.selfplay.batching import Batcher
from bonspiel.recipes.selfplay.cluster import RayWorkers

Shared = TypeVar("Shared")
Job = TypeVar("Job")
Result = TypeVar("Result")


class Workers(Protocol):
    def started(
        self, function: Callable[[Shared, Job], Result], shared: Shared, jobs: Sequence[Job]
    ) -> AbstractContextManager[Iterable[Result]]:
        """The jobs run until the caller leaves this. Their results come in order."""

    def close(self) -> None: ...


class LocalWorkers:
    def __init__(self, threads: Threads) -> None:
        self._threads = threads
        self._batcher = Batcher()

    def with_joint_passes(self, weights: Weights) -> Weights:
        """The jobs' passes through these weights, which are on a device, are made as one batch."""
        assert weights.exported is not None
        return replace(weights, exported=partial(self._batcher.ask, weights.exported))

    def started(
        self, function: Callable[[Shared, Job], Result], shared: Shared, jobs: Sequence[Job]
    ) -> AbstractContextManager[Iterable[Result]]:
        def run(number: int) -> Result:
            with self._batcher.job(number):
                return function(shared, jobs[number])

        self._batcher.expect(len(jobs))
        return self._threads.started(run, range(len(jobs)))

    def close(self) -> None:
        """The threads are the trainer's."""


def new_workers(ray: str, threads: Threads) -> Workers:
    return RayWorkers(ray) if ray else LocalWorkers(threads)
