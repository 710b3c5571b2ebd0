"""What the benchmarks share."""

import platform
import time
from collections.abc import Callable, Mapping
from typing import Any

from bonspiel.envs import make_game
from bonspiel.envs.kernels.activity import compiling_seconds
from bonspiel.recipes.run.trainer import Trainer, preset_for, trainer_class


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


def trainer_for(spec: str, recipe: str, **changes: Any) -> Any:
    game = make_game(spec)
    return trainer_class(recipe)(game, preset_for(recipe, "quick", game).changed(**changes))


def frame_rate(trainer: Trainer, seconds: float) -> float:
    """Over whole iterations, which both play and learn. A first one gets the games going, and is not counted."""
    frames_before = frames = trainer.iterate(0.5)["frames"]
    start = time.perf_counter() - compiling_seconds()
    spent = 0.0
    while spent < seconds:
        frames = trainer.iterate(0.5)["frames"]
        spent = time.perf_counter() - compiling_seconds() - start
    return (frames - frames_before) / spent


def show_ratio(title: str, ours: float, peer: str, theirs: float) -> None:
    print(f"{title:34} {ours:13,.0f} /s   {peer:26} {theirs:11,.0f} /s   {ours / theirs:7.2f}x", flush=True)


def show_machine() -> None:
    print(f"Python {platform.python_version()} on {platform.platform()}")
