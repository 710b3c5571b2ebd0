"""The settings that all recipes share."""

import os
from dataclasses import dataclass, fields, replace
from typing import Annotated, Any, Self, get_args, get_origin, get_type_hints

from bonspiel.envs.errors import unknown
from bonspiel.envs.specs import Option, Range

Count = Annotated[int, Range(1, 10**9)]
CountOrZero = Annotated[int, Range(0, 10**9)]
Share = Annotated[float, Range(0, 1)]
Amount = Annotated[float, Range(0, 10**9)]

MAY_CHANGE = frozenset({"minutes", "iterations", "stop_at", "sims", "workers", "device", "ray"})
"""A resumed run may get another budget or other hardware. Any other change makes it another run."""
_A_YEAR = 365 * 24 * 60


@dataclass(frozen=True)
class RunSettings:
    minutes: Amount = 5.0
    """The time budget, evaluations included. Raise it to carry a finished run on."""
    iterations: CountOrZero = 0
    """If above 0, the run ends after this many and its schedules follow them, so that it repeats exactly.
    Given without minutes, it lifts the preset's time budget."""
    seed: Annotated[int, Range(0, 2**32 - 1)] = 0
    yardsticks: tuple[str, ...] = ("random",)
    """The agents that evaluations play against."""
    evaluation_games: Annotated[int, Range(1, 1_000_000)] = 200
    evaluation_seconds: Amount = 30.0
    """The training time between evaluations."""
    evaluation_iterations: CountOrZero = 0
    """If above 0, evaluations come after every so many iterations instead."""
    checkpoint_seconds: Amount = 30.0
    stop_at: Share = 0.0
    """If above 0, stop once an evaluation wins this share of its games against the last yardstick."""

    def __post_init__(self) -> None:
        for name, hint in get_type_hints(type(self), include_extras=True).items():
            if get_origin(hint) is Annotated:
                kind, limit = get_args(hint)
                object.__setattr__(self, name, Option(name, kind, None, limit).parse(getattr(self, name)))

    def local_cores(self) -> int:
        return min(getattr(self, "workers", 1), os.cpu_count() or 1)

    def changed(self, **changes: Any) -> Self:
        names = [each.name for each in fields(self)]
        for name in changes:
            if name not in names:
                raise unknown("setting", name, names)
        if changes.get("iterations"):
            changes.setdefault("minutes", _A_YEAR)
        return replace(self, **changes)
