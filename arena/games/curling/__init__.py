"""Curling's logs, protocols and heat map."""

from collections.abc import Iterable, Iterator
from typing import Any

from bonspiel.agents import Agent, AgentSpec
from bonspiel.arena import ArenaProfile
from bonspiel.arena.games.curling.logs import read_dcl, read_dcl2
from bonspiel.arena.games.curling.servers import DcpServer, play_on_server
from bonspiel.envs.core import Array, InputError
from bonspiel.envs.curling.game import Curling
from bonspiel.envs.curling.rules import SCORES
from bonspiel.envs.curling.sheet import DC1
from bonspiel.envs.curling.shots import play_as_logged


class CurlingArena(ArenaProfile):
    readers = {".dcl": read_dcl, ".dcl2": read_dcl2}

    def __init__(self, game: Curling) -> None:
        super().__init__(game)
        self.analyst = "pretrained" if type(game) is Curling else "kr-uct"

    def summary(self, state: Array) -> dict[str, Any]:
        return {"score": state[SCORES : SCORES + 2].astype(int).tolist()}

    def play_logged(self, state: Array, outcome: dict[str, Any]) -> None:
        play_as_logged(self.game, state, outcome.get("throw"), outcome.get("stones"), outcome.get("score"))

    def answers(self, agent: AgentSpec, seed: int | None, commands: Iterable[str]) -> Iterator[str]:
        if self.game.physics != DC1.number:
            raise InputError("fcv1 is played on a Digital Curling 3 server; give --connect HOST:PORT")
        return DcpServer(self.game, agent, seed).answers(commands)

    def connect(self, agent: AgentSpec, seed: int | None, address: str) -> str:
        return play_on_server(address, agent, seed)

    def heat_map(self, agent: Agent, state: Array, best: Array) -> Any:
        from bonspiel.arena.games.curling.heat_map import plot_heat_map

        return plot_heat_map(agent, state, best)
