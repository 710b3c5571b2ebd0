"""The base of every agent that searches: its limits, and what it keeps from one move to the next.

A search with a count for its limit depends on the position alone, so it repeats exactly. On a clock it gives each
game its own time, and in a session it reuses its tree or its table for the next move.
"""

import copy
from collections.abc import Callable
from typing import Self, TypeVar, cast

import numpy as np

from bonspiel.agents.agent import Agent
from bonspiel.agents.limits import NO_LIMITS, Limits
from bonspiel.agents.search.savings import Savings
from bonspiel.envs.core import Array, Batch, Game

Memory = TypeVar("Memory")
_WARM_UP = Limits(ms=5)
"""A clock, so that a warm-up is short, and also compiles the reuse of a tree."""


class Session:
    """What a search keeps between the moves of a game."""

    def __init__(self) -> None:
        self.memory: object = None
        self.savings = Savings()

    def __reduce__(self) -> tuple[type, tuple[()]]:
        """A copy starts empty, since a tree or a table may take hundreds of megabytes and only saves time."""
        return Session, ()


class SearchingAgent(Agent):
    deterministic_without_clock = True
    """Whether a position always gets the same move from a search that a count limits."""

    def __init__(self, game: Game, limits: Limits) -> None:
        super().__init__(game)
        self._session: Session | None = None
        self._clock = NO_LIMITS
        self._set_limits(limits)

    def _set_limits(self, limits: Limits) -> None:
        self.search_limits = limits
        self.plays_one_game = limits.has_clock
        self.deterministic = self.deterministic_without_clock and not limits.has_clock

    def choose(self, games: Batch, rows: Array) -> Array:
        """The moves that `act` returns. On a clock it is given one row."""
        raise NotImplementedError

    def act(self, games: Batch, rows: Array) -> Array:
        if len(rows) > 1 and self.limits_now().has_clock:
            return np.concatenate([self.choose(games, one_row) for one_row in rows[:, None]])
        return self.choose(games, rows)

    def limits_now(self) -> Limits:
        """What to pass to the search of the next move."""
        return self.search_limits.within(self._clock)

    def limit_time(self, seconds: float) -> None:
        self._clock = Limits(ms=1000 * seconds)

    def with_limits(self, limits: Limits) -> Self:
        limited = copy.copy(self)
        limited._set_limits(limits)
        return limited

    def new_session(self) -> Self:
        player = copy.copy(self)
        player._session = Session()
        return player

    def reuses_memory(self, limits: Limits) -> bool:
        return self._session is not None and limits.has_clock

    def memory(self, limits: Limits, new: Callable[[], Memory]) -> Memory:
        """A search with its tree or its table: the session's where that is reused, and otherwise a new one."""
        if self._session is None or not self.reuses_memory(limits):
            return new()
        if self._session.memory is None:
            self._session.memory = new()
        return cast(Memory, self._session.memory)

    def prepare(self) -> None:
        if self.threadsafe:  # a user's own model is left alone
            self.within(_WARM_UP).new_session().rehearse()
