"""Callbacks, `init`, the history, files of settings, and comparisons."""

import json
import shutil
from unittest.mock import Mock

import numpy as np
import pytest
from helpers import random_games, same_weights
from scipy import stats

from bonspiel.agents import Weights, make_agent
from bonspiel.arena import tournament
from bonspiel.cli import main
from bonspiel.envs import InputError
from bonspiel.recipes import Callback, compare, open_run, rate_history, train
from bonspiel.recipes.run.folder import read_description

SMALL = dict(preset="smoke", yardsticks=("random",), quiet=True, workers=1)
TINY_CURLING = dict(network={"width": 8}, evaluation_games=2)


def table_run(out, **settings):
    return train("tictactoe", "monte-carlo", out=out, quiet=True, **dict(games=300, iterations=4, history=0) | settings)


def stop_at_three(iteration):
    iteration.log("mine/square", iteration.number**2)
    if iteration.number == 3:
        iteration.stop()


def test_a_callback_logs_and_stops_and_the_run_resumes(tmp_path):
    seen = []
    options = dict(iterations=5, evaluation_seconds=1000)
    run = table_run(
        tmp_path / "a", callbacks=[stop_at_three, lambda each: seen.append(each.metrics["mine/square"])], **options
    )
    assert [row["mine/square"] for row in run.rows] == seen == [1, 4, 9]
    assert ["score/perfect" in row for row in run.rows] == [False, False, True]
    assert len(table_run(tmp_path / "a", **options).rows) == 5
    assert same_weights(tmp_path / "a", table_run(tmp_path / "b", **options).folder)
    main(f"train tictactoe monte-carlo --games 9 --callback {__file__}:stop_at_three --out {tmp_path / 'c'}".split())
    assert open_run(tmp_path / "c").metrics["mine/square"] == 9


def test_a_logged_metric_gets_a_panel_in_the_report(tmp_path, with_reports, monkeypatch):
    figures = []
    monkeypatch.setattr("bonspiel.recipes.run.report.save_figure", lambda figure, *_, **__: figures.append(figure))
    table_run(tmp_path, callbacks=stop_at_three)
    panels = {axes.get_title(): axes for axes in figures[0].axes}
    assert list(panels["Mine"].lines[0].get_ydata()) == [1, 4, 9]


@pytest.mark.parametrize(("name", "value"), [("seconds", 1), ("score/me", 1), ("mine", np.nan), ("mine", "high")])
def test_a_fault_in_a_callback_loses_no_work(name, value, tmp_path):
    with pytest.raises(InputError, match="cannot log"):
        table_run(tmp_path, callbacks=lambda each: each.number == 3 and each.log(name, value))
    seen = []
    table_run(tmp_path, callbacks=lambda each: seen.append(each.number))
    assert seen == [4]


class Favours(Callback):
    """Pulls the policy to the last action."""

    def __init__(self, weight):
        self.weight = weight

    def loss(self, batch):
        assert len(batch.inputs) == len(batch.masks) == len(batch.values) == len(next(iter(batch.targets.values())))
        return {"favour": -self.weight * batch.logits.log_softmax(dim=1)[:, -1].mean()}


@pytest.mark.parametrize(
    ("spec", "recipe", "settings"),
    [
        ("tictactoe", "ppo", {}),
        ("tictactoe", "alphazero", {"reuse": 6, "evaluation_sims": 0}),
        pytest.param("curling:ends=1", "kr-dl-uct", TINY_CURLING, marks=pytest.mark.slow),
    ],
)
def test_an_added_loss_is_minimised_and_one_of_zero_changes_nothing(spec, recipe, settings, tmp_path):
    options = (
        SMALL
        | dict(iterations=6, history=0, yardsticks=(), network={"kind": "mlp", "width": 16}, batch_size=16)
        | settings
    )
    plain, zero, pulled = (
        train(
            spec, recipe, out=tmp_path / str(weight), callbacks=[] if weight is None else [Favours(weight)], **options
        )
        for weight in (None, 0, 50)
    )
    assert same_weights(plain.folder, zero.folder)
    assert 0 <= pulled.metrics["loss/favour"] < 0.9 * pulled.rows[0]["loss/favour"]


def test_a_loss_that_cannot_be_used_is_refused(tmp_path):
    class Wide(Callback):
        def loss(self, batch):
            return batch.values

    with pytest.raises(InputError, match="no gradient steps"):
        table_run(tmp_path / "a", callbacks=Favours(1))
    with pytest.raises(InputError, match="Wide must be a scalar tensor"):
        train("tictactoe", "ppo", out=tmp_path / "b", callbacks=Wide, **SMALL)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("spec", "recipe"),
    [("gomoku:size=6", "alphazero"), ("gomoku:size=6", "ppo"), ("reversi", "ppo"), ("curling:ends=1", "kr-dl-uct")],
)
def test_a_run_starts_as_the_shipped_agent(spec, recipe, tmp_path):
    run = train(spec, recipe, init="pretrained", out=tmp_path, iterations=1, **SMALL | {"yardsticks": ()})
    first, shipped = (
        make_agent(each, spec).guide().exportable().weights()
        for each in (f"run:checkpoint=0,path={tmp_path}", "pretrained")
    )
    assert first.model == shipped.model
    assert all(np.array_equal(first.arrays[name], array) for name, array in shipped.arrays.items())
    assert not all(np.array_equal(first.arrays[name], array) for name, array in Weights.load(run.folder).arrays.items())


def test_a_run_from_another_resumes_when_that_is_gone(tmp_path):
    source = train("tictactoe", "ppo", out=tmp_path / "source", network={"width": 24}, **SMALL)
    options = SMALL | dict(init=f"run:checkpoint=1,path={source.folder}", out=tmp_path / "run")
    with pytest.raises(InputError, match=r"cannot start from .* \(24, 18\) there and \(8, 18\) here"):
        train("tictactoe", "alphazero", network={"width": 8}, **options)
    assert not (tmp_path / "run").exists()
    train("tictactoe", "alphazero", **options)
    shutil.rmtree(source.folder)
    assert len(train("tictactoe", "alphazero", iterations=3, **options).rows) == 3
    with pytest.raises(InputError, match="holds a run with init"):
        train("tictactoe", "alphazero", **options | dict(init="pretrained"))


def test_the_weights_to_start_from_are_read_once(tmp_path, monkeypatch):
    source = train("tictactoe", "td", out=tmp_path / "source", **SMALL)
    monkeypatch.setattr(Weights, "load", Mock(wraps=Weights.load))
    train("tictactoe", "td", out=tmp_path / "run", init=source.folder, **SMALL)
    Weights.load.assert_called_once_with(source.folder)


def test_a_run_that_was_stopped_before_it_saved_starts_from_its_weights_again(tmp_path):
    def interrupt(_):
        raise KeyboardInterrupt

    options = SMALL | dict(init=train("tictactoe", "td", out=tmp_path / "source", **SMALL).folder)
    with pytest.raises(KeyboardInterrupt):
        train("tictactoe", "td", out=tmp_path / "run", callbacks=interrupt, **options)
    whole = train("tictactoe", "td", out=tmp_path / "whole", **options)
    assert same_weights(train(out=tmp_path / "run", quiet=True).folder, whole.folder)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (
            "reversi:size=6 alphazero --init pretrained",
            "network for reversi does not fit this run's for reversi:size=6",
        ),
        ("reversi alphazero --init alphabeta", "neither `pretrained`"),
        ("reversi alphazero --init python:object=os:abort", "neither `pretrained`"),
        ("tictactoe monte-carlo --init pretrained", "no network"),
        ("curling ppo --init pretrained", "does not fit"),
    ],
)
def test_a_start_that_cannot_work_is_refused(line, cause, tmp_path, capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["train", *line.split(), "--out", str(tmp_path / "run")])
    assert cause in capsys.readouterr().err
    assert not (tmp_path / "run").exists()


def test_the_history_is_thinned_plays_and_is_rated(tmp_path, with_reports):
    options, agents = dict(games=40, history=6, evaluation_seconds=1000), {}
    table_run(tmp_path, iterations=7, **options)
    run = table_run(
        tmp_path, iterations=37, callbacks=lambda each: agents.update({each.number: each.agent()}), **options
    )
    assert run.checkpoints == [each.iteration for each in run.ratings] == [0, 8, 16, 24, 32, 37]
    games = random_games("tictactoe", 100, 3)
    for number in run.checkpoints[1:]:
        games.seed(0)
        moves = make_agent(f"run:checkpoint={number},path={tmp_path}", "tictactoe").act(games, games.rows)
        games.seed(0)
        assert np.array_equal(moves, agents[number].act(games, games.rows))
    first, *_, last = rate_history(run, games=400)
    assert first.interval[0] < first.elo == 0 < first.interval[1] < last.interval[0] < last.elo
    direct = tournament("tictactoe", [run, f"run:checkpoint=0,path={tmp_path}"], games=2000, opening_plies=2)
    assert last.elo == pytest.approx(2 * direct.ratings[0].elo, rel=0.2)
    assert f"{run.ratings[-1].elo:.0f} ± " in run.report.read_text()
    with pytest.raises(InputError, match="has kept 0, 8, 16, 24, 32, 37"):
        make_agent(f"run:checkpoint=7,path={tmp_path}", "tictactoe")


def test_agents_from_after_the_last_checkpoint_are_forgotten(tmp_path):
    def interrupt(iteration):
        if iteration.number == 6:
            raise KeyboardInterrupt

    table_run(tmp_path, iterations=2, history=20)
    with pytest.raises(KeyboardInterrupt):
        table_run(tmp_path, iterations=9, history=20, callbacks=interrupt)
    assert table_run(tmp_path, iterations=3, history=20).checkpoints == [0, 1, 2, 3]


TOML = """game = "tictactoe"
recipe = "ppo"
preset = "smoke"
batch_size = 64
seed = 3
yardsticks = ["random"]

[network]
width = 8
"""


def settings_of(run):
    return json.loads((run / "run.json").read_text())["settings"]


@pytest.mark.parametrize(
    "text",
    [
        TOML,
        "\ufeff# Mine\r\n\r\n" + TOML.replace("batch_size", "Batch-Size").replace("ppo", "PPO").replace("\n", "\r\n"),
    ],
)
def test_a_toml_file_and_a_run_json_repeat_a_run_and_flags_come_last(text, tmp_path):
    (tmp_path / "mine.toml").write_bytes(text.encode())
    main(f"train --config {tmp_path / 'mine.toml'} --seed 4 --network.depth 1 --out {tmp_path / 'a'}".split())
    settings = settings_of(tmp_path / "a")
    assert (settings["batch_size"], settings["seed"], settings["envs"]) == (64, 4, 32)
    assert (settings["network"]["width"], settings["network"]["depth"]) == (8, 1)
    main(f"train tictactoe ppo --config {tmp_path / 'a' / 'run.json'} --out {tmp_path / 'b'}".split())
    train(config=tmp_path / "mine.toml", seed=4, network={"depth": 1}, out=tmp_path / "c", quiet=True)
    for other in "bc":
        assert settings_of(tmp_path / other) == settings
        assert same_weights(tmp_path / "a", tmp_path / other)


@pytest.mark.slow
def test_the_run_json_of_an_old_run_is_a_config(stored, tmp_path):
    run = train(config=stored / "ppo-ladder", out=tmp_path, quiet=True)
    assert settings_of(run.folder) == read_description(stored / "ppo-ladder")["settings"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('yardsticks = ["random", "python:object=os:abort"]', "would run code; if you trust that, give --yardsticks"),
        ('opponent = "mine= PYTHON: Object=os:abort"', "would run code"),
        ('{"format": 1, "settings": {"ladder": ["sb3:path=model.zip"]}}', "would run code"),
        ('opponent = "gtp:command=true"', "would run code"),
        ('opponent = "onnx:wrappers=os:abort,path=x"', "would run code"),
        ('ray = "127.0.0.1:1"', "would run code"),
        ('callback = "os:abort"', "unknown setting 'callback'"),
        ("batch_size = 0", "mine.toml: batch_size must be"),
        ("", "holds no settings"),
        ("network = 3", "network must be"),
        ("batch_size = 2\nbatch-size = 4", "set twice"),
        ("My settings\nseed = 1", "line 1"),
        ('recipe = "alphazero"', "is for the recipe alphazero"),
        ('{"format": 2}', "newer Bonspiel"),
        pytest.param("seed = " + "[" * 9000, "neither TOML", id="deep"),
        pytest.param("#" * 70000, "limit of 64 kB", id="large"),
    ],
)
def test_a_bad_file_is_refused_and_none_runs_code(text, cause, tmp_path, capsys):
    (tmp_path / "mine.toml").write_text(text)
    with pytest.raises(SystemExit, match="2"):
        main(f"train reversi ppo --config {tmp_path / 'mine.toml'} --out {tmp_path / 'run'}".split())
    assert cause in capsys.readouterr().err
    assert not (tmp_path / "run").exists()


def first_legal(observation, mask):
    return mask.argmax()


def test_a_spec_that_runs_code_can_be_given_again_as_a_flag(tmp_path):
    flags = ["--yardsticks", f"python:object={__file__}:first_legal", "--games", "9"]
    main(["train", "tictactoe", "monte-carlo", "--preset", "smoke", *flags, "--out", str(tmp_path / "a")])
    main(["train", "--config", str(tmp_path / "a"), *flags, "--out", str(tmp_path / "b")])
    assert same_weights(tmp_path / "a", tmp_path / "b")


def test_compare_groups_seeds_with_students_interval(tmp_path, capsys):
    runs = {
        (games, seed): table_run(tmp_path / f"{games}-{seed}", games=games, seed=seed)
        for games, seed in [(30, 0), (30, 1), (30, 2), (900, 0)]
    }
    with (tmp_path / "900-0" / "metrics.jsonl").open("a") as file:
        file.write('{"iteration": 5, "sec')
    main(
        [
            "compare",
            str(tmp_path),
            str(tmp_path / "30-0"),
            "--metric",
            "score/random",
            "--plot",
            str(tmp_path / "plot.svg"),
            "--json",
        ]
    )
    few, many = json.loads(capsys.readouterr().out)["groups"]
    finals = [runs[30, seed].metrics["score/random"] for seed in range(3)]
    assert (few["label"], many["label"], many["interval"]) == ("monte-carlo games=30", "monte-carlo games=900", None)
    assert few["interval"] == pytest.approx(stats.ttest_1samp(finals, 0).confidence_interval())
    assert "frames" in (tmp_path / "plot.svg").read_text()

    found = compare({"_mine $": list(runs.values())[:3]}, metric="frames")
    assert found.groups[0].curves["frames"].mean == pytest.approx(found.groups[0].curves["frames"].at)
    assert "_mine \\$ (3)" in found.figure().legends[0].get_texts()[0].get_text()
    assert compare(tmp_path).metric == "score/perfect"
    for arguments, cause in [
        (dict(runs=[tmp_path], metric="elo"), "choose a --metric from"),
        (dict(runs=[tmp_path / "none"]), "not a run folder"),
        (dict(runs=[]), "at least one"),
    ]:
        with pytest.raises(InputError, match=cause):
            compare(**arguments)


def test_runs_of_one_seed_are_one_sample(tmp_path):
    first, second = (table_run(tmp_path / str(seed), games=30, seed=seed) for seed in (0, 1))
    again = table_run(tmp_path / "again", games=30, seed=0)
    (alone,) = compare([first, again], metric="boards_seen").groups
    assert (len(alone.runs), alone.seeds, alone.interval) == (2, 1, None)
    assert np.isnan(alone.curves["frames"].low).all()

    (two,) = compare([first, second], metric="boards_seen").groups
    for runs in ([first, again, second], {"mine": [first, again, second]}):
        (three,) = compare(runs, metric="boards_seen").groups
        assert (three.seeds, three.final, three.interval) == (2, two.final, two.interval)
        assert np.array_equal(three.curves["frames"].high, two.curves["frames"].high)


@pytest.mark.parametrize("metric", ["score/random", "wins/random", "training_wins", "loss"])
def test_the_interval_of_a_share_stays_between_zero_and_one(metric, tmp_path):
    for seed, value in enumerate([0.2, 0.6]):
        run = table_run(tmp_path / str(seed), seed=seed, iterations=1, yardsticks=())
        (run.folder / "metrics.jsonl").write_text(json.dumps(run.metrics | {metric: value}))
    (group,) = compare(tmp_path, metric=metric).groups
    expected = stats.ttest_1samp([0.2, 0.6], 0).confidence_interval() if metric == "loss" else (0, 1)
    assert group.interval == pytest.approx(expected)
    for curve in group.curves.values():
        assert (*curve.low, *curve.high) == pytest.approx(expected)


def test_a_run_with_an_added_loss_is_in_a_group_of_its_own(tmp_path):
    for seed, callbacks in enumerate([[], [Favours(1)]]):
        train("tictactoe", "ppo", out=tmp_path / str(seed), seed=seed, history=0, callbacks=callbacks, **SMALL)
    assert [each.label for each in compare(tmp_path).groups] == ["ppo losses=[]", 'ppo losses=["Favours"]']


def test_runs_that_counted_no_frames_compare_by_time(stored):
    with pytest.warns(UserWarning, match="did not count its frames"):
        found = compare([stored / "alphazero", stored / "ppo"], metric="entropy")
    assert [list(each.curves) for each in found.groups] == [["minutes"], ["minutes", "frames"]]
