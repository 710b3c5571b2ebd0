"""Agents for curling. Inside this package, a score is the end's, for the team that throws first in it."""

from bonspiel.agents.agent import Agent
from bonspiel.envs.contract import Game
from bonspiel.envs.curling.rules import Curling


class CurlingAgent(Agent):
    game: Curling

    @classmethod
    def plays(cls, game: Game) -> bool:
        return isinstance(game, Curling)
