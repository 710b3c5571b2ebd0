"""Other people's code on our envs, and a game from outside the package."""

import re
import runpy

import pytest
import torch
from helpers import ROOT, run_python

import bonspiel

pytestmark = pytest.mark.slow


def run_example(name, folder):
    return run_python(ROOT / "examples" / f"{name}.py", cwd=folder).stdout


def run_example_here(name, capsys):
    """This saves importing torch again, for an example that starts no process and changes no global setting."""
    torch.set_num_threads(1)  # as in a new process, since the rounding depends on it
    runpy.run_path(ROOT / "examples" / f"{name}.py", run_name="__main__")
    return capsys.readouterr().out


def test_the_aec_loop(tmp_path):
    assert sum(map(float, re.findall(r"player_[01] gets (\S+)", printed := run_example("aec_loop", tmp_path)))) == 0
    assert re.search("wins|Draw", printed)


# Moving first at random scores 0.3 in tic-tac-toe.
@pytest.mark.parametrize(("name", "least"), [("maskable_ppo", 0.6), ("torchrl_ppo", 0.55)])
def test_other_libraries_learn(name, least, tmp_path):
    assert float(run_example(name, tmp_path).split()[-1]) > least


# Perfect play scores about 0.95 against random play, over both seats.
@pytest.mark.parametrize("name", ["rllib_self_play", "tianshou_self_play"])
def test_other_libraries_learn_by_self_play(name, tmp_path):
    assert float(run_example(name, tmp_path).split()[-1]) > 0.9


def test_a_game_in_textarena(tmp_path):
    printed = run_example("textarena_env", tmp_path)
    assert re.search(r"(wins|Draw)\n\nThe game is over.\nReward: (-1|0).0", printed)  # its opponent is unbeatable


def test_sac_learns_curling(capsys):
    assert float(run_example_here("curling_sac", capsys).split()[-1]) > 0.5  # random play scores 0


def test_an_agent_does_worse_on_ice_that_it_has_not_met(capsys):
    at_home, *elsewhere = (float(line.split()[0]) for line in run_example_here("curling_ice", capsys).splitlines())
    assert at_home > 0.5  # a draw to the tee earns 0.4
    assert max(elsewhere[:5]) < at_home - 0.03


def test_a_hand_written_agent(tmp_path):
    assert "It can be beaten" in run_example("own_agent", tmp_path)


def test_a_video(tmp_path):
    run_example("record_video", tmp_path)
    (video,) = (tmp_path / "videos").glob("*.mp4")
    assert video.read_bytes()[4:8] == b"ftyp"


def test_a_short_alphazero_loop_on_public_names_becomes_unbeatable(capsys):
    source = (ROOT / "examples" / "own_alphazero.py").read_text()
    assert len(source.splitlines()) < 80
    assert all(
        name in getattr(bonspiel, package).__all__ for package, name in re.findall(r"bonspiel\.(\w+)\.(\w+)", source)
    )
    assert run_example_here("own_alphazero", capsys).count("It cannot be beaten") == 2
