"""Three levels of opponent for people, in every game."""

import numpy as np

from bonspiel.agents.agent import Agent, Analysis
from bonspiel.agents.profile import AgentProfile, Level
from bonspiel.agents.registry import make_agent
from bonspiel.envs.core import Array, Batch, BoardGame, Game
from bonspiel.envs.kernels.streams import draw_uniform

_CONTINUOUS_SLIP = 0.12


class _LevelAgent(Agent):
    """A slip is a random move, or where actions are continuous a small random change to the chosen one."""

    def __init__(self, game: Game) -> None:
        super().__init__(game)
        self.level: Level = getattr(AgentProfile.own(game), self.name)
        self.player = make_agent(self.level.spec, game)

    @classmethod
    def plays(cls, game: Game) -> bool:
        return isinstance(game, BoardGame) or AgentProfile.own(game).easy != AgentProfile.easy

    def act(self, games: Batch, rows: Array) -> Array:
        actions = self.player.act(games, rows)
        if self.level.slip_rate:
            slipped = draw_uniform(games.choice, rows) < self.level.slip_rate
            wild = games.random_actions(rows[slipped])
            actions[slipped] = wild if games.mask_size else np.clip(actions[slipped] + _CONTINUOUS_SLIP * wild, -1, 1)
        return actions

    def analyse(self, games: Batch, row: int) -> Analysis:
        return self.player.analyse(games, row)

    def prepare(self) -> None:
        self.player.prepare()
        if self.level.slip_rate:
            self.rehearse()

    def core(self) -> Agent:
        return self.player.core()


class Easy(_LevelAgent):
    name = "easy"


class Medium(_LevelAgent):
    name = "medium"


class Hard(_LevelAgent):
    name = "hard"
