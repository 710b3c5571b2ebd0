"""A resume starts from the run's own settings, and is refused where it would be another run."""

import json
import os
import sys
import threading

import pytest
from helpers import same_weights

from bonspiel.agents import Weights, make_agent
from bonspiel.arena import match
from bonspiel.cli import main
from bonspiel.envs import InputError
from bonspiel.envs.core import RECIPES
from bonspiel.recipes import Callback, open_run, train

TD = dict(games=4, evaluation_games=2, yardsticks=(), workers=1, quiet=True)
ALPHAZERO = TD | dict(preset="smoke", history=0, network={"kind": "mlp", "width": 8, "depth": 1})


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def settings_of(run):
    return json.loads((open_run(run).folder / "run.json").read_text())["settings"]


def refused(cause, folder, **options):
    files = [file for file in folder.rglob("*") if file.is_file()]
    before = [file.read_bytes() for file in files]
    with pytest.raises(InputError, match=cause):
        train(out=folder, quiet=True, **options)
    assert [file.read_bytes() for file in folder.rglob("*") if file.is_file()] == before


@pytest.mark.parametrize(
    "resume",
    [
        lambda: main(["train", "--out", "run", "--iterations", "31"]),
        lambda: main(["train", "tictactoe", "td", "--preset", "quick", "--out", "run", "--iterations", "31"]),
        lambda: main(["train", "--config", "longer.toml", "--out", "run"]),
        lambda: train(out="run", iterations=31),
        lambda: train("tictactoe", "td", out="run", config="longer.toml"),
    ],
)
def test_only_what_is_given_changes(resume, tmp_path):
    (tmp_path / "longer.toml").write_text("iterations = 31")
    train("tictactoe", "td", out="run", iterations=30, history=100, sims=500, seed=7, **TD)
    before = settings_of("run")
    resume()
    assert settings_of("run") == before | {"iterations": 31}
    assert open_run("run").checkpoints == list(range(32))
    assert Weights.load(tmp_path / "run").sims == 500


def test_the_default_folder_resumes_too():
    train("tictactoe", "td", iterations=1, sims=9, **TD)
    assert Weights.load(train("tictactoe", "td", iterations=2, quiet=True).folder).sims == 9


def test_what_would_make_another_run_is_refused(tmp_path):
    train("tictactoe", "alphazero", out="run", **ALPHAZERO)
    (tmp_path / "other.toml").write_text("seed = 1")
    refused("seed 0, not 1", tmp_path / "run", config="other.toml")
    refused("preset 'smoke', not 'strong'", tmp_path / "run", preset="strong")
    refused("game 'tictactoe', not 'duel'", tmp_path / "run", game="duel")
    refused("recipe 'alphazero', not 'td'", tmp_path / "run", recipe="td")
    refused("holds a run with network", tmp_path / "run", network={"width": 9})
    refused("the --out of a run to resume", tmp_path / "nothing")
    assert train(out="run", iterations=3, network={"width": 8}, quiet=True).metrics["iteration"] == 3


def interrupt(_):
    raise KeyboardInterrupt


def test_a_run_that_was_stopped_before_it_saved_needs_only_its_folder():
    with pytest.raises(KeyboardInterrupt):
        train("tictactoe", "td", out="run", iterations=2, seed=3, callbacks=interrupt, **TD)
    whole = train("tictactoe", "td", out="whole", iterations=2, seed=3, **TD)
    assert same_weights(train(out="run", quiet=True).folder, whole.folder)


def test_a_resume_that_saves_nothing_stores_no_change():
    train("tictactoe", "td", out="run", iterations=2, **TD)
    before = settings_of("run")
    with pytest.raises(KeyboardInterrupt):
        train(out="run", iterations=9, sims=5, callbacks=interrupt, quiet=True)
    assert settings_of("run") == before


def first_legal(observation, mask):
    return mask.argmax()


def test_a_spec_that_runs_code_is_taken_only_when_given_again(tmp_path):
    (tmp_path / "marking_agent.py").write_text("open('imported', 'w').close()\nact = lambda _, mask: mask.argmax()")
    spec = f"python:object={tmp_path / 'marking_agent.py'}:act"
    train("tictactoe", "td", out="run", iterations=1, **TD | {"yardsticks": ["random", spec]})
    (tmp_path / "imported").unlink()
    del sys.modules["marking_agent"]
    refused("would run code.*give --yardsticks", tmp_path / "run", iterations=2)
    refused("would run code", tmp_path / "run", iterations=2, config="run")
    assert not (tmp_path / "imported").exists()
    main(["train", "--out", "run", "--iterations", "2", "--yardsticks", "random", spec])
    assert open_run("run").metrics["iteration"] == 2


@pytest.mark.parametrize(("name", "value"), [("ray", "127.0.0.1:1"), ("teacher", "gtp:command=touch ran")])
def test_a_stored_cluster_or_engine_is_not_started(name, value, tmp_path, monkeypatch):
    monkeypatch.setattr("bonspiel.recipes.selfplay.workers.RayWorkers", lambda _: pytest.fail("it was joined"))
    train("tictactoe", "alphazero", out="run", **ALPHAZERO)
    run = json.loads((tmp_path / "run" / "run.json").read_text())
    run["settings"][name] = value
    (tmp_path / "run" / "run.json").write_text(json.dumps(run))
    refused(f"would run code.*give --{name}", tmp_path / "run", iterations=3)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("make", [lambda: first_legal, lambda: make_agent("random", "tictactoe")])
def test_a_function_or_an_agent_must_be_given_again(make, tmp_path):
    train("tictactoe", "td", out="run", iterations=1, **TD | {"yardsticks": [make()]})
    refused("only the name of a function or an Agent; give yardsticks= again", tmp_path / "run", iterations=2)
    refused("give yardsticks= again", tmp_path / "copy", config="run")
    assert train(out="run", iterations=2, yardsticks=[make()], quiet=True).metrics["iteration"] == 2


def test_a_function_that_the_preset_supplies_needs_no_giving(monkeypatch):
    monkeypatch.setitem(RECIPES["td"].presets, "mine", dict(games=4, evaluation_games=2, yardsticks=[first_legal]))
    train("tictactoe", "td", preset="mine", out="run", iterations=1, quiet=True)
    assert "score/first_legal" in train(out="run", iterations=2, quiet=True).metrics


class SmallLogits(Callback):
    def loss(self, batch):
        return batch.logits.square().mean()


class SmallValues(Callback):
    def loss(self, batch):
        return batch.values.square().mean()


def test_a_loss_callback_must_be_given_again(tmp_path):
    train("tictactoe", "alphazero", out="run", callbacks=[SmallLogits(), print], **ALPHAZERO)
    refused("loss of the callback SmallLogits", tmp_path / "run", iterations=3)
    refused("loss of the callback SmallLogits", tmp_path / "run", iterations=3, callbacks=SmallValues)
    main(f"train --out run --iterations 3 --callback {__file__}:SmallLogits".split())
    assert "loss/SmallLogits" in open_run("run").metrics
    train(out="run", iterations=4, callbacks=[SmallValues, SmallLogits], quiet=True)
    refused("loss of the callback SmallValues", tmp_path / "run", iterations=5, callbacks=SmallLogits)


def test_the_files_of_a_warm_start_may_move_but_not_change(tmp_path):
    match("tictactoe", "random", "random", games=4, record="games.jsonl")
    train("tictactoe", "alphazero", out="run", warm_start="games.jsonl", **ALPHAZERO)
    (tmp_path / "games.jsonl").rename("moved.jsonl")
    refused("warm_start: cannot read games.jsonl", tmp_path / "run", iterations=3)
    match("tictactoe", "random", "random", games=4, seed=9, record="games.jsonl")
    refused("games.jsonl is not what it read", tmp_path / "run", iterations=3)
    refused("one is missing", tmp_path / "run", iterations=3, warm_start=())
    train(out="run", iterations=3, warm_start="moved.jsonl", quiet=True)
    assert train(out="run", iterations=4, quiet=True).metrics["iteration"] == 4


@pytest.mark.skipif(sys.platform == "win32", reason="needs a named pipe")
def test_a_warm_start_may_come_through_a_pipe(tmp_path):
    match("tictactoe", "random", "random", games=4, record="games.jsonl")
    os.mkfifo("pipe")
    games = (tmp_path / "games.jsonl").read_bytes()
    threading.Thread(target=(tmp_path / "pipe").write_bytes, args=[games], daemon=True).start()
    assert "loss/policy" in train("tictactoe", "alphazero", out="run", warm_start="pipe", **ALPHAZERO).metrics
