"""The disk cache of compiled kernels."""

from collections import namedtuple

import numba
import pytest
from helpers import ROOT, run_python

from bonspiel.envs import make_game

pytestmark = pytest.mark.slow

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


HELPED_GAME = GAME.replace("import numpy as np", "import numpy as np, library.outcomes")
HELPER = """
from bonspiel.envs import jit
from settings.numbers import FACTORS

@jit
def outcome():
    return {sign} * FACTORS[0]
"""


def test_an_edit_in_another_folder_reaches_the_compiled_rules(tmp_path):
    def reward():
        return run_python("-B", "-c", PLAY, "games.helped", cwd=tmp_path).stdout.strip()

    for folder in ("games", "library", "settings"):
        (tmp_path / folder).mkdir()
    helper, constants = tmp_path / "library" / "outcomes.py", tmp_path / "settings" / "numbers.py"
    (tmp_path / "games" / "helped.py").write_text(HELPED_GAME.format(result="library.outcomes.outcome()"))
    helper.write_text(HELPER.format(sign=1))
    constants.write_text("import numpy; FACTORS = numpy.array([1])")
    assert reward() == "1"
    helper.write_text(HELPER.format(sign=-1))
    assert reward() == "-1"
    constants.write_text("import numpy; FACTORS = numpy.array([0])")
    assert reward() == "0"


def test_a_damaged_cache_is_compiled_again_and_a_sound_one_is_used(tmp_path):
    def compiles():
        script = "import bonspiel; print(bonspiel.wrappers.random_symmetry(bonspiel.envs.tictactoe.env()).reset())"
        return "data saved" in run_python("-c", script, NUMBA_CACHE_DIR=str(tmp_path), NUMBA_DEBUG_CACHE="1").stdout

    assert compiles()
    for number, index in enumerate(sorted(tmp_path.rglob("*.nbi"))):
        file = index if number % 2 else index.with_suffix(".1.nbc")
        file.write_bytes(file.read_bytes()[: 40 * (number % 3)])
    assert compiles()
    assert not compiles()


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
    run_python("-m", "pytest", "-q", "tests/envs/test_rules.py", "-k", quick, cwd=ROOT, NUMBA_BOUNDSCHECK="1")


def test_a_games_methods_do_not_hide_the_fields_of_other_tuples():
    make_game("reversi")
    assert numba.njit(lambda pair: pair.cells + pair.play)(namedtuple("Pair", "cells play")(1, 2)) == 3
