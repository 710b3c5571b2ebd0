"""Several seeds, a tracker's start and end, and the statistics and figures of a comparison."""

import csv
import itertools
import json
from pathlib import Path

import numpy as np
import pytest
from helpers import same_weights
from scipy import stats

from bonspiel.cli import main
from bonspiel.envs import InputError
from bonspiel.recipes import Callback, compare, open_run, train

SMALL = dict(games=30, iterations=2, history=0, yardsticks=(), quiet=True)
COMMAND = "train tictactoe monte-carlo --games 30 --iterations 2 --history 0 --yardsticks"


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def table_run(**options):
    return train("tictactoe", "monte-carlo", **SMALL | options)


class Tracker(Callback):
    def __init__(self):
        self.events = []

    def on_start(self, run):
        self.events.append(("start", json.loads(json.dumps(run.config))["settings"]["seed"], len(run.rows)))

    def on_iteration(self, iteration):
        self.events.append(iteration.number)

    def on_end(self, run):
        self.events.append(("end", len(run.rows), run.report and run.report.exists(), type(run.error).__name__))


def test_each_seed_is_the_run_that_it_would_be_alone(capsys):
    main(f"{COMMAND} --seeds 3 1 --json".split())
    folders = [Path(json.loads(line)["folder"]) for line in capsys.readouterr().out.splitlines()]
    assert folders == [Path(f"runs/tictactoe-monte-carlo-seeds/seed-{seed}") for seed in (3, 1)]
    in_python = table_run(seeds=range(1, 4, 2), out="python")
    assert same_weights(folders[1], in_python[0].folder)
    assert same_weights(folders[1], table_run(seed=1, out="alone").folder)
    assert not same_weights(*folders)
    assert compare("python", metric="boards_seen").groups[0].seeds == 2

    main(["train", "--out", "python", "--seeds", "1", "3", "--iterations", "3"])
    assert [len(run.rows) for run in in_python] == [3, 3]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--seeds 0 0", "all differ"),
        ("--seeds 0 -1", "seed must be"),
        ("--seeds 0 1 --seed 2", "not both"),
        ("--seeds 0 1 --out single", "holds a single run"),
    ],
)
def test_bad_seeds_are_refused_before_any_is_trained(flags, cause, capsys):
    table_run(out="single")
    with pytest.raises(SystemExit, match="2"):
        main(f"{COMMAND} {flags}".split())
    assert cause in capsys.readouterr().err
    assert not list(Path().rglob("seed-*"))
    with pytest.raises(InputError, match="a list of numbers"):
        table_run(seeds=3)


@pytest.mark.usefixtures("with_reports", "quick_reports")
def test_a_tracker_is_told_of_each_start_and_end():
    tracker = Tracker()
    table_run(seeds=[5, 6], out="runs", callbacks=iter([tracker]))
    table_run(out="runs/seed-6", iterations=3, callbacks=tracker)
    two_iterations = [1, 2, ("end", 2, True, "NoneType")]
    resumed = [("start", 6, 2), 3, ("end", 3, True, "NoneType")]
    assert tracker.events == [("start", 5, 0), *two_iterations, ("start", 6, 0), *two_iterations, *resumed]


@pytest.mark.parametrize(("error", "rows"), [(RuntimeError, 1), (KeyboardInterrupt, 0)])
def test_a_tracker_is_told_of_an_end_by_an_error(error, rows):
    def fail(_):
        raise error

    tracker = Tracker()
    with pytest.raises(error):
        table_run(out="run", callbacks=[tracker, fail])
    assert tracker.events[-1] == ("end", rows, None, error.__name__)


def runs_that_end_at(folder, values):
    for seed, value in enumerate(values):
        table_run(out=f"{folder}/{seed}", seed=seed, callbacks=lambda each, value=value: each.log("mine", value))


def test_the_statistics_over_seeds():
    ours = [1, 2, 3, 4, 5, 6, 7, 100]
    theirs = [3, 3.5, 9]
    runs_that_end_at("ours", ours)
    runs_that_end_at("theirs", theirs)
    first, second = compare({"ours": "ours", "theirs": "theirs"}, metric="mine").groups
    assert (first.iqm, first.final) == (np.mean([3, 4, 5, 6]), 16)
    assert first.beats == {"theirs": pytest.approx(stats.mannwhitneyu(ours, theirs).statistic / 24)}
    assert second.beats["ours"] == pytest.approx(1 - first.beats["theirs"])

    def middle_half(values, axis):
        return np.sort(values, axis)[..., 2:6].mean(axis)

    expected = stats.bootstrap([ours], middle_half, method="percentile", random_state=1).confidence_interval
    assert first.iqm_interval == pytest.approx(expected, rel=0.1)
    every_resample = [np.mean(each) for each in itertools.product(theirs, repeat=3)]
    assert second.iqm_interval == (min(every_resample), max(every_resample))  # each of which has a chance of 1 in 27
    assert compare("ours/0", metric="mine").groups[0].iqm_interval is None


def test_one_table_and_one_panel_with_labels_of_your_own(capsys):
    runs_that_end_at("a=1", [1, -2])
    runs_that_end_at("b", [3])
    words = ["lr=0.1, $x$=a=1", "@SUM(1)=b", "--metric", "mine", "--csv", "runs.csv", "--plot", "runs.svg"]
    main(["compare", *words, "--axis", "frames", "--ylabel", "Mine"])
    assert "lr=0.1, $x$ ends higher than @SUM(1) in 0%" in capsys.readouterr().out
    with Path("runs.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    assert [(row["group"], row["seed"], float(row["value"])) for row in rows[1::2]] == [
        ("lr=0.1, $x$", "0", 1),
        ("lr=0.1, $x$", "1", -2),
        ("'@SUM(1)", "0", 3),
    ]

    found = compare(["a=1", "_other=b"], metric="mine")
    table = pytest.importorskip("pandas").DataFrame(found.rows)
    assert list(table) == list(rows[0])
    assert table[table.run == "b/0"].frames.tolist() == [row["frames"] for row in open_run("b/0").rows]
    (panel,) = found.figure(axis="frames", xlabel="Moves", ylabel="Mine").axes
    assert (panel.get_xlabel(), panel.get_ylabel()) == ("Moves", "Mine")
    assert [text.get_text().strip() for text in panel.get_legend().get_texts()] == ["_other", "monte-carlo"]
    with pytest.raises(InputError, match="unknown axis"):
        found.figure(axis="games")
    with pytest.raises(InputError, match="also uses"):
        compare("b", metric="mine", csv="b/0/metrics.jsonl")
