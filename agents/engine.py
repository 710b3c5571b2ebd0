"""Outside programs as agents. One that hangs, dies or talks nonsense forfeits that game and is started afresh."""

import contextlib
import itertools
import os
import queue
import shlex
import shutil
import signal
import subprocess
import sys
import threading
import time
import warnings
import weakref
from collections.abc import Iterable, Iterator
from typing import IO, Annotated, Any

from bonspiel.agents.agent import Agent
from bonspiel.envs.compiling import Array
from bonspiel.envs.contract import Game
from bonspiel.envs.errors import InputError
from bonspiel.envs.games import Games
from bonspiel.envs.specs import Range

Seconds = Annotated[float, Range(0.01, 86_400)]
_LONGEST_LINE = 65_536


class EngineError(Exception):
    """The engine broke its protocol."""


class EngineProcess:
    """A running program that is talked to in lines. Whatever it started ends with it."""

    def __init__(self, arguments: list[str]) -> None:
        self.memory: Any = None
        """What the protocol remembers about this process."""
        self.deadline = 0.0
        pipe = subprocess.PIPE
        try:
            self._process = subprocess.Popen(
                arguments, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, start_new_session=True
            )
        except OSError as error:
            raise InputError(f"cannot run {arguments[0]}: {error.strerror}") from None
        self._heard: queue.Queue[bytes] = queue.Queue(1024)
        self._to_say: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        stopped = threading.Event()
        # Both pipes can block for ever, so each has a thread, and only the wait for an answer has a deadline.
        threading.Thread(target=_listen, args=(self._process.stdout, self._heard, stopped), daemon=True).start()
        threading.Thread(target=_speak, args=(self._process.stdin, self._to_say), daemon=True).start()
        self.stop = weakref.finalize(self, _stop, self._process, self._to_say, stopped)

    def send(self, lines: Iterable[str], line_end: str = "\n") -> None:
        self._to_say.put("".join(line + line_end for line in lines).encode())

    def receive(self) -> str:
        try:
            if (seconds := self.deadline - time.monotonic()) <= 0:
                raise queue.Empty
            line = self._heard.get(timeout=seconds)
        except queue.Empty:
            raise EngineError("it ran out of time") from None
        if not line:
            raise EngineError("it exited")
        return line.decode(errors="replace").strip("\0").strip()


def messages_from(pipe: IO[bytes]) -> Iterator[bytes]:
    """Each ends with a line end or, in DCP, with NUL. One that is too long is cut up."""
    message = bytearray()
    while byte := pipe.read(1):
        message += byte
        if byte in b"\n\0" or len(message) >= _LONGEST_LINE:
            yield bytes(message)
            message.clear()
    if message:
        yield bytes(message)


def _listen(pipe: IO[bytes], heard: queue.Queue[bytes], stopped: threading.Event) -> None:
    with pipe:
        for line in itertools.chain(messages_from(pipe), [b""]):
            while not stopped.is_set():
                with contextlib.suppress(queue.Full):
                    heard.put(line, timeout=0.1)
                    break
            if stopped.is_set():
                return


def _speak(pipe: IO[bytes], to_say: queue.SimpleQueue[bytes]) -> None:
    with contextlib.suppress(OSError), pipe:
        for text in iter(to_say.get, b""):
            pipe.write(text)
            pipe.flush()


def _stop(process: subprocess.Popen[bytes], to_say: queue.SimpleQueue[bytes], stopped: threading.Event) -> None:
    stopped.set()
    to_say.put(b"")
    if sys.platform == "win32":
        subprocess.run(["taskkill", "/F", "/T", "/PID", str(process.pid)], capture_output=True, check=False)
    else:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
    process.wait()


class EngineAgent(Agent):
    """Keeps a process for each thread that needs one. `timeout` is for one move, start-up included."""

    def __init__(self, game: Game, *, command: str, timeout: Seconds = 60.0) -> None:
        super().__init__(game)
        try:
            self.arguments = shlex.split(command, posix=sys.platform != "win32")
        except ValueError as error:
            raise InputError(f"cannot read the command {command!r}: {error}") from None
        if not self.arguments or not shutil.which(self.arguments[0]):
            raise InputError(f"cannot find the program of the command {command!r}")
        self.timeout = timeout
        self._idle: list[EngineProcess] = []

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_idle": []}

    def ask(self, process: EngineProcess, games: Games, row: int) -> Any:
        """The engine's action in one game."""
        raise NotImplementedError

    def act(self, games: Games, rows: Array) -> Array:
        actions = games.new_actions(len(rows))
        for index, row in enumerate(rows):
            try:
                process = self._idle.pop()
            except IndexError:
                process = EngineProcess(self.arguments)
            process.deadline = time.monotonic() + self.timeout
            try:
                actions[index] = self.ask(process, games, row)
                if not games.legal(rows[index : index + 1], actions[index : index + 1])[0]:
                    raise EngineError(f"its move {self.game.format_move(actions[index])} is illegal")
            except EngineError as error:
                process.stop()
                warnings.warn(f"{self.name} forfeits a game: {error}", stacklevel=2)
                actions[index] = self.resignation()
            except BaseException:
                process.stop()
                raise
            else:
                self._idle.append(process)
        return actions

    def close(self) -> None:
        while self._idle:
            self._idle.pop().stop()
