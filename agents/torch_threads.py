"""Keeps torch to the thread that calls it. Its own threads spin while they wait, and their number changes its rounding.

Nothing here imports torch, since a program that has not done so has no threads to limit.
"""

import contextlib
import sys
from collections.abc import Iterator

from threadpoolctl import threadpool_limits

from bonspiel.envs.kernels import Threads


@contextlib.contextmanager
def one_torch_thread() -> Iterator[None]:
    """Afterwards the caller has its own number again."""
    torch = sys.modules.get("torch")
    threads = torch.get_num_threads() if torch else 0
    try:
        _keep_torch_to_this_thread()
        yield
    finally:
        if torch:
            torch.set_num_threads(threads)


@contextlib.contextmanager
def no_library_threads() -> Iterator[None]:
    """For training, which also multiplies matrices in numpy. Its threads spin too."""
    with one_torch_thread(), threadpool_limits(1, "blas"):
        yield


def single_core_threads(count: int) -> Threads:
    """For use inside `one_torch_thread`. Torch's matrix library keeps a number of threads for each of ours."""
    return Threads(count, _keep_torch_to_this_thread)


def _keep_torch_to_this_thread() -> None:
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(1)
