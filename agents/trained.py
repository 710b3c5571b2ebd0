"""Agents from files: a run folder, or its weights alone."""

from pathlib import Path

from bonspiel.agents.agent import Agent, Analysis
from bonspiel.agents.storage import Weights
from bonspiel.envs.compiling import Array
from bonspiel.envs.contract import Game
from bonspiel.envs.games import Games


def agent_from(weights: Weights) -> Agent:
    if weights.model.get("kind") == "table":
        from bonspiel.agents.table import TableAgent

        return TableAgent(weights)
    from bonspiel.agents.networks import Network
    from bonspiel.agents.neural import PolicyAgent

    return PolicyAgent(Network.from_weights(weights))


class RunAgent(Agent):
    def __init__(self, game: Game, *, path: str) -> None:
        super().__init__(game)
        self.player = agent_from(Weights.load(Path(path).expanduser(), game))
        self.deterministic = self.player.deterministic

    def act(self, games: Games, rows: Array) -> Array:
        return self.player.act(games, rows)

    def analyse(self, games: Games, row: int) -> Analysis:
        return self.player.analyse(games, row)
