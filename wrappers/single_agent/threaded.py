"""An opponent's search on several cores."""

from typing import Self

import numpy as np

from bonspiel.agents import Agent, Delegate
from bonspiel.agents.limits import NO_LIMITS
from bonspiel.envs.core import Batch
from bonspiel.envs.kernels import Array, Threads


def on_threads(agent: Agent, threads: Threads) -> Agent:
    """Only a plain search is shared. A network is fastest with all the games at once, and its batch can round it."""
    is_plain_search = agent.search_limits != NO_LIMITS and agent.least_batch == 1
    return _Threaded(agent, threads) if threads.count > 1 and is_plain_search and agent.threadsafe else agent


class _Threaded(Delegate):
    """Each game has its own random stream, so the moves stay the same."""

    def __init__(self, player: Agent, threads: Threads) -> None:
        super().__init__(player)
        self.name = player.name
        self.threads = threads

    def new_session(self) -> Self:
        """A session is for one thread, so the player gets none."""
        return self

    def act(self, games: Batch, rows: Array) -> Array:
        parts = self.threads.in_parts(lambda part: self.player.act(games, rows[part]), len(rows), self.name)
        return np.concatenate(parts)
