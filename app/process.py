"""How every command starts, and how it ends: on bad input, on a closed pipe, and on a signal."""

import argparse
import contextlib
import io
import os
import signal
import socket
import sys
import threading
import time
import warnings
from collections.abc import Iterator, Sequence
from typing import NoReturn

from bonspiel.envs.core import InputError
from bonspiel.envs.importing import import_module
from bonspiel.envs.kernels.activity import on_slow_compiling

IMPORT_HELP = "Every command takes --import MODULE, a file or a module that registers your own games, agents and more."
_COMPILING = "Compiling for the first use on this machine. Later runs start at once."
_ENDING_SIGNALS = signal.SIGINT, signal.SIGTERM
_GRACE_SECONDS = 0.4
"""The time that a command has to unwind after a signal."""
_SHOW_CURSOR = b"\x1b[?25h"
_STDERR = 2
_BAD_INPUT_STATUS = 2
_SIGNAL_STATUS = 128
"""A shell reports a process that a signal has ended as this plus the signal's number."""
_SIGPIPE = 13
"""Windows has no such signal, so `signal` cannot name it."""


@contextlib.contextmanager
def command_line(arguments: Sequence[str] | None) -> Iterator[Sequence[str]]:
    """Surrounds a command, and gives its arguments. With None they are the process's own, and so are its signals."""
    owns_process = arguments is None
    if owns_process and isinstance(sys.stdout, io.TextIOWrapper):
        # A player's name may have letters that the output's encoding lacks.
        sys.stdout.reconfigure(errors="backslashreplace")
    signals = _prompt_exit() if owns_process else contextlib.nullcontext()
    with signals, _plain_errors():
        parser = argparse.ArgumentParser("bonspiel", add_help=False, allow_abbrev=False)
        parser.add_argument("--import", dest="modules", action="append", default=[], metavar="MODULE")
        found, rest = parser.parse_known_args(arguments)
        # A program that runs an engine may read both of its outputs as one.
        is_read_by_a_program = rest[:1] == ["engine"] and not os.isatty(_STDERR)

        def tell_of_compiling() -> None:
            if owns_process and not is_read_by_a_program:
                print(_COMPILING, file=sys.stderr)

        with on_slow_compiling(tell_of_compiling):
            for module in found.modules:
                import_module(module)
            yield rest


@contextlib.contextmanager
def _plain_errors() -> Iterator[None]:
    """Bad input and refused files end the program with one message and status 2."""
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: print(f"warning: {message}", file=sys.stderr)
        try:
            try:
                yield
            finally:
                sys.stdout.flush()
        except (InputError, OSError, MemoryError) as error:
            if isinstance(error, BrokenPipeError) and error.filename is None:  # the reader has seen enough
                os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
                raise SystemExit(_SIGNAL_STATUS + _SIGPIPE) from None
            print(f"error: {str(error) or 'out of memory'}", file=sys.stderr)
            raise SystemExit(_BAD_INPUT_STATUS) from None
        except KeyboardInterrupt:
            raise SystemExit(_SIGNAL_STATUS + signal.SIGINT) from None


@contextlib.contextmanager
def _prompt_exit() -> Iterator[None]:
    """For a command that owns its process: Ctrl-C or SIGTERM ends it within a second, whatever it is doing.

    It first gets a moment to unwind. Some work cannot be interrupted, such as compiling, and is then cut off. That is
    safe, since files are replaced atomically and engines have watchdogs.
    """
    reader, writer = socket.socketpair()
    writer.setblocking(False)
    received: list[int] = []

    def interrupt(number: int, _: object) -> None:
        received.append(number)
        raise KeyboardInterrupt

    def cut_off() -> None:
        number = reader.recv(1)[0]
        while number not in _ENDING_SIGNALS:
            number = reader.recv(1)[0]
        time.sleep(_GRACE_SECONDS)
        _exit(number)

    for number in _ENDING_SIGNALS:
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, interrupt)
    signal.set_wakeup_fd(writer.detach())  # written to at once, even while the main thread is in compiled code
    threading.Thread(target=cut_off, daemon=True).start()
    try:
        yield
    finally:
        if received:
            _exit(received[0])


def _exit(signal_number: int) -> NoReturn:
    """Without Python's own shutdown, which waits for every thread."""
    if os.isatty(_STDERR):
        os.write(_STDERR, _SHOW_CURSOR)  # which a progress bar hides
    os._exit(_SIGNAL_STATUS + signal_number)
