"""Jobs side by side."""

import threading
from contextlib import closing

import pytest

from bonspiel.envs.kernels import Threads, check_interrupt


def test_shared_jobs_run_at_once_and_come_back_in_order():
    everyone = threading.Barrier(3, timeout=10)

    def job(number):
        everyone.wait()
        return 2 * number

    with closing(Threads(3)) as threads:
        assert threads.share(job, range(3)) == [0, 2, 4]


def test_a_caller_does_not_wait_for_threads_that_are_busy():
    released = threading.Event()
    with closing(Threads(2)) as threads, threads.started(lambda _: released.wait(10), range(2)) as long_jobs:
        assert threads.share(lambda _: threading.current_thread(), range(4)) == [threading.current_thread()] * 4
        released.set()
        assert list(long_jobs) == [True, True]


@pytest.mark.parametrize("failing", [0, 1, 2])
def test_a_shared_jobs_error_reaches_the_caller(failing):
    with closing(Threads(2)) as threads, pytest.raises(ZeroDivisionError):
        threads.share(lambda number: 1 / (number - failing), range(3))


def test_started_jobs_stop_when_the_caller_fails():
    has_begun = threading.Event()
    has_stopped = threading.Event()

    def endless(_):
        has_begun.set()
        try:
            while not has_stopped.wait(0.001):
                check_interrupt()
        finally:
            has_stopped.set()

    with closing(Threads(2)) as threads:
        with pytest.raises(KeyboardInterrupt), threads.started(endless, [0]):
            has_begun.wait(10)
            raise KeyboardInterrupt
        was_stopped = has_stopped.wait(10)
        has_stopped.set()
    assert was_stopped
