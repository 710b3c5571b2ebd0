"""Reversi's records and protocols."""

import itertools
import math
from collections.abc import Iterable, Iterator
from typing import Any

from bonspiel.agents import AgentSpec
from bonspiel.agents.games.reversi.expert import telling_margin
from bonspiel.arena import ArenaProfile
from bonspiel.arena.clocks import get_ready
from bonspiel.arena.games.reversi.ggf import format_ggf, read_ggf
from bonspiel.arena.games.reversi.gtp import GtpServer
from bonspiel.arena.games.reversi.logistello import FIRST_MOVES, read_logistello
from bonspiel.arena.games.reversi.nboard import NBoardServer
from bonspiel.arena.games.reversi.pgn import format_pgn, read_pgn
from bonspiel.arena.games.reversi.wthor import read_wthor
from bonspiel.arena.listener import Listener
from bonspiel.arena.matches import opened_agents
from bonspiel.envs.core import SIDES
from bonspiel.envs.kernels import Array

_SUREST_OUTLOOK = 0.98
"""A sure win has no margin that goes with it, so it counts as one of about half the board."""


class ReversiArena(ArenaProfile):
    readers: dict[str, Any] = {".wtb": read_wthor, ".pgn": read_pgn, "[": read_pgn}
    readers |= dict.fromkeys((".ggf", "(;GM[Othello]", "1 (;", "2 (;"), read_ggf)
    readers |= dict.fromkeys((".gam", *FIRST_MOVES), read_logistello)
    writers = {".pgn": format_pgn, ".ggf": format_ggf}
    sgf_number = 2
    margin_unit = "discs"
    margin_of_a_mistake = 4

    def summary(self, state: Array) -> dict[str, Any]:
        return {"margin": self.game.black_margin(state)}

    def margins(self, state: Array) -> list[int]:
        """Tournaments give the empty cells to the winner, and some programs do not."""
        margin = self.game.black_margin(state)
        if margin is None:
            return []
        cells = self.game.cells(state)
        return [margin, cells.count(SIDES[0]) - cells.count(SIDES[1])]

    def likely_margin(self, outlook: float) -> float:
        return telling_margin(self.game) * math.atanh(_SUREST_OUTLOOK * outlook)

    def answers(self, agent: AgentSpec, seed: int | None, commands: Iterable[str]) -> Iterator[str]:
        """NBoard names itself in its first command. Any other means GTP."""
        with opened_agents(self.game, [agent]) as (player,):
            get_ready(player)
            lines = filter(str.strip, commands)
            first = next(lines, "")
            server: NBoardServer | GtpServer
            if first.lower().split()[:1] == ["nboard"]:
                server = NBoardServer(
                    self.game, player, seed, commands.waiting if isinstance(commands, Listener) else list
                )
            else:
                server = GtpServer(self.game, player, seed)
            yield from server.answers(itertools.chain([first], lines))
