"""Matches and tournaments write their games as they end, and go on from them."""

import json
import subprocess
import sys
import time
from pathlib import Path

import pytest

from bonspiel.agents import from_state
from bonspiel.arena import match, read_records, tournament
from bonspiel.envs import InputError


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


class Player:
    """It plays the first legal move, until it is interrupted."""

    __name__ = "player"

    def __init__(self, calls=float("inf")):
        self.calls_left = calls
        self.calls = 0

    def __call__(self, observation, mask):
        self.calls += 1
        if self.calls > self.calls_left:
            raise KeyboardInterrupt
        return mask.argmax() if mask is not None else [0, 0, 1]


def interrupted(run, calls, **options):
    with pytest.raises(KeyboardInterrupt):
        run(Player(calls), **options)


def files():
    return sorted(file.name for file in Path().iterdir())


RUNS = {
    "match": lambda player, **options: match("tictactoe", player, "random", games=41, **options),
    "openings": lambda player, **options: match("reversi:size=4", player, "random", games=30, **options),
    "luck": lambda player, **options: match("curling:ends=1", "random", player, games=12, opening_plies=2, **options),
    "sprt": lambda player, **options: match("tictactoe", "perfect", player, games=400, sprt=True, **options),
    "tournament": lambda player, **options: tournament("tictactoe", ["random", player, "mcts"], games=20, **options),
}


@pytest.mark.parametrize("run", RUNS.values(), ids=RUNS)
def test_a_resumed_run_ends_as_an_unbroken_one_and_plays_only_what_is_missing(run):
    unbroken = Player()
    expected = run(unbroken, record="whole.jsonl")
    interrupted(run, unbroken.calls // 3, record="games.jsonl", resume=True)
    so_far = read_records("games.jsonl")
    interrupted(run, unbroken.calls // 3, record="games.jsonl", resume=True)
    assert read_records("games.jsonl")[: len(so_far)] == so_far != read_records("games.jsonl")

    rest = Player()
    progress = []
    assert run(rest, record="games.jsonl", resume=True, on_progress=progress.append) == expected
    assert 0 < rest.calls < unbroken.calls * 2 / 3
    assert sum(progress) == len(read_records("whole.jsonl"))
    assert Path("games.jsonl").read_bytes() == Path("whole.jsonl").read_bytes()
    assert run(Player(0), record="games.jsonl", resume=True) == expected
    assert files() == ["games.jsonl", "whole.jsonl"]


@pytest.mark.parametrize(
    "damage",
    [
        lambda text: text[:-20],
        lambda text: text + '{"for',
        lambda text: text.rstrip(),
        lambda text: text + text,
        lambda text: "\ufeff" + text.replace("\n", "\r\n\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: "",
    ],
    ids=["cut off", "just begun", "no line end", "doubled", "saved on Windows", "old Mac", "empty"],
)
def test_a_file_that_was_cut_off_or_saved_again(damage):
    run = RUNS["match"]
    expected = run(Player())
    interrupted(run, 60, record="games.jsonl")
    Path("games.jsonl").write_bytes(damage(Path("games.jsonl").read_text()).encode())
    interrupted(run, 40, record="games.jsonl", resume=True)
    assert run(Player(), record="games.jsonl", resume=True) == expected
    assert read_records("games.jsonl") == expected.records


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"seed": 1}, "another match"),
        ({"games": 2}, "another match|other openings"),
        ({"games": 20}, "other openings"),
        ({"opening_plies": 2}, "other openings"),
        ({"game": "reversi:size=6"}, "games of reversi:size=4"),
        ({"first": "random", "second": "easy"}, "a game between"),
        ({"record": None}, "give that file"),
        ({"record": "notes.jsonl"}, "cannot resume"),
    ],
)
def test_another_match_is_refused_and_its_file_is_left_alone(change, cause):
    options = dict(game="reversi:size=4", first="easy", second="random", games=10, record="games.jsonl")
    match(**options)
    Path("notes.jsonl").write_text('{"my": "notes"}')
    before = {name: Path(name).read_bytes() for name in files()}
    with pytest.raises(InputError, match=cause):
        match(**options | change, resume=True)
    assert {name: Path(name).read_bytes() for name in files()} == before


def test_what_a_file_held_is_kept_until_the_new_record_is_whole():
    Path("games.jsonl").write_text("old games")
    interrupted(RUNS["match"], 0, record="games.jsonl")
    assert (files(), Path("games.jsonl").read_text()) == (["games.jsonl"], "old games")
    interrupted(RUNS["match"], 60, record="games.jsonl")
    (copy,) = Path().glob("games.jsonl.*.old")
    RUNS["match"](Player(), record="games.jsonl")
    assert (files(), copy.read_text()) == (["games.jsonl", copy.name], "old games")


def test_a_match_that_now_stops_sooner_loses_no_stored_game():
    whole = match("tictactoe", "perfect", "random", games=200, record="games.jsonl")
    assert match("tictactoe", "perfect", "random", games=200, record="games.jsonl", resume=True, sprt=True).games < 200
    assert read_records("games.jsonl") == whole.records


def test_another_format_is_resumed_from_a_file_beside_it():
    run = RUNS["openings"]
    run(Player(), record="whole.sgf")
    interrupted(run, 60, record="games.sgf")
    assert files() == ["games.sgf.unfinished.jsonl", "whole.sgf"]
    run(Player(), record="games.sgf", resume=True)
    assert (files(), Path("games.sgf").read_text()) == (["games.sgf", "whole.sgf"], Path("whole.sgf").read_text())
    with pytest.raises(InputError, match="is gone"):
        run(Player(), record="games.sgf", resume=True)


@pytest.mark.parametrize("record", ["games.jsonl", "games.sgf"])
def test_unplayed_games_are_played_on_resuming(record):
    def run(calls_before_the_outage, **options):
        calls = iter(range(calls_before_the_outage))
        player = from_state(lambda state: state.legal_actions()[next(calls) * 0], name="player")
        return match("reversi:size=4", player, "random", games=40, **options)

    with pytest.warns(UserWarning, match="left unplayed"):
        result = run(50, record=record)
    assert result.games == len(read_records(record)) == 40 - result.unplayed < 20
    assert run(1000, record=record, resume=True) == run(1000)


@pytest.mark.filterwarnings("ignore:.*left unplayed")
def test_games_that_always_fail_stop_neither_a_resume_nor_cost_the_old_file():
    def run(calls, **options):
        player = Player(calls)

        def choose(state):
            return player(None, state.action_mask()) if state.history() not in ([0], [2], [4]) else None

        return match("tictactoe", from_state(choose), "random", record="games.jsonl", **options)

    expected = run(10_000)
    assert expected.unplayed > 25
    with pytest.raises(KeyboardInterrupt):
        run(400)
    assert run(10_000, resume=True) == expected
    run(10_000)
    assert len(list(Path().glob("*.old"))) == 2


SLOW_PLAYER = """
import random, time
from bonspiel.agents import from_state

def choose(state):
    time.sleep(0.02)
    if random.random() < 0.1:
        raise ConnectionError
    return state.legal_actions()[0]

player = from_state(choose, concurrency=8, retries=5)
"""


@pytest.mark.slow
def test_a_killed_command_loses_and_doubles_no_game():
    Path("slow.py").write_text(SLOW_PLAYER)
    line = "-m bonspiel match tictactoe python:object=slow:player random --record games.jsonl --resume --json"
    file = Path("games.jsonl")
    with subprocess.Popen([sys.executable, *line.split()]) as process:
        while not (file.exists() and file.read_text().count("\n") >= 20):
            assert process.poll() is None
            time.sleep(0.01)
        process.kill()
    before = file.read_text().splitlines()[:-1]
    printed = subprocess.run([sys.executable, *line.split()], check=True, stdout=subprocess.PIPE).stdout
    assert json.loads(printed)["games"] == 200
    assert set(before) < set(file.read_text().splitlines())
    expected = match("tictactoe", Player(), "random").records
    assert [(each.seed, each.moves) for each in read_records(file)] == [(each.seed, each.moves) for each in expected]
