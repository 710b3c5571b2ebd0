"""The wait at first use. To compare another release, name a folder that `pip install --target` put it in."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from timing import show_machine

SAMPLE = """
import gymnasium
env = gymnasium.make("bonspiel:bonspiel/Reversi-v0", opponent="alphabeta:depth=2", seat="random")
planes, info = env.reset(seed=0)
env.step(info["action_mask"].argmax())
"""
MATCH = ["-m", "bonspiel", "match", "reversi", "pretrained", "random"]
RELEASES = {"this release": {}, **{folder: {"PYTHONPATH": str(Path(folder).resolve())} for folder in sys.argv[1:]}}


def seconds_for(arguments: list[str], release: dict[str, str], cold: bool) -> float:
    with tempfile.TemporaryDirectory() as empty:
        environment, start = os.environ | release | ({"NUMBA_CACHE_DIR": empty} if cold else {}), time.perf_counter()
        subprocess.run([sys.executable, *arguments], env=environment, cwd=empty, check=True, capture_output=True)
        return time.perf_counter() - start


def compare(title: str, arguments: list[str], rounds: int, cold: bool = False) -> None:
    """The releases take turns, and each gets its median."""
    times = [[seconds_for(arguments, release, cold) for release in RELEASES.values()] for _ in range(rounds)]
    medians = map(statistics.median, zip(*times, strict=True))
    print(
        f"{title}:", ", ".join(f"{name} {each:.1f} s" for name, each in zip(RELEASES, medians, strict=True)), flush=True
    )


if __name__ == "__main__":
    show_machine()
    compare("The env sample, with an empty compile cache", ["-c", SAMPLE], rounds=3, cold=True)
    for release in RELEASES.values():
        seconds_for([*MATCH, "--games", "2"], release, cold=False)
    compare("A match of 2 games", [*MATCH, "--games", "2"], rounds=5)
    compare("A match of 200 games", MATCH, rounds=1)
