"""Searches on a clock.

A search with a count for its budget depends on the position alone, so it repeats exactly. On a clock it gives each
game its own time, and keeps what it has found for that game's next move.
"""

import copy
import math
import time
from collections.abc import Callable
from typing import Annotated, Any, TypeVar
from weakref import WeakKeyDictionary

import numpy as np

from bonspiel.agents.agent import Agent
from bonspiel.envs.core import Array, Batch, Game, InputError, Range

Milliseconds = Annotated[float, Range(0, 3_600_000)]
"""The time for each move, where 0 is no clock."""
Nodes = Annotated[int, Range(0, 10**12)]
"""The positions to search for each move, where 0 leaves that open."""
Memory = TypeVar("Memory")
_REHEARSAL_SECONDS, _SIMS_ON_A_CLOCK = 0.005, 400
_kept: WeakKeyDictionary[Batch, dict[Agent, Any]] = WeakKeyDictionary()


class Usual(int):
    """The default of a count, which gives way to `ms`. A count that is given holds beside it."""


NO_SEARCH = Usual(0)


class TimedAgent(Agent):
    """A search that stops when its count is spent or its time is up, whichever is first."""

    ms, _limit = 0.0, math.inf
    is_uncounted = False
    """Whether time alone ends its search."""

    def __init__(self, game: Game, ms: float = 0, count: int = 0) -> None:
        super().__init__(game)
        self.set_ms(ms, count)

    def set_ms(self, ms: float, count: int) -> None:
        if ms:
            self.ms, self.is_uncounted = ms, isinstance(count, Usual)
            self.plays_one_game, self.deterministic = True, False

    def limit_time(self, seconds: float) -> None:
        self._limit = seconds

    @property
    def seconds(self) -> float:
        """For one move. Infinite without a clock."""
        return min(self.ms / 1000 or math.inf, self._limit)

    def deadline(self) -> float:
        """Of a move that begins now, by `time.perf_counter`."""
        return time.perf_counter() + self.seconds

    def prepare(self) -> None:
        if self.threadsafe:  # a user's own model is left alone
            (understudy := copy.copy(self)).limit_time(_REHEARSAL_SECONDS)
            understudy.rehearse()

    def act(self, games: Batch, rows: Array) -> Array:
        if self.seconds == math.inf or len(rows) <= 1:
            return self.choose(games, rows)
        return np.concatenate([self.choose(games, one) for one in rows[:, None]])

    def choose(self, games: Batch, rows: Array) -> Array:
        """As `act`. On a clock it is given one row."""
        raise NotImplementedError

    def keeps_memory(self, games: Batch) -> bool:
        return len(games) == 1 and self.seconds < math.inf

    def memory(self, games: Batch, new: Callable[[], Memory]) -> Memory:
        """A tree or a table. On a clock, it is the same one for as long as a batch of one game lives."""
        if not self.keeps_memory(games):
            return new()
        kept = _kept.setdefault(games, {})
        if self not in kept:
            kept[self] = new()
        return kept[self]


def on_the_clock(build: Callable[[int], Agent], sims: int, ms: float) -> Agent:
    """An agent that is built for some simulations. With `ms` it searches, even if it usually does not."""
    agent = build(_SIMS_ON_A_CLOCK if ms and isinstance(sims, Usual) and not sims else int(sims))
    if ms and not (isinstance(agent, TimedAgent) and (sims or isinstance(sims, Usual))):
        raise InputError("ms is the time for a search, and this agent makes none")
    if isinstance(agent, TimedAgent):
        agent.set_ms(ms, sims)
    return agent
