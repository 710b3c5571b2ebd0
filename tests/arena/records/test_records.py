"""Records in every format, as they are published and as people save them."""

import json
import re

import numpy as np
import pytest
from helpers import DATA
from PIL import Image

from bonspiel.arena import Record, match, read_records, replay
from bonspiel.cli import main
from bonspiel.envs import InputError, curling
from bonspiel.envs.curling.entries import LAST_SPIN, LAST_VELOCITY, sheet_of
from bonspiel.envs.curling.sheet import DC1, to_official
from bonspiel.recipes import train

SHORTEST_REVERSI = "e6f4e3f6g5d6e7f5c5"
DCL2 = DATA / "game_fcv1_rulebased.dcl2"
PLACING_OF_DOUBLES = "".join(f"[000{stone}]\nBESTSHOT=BESTSHOT 0 0 0\nRUNSHOT=RUNSHOT 0 0 0\n" for stone in range(6))


def summaries(file):
    return [{key: value for key, value in each.summary().items() if key != "players"} for each in replay(file)]


def as_dcl(played):
    """A log as the first-generation server writes it."""
    lines = ["[GameInfo]", "First=One", "FirstRemTime=219000", "Second=100% Two", "Random=0.145"]
    for ply, action in enumerate(played.actions):
        (end, stone), before, after = divmod(ply, 16), played.states[ply], played.states[ply + 1]
        stones, thrown = (
            to_official(DC1, sheet_of(before)),
            (*-after[LAST_VELOCITY : LAST_VELOCITY + 2], int(after[LAST_SPIN])),
        )
        lines += [
            f"[{end:02}{stone:02}]",
            "POSITION=POSITION " + " ".join(f"{x:f}" for x in np.nan_to_num(stones).flat),
        ]
        lines += [f"SETSTATE=SETSTATE {stone} {end} {played.game.ends} {int(before[0])}"]
        for key, (vx, vy, spin) in (("BESTSHOT", curling.launch_of(action)), ("RUNSHOT", thrown)):
            lines.append(f"{key}={key} {vx:f} {vy:f} {int(spin < 0)}")
        if stone == 15:
            last = np.nan_to_num(curling.simulate(stones, 15, *thrown)).flat
            points = curling.score(curling.simulate(stones, 15, *thrown)) * (1 if before[0] else -1)
            lines += [f"[{end:02}16]", "POSITION=POSITION " + " ".join(f"{x:f}" for x in last), f"SCORE=SCORE {points}"]
    return "\n".join([*lines, "[GameOverInfo]", "ENDSTATE=NORMAL"]) + "\n"


@pytest.fixture(scope="module")
def curled():
    return match("curling:ends=3", "rules", "easy", games=2, seed=1).records[1].replay()


@pytest.fixture(scope="module")
def samples(curled):
    return {
        "games.txt": f"{SHORTEST_REVERSI}\nf5 d6 c3\n",
        "games.pgn": '[Event "x"]\n[Black "A"]\n[White "B"]\n[Result "64-0"]\n'
        '1. E6 F4\n2. E3 F6\n3. G5 D6\n4. E7 F5\n5. C5\n\n[Event "y"]\n1. f5 d6 *\n',
        "game.psq": "Piskvorky 15x15, 11:11, 0\n"
        + "".join(f"{x},{y},5\n" for x in range(1, 6) for y in (1, 2))[:-6]
        + "a.zip\nb.zip\n-1\n2,Renju\n",
        "game.dcl": as_dcl(curled),
    }


def test_each_format_gives_its_result(samples, curled, tmp_path):
    found = {}
    for name, text in samples.items():
        (tmp_path / name).write_text(text)
        found[name] = list(replay(tmp_path / name))
    for name in ("games.txt", "games.pgn"):
        assert [(each.record.winner, each.record.ending) for each in found[name]] == [(0, "no_moves"), (None, "none")]
        assert found[name][0].summary()["margin"] == 64
    assert found["game.psq"][0].record.moves[-3:] == ["d1", "d2", "e1"]
    assert found["game.psq"][0].record.winner == 0
    (logged,) = found["game.dcl"]
    assert logged.record.players == ("One", "100% Two")
    assert np.allclose(logged.states, curled.states, atol=1e-5, equal_nan=True)
    assert np.allclose(logged.actions[:, :2], curled.actions[:, :2], atol=1e-4)


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: "\ufeff" + text,
        lambda text: "\n" + text.replace("\n", "\n \n"),
        str.upper,
        str.lower,
    ],
    ids=["crlf", "bom", "blank lines", "upper", "lower"],
)
def test_files_as_people_save_them(samples, change, tmp_path):
    for name, text in (samples | {"game.dcl2": DCL2.read_text()}).items():
        (tmp_path / name).write_text(text)
        (changed := tmp_path / f"changed-{name}".upper()).write_bytes(change(text).encode())
        assert summaries(changed) == summaries(tmp_path / name)


@pytest.mark.parametrize("suffix", [".jsonl", ".dcl2"])
def test_a_title_above_json_lines_is_skipped(suffix, tmp_path):
    match("tictactoe", "random", "random", games=2, record=tmp_path / "games.jsonl")
    clean = tmp_path / "games.jsonl" if suffix == ".jsonl" else DATA / "game_fcv1_rulebased.dcl2"
    (titled := tmp_path / f"titled{suffix}").write_text("Club night\n" + clean.read_text())
    with pytest.warns(UserWarning, match="line 1: skipped as a title"):
        assert read_records(titled) == read_records(clean)


def test_a_server_log_ends_on_its_score_and_survives_our_format(tmp_path):
    (logged,) = replay(DCL2)
    assert (logged.summary()["score"], logged.record.winner, len(logged.actions)) == ([0, 1], 1, 32)
    assert logged.game.format_position(logged.states[3])["stones"][2] == pytest.approx([0.98730987, 38.39518356])
    (tmp_path / "ours.jsonl").write_text(json.dumps(logged.record.to_json()))
    assert np.array_equal(next(replay(tmp_path / "ours.jsonl")).states, logged.states, equal_nan=True)


def test_play_after_six_in_a_row_means_the_standard_rule(tmp_path):
    moves = [(x, y) for x in (1, 2, 3, 5, 6, 4) for y in (1, 3 + x % 2)]
    (tmp_path / "six.psq").write_text("Piskvorky 15x15, 11:11, 0\n" + "".join(f"{x},{y},0\n" for x, y in moves))
    assert read_records(tmp_path / "six.psq")[0].game == "gomoku:size=15,exact=true"


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        ("games.txt", ("c3", "a1"), "game 2 .*move 3, 'a1'"),
        ("games.pgn", ("G5", "G9"), "game 1.*move 5, 'G9'"),
        ("game.psq", ("2,1,5", "1,1,5"), "game 1.*move 3, 'a1'"),
        ("game.psq", ("2,1,5", "2,x,5"), "game 1.*move 3 "),
        ("game.psq", ("2,1,5", "16,1,5"), "game 1.*move 3 "),
        ("game.psq", ("15x15", "15x20"), "square"),
        ("game.dcl", ("[0102]", "[lost]"), "game 1.*move 19 is missing"),
        ("game.dcl", ("[GameOverInfo]", PLACING_OF_DOUBLES), "game 1: it is a log of mixed doubles"),
        ("game.dcl", ("RUNSHOT=RUNSHOT ", "RUNSHOT=RUNSHOT x"), "game 1.*move 1: expected 3 numbers"),
    ],
)
def test_a_wrong_move_is_reported_with_its_place(samples, name, damage, message, tmp_path):
    (tmp_path / name).write_text(samples[name].replace(*damage))
    with pytest.raises(InputError, match=f"{re.escape(name)}.*{message}"):
        read_records(tmp_path / name)


@pytest.mark.parametrize("suffix", ["jsonl", "wtb", "pgn", "psq", "rec", "gam", "csv", "dcl", "dcl2", "txt"])
@pytest.mark.parametrize("content", [b"", b"\xff\xfe\x00", b"[" * 100_000, b'{"format": 1, "game": 5}', b'{"log": 1}'])
def test_rubbish_gets_a_message(suffix, content, tmp_path):
    (tmp_path / f"bad.{suffix}").write_bytes(content)
    with pytest.raises(InputError, match="bad"):
        read_records(tmp_path / f"bad.{suffix}")


@pytest.mark.slow
@pytest.mark.filterwarnings("error")
def test_the_public_files(public_data):
    wthor = public_data / "reversi" / "WTH_2025.wtb"
    games, stored = summaries(wthor), wthor.read_bytes()[16 + 6 :: 68]
    assert [32 + each["margin"] // 2 for each in games] == list(stored)
    assert (len(games), sum("pass" in each["moves"] for each in games)) == (2010, 1279)
    assert len(summaries(public_data / "reversi" / "xot-openings.txt")) == 540
    assert len(summaries(public_data / "reversi" / "fforum-1-19.obf")) == 19
    winners = {file.stem: read_records(file)[0].winner for file in (public_data / "gomoku").glob("*.psq")}
    named = {name: winner for name, winner in winners.items() if "_" in name and winner is not None}
    assert len(winners) == 17
    assert named
    assert all(winner + 1 == int(name[-1]) for name, winner in named.items())


def test_the_command(samples, tmp_path, capsys):
    (file := tmp_path / "games.txt").write_text(samples["games.txt"])
    main(["replay", str(file), str(DCL2), "--json"])
    lines = [json.loads(line) for line in capsys.readouterr().out.splitlines()]
    assert [(line["winner"], len(line["moves"])) for line in lines] == [(0, 9), (None, 3), (1, 32)]
    main(["replay", str(file), "--gif", str(tmp_path / "game.gif"), "--number", "2"])
    assert "unfinished" in capsys.readouterr().out
    with Image.open(tmp_path / "game.gif") as gif:
        assert gif.n_frames == 4


@pytest.mark.slow
@pytest.mark.usefixtures("quick_reports")
def test_a_warm_start_teaches_the_recorded_moves(tmp_path):
    match("tictactoe", "perfect", "perfect", games=600, opening_plies=2, record=tmp_path / "games.jsonl")
    settings = dict(warm_start=(str(tmp_path / "games.jsonl"),), iterations=4, reuse=8, yardsticks=(), workers=1)
    result = train(
        "tictactoe", "alphazero", out=tmp_path / "run", quiet=True, history=0, evaluation_games=2, **settings
    )
    assert "games" not in result.metrics
    against_its_teacher = match("tictactoe", f"run:sims=0,path={result.folder}", "perfect", opening_plies=2)
    assert against_its_teacher.score > 0.45  # 0.5 is the most, and an untrained network scores under 0.25
    with pytest.raises(InputError, match=r"game 1, is of tictactoe"):
        train("reversi", "alphazero", out=tmp_path / "other", **settings)


@pytest.mark.parametrize("ending", [None, "forfeit"])
def test_a_game_that_was_not_played_out_has_no_margin(ending, tmp_path, capsys):
    record = Record("reversi", moves=["f5"], ending=ending, winner=0 if ending else None)
    assert record.replay().summary()["margin"] is None
    (tmp_path / "game.jsonl").write_text(json.dumps(record.to_json()))
    main(["replay", str(tmp_path / "game.jsonl")])
    assert capsys.readouterr().out == f"reversi, 1 moves, {'player 0 wins' if ending else 'unfinished'}\n"


def test_a_null_seed_is_refused_only_where_luck_matters():
    with pytest.raises(InputError, match="seed is null"):
        Record("curling", moves=[[0, 0, 0]], seed=None).replay()
    with pytest.raises(InputError, match="seed must be a whole number"):
        Record("curling", moves=[[0, 0, 0]], seed=[None]).replay()
    assert len(Record("curling:noise=0", moves=[[0, 0, 0]], seed=None).replay().states) == 2
    assert Record("reversi", moves="f5", seed=None).replay().record.seed == 0


@pytest.mark.parametrize(("shot", "cause"), [(3, "after the last stone"), (15, "fewer stones")])
def test_a_logged_score_that_is_impossible_is_refused(shot, cause):
    outcome = {"throw": [0, -29, 1], "stones": [[2.4, 5], *[None] * 15], "score": 2}
    with pytest.raises(InputError, match=cause):
        Record("curling", position={"shot": shot}, moves=[[0, 0, 0]], outcomes=[outcome]).replay()


def test_a_record_from_an_impossible_score_opens_with_a_warning():
    with pytest.warns(UserWarning, match="1 to 0 is impossible"):
        assert Record("curling", position={"score": [1, 0]}).replay().summary()["score"] == [1, 0]
