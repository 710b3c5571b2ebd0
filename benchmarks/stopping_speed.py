"""How soon each command ends after Ctrl-C or SIGTERM, and whether it leaves any process behind."""

import os
import shlex
import signal
import subprocess
import sys
import tempfile
import time

import psutil
from timing import show_machine

HUNG_ENGINE = shlex.quote(
    f"gomocup:timeout=999,command={shlex.quote(sys.executable)} -c 'import time; time.sleep(999)'"
)
COMMANDS = [
    "analyse gomoku --agent alphabeta:depth=40",
    "analyse reversi:size=6 --agent perfect:empties=36",
    "match gomoku mcts:playouts=10000000 random",
    "match curling pretrained kr-uct",
    f"match gomoku {HUNG_ENGINE} random",
    "tournament reversi alphabeta:depth=30 minimax:depth=30",
    "exam duel alphabeta:depth=30",
    "engine reversi random",
    "play --port 0 --no-browser",
    "train tictactoe monte-carlo --games 1000000000",
    "train duel ppo",
    "train gomoku alphazero --preset paper",
    "train curling kr-dl-uct --preset paper",
]
WORKING_SECONDS = 8


def seconds_to_stop(line: str, ending: signal.Signals, cold: bool) -> tuple[float, int]:
    """Also the processes that are left. With `cold`, the signal comes while the command imports or compiles."""
    with tempfile.TemporaryDirectory() as folder:
        command = subprocess.Popen(
            [sys.executable, "-m", "bonspiel", *shlex.split(line)],
            cwd=folder,
            env=os.environ | ({"NUMBA_CACHE_DIR": folder} if cold else {}),
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        time.sleep(WORKING_SECONDS / (3 if cold else 1))
        assert command.poll() is None, f"{line} ended by itself"
        children = psutil.Process(command.pid).children(recursive=True)
        start = time.perf_counter()
        command.send_signal(ending)
        command.wait()
        while (left := sum(map(is_alive, children))) and time.perf_counter() < start + 5:
            time.sleep(0.005)
        return time.perf_counter() - start, left


def is_alive(process: psutil.Process) -> bool:
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def main() -> None:
    show_machine()
    for line in COMMANDS:
        trials = [seconds_to_stop(line, signal.SIGINT, cold=False), seconds_to_stop(line, signal.SIGTERM, cold=True)]
        (warm, cold), left = zip(*trials, strict=True)
        print(f"{line:.60}: Ctrl-C {warm:.2f} s, SIGTERM on a cold start {cold:.2f} s, {sum(left)} left", flush=True)


if __name__ == "__main__":
    main()
