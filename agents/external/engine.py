"""Outside programs as agents. One that hangs, dies or talks nonsense forfeits that game and is started afresh."""

import contextlib
import itertools
import queue
import re
import shlex
import shutil
import subprocess
import sys
import threading
import time
import warnings
import weakref
from collections.abc import Iterable, Iterator
from typing import IO, Annotated, Any

import mslex

from bonspiel.agents.agent import Agent
from bonspiel.agents.external import watchdog
from bonspiel.agents.stopwatch import off_the_clock
from bonspiel.envs.core import Batch, Game, InputError, Range
from bonspiel.envs.kernels import Array, check_interrupt

Seconds = Annotated[float, Range(0.01, 86_400)]
_LONGEST_LINE = 65_536
_LEAST_SECONDS_TO_SET_UP = 10.0
_TIME_TO_READ = 0.001 if sys.platform == "linux" else 0.03
"""Only Linux tells a writer whether its pipe has been read, so elsewhere an engine is simply given longer."""


class EngineError(Exception):
    """The engine broke its protocol."""


class EngineProcess:
    """A running program that is talked to in lines. Whatever it started ends with it."""

    def __init__(self, arguments: list[str], timeout: float, unterminated: re.Pattern[bytes] | None = None) -> None:
        self.arguments = arguments
        self.timeout = timeout
        self.unterminated = unterminated
        self._deadline = 0.0
        with off_the_clock():
            self._start()

    def _start(self) -> None:
        self.memory: Any = None
        """What the protocol remembers about this process."""
        pipe = subprocess.PIPE
        apart: dict[str, Any] = dict(stderr=subprocess.DEVNULL, start_new_session=True)
        try:
            process = subprocess.Popen(self.arguments, stdin=pipe, stdout=pipe, **apart)
        except OSError as error:
            raise InputError(f"cannot run {self.arguments[0]}: {error.strerror}") from None
        watching = [sys.executable, "-I", "-S", watchdog.__file__, str(process.pid)]
        guard = subprocess.Popen(watching, stdin=pipe, stdout=subprocess.DEVNULL, **apart)
        self._heard: queue.Queue[bytes] = queue.Queue(1024)
        self._to_say: queue.Queue[bytes] = queue.Queue()
        self._input = process.stdin
        stopped = threading.Event()
        # Both pipes can block for ever, so each has a thread, and only the wait for an answer has a deadline.
        listening = process.stdout, self.unterminated, self._heard, stopped
        threading.Thread(target=_listen, args=listening, daemon=True).start()
        threading.Thread(target=_speak, args=(process.stdin, self._to_say), daemon=True).start()
        self.stop = weakref.finalize(self, _stop, process, guard, self._to_say, stopped)

    def begin_move(self) -> None:
        self._deadline = time.monotonic() + self.timeout

    @contextlib.contextmanager
    def setting_up(self) -> Iterator[None]:
        """For greetings and a new board. They have a time limit of their own, and the move begins after them."""
        self._deadline = time.monotonic() + max(self.timeout, _LEAST_SECONDS_TO_SET_UP)
        with off_the_clock():
            yield
        self.begin_move()

    def restart(self) -> None:
        self.stop()
        self._start()

    def send(self, lines: Iterable[str], line_end: str = "\n") -> None:
        self._to_say.put("".join(line + line_end for line in lines).encode())

    def send_singly(self, lines: Iterable[str]) -> None:
        """For an engine that takes each read for one message. What it says meanwhile is no answer, and is dropped."""
        for line in lines:
            self.send([line])
            while True:
                time.sleep(min(self._seconds_left(), _TIME_TO_READ))
                if not (self._to_say.unfinished_tasks or _has_unread_bytes(self._input)):
                    break
                self._drop_what_was_heard()
        self._drop_what_was_heard()

    def _drop_what_was_heard(self) -> None:
        for _ in range(self._heard.qsize()):
            self.receive()

    def _seconds_left(self) -> float:
        check_interrupt()
        if (seconds := self._deadline - time.monotonic()) <= 0:
            raise EngineError("it ran out of time")
        return seconds

    def receive(self) -> str:
        while True:
            with contextlib.suppress(queue.Empty):
                if not (line := self._heard.get(timeout=min(self._seconds_left(), 0.1))):
                    raise EngineError("it exited")
                return line.decode(errors="replace").strip("\0").strip()


def _has_unread_bytes(pipe: Any) -> bool:
    if sys.platform != "linux":
        return False
    import fcntl
    import termios

    return any(fcntl.ioctl(pipe, termios.FIONREAD, bytes(4)))


def messages_from(pipe: IO[bytes], unterminated: re.Pattern[bytes] | None = None) -> Iterator[bytes]:
    """Each ends with CR, LF or NUL, or as soon as it matches `unterminated`. One that is too long is cut up."""
    message = bytearray()
    while byte := pipe.read(1):
        message += byte
        if byte in b"\r\n\0" or len(message) >= _LONGEST_LINE or (unterminated and unterminated.fullmatch(message)):
            yield bytes(message)
            message.clear()
    if message:
        yield bytes(message)


def _listen(
    pipe: IO[bytes], unterminated: re.Pattern[bytes] | None, heard: queue.Queue[bytes], stopped: threading.Event
) -> None:
    with pipe:
        for line in itertools.chain(messages_from(pipe, unterminated), [b""]):
            while not stopped.is_set():
                with contextlib.suppress(queue.Full):
                    heard.put(line, timeout=0.1)
                    break
            if stopped.is_set():
                return


def _speak(pipe: IO[bytes], to_say: queue.Queue[bytes]) -> None:
    with contextlib.suppress(OSError), pipe:
        for text in iter(to_say.get, b""):
            pipe.write(text)
            pipe.flush()
            to_say.task_done()


def _stop(
    process: subprocess.Popen[bytes],
    guard: subprocess.Popen[bytes],
    to_say: queue.Queue[bytes],
    stopped: threading.Event,
) -> None:
    stopped.set()
    to_say.put(b"")
    guard.communicate(b"\n")
    process.kill()  # in case the watchdog was itself killed
    process.wait()


def split_command(command: str) -> list[str]:
    """As this system's shell would. On Windows a backslash is part of a path, and only double quotes group words."""
    return mslex.split(command, like_cmd=False) if sys.platform == "win32" else shlex.split(command)


class EngineAgent(Agent):
    """Keeps a process for each thread that needs one. `timeout` is for one move."""

    code_options = ("command",)
    plays_one_game = True
    unterminated: re.Pattern[bytes] | None = None
    """The messages that the protocol lets an engine send with nothing after them."""

    def __init__(self, game: Game, *, command: str, timeout: Seconds = 60.0) -> None:
        super().__init__(game)
        try:
            self.arguments = split_command(command)
        except ValueError as error:
            raise InputError(f"cannot read the command {command!r}: {error}") from None
        if not self.arguments or not shutil.which(self.arguments[0]):
            raise InputError(f"cannot find the program of the command {command!r}")
        self.timeout = timeout
        self._idle: list[EngineProcess] = []

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_idle": []}

    def ask(self, process: EngineProcess, games: Batch, row: int) -> Any:
        """The engine's action in one game."""
        raise NotImplementedError

    def act(self, games: Batch, rows: Array) -> Array:
        actions = games.new_actions(len(rows))
        for index, row in enumerate(rows):
            try:
                process = self._idle.pop()
            except IndexError:
                process = EngineProcess(self.arguments, self.timeout, self.unterminated)
            process.begin_move()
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
