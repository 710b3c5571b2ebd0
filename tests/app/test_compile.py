"""`bonspiel compile`."""

import pytest
from helpers import ROOT, run_python

from bonspiel.cli import main

# Every kernel is either compiled or loaded, so one that is not loaded here would not have been compiled either.
SCRIPT = """
import sys
import gymnasium
from bonspiel.cli import main
from bonspiel.envs.kernels.disk_cache import DiskCache

game, env_id, *imports = sys.argv[1:]
wanted, read = [], DiskCache.read
DiskCache.read = lambda cache, *key: wanted.append(cache._name) or read(cache, *key)
main(["compile", game, *imports])
assert wanted
wanted.clear()
for command in (
    f"train {game} td --minutes 0.01 --out td --evaluation-games 4",
    f"train {game} alphazero --minutes 0.01 --out alphazero --evaluation-games 4",
    f"match {game} td mcts --games 4",
    f"match {game} run:ms=1,path=alphazero hard --games 2",
    f"analyse {game} --agent td",
):
    main([*command.split(), *imports])
env = gymnasium.make(env_id, opponent="medium", seat="random")
env.step(env.reset(seed=0)[1]["action_mask"].argmax())
print(wanted)
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    "arguments",
    [("tictactoe", "bonspiel/TicTacToe-v0"), ("pig", "bonspiel/Pig-v0", "--import", str(ROOT / "examples/pig.py"))],
)
def test_no_command_needs_another_kernel_afterwards(arguments, tmp_path):
    assert run_python("-c", SCRIPT, *arguments, cwd=tmp_path).stdout.splitlines()[-1] == "[]"


def test_a_misspelt_game_is_refused_before_any_work(capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["compile", "tictactoe", "reverse"])
    said = capsys.readouterr()
    assert "reversi" in said.err and not said.out


def test_it_says_when_no_folder_can_be_written(capsys, monkeypatch):
    monkeypatch.setattr("bonspiel.cli.is_writable", lambda _: False)
    with pytest.raises(SystemExit, match="2"):
        main(["compile", "tictactoe"])
    assert "NUMBA_CACHE_DIR" in capsys.readouterr().err
