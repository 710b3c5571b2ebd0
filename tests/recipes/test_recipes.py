"""Run folders, and that the learners learn."""

import itertools
import json
import shutil
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from helpers import BOARD_GAMES, ROOT, random_games, run_python
from sb3_contrib.common.maskable.distributions import MaskableCategorical

from bonspiel.agents import make_agent
from bonspiel.agents.networks.architecture import Architecture
from bonspiel.agents.networks.board import Network
from bonspiel.agents.weights import Weights
from bonspiel.arena import exam, match
from bonspiel.cli import main
from bonspiel.envs import InputError, make_game
from bonspiel.envs.core import RECIPES
from bonspiel.recipes import train
from bonspiel.recipes.sb3.policies import MaskedChoice
from bonspiel.storage.arrays import read_arrays, write_arrays


def smoke(game, recipe, out, **settings):
    settings = {"workers": 1, **settings} if recipe != "monte-carlo" else settings
    return train(game, recipe, preset="smoke", out=out, quiet=True, **settings)


@pytest.fixture(scope="module")
def finished_run(tmp_path_factory):
    return smoke("tictactoe", "ppo", tmp_path_factory.mktemp("run")).folder


@pytest.fixture
def run(finished_run, tmp_path):
    return shutil.copytree(finished_run, tmp_path / "run")


@pytest.mark.slow
@pytest.mark.parametrize("game", BOARD_GAMES)
def test_ppo_leaves_a_folder_that_plays(game, tmp_path, with_reports):
    result = smoke(game, "ppo", tmp_path, history=2)
    rows = [json.loads(line) for line in (tmp_path / "metrics.jsonl").read_text().splitlines()]
    assert [row["iteration"] for row in rows] == [1, 2]
    assert {"value_loss", "entropy", "learning_rate"} < set(rows[0])
    assert "plots.png" in result.report.read_text()
    assert ("Exam" in result.report.read_text()) == (game != "gomoku")
    assert any((tmp_path / "tensorboard").iterdir())
    assert match(game, tmp_path, f"run:path={tmp_path}", games=4).forfeits == 0


@pytest.mark.slow
def test_a_finished_run_goes_on_only_with_a_larger_budget(run):
    assert smoke("tictactoe", "ppo", run).metrics["iteration"] == 2
    assert smoke("tictactoe", "ppo", run, iterations=3).metrics["iteration"] == 3


@pytest.mark.parametrize(("flags", "iterations"), [("--iterations 3", 3), ("--minutes 5 --iterations 3", 1)])
def test_only_minutes_that_are_given_cut_counted_iterations_short(flags, iterations, tmp_path, monkeypatch):
    hours = itertools.count(step=3600)
    monkeypatch.setattr("bonspiel.recipes.run.loop.time", SimpleNamespace(perf_counter=lambda: next(hours)))
    main(["train", "tictactoe", "monte-carlo", "--out", str(tmp_path), *flags.split()])
    assert len((tmp_path / "metrics.jsonl").read_text().splitlines()) == iterations


def test_other_settings_or_other_files_are_refused(run):
    before = {file: file.read_bytes() for file in run.glob("*.*")}
    for game, recipe, settings, cause in [
        ("tictactoe", "ppo", {"seed": 1}, "seed 0, not 1"),
        ("duel", "ppo", {}, "game 'tictactoe'"),
        ("tictactoe", "monte-carlo", {}, "recipe 'ppo'"),
        ("tictactoe", "ppo", {"gamma": 2}, "gamma must be"),
        ("tictactoe", "ppo", {"gama": 1}, "unknown setting"),
        ("duel", "monte-carlo", {}, "does not train"),
    ]:
        with pytest.raises(InputError, match=cause):
            smoke(game, recipe, run, **settings)
    with pytest.raises(InputError, match="something other than a run"):
        smoke("tictactoe", "ppo", run.parent)
    assert before == {file: file.read_bytes() for file in run.glob("*.*")}


@pytest.mark.slow
def test_a_full_disk_keeps_the_last_checkpoint(run, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    iterate = RECIPES["ppo"].iterate
    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(RECIPES["ppo"], "iterate", lambda *a: patch.setattr("os.fsync", full) or iterate(*a))
        smoke("tictactoe", "ppo", run, iterations=3)
    assert not list(run.glob("*.tmp"))
    assert smoke("tictactoe", "ppo", run).metrics["iteration"] == 2


def test_files_that_cannot_play_say_why(run):
    file = run / "agent.safetensors"
    weights, facts = read_arrays(file)
    with pytest.raises(InputError, match="trained on tictactoe"):
        make_agent(run, "duel")
    for change, cause in [
        ({"format": 2}, "newer"),
        ({"game": "os.system"}, "unknown game"),
        ({"game_version": 7}, "version 7"),
        ({"model": facts["model"] | {"width": 4000}}, "do not fit"),
        ({"model": {"kind": "table"}}, "damaged"),
    ]:
        write_arrays(file, weights, facts | change)
        with pytest.raises(InputError, match=cause):
            make_agent(run, "tictactoe")
    file.write_bytes(file.read_bytes()[:-9])
    with pytest.raises(InputError, match="damaged"):
        make_agent(run, "tictactoe")


@pytest.mark.parametrize("kind", ["mlp", "resnet", "study"])
def test_saved_networks_give_the_same_outputs_and_leave_the_generator_alone(kind, tmp_path):
    game, architecture = make_game("reversi:size=5"), Architecture(kind, 8, 2, ("last_move",), canonical=True)
    games, networks = random_games(game, 8, 6), [Network(game, architecture).eval() for _ in range(2)]
    planes, _ = networks[0].encode(games, games.rows)
    generator = torch.get_rng_state()
    for number, network in enumerate(networks):
        network.weights().save(tmp_path / str(number))
    loaded = [Network.from_weights(Weights.load(tmp_path / str(number))) for number in range(2)]
    assert torch.equal(generator, torch.get_rng_state())
    for network, again in zip(networks, loaded, strict=True):
        assert all(map(np.array_equal, network.predict(planes), again.predict(planes)))
    assert not np.array_equal(loaded[0].predict(planes)[0], loaded[1].predict(planes)[0])


def test_names_stay_text_in_the_report(run, tmp_path, with_reports):
    rival = shutil.copytree(run, tmp_path / "<script>$_$")
    report = smoke("tictactoe", "monte-carlo", tmp_path / "new", yardsticks=(str(rival),)).report.read_text()
    assert "&lt;script&gt;" in report
    assert "<script>" not in report


def test_masked_choices_agree_with_sb3_contribs():
    torch.manual_seed(0)
    logits, masks = torch.randn(1, 6).expand(20_000, 6), np.tile([0, 1, 1, 0, 1, 0], (20_000, 1))
    ours, theirs = MaskedChoice(6).proba_distribution(logits), MaskableCategorical(logits=logits, masks=masks)
    ours.apply_masking(masks)
    actions = ours.sample()
    assert set(actions.tolist()) == {1, 2, 4}
    assert torch.allclose(actions.bincount(minlength=6) / len(actions), theirs.probs[0], atol=0.01)
    assert torch.allclose(ours.log_prob(actions), theirs.log_prob(actions), atol=1e-6)
    assert torch.allclose(ours.entropy(), theirs.entropy(), atol=1e-6)
    assert (ours.mode() == theirs.probs.argmax(dim=1)).all()


@pytest.mark.slow
def test_self_play_ppo_learns_tictactoe(tmp_path):
    train("tictactoe", "ppo", out=tmp_path, quiet=True, iterations=22, workers=1, yardsticks=(), history=0)
    assert exam("tictactoe", tmp_path).mistake_rate < 0.15  # random play makes about 60%
    assert match("tictactoe", tmp_path, "random").score > 0.9


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_monte_carlo_ends_unbeatable(seed, tmp_path):
    train("tictactoe", "monte-carlo", out=tmp_path, seed=seed, quiet=True, yardsticks=(), history=0)
    assert exam("tictactoe", tmp_path).beatable is False


@pytest.mark.slow
def test_the_studys_monte_carlo_runs_as_a_script_and_beats_random_play(tmp_path):
    flags = "--preset", "paper", "--out", tmp_path, "--json", "--history", "0", "--yardsticks", "random"
    flags += "--evaluation-iterations", "20"
    printed = json.loads(run_python(ROOT / "recipes" / "monte_carlo.py", "tictactoe", *flags).stdout)
    assert printed["score/random"] > 0.9
    assert printed["boards_seen"] == 4520  # every unfinished position


@pytest.mark.slow
@pytest.mark.parametrize("recipe", ["ppo", "alphazero"])
def test_the_defaults_train_a_game_of_swap2(recipe, tmp_path):
    smoke("gomoku:size=6,swap2=true", recipe, tmp_path, yardsticks=())
    assert match("gomoku:size=6,swap2=true", tmp_path, "random", games=4).forfeits == 0
