"""The wait at first use."""

import os
import statistics
import subprocess
import sys
import tempfile
import time

from timing import show_machine

SAMPLE = """
import gymnasium
env = gymnasium.make("bonspiel:bonspiel/Reversi-v0", opponent="alphabeta:depth=2", seat="random")
planes, info = env.reset(seed=0)
env.step(info["action_mask"].argmax())
"""
MATCH = ["-m", "bonspiel", "match", "reversi", "pretrained", "random"]


def seconds_for(arguments: list[str], cold: bool = False) -> float:
    with tempfile.TemporaryDirectory() as empty:
        environment = os.environ | ({"NUMBA_CACHE_DIR": empty} if cold else {})
        start = time.perf_counter()
        subprocess.run([sys.executable, *arguments], env=environment, cwd=empty, check=True, capture_output=True)
        return time.perf_counter() - start


def show_median(title: str, arguments: list[str], rounds: int, cold: bool = False) -> None:
    median = statistics.median(seconds_for(arguments, cold) for _ in range(rounds))
    print(f"{title}: {median:.1f} s", flush=True)


if __name__ == "__main__":
    show_machine()
    show_median("The env sample, with an empty compile cache", ["-c", SAMPLE], rounds=3, cold=True)
    seconds_for([*MATCH, "--games", "2"])  # which compiles what the matches need
    show_median("A match of 2 games", [*MATCH, "--games", "2"], rounds=5)
    show_median("A match of 200 games", MATCH, rounds=1)
