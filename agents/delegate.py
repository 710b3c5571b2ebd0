"""The base of an agent that lets another one pick its moves."""

import copy
from typing import Any, Self

from bonspiel.agents.agent import Agent, Analysis, Guide
from bonspiel.agents.limits import Limits
from bonspiel.envs.core import Array, Batch


class Delegate(Agent):
    """It has all the traits of its `player`, and passes every request on. A subclass overrides what it changes."""

    def __init__(self, player: Agent) -> None:
        super().__init__(player.game)
        self.adopt(player)

    def adopt(self, player: Agent) -> None:
        """Take a player, with its traits. A subclass whose own traits differ extends this."""
        self.player = player
        self.deterministic = player.deterministic
        self.needs_trail = player.needs_trail
        self.reads_trail = player.reads_trail
        self.threadsafe = player.threadsafe
        self.least_batch = player.least_batch
        self.plays_one_game = player.plays_one_game
        self.calls_at_once = player.calls_at_once
        self.is_slow = player.is_slow
        self.is_exact = player.is_exact
        self.takes_depth = player.takes_depth
        self.search_limits = player.search_limits

    def _around(self, player: Agent) -> Self:
        other = copy.copy(self)
        other.adopt(player)
        return other

    def may_read_trail(self) -> bool:
        return super().may_read_trail() or self.player.may_read_trail()

    def act(self, games: Batch, rows: Array) -> Array:
        return self.player.act(games, rows)

    def analyse(self, games: Batch, row: int) -> Analysis:
        return self.player.analyse(games, row)

    def analyse_move(self, games: Batch, row: int, action: Any) -> Analysis:
        return self.player.analyse_move(games, row, action)

    def outlook(self, analysis: Analysis) -> float | None:
        return self.player.outlook(analysis)

    def guide(self) -> Guide | None:
        return self.player.guide()

    def limit_time(self, seconds: float) -> None:
        self.player.limit_time(seconds)

    def with_limits(self, limits: Limits) -> Self:
        return self._around(self.player.with_limits(limits))

    def new_session(self) -> Self:
        return self._around(self.player.new_session())

    def prepare(self) -> None:
        self.player.prepare()

    def close(self) -> None:
        self.player.close()
