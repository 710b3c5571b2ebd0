"""Tic-tac-toe."""

from functools import partial

from bonspiel.envs.core import GameEnv
from bonspiel.envs.tictactoe.rules import TicTacToe

env = partial(GameEnv, "tictactoe")

__all__ = ["TicTacToe", "env"]
