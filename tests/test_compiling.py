"""The disk cache of compiled kernels, and games that users add."""

from collections import namedtuple

import gymnasium
import numba
import pettingzoo
import pytest
from helpers import ROOT, run_python

import bonspiel
from bonspiel.envs import InputError, make_game
from bonspiel.testing import check_game

# Whoever moves first at once gets the result in the module's constant.
GAME = """
import numpy as np
from bonspiel.envs import BoardGame, Ending, NoOptions, finish, new_state

class TicTacToe(BoardGame, NoOptions):
    def board_shape(self): return 1, 1
    def is_legal(self, state, action): return True
    def play(self, state, action, chance): finish(state, {result}, Ending.LINE)
    def start(self): return new_state(10, np.int16)
"""
PLAY = """
import importlib, sys
from bonspiel.envs import GameEnv
for name in sys.argv[1:]:
    env = GameEnv(importlib.import_module(name).TicTacToe())
    env.reset()
    env.step(0)
    print(int(env.rewards["player_0"]))
"""


def test_games_never_run_each_others_rules_or_stale_ones(tmp_path):
    def rewards(*modules):
        return run_python("-B", "-c", PLAY, *modules, cwd=tmp_path).stdout.split()

    ours = "bonspiel.envs.tictactoe"
    (tmp_path / "one.py").write_text(GAME.format(result=1))
    (tmp_path / "other.py").write_text(GAME.format(result=-1))
    assert rewards("one", "other", ours, "one") == ["1", "-1", "0", "1"]
    assert rewards(ours, "other", "one") == ["0", "-1", "1"]
    (tmp_path / "one.py").write_text(GAME.format(result=-1))
    assert rewards("one") == ["-1"]
    (tmp_path / "one.py").unlink()
    assert rewards(ours) == ["0"]


def test_recursive_kernels_run_from_a_warm_cache():
    script = """
from bonspiel.arena import analyse
for agent in ("alphabeta:depth=30", "minimax", "perfect"):
    print(next(analyse("reversi:size=4", agent)).value)
"""
    for _ in range(2):
        assert run_python("-c", script).stdout.split() == ["-1", "-1", "-10"]


def test_the_rules_stay_within_their_arrays():
    quick = "not sequences and not every_game"
    run_python("-m", "pytest", "-q", "tests/test_rules.py", "-k", quick, cwd=ROOT, NUMBA_BOUNDSCHECK="1")


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_users_game_gets_envs_agents_and_recipes(tmp_path):
    import connect_four

    check_game("connect4:columns=5")
    assert pettingzoo.make("aec", "bonspiel/connect4-v0", columns=5).action_space("player_0").n == 5
    assert gymnasium.make_vec("bonspiel/ConnectFour-v0", num_envs=3).reset(seed=0)[0].shape == (3, 6, 7, 2)
    assert next(bonspiel.arena.analyse("connect4", "mcts", moves="a b a b a b")).best == "a"
    assert bonspiel.arena.match("connect4", "alphabeta", "random", games=20).score > 0.8
    for recipe, most in (("ppo", 0.3), ("alphazero", 0.5)):
        bonspiel.recipes.train("connect4", recipe, preset="smoke", out=tmp_path / recipe, yardsticks=(), quiet=True)
        assert bonspiel.arena.match("connect4", tmp_path / recipe, "mcts:playouts=300", games=10).score < most
    with pytest.raises(InputError, match="built-in"):
        bonspiel.register_game("reversi", connect_four.ConnectFour)


def test_the_contract_check_names_a_users_mistakes():
    from connect_four import ConnectFour

    class Forgetful(ConnectFour):
        def observe(self, state, player, observation):
            observation[0, 0, 0] = 1

    class Misspelt(ConnectFour):
        def parse_move(self, move):
            return self.columns - 1 - super().parse_move(move)

    for broken, fault in ((Forgetful(), "unwritten"), (Misspelt(), "parse_move")):
        with pytest.raises(AssertionError, match=fault):
            check_game(broken)


def test_a_games_methods_do_not_hide_the_fields_of_other_tuples():
    make_game("reversi")
    assert numba.njit(lambda pair: pair.cells + pair.play)(namedtuple("Pair", "cells play")(1, 2)) == 3
