"""Reversi's records and protocol."""

from collections.abc import Iterable, Iterator
from typing import Any

from bonspiel.agents import AgentSpec
from bonspiel.arena import ArenaProfile
from bonspiel.arena.games.reversi.gtp import GtpServer
from bonspiel.arena.games.reversi.pgn import read_pgn
from bonspiel.arena.games.reversi.wthor import read_wthor
from bonspiel.arena.matches import opened_agents
from bonspiel.envs.kernels import Array


class ReversiArena(ArenaProfile):
    readers = {".wtb": read_wthor, ".pgn": read_pgn, "[": read_pgn}

    def summary(self, state: Array) -> dict[str, Any]:
        return {"margin": self.game.black_margin(state)}

    def answers(self, agent: AgentSpec, seed: int | None, commands: Iterable[str]) -> Iterator[str]:
        with opened_agents(self.game, [agent]) as (player,):
            yield from GtpServer(self.game, player, seed).answers(commands)
