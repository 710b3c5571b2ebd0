"""Three levels of opponent for people, in every game."""

import numpy as np

from bonspiel.agents.agent import Agent, Analysis
from bonspiel.agents.registry import make_agent
from bonspiel.envs.board import BoardGame
from bonspiel.envs.compiling import Array
from bonspiel.envs.contract import Game
from bonspiel.envs.games import Games
from bonspiel.envs.gomoku.rules import Gomoku
from bonspiel.envs.registry import game_name
from bonspiel.envs.streams import draw_uniform

# An agent, and how often it slips.
_ANY_BOARD = (("alphabeta:depth=1", 0.4), ("mcts:playouts=200", 0.0), ("mcts:playouts=5000", 0.0))
_LEVELS = {
    "tictactoe": (("alphabeta:depth=1", 0.95), ("perfect", 0.4), ("perfect", 0.0)),
    "reversi": (("alphabeta:depth=1", 0.5), ("alphabeta:depth=3", 0.0), ("alphabeta:depth=9", 0.0)),
    "gomoku": (("alphabeta:depth=1", 0.3), ("alphabeta:depth=2", 0.0), ("pretrained:sims=50", 0.0)),
    "duel": (("alphabeta:depth=1", 0.0), ("alphabeta:depth=2", 0.0), ("alphabeta:depth=4", 0.0)),
    "curling": (("rules", 0.6), ("rules", 0.0), ("kr-uct", 0.0)),
}
_SHOT_SLIP = 0.12


class _Level(Agent):
    """A slip is a random move, or in curling a shot that is off in line and weight."""

    rank: int

    def __init__(self, game: Game) -> None:
        super().__init__(game)
        spec, self.slips = _LEVELS.get(game_name(game), _ANY_BOARD)[self.rank]
        if isinstance(game, Gomoku) and game.connect != 5 and self.rank == 2:
            spec = "alphabeta:depth=3"
        self.player = make_agent(spec, game)

    @classmethod
    def plays(cls, game: Game) -> bool:
        return isinstance(game, BoardGame) or game_name(game) in _LEVELS

    def act(self, games: Games, rows: Array) -> Array:
        actions = self.player.act(games, rows)
        if self.slips:
            slipped = draw_uniform(games.choice, rows) < self.slips
            wild = games.random_actions(rows[slipped])
            actions[slipped] = wild if games.mask_size else np.clip(actions[slipped] + _SHOT_SLIP * wild, -1, 1)
        return actions

    def analyse(self, games: Games, row: int) -> Analysis:
        return self.player.analyse(games, row)

    def core(self) -> Agent:
        return self.player.core()


class Easy(_Level):
    rank = 0


class Medium(_Level):
    rank = 1


class Hard(_Level):
    rank = 2
