import json
import os
import subprocess
import sys

import pytest
from helpers import complaints, run_python

from bonspiel.cli import COMMANDS, main


def output(capsys, line):
    main(line.split() if isinstance(line, str) else line)
    return capsys.readouterr().out


def test_list(capsys):
    entries = {entry["game"]: entry for entry in json.loads(output(capsys, "list --json"))}
    assert entries["reversi"]["options"]["size"]["default"] == "8"
    assert "perfect" in entries["duel"]["agents"]
    assert "perfect" not in entries["gomoku"]["agents"]
    assert "monte-carlo" in entries["tictactoe"]["recipes"]
    assert "alphabeta:depth=4" in output(capsys, "list")


def test_match(capsys):
    result = json.loads(output(capsys, "match curling:ends=1 rules random --games 10 --json"))
    assert {"games", "wins", "draws", "losses", "forfeits", "score", "interval"} < set(result)
    assert result["interval"][0] < result["score"] <= result["interval"][1]
    repeating = output(capsys, "match reversi:size=4 perfect perfect --games 8 --opening-plies 0")
    assert "stopped after 2 games, since the other 6 would repeat them" in repeating


def test_tournament(capsys, tmp_path):
    files = f"--plot {tmp_path}/elo.svg --record {tmp_path}/games.jsonl"
    assert "Elo" in output(capsys, f"tournament tictactoe random perfect mcts --games 10 {files}")
    assert len((tmp_path / "games.jsonl").read_text().splitlines()) == 30
    assert "perfect" in (tmp_path / "elo.svg").read_text()


def test_analyse_takes_a_position_that_starts_with_a_dash(capsys):
    verdict = json.loads(output(capsys, ["analyse", "tictactoe", "--position", "---XX-OO- X", "--json"]))
    assert (verdict["best"], verdict["value"], verdict["plies"]) == ("c2", 1, 1)


@pytest.mark.slow
def test_exam(capsys):
    assert json.loads(output(capsys, "exam tictactoe random --json"))["beatable"] is True
    assert "cannot be beaten" in output(capsys, "exam tictactoe minimax --positions 20")


def test_train(capsys, tmp_path):
    printed = output(capsys, f"train tictactoe monte-carlo --preset smoke --seed 3 --out {tmp_path}")
    assert str(tmp_path / "report.html") in printed
    assert json.loads((tmp_path / "run.json").read_text())["settings"]["seed"] == 3


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("fly", "match"),
        ("match chess random random", "tictactoe"),
        ("match duel random nobody", "alphabeta"),
        ("match duel random random --games 0", "games"),
        ("match duel random random --games many", "many"),
        ("match duel random random --seed -1", "seed"),
        ("match duel random random --record /no/such/folder/file", "folder"),
        ("match duel random random --openings missing.txt", "missing.txt"),
        ("match reversi perfect random", "at most 26"),
        ("tournament duel random", "two agents"),
        ("analyse reversi --moves a1", "a1"),
        ("exam gomoku random", "no exam"),
        ("engine duel random", "no tournament protocol"),
        ("train duel", "RECIPE"),
        ("train duel magic", "ppo"),
        ("train duel ppo --preset magic", "quick"),
        ("train duel ppo --minutes -1", "minutes"),
        ("train duel ppo --iterations -1", "iterations"),
        ("train duel ppo --device abacus", "abacus"),
    ],
)
def test_bad_input_exits_2_with_its_cause(capsys, line, cause):
    with pytest.raises(SystemExit) as exit:
        main(line.split())
    printed = capsys.readouterr()
    assert (exit.value.code, printed.out) == (2, "")
    assert cause in printed.err
    assert "Traceback" not in printed.err


@pytest.mark.slow
@pytest.mark.parametrize("line", ["--help", "match --help", "list"])
def test_a_reader_that_leaves_early_is_no_error(line):
    reading, writing = os.pipe()
    os.close(reading)
    command = [sys.executable, "-m", "bonspiel", *line.split()]
    done = subprocess.run(command, stdout=writing, stderr=subprocess.PIPE, check=False)
    os.close(writing)
    assert (done.returncode, complaints(done.stderr)) == (141, [])


@pytest.mark.parametrize(
    "line", [*(name for name in COMMANDS if name != "train"), "train duel ppo", "train duel alphazero"]
)
def test_help_names_its_arguments(capsys, line):
    with pytest.raises(SystemExit, match="0"):
        main([*line.split(), "--help"])
    printed = capsys.readouterr().out
    assert "usage" in printed
    assert "STR" not in printed


def test_no_value_is_minus_zero(capsys):
    position = '{"shot": 15, "end": 1, "score": [1, 0]}'
    line = ["analyse", "curling:ends=2,noise=0", "--agent", "kr-uct", "--position", position]
    assert "value +0 " in output(capsys, line)
    assert '"value": 0.0' in output(capsys, [*line, "--json"])


def test_a_name_that_the_output_cannot_encode_is_escaped(tmp_path):
    file = tmp_path / "games.csv"
    file.write_text("black_player,white_player,moves\nZoë,Bob,f5d6\n", encoding="utf-8")
    done = run_python("-m", "bonspiel", "replay", file, "--game", "reversi", PYTHONIOENCODING="ascii")
    assert r"Zo\xeb" in done.stdout
