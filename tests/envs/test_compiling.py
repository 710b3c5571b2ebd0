"""The disk cache of compiled kernels."""

import errno
import os
import shutil
import sys
import types
from collections import namedtuple
from pathlib import Path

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


@pytest.fixture
def load(tmp_path, monkeypatch):
    """Runs a module's source afresh, as a new process would, with its cache in the test's folder."""
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))

    def load(source):
        file = tmp_path / "entry_points.py"
        file.write_text(source)
        module = types.ModuleType(file.stem)
        monkeypatch.setitem(sys.modules, file.stem, module)
        exec(compile(source, file, "exec"), vars(module))
        return module

    return load


CONSTANT = """
from bonspiel.envs.kernels import cached

@cached
def constant():
    return {}
"""


def is_warm(function):
    function()
    return bool(function.stats.cache_hits)


@pytest.mark.parametrize("bytes_left", [0, 40, 80])
def test_a_file_that_was_cut_short_is_compiled_again_and_replaced(bytes_left, load, tmp_path):
    assert not is_warm(load(CONSTANT.format(1)).constant)
    (file,) = tmp_path.rglob("*.kernel")
    file.write_bytes(file.read_bytes()[:bytes_left])
    assert not is_warm(load(CONSTANT.format(1)).constant)
    assert is_warm(load(CONSTANT.format(1)).constant)


def test_a_failed_write_leaves_no_stale_code(load, monkeypatch):
    replace = os.replace

    def with_room_for_small_files_only(source, target):
        if Path(source).stat().st_size > 2000:
            raise OSError(errno.ENOSPC, "No space left on device")
        replace(source, target)

    assert load(CONSTANT.format(1)).constant() == 1
    with monkeypatch.context() as patch:
        patch.setattr(os, "replace", with_room_for_small_files_only)
        assert load(CONSTANT.format(20)).constant() == 20
    constant = load(CONSTANT.format(20)).constant
    assert constant() == 20
    assert not is_warm(constant)


def test_two_kinds_of_processor_that_compile_at_once_each_keep_their_own_code(tmp_path):
    (tmp_path / "entry_points.py").write_text(CONSTANT.format(1))
    script = "from entry_points import constant; constant(); print(len(constant.stats.cache_hits))"

    def is_warm(folder, **processor):
        run = run_python("-c", script, cwd=tmp_path, NUMBA_CACHE_DIR=str(tmp_path / folder), **processor)
        return run.stdout.strip() == "1"

    # Each finds the cache empty, and then the files of both arrive in it.
    assert not is_warm("shared")
    assert not is_warm("other", NUMBA_CPU_NAME="generic")
    shutil.copytree(tmp_path / "other", tmp_path / "shared", dirs_exist_ok=True)
    assert is_warm("shared")
    assert is_warm("shared", NUMBA_CPU_NAME="generic")


def test_a_read_only_copy_of_a_cache_serves_code_that_has_moved(tmp_path):
    # Root can write anywhere, so the script refuses what a read-only folder would.
    script = """
import errno, os, sys
def refuse(event, arguments):
    is_write = event in ("os.utime", "os.rename", "os.remove") or (event == "open" and arguments[2] & 3 != os.O_RDONLY)
    if is_write and "read-only" in str(arguments[0]):
        raise OSError(errno.EROFS, "Read-only file system")
sys.addaudithook(refuse)
from entry_points import constant
constant()
print(len(constant.stats.cache_hits))
"""

    def is_warm(place, number, cache):
        (tmp_path / place).mkdir(exist_ok=True)
        (tmp_path / place / "entry_points.py").write_text(CONSTANT.format(number))
        run = run_python("-c", script, cwd=tmp_path / place, NUMBA_CACHE_DIR=str(tmp_path / cache))
        return run.stdout.strip() == "1"

    assert not is_warm("here", 1, "filled")
    shutil.copytree(tmp_path / "filled", tmp_path / "read-only")
    assert is_warm("there", 1, "read-only")
    assert not is_warm("other", 2, "read-only")
    assert is_warm("other", 2, "read-only")
    assert len(list((tmp_path / "read-only").rglob("*.kernel"))) == 1


def test_machine_code_with_a_changed_byte_is_not_run(load, tmp_path):
    number = 0x1122334455667788
    assert load(CONSTANT.format(number)).constant() == number
    (file,) = tmp_path.rglob("*.kernel")
    sound = file.read_bytes()
    damaged = sound.replace(number.to_bytes(8, sys.byteorder), bytes(8))
    assert damaged != sound
    file.write_bytes(damaged)
    assert load(CONSTANT.format(number)).constant() == number


def test_a_new_order_of_an_arguments_fields_is_compiled_again(load):
    source = "from bonspiel.envs.kernels import cached\n@cached\ndef left(pair): return pair.left"
    for fields in ("left right", "right left"):
        module = load(source)
        module.Pair = namedtuple("Pair", fields, module=module.__name__)
        assert module.left(module.Pair(left=1, right=2)) == 1


def test_a_full_folder_loses_the_entries_that_went_unused_longest(load, tmp_path, monkeypatch):
    for number in (1, 2):
        load(CONSTANT.format(number)).constant()
    files = list(tmp_path.rglob("*.kernel"))
    for file in files:
        os.utime(file, (0, 0))
    monkeypatch.setattr("bonspiel.envs.kernels.disk_cache.MAX_FOLDER_BYTES", 2.5 * files[0].stat().st_size)
    assert is_warm(load(CONSTANT.format(1)).constant)
    assert not is_warm(load(CONSTANT.format(3)).constant)
    assert len(list(tmp_path.rglob("*.kernel"))) == 2
    assert is_warm(load(CONSTANT.format(1)).constant)


ENTRY_POINTS = """
import numpy as np
from bonspiel.envs.kernels import cached
from bonspiel.envs.kernels.deferred import deferred
from outcomes import outcome

@cached
def direct():
    return outcome()

@deferred
def rare_rule(state, first, second):
    return outcome()

@cached
def through_a_pointer():
    return rare_rule(np.zeros(1, np.int16), 0, 0)
"""


def test_an_edit_in_another_file_reaches_cached_and_deferred_functions(tmp_path):
    (tmp_path / "entry_points.py").write_text(ENTRY_POINTS)
    script = "from entry_points import *; print(direct(), through_a_pointer())"
    for outcome in ("1", "2"):
        (tmp_path / "outcomes.py").write_text(f"from bonspiel.envs import jit\n@jit\ndef outcome(): return {outcome}")
        assert run_python("-B", "-c", script, cwd=tmp_path).stdout.split() == [outcome, outcome]


def test_envs_and_recursive_kernels_run_from_a_warm_cache():
    script = """
import bonspiel
from numba.core import event
with event.install_recorder("numba:compile") as compiles:
    bonspiel.wrappers.random_symmetry(bonspiel.envs.tictactoe.env()).reset()
print(len(compiles.buffer))
for agent in ("alphabeta:depth=30", "minimax", "perfect"):
    print(next(bonspiel.arena.analyse("reversi:size=4", agent)).value)
"""
    first, second = (run_python("-c", script).stdout.split() for _ in range(2))
    assert first[1:] == ["-1", "-1", "-10"]
    assert second == ["0", "-1", "-1", "-10"]


def test_the_rules_stay_within_their_arrays():
    quick = "not sequences and not every_game"
    run_python("-m", "pytest", "-q", "tests/envs/test_rules.py", "-k", quick, cwd=ROOT, NUMBA_BOUNDSCHECK="1")


def test_a_games_methods_do_not_hide_the_fields_of_other_tuples():
    make_game("reversi")
    assert numba.njit(lambda pair: pair.cells + pair.play)(namedtuple("Pair", "cells play")(1, 2)) == 3
