"""Gomoku's records and protocol."""

from collections.abc import Iterable, Iterator

from bonspiel.agents import AgentSpec
from bonspiel.arena import ArenaProfile
from bonspiel.arena.games.gomoku.gomocup import GomocupServer
from bonspiel.arena.games.gomoku.psq import read_psq
from bonspiel.envs.core import InputError, game_spec


class GomokuArena(ArenaProfile):
    readers = {".psq": read_psq}

    def answers(self, agent: AgentSpec, seed: int | None, commands: Iterable[str]) -> Iterator[str]:
        if self.game.connect != 5:
            raise InputError(f"{game_spec(self.game)} has no tournament protocol; Gomocup's is for five in a row")
        return GomocupServer(self.game, agent, seed).answers(commands)
