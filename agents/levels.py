"""Three levels of opponent for people, in every game. A game's `AgentProfile` says what they are."""

import numpy as np

from bonspiel.agents.agent import Agent
from bonspiel.agents.delegate import Delegate
from bonspiel.agents.profile import AgentProfile, Level
from bonspiel.agents.registry import make_agent
from bonspiel.envs.core import Array, Batch, BoardGame, Game
from bonspiel.envs.kernels.streams import draw_uniform

_CONTINUOUS_SLIP = 0.12
"""The most that a slip changes each number of an action, which runs from -1 to 1."""


class SlippingAgent(Delegate):
    """A slip is a random move, or where actions are continuous a small random change to the chosen one."""

    def __init__(self, player: Agent, slip_rate: float) -> None:
        self.slip_rate = slip_rate
        super().__init__(player)

    def adopt(self, player: Agent) -> None:
        super().adopt(player)
        self.deterministic = player.deterministic and not self.slip_rate

    def act(self, games: Batch, rows: Array) -> Array:
        actions = self.player.act(games, rows)
        if self.slip_rate:
            slips = draw_uniform(games.choice, rows) < self.slip_rate
            random_actions = games.random_actions(rows[slips])
            if games.mask_size:
                actions[slips] = random_actions
            else:
                actions[slips] = np.clip(actions[slips] + _CONTINUOUS_SLIP * random_actions, -1, 1)
        return actions

    def prepare(self) -> None:
        super().prepare()
        if self.slip_rate and self.threadsafe:  # a user's own code is left alone
            self.rehearse()


def _agent_at(level: Level, game: Game) -> Agent:
    return SlippingAgent(make_agent(level.spec, game), level.slip_rate)


def easy(game: Game) -> Agent:
    return _agent_at(AgentProfile.own(game).easy, game)


def medium(game: Game) -> Agent:
    return _agent_at(AgentProfile.own(game).medium, game)


def hard(game: Game) -> Agent:
    return _agent_at(AgentProfile.own(game).hard, game)


def has_levels(game: Game) -> bool:
    """The default levels play only board games."""
    return isinstance(game, BoardGame) or AgentProfile.own(game).easy != AgentProfile.easy
