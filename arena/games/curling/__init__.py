"""Curling's logs, protocols and heat map."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from bonspiel.agents import Agent, AgentSpec, Analysis
from bonspiel.agents.games.curling.evaluator import ShotEvaluator
from bonspiel.arena import ArenaProfile
from bonspiel.arena.games.curling.logs import read_dcl, read_dcl2
from bonspiel.arena.games.curling.rated_shots import rated_shots
from bonspiel.arena.games.curling.servers import DcpServer, play_on_server
from bonspiel.arena.profile import RatedMove
from bonspiel.envs.core import Array, Batch, InputError
from bonspiel.envs.curling.entries import SCORES
from bonspiel.envs.curling.game import Curling
from bonspiel.envs.curling.sheet import DC1
from bonspiel.envs.curling.shots import play_as_logged, without_noise


class CurlingArena(ArenaProfile):
    readers = {".dcl": read_dcl, ".dcl2": read_dcl2}

    def __init__(self, game: Curling) -> None:
        super().__init__(game)
        self.analyst = "pretrained" if type(game) is Curling else "kr-uct"

    def summary(self, state: Array) -> dict[str, Any]:
        return {"score": state[SCORES : SCORES + 2].astype(int).tolist()}

    def state_after(self, state: Array, move: Any) -> Array:
        return without_noise(self.game, state, np.array([move]))[0]

    def play_logged(self, state: Array, outcome: dict[str, Any]) -> None:
        play_as_logged(self.game, state, outcome.get("throw"), outcome.get("stones"), outcome.get("score"))

    def answers(self, agent: AgentSpec, seed: int | None, commands: Iterable[str]) -> Iterator[str]:
        if self.game.physics != DC1.number or self.game.doubles:
            raise InputError("fcv1 and doubles are played on a Digital Curling server; give its address with --connect")
        return DcpServer(self.game, agent, seed).answers(commands)

    def connect(self, agent: AgentSpec, seed: int | None, address: str) -> str:
        if "://" in address or "@" in address:
            from bonspiel.arena.games.curling import dc4_client

            return dc4_client.play_on_server(address, agent, seed)
        return play_on_server(address, agent, seed)

    def rated_moves(self, agent: Agent, games: Batch, found: Analysis, asked: Mapping[str, Any]) -> list[RatedMove]:
        evaluator = agent.guide()
        return rated_shots(evaluator.judge(), games, found, asked) if isinstance(evaluator, ShotEvaluator) else []

    def heat_map(self, agent: Agent, state: Array, best: Array) -> Any:
        from bonspiel.arena.games.curling.heat_map import plot_heat_map

        return plot_heat_map(agent, state, best)
