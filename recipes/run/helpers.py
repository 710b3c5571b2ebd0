"""A Python process that works for this one, and the messages between them.

multiprocessing would import the user's script again, which starts a second run unless the script guards against that.
"""

import contextlib
import os
import pickle
import subprocess
import sys
import time
from collections.abc import Callable
from typing import IO, Any

from bonspiel.envs.kernels.activity import add_compiling_seconds, compiling_seconds

_PROGRAM = f"import pickle, sys; sys.path[:] = pickle.load(sys.stdin.buffer); from {__name__} import serve; serve()"


def _send(pipe: IO[bytes], message: object) -> None:
    pickle.dump(message, pipe, pickle.HIGHEST_PROTOCOL)
    pipe.flush()


class Leader:
    """The helper's end."""

    def __init__(self) -> None:
        self._out = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
        os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # so that a stray print cannot garble a message
        self._compiled_before = -float("inf")  # so all the wait for the first message is start-up

    def tell(self, message: object) -> None:
        compiled = compiling_seconds()
        _send(self._out, (message, compiled - self._compiled_before))
        self._compiled_before = compiled

    def hear(self) -> Any:
        return pickle.load(sys.stdin.buffer)


class Helper:
    """The leader's end. The process runs `work`, and ends when this one closes it or dies."""

    def __init__(self, work: Callable[[Leader], None]) -> None:
        command = [sys.executable, "-P", "-W", "ignore", "-c", _PROGRAM]
        # In a session of its own it gets no Ctrl-C, which is for the leader to handle.
        self._process: Any = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True
        )
        self.tell(sys.path)
        self.tell(work)

    def tell(self, message: object) -> None:
        with contextlib.suppress(BrokenPipeError):  # `hear` will say why
            _send(self._process.stdin, message)

    def hear(self) -> Any:
        """An error in the helper is raised here. The wait for its start-up and compiling is kept off a run's clock."""
        began = time.perf_counter()
        try:
            message, compiled = pickle.load(self._process.stdout)
        except (EOFError, pickle.UnpicklingError):
            raise OSError(f"a worker's process ended with the status {self._process.wait()}") from None
        add_compiling_seconds(min(time.perf_counter() - began, compiled))
        if isinstance(message, Exception):
            raise message
        return message

    def close(self) -> None:
        with contextlib.suppress(BrokenPipeError), self._process:
            self._process.kill()


def serve() -> None:
    leader = Leader()
    try:
        work = leader.hear()
        work(leader)
    except Exception as error:
        with contextlib.suppress(BrokenPipeError):  # the error was that the leader has died
            leader.tell(error)
    os._exit(1)  # a usual exit would complain of the closed pipe
