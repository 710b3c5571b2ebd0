"""The limits that end a run, how far it has come towards them, and what a resumed run says of them."""

import math
from collections.abc import Mapping

from bonspiel.recipes.run.settings import RunSettings
from bonspiel.recipes.run.trainer import Metrics


def share_spent(minutes: float, iterations: float, seconds_spent: float, iterations_made: float) -> float:
    """From 0 to 1. The learning rate and the other schedules follow it."""
    if iterations:
        return min(iterations_made / iterations, 1.0)
    return min(seconds_spent / max(60 * minutes, 1e-9), 1.0)


def interpolated(first: float, last: float, progress: float) -> float:
    """A setting that moves in a straight line as the budget is spent."""
    return first + (last - first) * progress


def is_out_of_time(settings: RunSettings, row: Metrics) -> bool:
    return _minutes_needed(row) >= settings.minutes


def _minutes_needed(row: Metrics) -> float:
    """Those spent so far, and enough for one more iteration and a final evaluation."""
    return (row["seconds"] + row["reserve_seconds"]) / 60


def limits_reached(settings: RunSettings, row: Metrics, last_yardstick: str) -> list[str]:
    """For each limit that ends the run at this row, a sentence that names it and says how to go on."""
    reached = []
    enough = math.ceil(100 * _minutes_needed(row)) / 100
    if is_out_of_time(settings, row):
        reached.append(f"It has spent its {settings.minutes:g} minutes. To go on, give --minutes above {enough:g}.")
    if 0 < settings.iterations <= row["iteration"]:
        reached.append(
            f"It has made its {settings.iterations} iterations. To go on, give --iterations above {row['iteration']}, "
            f"or a new --minutes above {enough:g}."
        )
    wins = row.get(f"wins/{last_yardstick}", 0)
    if 0 < settings.stop_at <= wins:
        reached.append(
            f"It won {wins:.1%} of its games against {last_yardstick}, and its goal is {settings.stop_at:.1%}. "
            "To go on, raise --stop-at, or give --stop-at 0."
        )
    return reached


def change_of_schedule(stored: Mapping[str, float], settings: RunSettings, last: Metrics, first: Metrics) -> str:
    """What a new budget did to the learning rate, between the last row under the old one and the first under the new.

    It is empty if the schedule is the same, or if the recipe has no learning rate.
    """
    is_same = stored["iterations"] == settings.iterations
    if not settings.iterations:
        is_same = is_same and stored["minutes"] == settings.minutes
    if is_same or "learning_rate" not in last or "learning_rate" not in first:
        return ""
    before = share_spent(stored["minutes"], stored["iterations"], last["seconds"], last["iteration"])
    after = share_spent(settings.minutes, settings.iterations, last["seconds"], last["iteration"])
    return (
        f"The new budget moves the run from {before:.0%} to {after:.0%} of its schedule. "
        f"The learning rate goes from {last['learning_rate']:.3g} to {first['learning_rate']:.3g}."
    )
