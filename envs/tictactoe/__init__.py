"""Tic-tac-toe."""

from functools import partial

from bonspiel.envs.core import GameEnv, ParallelGameEnv
from bonspiel.envs.tictactoe.rules import TicTacToe

env = partial(GameEnv, "tictactoe")
parallel_env = partial(ParallelGameEnv, "tictactoe")

__all__ = ["TicTacToe", "env", "parallel_env"]
