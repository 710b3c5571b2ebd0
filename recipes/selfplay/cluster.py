"""Self-play jobs as tasks on a Ray cluster."""

import contextlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from bonspiel.agents.torch_threads import no_library_threads
from bonspiel.envs.core import InputError
from bonspiel.envs.kernels.activity import add_compiling_seconds, compiling_seconds

_RETRIES = 10
"""The most times that Ray runs a lost job again."""
_NO_NODE_HERE = "resolve node to connect to"
"""From the error of `get_node_to_connect_for_driver` in Ray's source."""

_Function = Callable[[Any, Any], Any]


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
            except (ConnectionError, ValueError, RuntimeError, ImportError) as error:
                ray.shutdown()
                raise InputError(f"cannot join a Ray cluster at {address}: {_cause(error, address)}") from None
        self._remote = ray.remote(num_cpus=1, max_retries=_RETRIES)(_on_a_node)

    @contextlib.contextmanager
    def started(self, function: _Function, shared: Any, jobs: Sequence[Any]) -> Iterator[Iterable[Any]]:
        reference = self._ray.put(shared)
        yield self._results([self._remote.remote(function, reference, job) for job in jobs])

    def _results(self, tasks: list[Any]) -> Iterator[Any]:
        try:
            finished = self._ray.get(tasks)
        except self._ray.exceptions.RayError as error:
            if isinstance(error, InputError):  # Ray's error is also of the class that the job raised
                raise error.cause from None  # type: ignore[attr-defined]
            last_line = str(error).strip().splitlines()[-1]
            raise InputError(
                f"a job failed on the Ray cluster: {last_line}\n"
                "Each node needs this version of Bonspiel, and the module of any game or network of your own."
            ) from error
        add_compiling_seconds(max(seconds for _, seconds in finished))  # the nodes compile side by side
        yield from (result for result, _ in finished)

    def close(self) -> None:
        if self._joined_here:
            self._ray.shutdown()


def _cause(error: Exception, address: str) -> str:
    """Ray's own message lists the versions if they differ, but hides that it found no node on this machine."""
    if _NO_NODE_HERE in str(error.__cause__):
        return (
            "this machine is not one of its nodes. Run the command on one, or first join this machine with "
            f"`ray start --address={address} --num-cpus=0`"
        )
    return str(error).strip()


def _on_a_node(function: _Function, shared: Any, job: Any) -> tuple[Any, float]:
    """Also returns the seconds that the job spent compiling."""
    before = compiling_seconds()
    with no_library_threads():
        result = function(shared, job)
    return result, compiling_seconds() - before
