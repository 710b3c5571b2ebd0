"""What the benchmarks share."""

import platform
import time
from collections.abc import Callable, Mapping


def rates(contestants: Mapping[str, Callable[[], float]], rounds: int = 7) -> dict[str, float]:
    """Work per second for functions that return the work they did.

    They take turns after one warm-up call, and each gets its best round, so a busy moment costs nobody the race.
    """
    best = dict.fromkeys(contestants, 0.0)
    for number in range(rounds + 1):
        for name, run in contestants.items():
            start = time.perf_counter()
            work = run()
            best[name] = max(best[name], work / (time.perf_counter() - start) * (number > 0))
    return best


def show_ratio(title: str, ours: float, peer: str, theirs: float) -> None:
    print(f"{title:34} {ours:13,.0f} /s   {peer:26} {theirs:11,.0f} /s   {ours / theirs:7.2f}x", flush=True)


def show_machine() -> None:
    print(f"Python {platform.python_version()} on {platform.platform()}")
