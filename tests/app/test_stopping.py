"""Ctrl-C and SIGTERM. Each job here would run for hours, so it passes by ending at all; a benchmark has the times."""

import json
import shlex
import signal
import subprocess
import sys
import time

import psutil
import pytest
from helpers import all_end, complaints, run_python
from stopping_speed import is_alive

pytestmark = [pytest.mark.slow, pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")]

# Each job is run small first, so that the signal finds it in compiled code.
INTERRUPTED = """
import json, os, signal, sys, threading
from bonspiel.arena import analyse, match
from bonspiel.recipes import train

def run(job, large):
    eval(job)

for name, job in json.load(sys.stdin).items():
    print("starting", name, file=sys.stderr, flush=True)
    run(job, large=False)
    signal.alarm(60)
    threading.Timer(0.5, os.kill, (os.getpid(), signal.SIGINT)).start()
    try:
        run(job, large=True)
    except KeyboardInterrupt:
        run(job, large=False)
        print(name)
    signal.alarm(0)
"""
JOBS = {
    "alphabeta": 'next(analyse("gomoku", f"alphabeta:depth={40 if large else 1}"))',
    "minimax": 'next(analyse("reversi", f"minimax:depth={40 if large else 1}"))',
    "mcts": 'match("gomoku:size=20", f"mcts:playouts={10**7 if large else 1}", "random", games=40, workers=1)',
    "solver": 'next(analyse(f"reversi:size={6 if large else 4}", "perfect:empties=36"))',
    "threads": 'match("gomoku", f"alphabeta:depth={40 if large else 1}", "random", games=4, workers=2)',
    "monte-carlo": 'train("tictactoe", "monte-carlo", out=f"{sys.argv[1]}/table-{large}", games=10**9 if large else 1, '
    "iterations=1, history=0, yardsticks=(), quiet=True)",
    "self-play": 'train("tictactoe", "alphazero", preset="smoke", out=f"{sys.argv[1]}/{large}", workers=2, '
    "games=10**9 if large else 1, history=0, yardsticks=(), quiet=True)",
}


def test_ctrl_c_raises_in_a_python_program_which_can_go_on(tmp_path):
    stopped = run_python("-c", INTERRUPTED, tmp_path, stdin=json.dumps(JOBS)).stdout.split()
    assert stopped == list(JOBS)


# Ignores its input and every polite signal, and has a child of its own.
STUBBORN_ENGINE = """
import pathlib, signal, subprocess, sys, time
signal.signal(signal.SIGTERM, signal.SIG_IGN)
subprocess.Popen([sys.executable, "-c", "import time; time.sleep(300)"])
pathlib.Path(sys.argv[1]).touch()
time.sleep(300)
"""
IN_PYTHON = "import sys, bonspiel; bonspiel.arena.match('gomoku', sys.argv[3], 'random', games=1)"


@pytest.mark.parametrize(
    ("start", "ending", "status"),
    [
        (["-m", "bonspiel"], "SIGINT", 130),
        (["-m", "bonspiel"], "SIGTERM", 143),
        (["-m", "bonspiel"], "SIGKILL", -9),
        (["-c", IN_PYTHON], "SIGTERM", -15),
    ],
)
def test_no_engine_outlives_its_match(start, ending, status, tmp_path):
    engine = f"gomocup:timeout=300,command={shlex.join([sys.executable, '-c', STUBBORN_ENGINE, str(tmp_path / 'up')])}"
    command = [sys.executable, *start, "match", "gomoku", engine, "random", "--games", "1"]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as owner:
        while not (tmp_path / "up").exists():
            assert owner.poll() is None
            time.sleep(0.02)
        children = psutil.Process(owner.pid).children(recursive=True)
        try:
            owner.send_signal(signal.Signals[ending])
            assert (owner.wait(60), complaints(owner.stderr.read())) == (status, [])
            assert len(children) >= 2
            assert all_end(children, within_seconds=30)
        finally:
            for process in [owner, *filter(is_alive, children)]:
                process.kill()


def test_a_command_is_cut_off_in_work_that_cannot_be_interrupted():
    script = """
import os, signal, sys, threading, numba
from bonspiel import cli

@numba.njit("int64(int64)", nogil=True)
def spin(number):
    while number != 1:
        number = number * 2 % 1000
    return number

def stuck() -> None:
    signal.alarm(60)
    threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
    spin(2)

cli.COMMANDS["list"] = stuck
cli.main()
"""
    assert run_python("-c", script, "list", check=False).returncode == 130
