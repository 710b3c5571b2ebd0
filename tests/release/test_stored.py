"""What users stored with a released version opens, plays as it did, and resumes. Never rewrite the archives."""

import json
import shutil

import pytest

from bonspiel.arena import analyse, read_records
from bonspiel.cli import main

EACH_RECIPE = ["monte-carlo", "ppo", "ppo-curling", "alphazero", "kr-dl-uct"]
OTHER_NETWORKS = [
    *("ppo-resnet", "ppo-ladder", "ppo-grid"),
    *("alphazero-convnet", "alphazero-study", "alphazero-duel-ownership"),
    "kr-dl-uct-planes",
]


def facts_of(name, stored):
    if name in OTHER_NETWORKS:
        return json.loads((stored / "runs-5238517.json").read_text())[name]
    arguments, best, value = json.loads((stored / "runs.json").read_text())[name]
    return {"arguments": arguments, "moves": None, "best": best, "value": value}


@pytest.mark.parametrize("name", EACH_RECIPE + OTHER_NETWORKS)
def test_a_stored_run_plays_as_it_did_and_resumes(name, stored, tmp_path):
    facts, folder = facts_of(name, stored), shutil.copytree(stored / name, tmp_path / name)
    (verdict,) = analyse(facts["arguments"].split()[0], f"run:sims=0,path={folder}", moves=facts["moves"])
    assert verdict.value == pytest.approx(facts["value"], abs=1e-4)
    if name != "alphazero":  # Reversi's four first moves are mirror images, so that rounding picks the best
        assert verdict.best == pytest.approx(facts["best"], abs=1e-4)
    before = (folder / "metrics.jsonl").read_text()
    main(
        ["train", *facts["arguments"].replace("--iterations 2", "").split(), "--iterations", "3", "--out", str(folder)]
    )
    after = (folder / "metrics.jsonl").read_text()
    assert after.startswith(before)
    assert after.count("\n") == 3


def test_stored_records_replay(stored):
    records = read_records(stored / "games.jsonl")
    assert [each.game.partition(":")[0] for each in records] == ["tictactoe", "reversi", "gomoku", "duel", "curling"]
    assert all(each.ending != "none" for each in records)


def test_stored_records_of_every_kind_replay_whole(stored):
    """From a position, forfeited, unfinished, with options, and from a curling server's log."""
    file = stored / "games-5238517.jsonl"
    written = [json.loads(line) for line in file.read_text().splitlines()]
    assert [json.loads(json.dumps(each.to_json())) for each in read_records(file)] == written
    assert len(written) == 5
