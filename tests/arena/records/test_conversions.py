"""What a record keeps on its way from one format to another, and what it leaves behind."""

import itertools
import json
import struct
from dataclasses import replace

import numpy as np
import pytest
from helpers import DATA

from bonspiel.agents import named
from bonspiel.arena import Record, collect, match, read_records, replay, write_records
from bonspiel.arena.records.dates import parse_date
from bonspiel.arena.records.names import shareable_name, shareable_names, shareable_players
from bonspiel.arena.records.results import StatedResult
from bonspiel.cli import main
from bonspiel.envs import InputError, make_game
from bonspiel.recipes.selfplay.warm_start import board_samples, replays_for

pytestmark = pytest.mark.filterwarnings("error")

SUFFIXES = [".jsonl", ".sgf", ".pgn", ".ggf"]
BOARD = "BO[8 " + "-" * 27 + "O*------*O" + "-" * 27 + " *]"
WIPEOUT = ["e6", "f4", "e3", "f6", "g5", "d6", "e7", "f5", "c5"]


def as_ggf(tags, moves=("f5", "d6")):
    listed = "".join(f"{'BW'[ply % 2]}[{move}]" for ply, move in enumerate(moves))
    return f"(;GM[Othello]{tags}{BOARD}{listed};)\n"


def as_sgf(tags, moves=("f5", "d6")):
    listed = "".join(f";{'BW'[ply % 2]}[{move}]" for ply, move in enumerate(moves))
    return f"(;GM[2]{tags}{listed})\n"


def as_wthor(discs, moves):
    squares = bytes(10 * int(move[1]) + ord(move[0]) - 96 for move in moves)
    return struct.pack("<4xI2xHB3x2xHHBx60s", 1, 1997, 8, 1, 2, discs, squares)


@pytest.mark.parametrize(
    ("name", "text", "result", "date"),
    [
        ("a.sgf", as_sgf("RE[B+R]DT[2021.01.02 10:00:00]"), (0, "resignation", None), "2021-01-02"),
        ("a.sgf", as_sgf("RE[W+Resign]DT[1996-05-06,07]"), (1, "resignation", None), "1996-05-06"),
        ("a.sgf", as_sgf("RE[W+T]DT[2021-03]"), (1, "time", None), "2021-03"),
        ("a.sgf", as_sgf("RE[W+1]TE[White win by time forfeit]"), (1, "time", None), None),
        ("a.sgf", as_sgf("RE[B+F]"), (0, "forfeit", None), None),
        ("a.sgf", as_sgf("RE[W+1]"), (1, None, 1), None),
        ("a.sgf", as_sgf("RE[0]DT[early spring]"), (None, None, None), "early spring"),
        (
            "a.ggf",
            as_ggf("PC[GGS/os]DT[2009.07.01_02:52:45.MDT]RE[-64.000:r]"),
            (1, "resignation", None),
            "2009-07-01",
        ),
        ("a.ggf", as_ggf("DT[940606712]RE[+64.00:t]"), (0, "time", None), "1999-10-22"),
        ("a.ggf", as_ggf("DT[2000-4-16 11:13 EST]RE[+12.00]"), (0, None, 12), "2000-04-16"),
        ("a.ggf", as_ggf("RE[-64.00:t]", WIPEOUT), (1, "time", None), None),
        ("a.pgn", '[Date "2025.??.??"][Result "20-44"]\n1. f5 d6\n', (1, None, 24), "2025"),
        ("a.pgn", '[Date "????.??.??"][Termination "time forfeit"]\n1. f5 d6 0-64\n', (1, "time", None), None),
        ("a.wtb", as_wthor(40, ["f5", "d6"]), (0, None, 16), "1997"),
    ],
)
def test_the_result_and_the_date_survive_every_conversion(name, text, result, date, tmp_path):
    (file := tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    (record,) = read_records(file)
    assert (record.result, record.date) == (StatedResult(*result), date)
    for first, second in itertools.permutations(SUFFIXES, 2):
        write_records(tmp_path / f"one{first}", [record])
        write_records(tmp_path / f"two{second}", read_records(tmp_path / f"one{first}"))
        assert read_records(tmp_path / f"two{second}") == [record]


@pytest.mark.parametrize(
    ("suffix", "parts"),
    [
        (".sgf", ["RE[W+R]", "DT[2009-07-01]"]),
        (".ggf", ["RE[-12.000:r]", "DT[2009.07.01]"]),
        (".pgn", ['[Result "26-38"]', '[Termination "resignation"]', '[Date "2009.07.01"]']),
        (".jsonl", ['"result": {"winner": 1, "reason": "resignation", "margin": 12}', '"winner": null']),
    ],
)
def test_a_resignation_is_written_in_each_formats_own_words(suffix, parts, tmp_path, capsys):
    (tmp_path / "a.ggf").write_text(as_ggf("DT[2009.07.01_02:52:45.MDT]RE[-12.00:r]"))
    main(["replay", str(tmp_path / "a.ggf"), "--out", str(out := tmp_path / f"b{suffix}")])
    assert "recorded as player 1 wins by 12 (resignation)" in capsys.readouterr().out
    assert all(part in out.read_text() for part in parts)


@pytest.mark.parametrize(("last_line", "result"), [("0,Renju", StatedResult(None)), ("1,Renju", StatedResult(0))])
def test_gomocups_verdict_and_opening_are_kept(last_line, result, tmp_path):
    (tmp_path / "a.psq").write_text(f"Piskvorky 15x15, 11:11, 0\n8,8,0\n8,9,0\n9,9,120\nA\nB\n-1\n{last_line}\n")
    write_records(tmp_path / "a.sgf", read_records(tmp_path / "a.psq"))
    (record,) = read_records(tmp_path / "a.sgf")
    assert (record.result, record.opening) == (result, 2)


def test_a_curling_log_keeps_a_concession_and_its_date(tmp_path):
    lines = (DATA / "game_fcv1_rulebased.dcl2").read_text().splitlines()
    updates = [number for number, line in enumerate(lines) if '"cmd":"update"' in line]
    last = json.loads(lines[updates[3]])
    last["log"]["last_move"]["actual_move"] = {"type": "concede"}
    last["log"]["state"]["game_result"] = {"winner": "team1", "reason": "concede"}
    (tmp_path / "a.dcl2").write_text("\n".join([*lines[: updates[3]], json.dumps(last)]))
    (record,) = read_records(tmp_path / "a.dcl2")
    assert (len(record.moves), record.result) == (2, StatedResult(1, "resignation"))
    assert record.date == json.loads(lines[0])["log"]["date_time"][:10]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.pgn", f'[Result "0-64"]\n{" ".join(WIPEOUT)}'),
        ("a.pgn", f'[Result "40-24"]\n{" ".join(WIPEOUT)}'),
        ("a.pgn", f'[Event "e"]\n{" ".join(WIPEOUT)} 1/2-1/2'),
        ("a.sgf", as_sgf("RE[W+R]", WIPEOUT)),
        ("a.sgf", as_sgf("RE[B+2]", WIPEOUT)),
        ("a.ggf", as_ggf("RE[-64.000]", WIPEOUT)),
        ("a.wtb", as_wthor(10, WIPEOUT)),
    ],
)
def test_a_result_that_contradicts_the_board_gets_a_warning(name, text, tmp_path):
    (file := tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    with pytest.warns(UserWarning, match=f"{name}, game 1: its result is .* give 'player 0 wins by 64'"):
        (record,) = read_records(file)
    assert record.winner == 0


@pytest.mark.parametrize("score", ["64-0", "13-0", "1-0", "*"])
def test_a_result_that_the_board_shows_adds_nothing(score, tmp_path):
    (tmp_path / "a.pgn").write_text(f'[Result "{score}"]\n{" ".join(WIPEOUT)}')
    assert read_records(tmp_path / "a.pgn")[0].result is None


def test_a_date_that_could_be_read_two_ways_stays_as_it_is():
    assert parse_date("01/02/2024") == "01/02/2024"


@pytest.mark.parametrize(
    "fields",
    [{"opening": -1}, {"opening": "x"}, {"date": 5}, {"result": "B+R"}, {"result": {"winner": 2}}],
)
def test_a_wrong_opening_date_or_result_is_refused(fields):
    with pytest.raises(InputError, match=next(iter(fields)) + "|not a game record"):
        Record.from_json({"format": 1, "game": "reversi", **fields}).replay()


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_nothing_learns_the_moves_of_an_opening(suffix, tmp_path):
    file = tmp_path / f"games{suffix}"
    fresh = collect("reversi:size=4", "random", games=4, opening_plies=3, record=file)
    played = list(replay(file))
    assert [each.record.opening for each in played] == [3] * 4
    chosen = np.concatenate([each.actions[3:] for each in played])
    assert np.array_equal(fresh.actions, chosen)
    assert np.array_equal(collect("reversi:size=4", records=file).actions, chosen)
    game = make_game("reversi:size=4")
    policies = np.concatenate([each[1] for each in board_samples(game, replays_for(game, [file]))])
    assert np.array_equal(policies.argmax(axis=1), chosen)


def test_an_opening_in_sgf_counts_the_passes_that_are_left_out(tmp_path):
    moves = ["B[d3]", "W[c3]", "B[b3]", "W[b2]", "B[f5]", "W[a3]", "B[a1]", "W[c1]", "W[e3]"]
    (tmp_path / "a.sgf").write_text("(;GM[2]" + "".join(f";{move}C[opening move]" for move in moves) + ")")
    assert read_records(tmp_path / "a.sgf")[0].opening == 10


@pytest.mark.parametrize(
    ("name", "shared"),
    [
        ("runs/demo", "demo"),
        ("/home/me/my runs/demo/", "demo"),
        ("run:sims=0,checkpoint=3,path=~/runs/demo", "demo at 3 (sims=0)"),
        ("sb3:path=C:\\Users\\me\\model.zip", "model.zip"),
        ("gtp:command=/home/me/edax --key secret", "gtp edax"),
        ('nboard:depth=6,command="/home/me/my engines/edax" -n 1', "nboard edax (depth=6)"),
        ("mine:weights=/home/me/a.pt", "mine (weights=a.pt)"),
        ("python:object=/home/me/bots.py:greedy", "greedy"),
        *((name, name) for name in ("alphabeta:depth=4", "AC/DC", "n/a", "Ann / Bob", "")),
    ],
)
def test_a_shared_name_has_no_folder_or_command(name, shared):
    assert shareable_name(name) == shared
    assert shareable_players((name, shared + "x")) == (shared, shared + "x")


def test_players_stay_apart_in_either_seat():
    assert shareable_names("/a/demo", "/b/demo", "/a/demo") == ("demo #1", "demo #2", "demo #1")
    assert shareable_names("/b/demo", "/a/demo") == ("demo #2", "demo #1")


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_no_file_that_we_write_names_a_local_path(suffix, tmp_path):
    names = "/home/me/runs/demo", "gtp:command=/home/me/edax -l 5"
    (record,) = match("reversi:size=4", named(names[0], "random"), named(names[1], "random"), games=1).records
    (old := tmp_path / "old.jsonl").write_text(json.dumps(replace(record, players=names).to_json()))
    write_records(new := tmp_path / f"new{suffix}", read_records(old))
    assert record.players == read_records(new)[0].players == ("demo", "gtp edax")
    assert collect("reversi:size=4", records=old).players.tolist() == [["demo", "gtp edax"]]
