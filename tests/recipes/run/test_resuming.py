"""A run that is stopped and resumed equals an unbroken one, and no mishap costs it what it has learnt."""

import json
import re
import shutil
import sys

import numpy as np
import pytest
from helpers import run_python

from bonspiel import recipes
from bonspiel.agents import make_agent
from bonspiel.catalogue import catalogue
from bonspiel.cli import main
from bonspiel.envs.core import RECIPES
from bonspiel.storage.arrays import read_arrays

pytestmark = pytest.mark.slow

SMALL_GAMES = {
    "tictactoe": "tictactoe",
    "reversi": "reversi:size=4",
    "gomoku": "gomoku:size=5",
    "duel": "duel:max_plies=50",
    "curling": "curling:ends=1",
}
SELF_PLAY = "--games 1 --batch-size 16 --buffer 40 --network.depth 1 --search.simulations 2 --evaluation-sims 0"
SMALL_RUNS = {
    "monte-carlo": "--games 100",
    "td": "--games 4",
    "ppo": "--envs 8 --steps 8 --batch-size 32 --epochs 1 --network.width 16 --network.depth 1 --pool-every 1",
    "alphazero": f"{SELF_PLAY} --network.width 16 --parallel-games 2",
    "kr-dl-uct": f"{SELF_PLAY} --network.width 4 --teacher-sims 2 --supervised-iterations 1 --reuse 1",
}
EVERY_PRESET = [
    f"{SMALL_GAMES[entry['game']]} {recipe} --preset {preset}"
    for entry in catalogue()
    if entry["game"] in SMALL_GAMES
    for recipe, presets in entry["recipes"].items()
    for preset in presets
]
EVERY_NETWORK = [
    *(
        f"gomoku:size=5 {recipe} --network.kind {kind}"
        for recipe in ("ppo", "alphazero")
        for kind in ("mlp", "symmetric", "resnet", "convnet", "lines", "study")
    ),
    "reversi:size=4 alphazero --network.width 128",  # wide enough for Muon
    "gomoku:size=5 alphazero --preset expert --variants gomoku:size=6,renju=true",
    "gomoku:size=5 alphazero --kl-target 0.02",
    "curling:ends=1 ppo --grid --opponent self",
    "curling:ends=1 kr-dl-uct --network.kind planes",
    "curling:ends=1 kr-dl-uct --study-update",
    "tictactoe ppo --opponent ladder --promote-at 0 --envs 256 --exploring-starts 0.1",
]


def train(line, out):
    main(["train", *line.split(), "--out", str(out)])


def after_iterations(patch, recipe, iterations, event):
    iterate = RECIPES[recipe].iterate
    calls = []

    def counted(trainer, progress):
        calls.append(progress)
        if len(calls) == iterations + 1:
            event(trainer)
        return iterate(trainer, progress)

    patch.setattr(RECIPES[recipe], "iterate", counted)


def press_ctrl_c(_):
    raise KeyboardInterrupt


@pytest.mark.parametrize("line", EVERY_PRESET + EVERY_NETWORK)
def test_stop_and_resume_equals_an_unbroken_run(line, tmp_path, monkeypatch):
    """A stop leaves the folder as it was when an iteration began, so a copy from then stands for the stopped run."""
    monkeypatch.setattr("bonspiel.recipes.sb3.task._RANDOM_GAMES", 256)
    monkeypatch.setattr("bonspiel.recipes.selfplay.rounds._FEWEST_TRIES", 64)
    game, recipe, *flags = line.split()
    budget = "--iterations 4 --checkpoint-seconds 0 --evaluation-iterations 2 --evaluation-games 1 --history 0"
    line = f"{game} {recipe} {SMALL_RUNS[recipe]} {' '.join(flags)} {budget} --yardsticks"
    with monkeypatch.context() as patch:
        after_iterations(patch, recipe, 2, lambda _: shutil.copytree(tmp_path / "whole", tmp_path / "broken"))
        train(line, tmp_path / "whole")
    resumed = []
    recipes.train(out=tmp_path / "broken", quiet=True, callbacks=lambda iteration: resumed.append(iteration.number))
    assert resumed == [3, 4]

    for file in ("agent.safetensors", "checkpoint.safetensors"):
        whole, broken = (read_arrays(tmp_path / name / file)[0] for name in ("whole", "broken"))
        metrics = {"0"} if file.startswith("checkpoint") else set()  # which hold the times
        assert whole.keys() == broken.keys()
        assert [name for name in whole.keys() - metrics if whole[name].tobytes() != broken[name].tobytes()] == []
    assert len((tmp_path / "broken" / "metrics.jsonl").read_text().splitlines()) == 4


def strict_json(line):
    return json.loads(line, parse_constant=lambda constant: pytest.fail(f"{constant} is not JSON"))


@pytest.mark.parametrize(
    "line",
    [
        "tictactoe alphazero --learning-rate 1000 --final-learning-rate 1000 --iterations 40",
        "tictactoe ppo --learning-rate 1e9 --network.depth 8 --iterations 9",
        "curling:ends=1 ppo --learning-rate 1000 --iterations 9",
        "curling:ends=1 kr-dl-uct --learning-rate 1e6 --final-learning-rate 1e6 --iterations 9",
    ],
)
def test_a_run_that_diverges_stops_and_keeps_its_last_good_state(line, tmp_path, capsys):
    with pytest.raises(SystemExit, match="2"):
        train(f"{line} --preset smoke --checkpoint-seconds 0 --yardsticks", tmp_path)
    assert re.search("diverged.*learning rate", capsys.readouterr().err)
    assert all(map(strict_json, (tmp_path / "metrics.jsonl").read_text().splitlines()))
    for file in tmp_path.glob("*.safetensors"):
        make_agent(tmp_path, line.split()[0])
        assert "curling" in line or all(np.isfinite(each).all() for each in read_arrays(file)[0].values())


@pytest.mark.parametrize("recipe", ["ppo", "alphazero"])
def test_weights_that_turn_to_nan_replace_nothing(recipe, tmp_path, monkeypatch, capsys):
    line = f"tictactoe {recipe} --preset smoke --yardsticks random --checkpoint-seconds 0 --network.width 16"
    train(line, tmp_path)
    before = {file: file.read_bytes() for file in [*tmp_path.glob("*.safetensors"), tmp_path / "metrics.jsonl"]}
    iterate = RECIPES[recipe].iterate

    def spoiling(trainer, progress):
        metrics = iterate(trainer, progress)
        next(trainer.network.parameters()).data.fill_(np.nan)
        return metrics

    with monkeypatch.context() as patch, pytest.raises(SystemExit, match="2"):
        patch.setattr(RECIPES[recipe], "iterate", spoiling)
        train(f"{line} --iterations 9", tmp_path)
    assert "keeps iteration 2" in capsys.readouterr().err
    train(line, tmp_path)
    assert all(file.read_bytes() == content for file, content in before.items())


def test_a_run_that_saved_nothing_may_start_again_with_other_settings(tmp_path, monkeypatch):
    line = "tictactoe monte-carlo --preset smoke --yardsticks"
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        after_iterations(patch, "monte-carlo", 1, press_ctrl_c)
        train(f"{line} --discount 0.1", tmp_path)
    train(line, tmp_path)
    assert json.loads((tmp_path / "run.json").read_text())["settings"]["discount"] == 0.9


def test_an_agent_without_its_checkpoint_is_not_overwritten(stored, tmp_path, capsys):
    folder = shutil.copytree(stored / "monte-carlo", tmp_path / "run")
    (folder / "checkpoint.safetensors").unlink()
    before = {file: file.read_bytes() for file in folder.iterdir()}
    with pytest.raises(SystemExit, match="2"):
        train(json.loads((stored / "runs.json").read_text())["monte-carlo"][0], folder)
    assert re.search("no checkpoint.safetensors.*another --out", capsys.readouterr().err)
    assert before == {file: file.read_bytes() for file in folder.iterdir()}


# From the third iteration on no file may grow past 20 kB, which the events reach first.
FILLING_DISK = """
import resource, sys
from bonspiel.cli import main
from bonspiel.envs.registry import RECIPES
iterate = RECIPES["monte-carlo"].iterate
def filling(trainer, progress):
    if progress > 0.005:
        trainer.settings.__dict__["checkpoint_seconds"] = 1e9
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))
    return iterate(trainer, progress)
RECIPES["monte-carlo"].iterate = filling
main(sys.argv[1:])
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on the size of files")
@pytest.mark.parametrize(("history", "first_too_large"), [(0, "tensorboard"), (12, r"history/\d+.safetensors")])
def test_a_disk_that_fills_ends_the_run_and_it_resumes_later(history, first_too_large, tmp_path):
    line = "tictactoe monte-carlo --games 1 --checkpoint-seconds 0 --evaluation-seconds 1e9 --yardsticks"
    line += f" --history {history}"
    done = run_python("-c", FILLING_DISK, "train", *line.split(), "--iterations", 400, "--out", tmp_path, check=False)
    assert done.returncode == 2
    assert re.fullmatch(rf"error: .*too large.*{first_too_large}'\n", done.stderr)
    train(f"{line} --iterations 5", tmp_path)
    rows = map(strict_json, (tmp_path / "metrics.jsonl").read_text().splitlines())
    assert [row["iteration"] for row in rows] == [1, 2, 3, 4, 5]
