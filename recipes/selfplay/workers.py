"""Where self-play runs: on this machine's cores, or on a Ray cluster.

A job carries all that it needs and returns all that it changed, so it gives the same result anywhere, and one that
is lost with its worker is simply run again.
"""

from collections.abc import Callable, Sequence
from typing import TypeVar

import torch

from bonspiel.envs.core import InputError
from bonspiel.envs.kernels import Threads
from bonspiel.envs.kernels.activity import add_compiling_seconds, compiling_seconds

_RETRIES = 10
"""The most times that Ray runs a lost job again."""

Shared = TypeVar("Shared")
Job = TypeVar("Job")
Result = TypeVar("Result")


class LocalWorkers(Threads):
    """Threads, since the kernels and torch release the interpreter's lock."""

    def run(self, function: Callable[[Shared, Job], Result], shared: Shared, jobs: Sequence[Job]) -> list[Result]:
        return self.map(lambda job: _on_one_core(function, shared, job), jobs)


class RayWorkers:
    """Joins a running cluster, on which Bonspiel must be installed. It never starts one."""

    def __init__(self, address: str) -> None:
        try:
            import ray
        except ImportError:
            raise InputError("--ray needs the ray extra: pip install '.[ray]' in a clone of Bonspiel") from None
        if address == "local":
            raise InputError("--ray joins a running cluster; give its HOST:PORT, or use --workers alone")
        self._ray = ray
        self._joined_here = not ray.is_initialized()
        if self._joined_here:
            try:
                ray.init(address, log_to_driver=False, logging_level="error")
            except (ConnectionError, ValueError) as error:
                raise InputError(f"cannot join a Ray cluster at {address}: {error}") from None
        self._remote = ray.remote(num_cpus=1, max_retries=_RETRIES)(_on_a_node)

    def run(self, function: Callable[[Shared, Job], Result], shared: Shared, jobs: Sequence[Job]) -> list[Result]:
        reference = self._ray.put(shared)
        finished = self._ray.get([self._remote.remote(function, reference, job) for job in jobs])
        add_compiling_seconds(max(seconds for _, seconds in finished))  # the nodes compile side by side
        return [result for result, _ in finished]

    def close(self) -> None:
        if self._joined_here:
            self._ray.shutdown()


def new_workers(ray: str, cores: int) -> LocalWorkers | RayWorkers:
    return RayWorkers(ray) if ray else LocalWorkers(cores)


def _on_a_node(function: Callable[[Shared, Job], Result], shared: Shared, job: Job) -> tuple[Result, float]:
    """Also returns the seconds that the job spent compiling."""
    before = compiling_seconds()
    result = _on_one_core(function, shared, job)
    return result, compiling_seconds() - before


def _on_one_core(function: Callable[[Shared, Job], Result], shared: Shared, job: Job) -> Result:
    torch.set_num_threads(1)
    return function(shared, job)
