"""The settings that all recipes share."""

import re
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from operator import attrgetter
from typing import Annotated, Any, Self

import tyro
from pydantic import WrapValidator

from bonspiel.agents import Agent, AgentFactory
from bonspiel.agents.agent import function_name
from bonspiel.envs.core import Amount, Checked, CountOrZero, Game, Range, Share, usable_cores

MAY_CHANGE = frozenset({"minutes", "iterations", "stop_at", "sims", "workers", "device", "ray", "history"})
"""A resumed run may get another budget or other hardware. Any other change makes it another run."""
SEED_LIMIT = 2**53
"""Recipes draw the seeds of their jobs from below this."""
_MINUTES_IN_A_YEAR = 365 * 24 * 60
"""The time budget of a run that has none."""
_USUAL_WORKERS = 2
_MOST_DEFAULT_WORKERS = 4
"""More would mostly wait for the learner, and make an iteration too long."""


def _or_an_agent_itself(given: object, as_text: Callable[[object], str]) -> object:
    if callable(given) or isinstance(given, Agent | AgentFactory):
        return given
    return as_text(given)


AgentSetting = Annotated[str, WrapValidator(_or_an_agent_itself)]
"""A spec, or in Python also a function or an Agent."""
RaySetting = Annotated[str, tyro.conf.arg(metavar="HOST:PORT")]
AgentsSetting = Annotated[tuple[AgentSetting, ...], tyro.conf.arg(metavar="[AGENT ...]")]


@dataclass(frozen=True)
class RunSettings(Checked):
    """A recipe's own settings are a frozen dataclass that subclasses this."""

    minutes: Amount = 5.0
    """The total time budget, with evaluations and without compiling. Raise it to carry a finished run on."""
    iterations: CountOrZero = 0
    """If above 0, the run ends after this many and its schedules follow them, so that it repeats exactly.
    Given without minutes, it lifts the preset's time budget."""
    seed: Annotated[int, Range(0, 2**32 - 1)] = 0
    yardsticks: AgentsSetting = ("random",)
    """The agents that evaluations play against."""
    evaluation_games: Annotated[int, Range(1, 1_000_000)] = 200
    evaluation_seconds: Amount = 30.0
    """The training time between evaluations."""
    evaluation_iterations: CountOrZero = 0
    """If above 0, evaluations come after every so many iterations instead."""
    checkpoint_seconds: Amount = 30.0
    stop_at: Share = 0.0
    """If above 0, stop once an evaluation wins this share of its games against the last yardstick."""
    init: Annotated[str, tyro.conf.arg(metavar="AGENT")] = ""
    """Start from the network of `pretrained`, `expert` or a run, which then also sets the `network` settings."""
    history: Annotated[int, Range(0, 1000)] = 12
    """The most agents to keep from along the way, evenly spaced. The report rates them."""

    def worker_count(self) -> int:
        """The number of parts that the play is divided into. Settings that have `workers` return that."""
        return 1

    def local_cores(self) -> int:
        """The threads that play. The work is divided among the workers in the same way on any number of threads."""
        return min(self.worker_count(), usable_cores())

    def for_this_machine(self) -> Self:
        """For a new run that goes by the clock, which could not repeat on another machine anyway."""
        return self

    def changed(self, **changes: Any) -> Self:
        settings = super().changed(**changes)
        if settings.iterations and "iterations" in changes and "minutes" not in changes:
            return settings.changed(minutes=_MINUTES_IN_A_YEAR)
        return settings

    def groups(self) -> dict[str, Checked]:
        """The nested groups of settings, such as `network`, by name."""
        return {name: value for name, value in vars(self).items() if isinstance(value, Checked)}

    def as_json(self) -> dict[str, Any]:
        """A function or an Agent is stored by its name alone."""
        return {name: _as_json(value) for name, value in vars(self).items()}

    def unused(self, game: Game) -> Iterator[str]:
        """The settings that have no effect, given the others and the game. A nested one is `group.name`."""
        if self.evaluation_iterations:
            yield "evaluation_seconds"
        if not self.yardsticks:
            yield "stop_at"

    def warn_of_unused_changes(self, preset: "RunSettings", game: Game) -> None:
        for name in self.unused(game):
            if attrgetter(name)(self) != attrgetter(name)(preset):
                warnings.warn(f"{name} has no effect with this game and these other settings", stacklevel=3)


@dataclass(frozen=True)
class WorkerSettings(RunSettings):
    """For the recipes that divide their work among threads of their own, and keep torch from starting any."""

    workers: Annotated[int, Range(1, 4096)] = _USUAL_WORKERS
    """The parts that the work is divided into. Unless it counts iterations, a run takes one a core, up to four."""

    def worker_count(self) -> int:
        return self.workers

    def for_this_machine(self) -> Self:
        if self.workers != _USUAL_WORKERS:  # the preset has a reason for its number
            return self
        return self.changed(workers=min(usable_cores(), _MOST_DEFAULT_WORKERS))


@dataclass(frozen=True)
class DeviceSettings(WorkerSettings):
    device: Annotated[str, tyro.conf.arg(metavar="DEVICE")] = "cpu"
    bfloat16: bool = True
    """Where the hardware computes in bfloat16, the built-in networks train in it."""

    def uses_device(self) -> bool:
        """`cpu:0` counts, so that a machine without a GPU can try a GPU's path."""
        return self.device != "cpu"


def stands_for_an_object(stored: str) -> bool:
    """Whether this is all that `as_json` kept of a function or an Agent."""
    return bool(re.fullmatch("<(agent|function) .*>", stored, re.DOTALL))


def _as_json(value: object) -> object:
    if isinstance(value, Checked):
        return {name: _as_json(each) for name, each in vars(value).items()}
    if isinstance(value, tuple):
        return [_as_json(each) for each in value]
    if isinstance(value, Agent | AgentFactory):
        return f"<agent {value.name}>"
    if callable(value):
        return f"<function {function_name(value)}>"
    return value
