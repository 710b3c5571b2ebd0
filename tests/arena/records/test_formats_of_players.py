"""The files that players keep and type, and those that we write for their programs."""

import json
import re
from dataclasses import replace

import pytest
from helpers import as_psq, random_games, read_json_lines
from hypothesis import given
from hypothesis import strategies as st
from sgfmill import sgf

from bonspiel.arena import Record, analyse, collect, match, read_records, replay, write_records
from bonspiel.arena.records.entries import forfeited
from bonspiel.cli import main
from bonspiel.envs import InputError

CASES = read_json_lines("typed_cases.jsonl")
START = "-" * 27 + "OX------XO" + "-" * 27
WIPEOUT = "e6f4e3f6g5d6e7f5c5"
DOUBLE_THREE = "f8 a1 g8 a3 h6 a5 h7 a7 h8"


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
@pytest.mark.parametrize("saved", ["as it is", "on Windows", "with another name"])
def test_each_typed_case_gives_its_result(case, saved, tmp_path, capsys):
    other_name = "GAME.REC" if case["name"].endswith(".rec") else "game.txt"  # a .rec starts with no mark of its own
    file = tmp_path / (other_name if saved == "with another name" else case["name"])
    text = "\ufeff\r\n" + case["text"].replace("\n", "\r\n") if saved == "on Windows" else case["text"]
    file.write_bytes(text.encode())
    main(["replay", str(file), "--game", case["game"], "--json"])
    found = map(json.loads, capsys.readouterr().out.splitlines())
    for line, wanted in zip(found, case["games"], strict=True):
        assert {key: line[key] for key in wanted} == wanted


@pytest.mark.parametrize(
    ("rest", "moves"),
    [(" X; F5:+0; D3:+0;", []), ("X;f5d6", ["f5", "d6"]), (" x 1. f5 d6 % a note", ["f5", "d6"]), (" X a note", [])],
)
def test_what_may_follow_a_position(read, rest, moves):
    assert read("line.obf", START + rest)[0].moves == moves


def test_typed_moves_and_positions_work_as_arguments_too():
    (clean,) = analyse("reversi", "alphabeta", moves="f5 d6")
    assert list(analyse("reversi", "alphabeta", moves="1.F5 D6 +2", position=START.replace("X", "*") + "*")) == [clean]


@pytest.mark.parametrize(
    ("moves", "wanted"),
    [
        ('1. F5 {a [Note "x"]\nover lines} D6 ; to the end\n2. C3!? $1 34-30', 3),
        ("1. F5 (1. D3 (1. C4) C5) 1... D6 *", 2),
    ],
)
def test_pgn_comments_and_variations(read, moves, wanted):
    (record,) = read("a.pgn", f'[Black "A \\"the\\" B"] [White "say "hi""]\n{moves}\n')
    assert (record.players, record.moves) == (('A "the" B', 'say "hi"'), ["f5", "d6", "c3"][:wanted])


def test_a_pgn_game_without_moves_is_a_game(read):
    tags = '[Event "e"]\n[Black "{}"]\n[White "w"]\n\n'
    found = read("a.pgn", tags.format("one") + tags.format("two") + "1. f5\n" + tags.format("three"))
    assert [(each.players[0], each.moves) for each in found] == [("one", []), ("two", ["f5"]), ("three", [])]


def test_ggf_as_the_server_keeps_it(read):
    cells = ["d3", "c3", "b3", "b2", "f5", "a3", "a1", "c1", "PA", "e3"]
    board = " ".join(START.replace("X", "*")[at : at + 8] for at in range(0, 64, 8))
    moves = "".join(f"{'BW'[ply % 2]}[{move}/-1.5/0.1]" for ply, move in enumerate(cells))
    game = f"(;GM[Othello]PC[GGS/os]PB[a(;b]PW[c]TY[s8]RE[-64.000:r]BO[8 {board} *]{moves};)"
    found = read("a.ggf", f"2 {game}{game.replace('B[PA/-1.5/0.1]', '')}\n")
    assert [(each.players, each.moves[-2:], each.ending) for each in found] == [
        (("a(;b", "c"), ["pass", "e3"], "none")
    ] * 2


def test_sgf_variations_set_up_and_character_sets(read):
    text = "(;GM[4]CA[gb2312]SZ[9]RU[Renju]PB[李]AB[aa:ab]AW[ca];W[E5]C[a \\] note](;B[ff];W[gg])(;B[hh]))"
    (record,) = read("a.sgf", text.encode("gb2312"))
    assert (record.game, record.players[0], record.moves) == ("gomoku:size=9,renju=true", "李", ["e5", "f6", "g7"])
    assert record.position == "X-O------X" + "-" * 71 + " O"
    assert read("b.sgf", "(;FF[4];B[hh])", "gomoku:size=9")[0].game == "gomoku:size=9"


@pytest.mark.parametrize(
    ("name", "text", "game"),
    [
        ("a.psq", as_psq(DOUBLE_THREE) + "A\nB\n-1\n2,Renju\n", None),
        ("a.psq", as_psq(DOUBLE_THREE[:-3]) + "A\nB\n-1\n1,Renju\n", None),
        ("a.psq", as_psq(DOUBLE_THREE), "gomoku:renju=true"),
        ("a.txt", DOUBLE_THREE, "gomoku:size=15,renju=true"),
        ("a.sgf", "(;GM[4]RU[RIF];B[fh];W[aa];B[gh];W[ac];B[hf];W[ae];B[hg];W[ag];B[hh])", None),
    ],
)
def test_a_forbidden_move_loses_at_renju(read, name, text, game):
    (record,) = read(name, text, game)
    assert (record.game, record.winner, record.ending) == ("gomoku:size=15,renju=true", 1, "forfeit")
    assert record.moves == DOUBLE_THREE.split()[:-1]


def test_psq_names_follow_who_began(read):
    text = as_psq("h8") + "one, two\nthree\n-1\n1,2024\n"
    assert read("a.psq", text)[0].players == ("one, two", "three")
    assert read("a.psq", text.replace(", 0\n", ", 1\n"))[0].players == ("three", "one, two")


def test_the_public_renju_games(public_data):
    records = {file.stem: read_records(file)[0] for file in (public_data / "gomoku").glob("*_*.psq")}
    assert {record.game for record in records.values()} == {"gomoku:size=15,renju=true"}
    assert all(all(record.players) for record in records.values())
    assert {name: record.winner for name, record in records.items()} == {
        name: {"0": None, "1": 0, "2": 1}[name[-1]] for name in records
    }


@pytest.mark.parametrize(
    ("name", "text", "game", "message"),
    [
        ("a.sgf", "(;GM[1]SZ[19];B[aa])", None, r"only for GM\[2\] \(reversi\) and GM\[4\]"),
        ("a.sgf", "(;GM[4];B[aa];B[bb])", None, "move 2, 'b2', is Black's"),
        ("a.sgf", "(;GM[4];b[aa])", None, "capitals"),
        ("a.sgf", "(;GM[4];B[aa];AB[cc])", None, "adds or removes stones"),
        ("a.sgf", "(;GM[4];B[aa]", None, "not whole SGF"),
        ("a.sgf", "(;GM[4]CA[zip])", None, "character set"),
        ("a.ggf", f"(;GM[Othello]TY[8a]BO[8 {START} X];)", None, "anti"),
        ("a.ggf", f"(;GM[Othello]BO[8 {START} X]W[f5];)", None, "is White's"),
        ("a.ggf", f"(;GM[Othello]BO[8 {START} X]B[f5]", None, "cut short"),
        ("a.ggf", "(;GM[Othello]BO[10 *];)", None, "size"),
        ("a.pgn", '[FEN "8/8 b"]\n*', None, "FEN"),
        ("a.pgn", '[Event "e"]\n1. f5 (d3 d6', None, "brackets"),
        ("a.txt", f"{START}X X", None, "neither"),
        ("a.txt", "0,0, 1", "gomoku", "pairs of offsets"),
        ("a.txt", "0,0, 9,9", "gomoku", "pairs of offsets"),
        ("a.txt", "h8h8", "gomoku", "illegal"),
        ("a.rif", "<?xml version='1.0'?>\n<move>h8 h9</move>", "gomoku", "does not read the format .rif. It reads"),
        ("a.lib", b"\xffRenLib\xff\x03\x00", None, "does not read the format .lib"),
    ],
)
def test_a_refusal_names_its_cause(read, name, text, game, message):
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        read(name, text, game)


@pytest.mark.parametrize("suffix", [".jsonl", ".pgn", ".ggf", ".sgf", ".txt"])
def test_a_bad_game_does_not_stop_the_others(suffix, tmp_path, capsys):
    good = Record("reversi", moves=WIPEOUT).replay().record
    write_records(file := tmp_path / f"games{suffix}", [good])
    text = WIPEOUT + "\n" if suffix == ".txt" else file.read_text()
    texts = [text, text.replace("e3", "a1").replace("E3", "A1").replace("[ec]", "[aa]"), text]
    file.write_text("".join(texts))
    with pytest.raises(SystemExit, match="2"):
        main(["replay", str(file), str(tmp_path / "missing"), str(file), "--out", str(tmp_path / "good.jsonl")])
    out, errors = capsys.readouterr()
    assert (len(out.splitlines()), errors.count(f"{file}, game 2"), errors.count("missing")) == (4, 2, 1)
    assert read_records(tmp_path / "good.jsonl") == [good] * 4

    seen = []
    with pytest.raises(InputError, match=r"game 2.*move 3"):
        seen.extend(replay(file))
    assert len(seen) == 2
    with pytest.warns(UserWarning, match=r"left out .*game 2"):
        assert len(collect("reversi", records=[file]).players) == 2


SPECS = {
    ".jsonl": ["reversi:size=4", "gomoku:size=5,connect=4", "duel:max_plies=12"],
    ".sgf": [
        "reversi",
        "reversi:size=5",
        "gomoku:size=20",
        "gomoku:size=7,renju=true",
        "gomoku:size=5,connect=3,exact=true",
    ],
    ".ggf": ["reversi", "reversi:size=4", "reversi:size=5"],
    ".pgn": ["reversi", "reversi:size=4", "reversi:size=5"],
}
TEXTS = st.text('aé李 "\\{};:()[]%', max_size=8).map(lambda name: " ".join(name.split()))
WINDOWS_PATH = re.compile(r"\w[\w:]\\\w|\w\\\w.*\\")
NAMES = TEXTS.filter(lambda name: not WINDOWS_PATH.search(name))  # a path would lose its folders


@st.composite
def records(draw, suffix):
    games = random_games(draw(st.sampled_from(SPECS[suffix])), 1, draw(st.integers(0, 5)), draw(st.integers(0, 999)))
    if draw(st.booleans()):
        games.trails[0].start, games.trails[0].moves = (
            games.game.parse_position(games.game.format_position(games.states[0])),
            [],
        )
    for _ in range(draw(st.sampled_from([0, 1, 8, 11, 400]))):
        if len(rows := games.unfinished()):
            games.play(rows, games.random_actions(rows))
    names = NAMES.filter(lambda name: not {"[", "]"} & set(name)) if suffix == ".ggf" else NAMES
    played = replace(Record.of(games, 0, (draw(names), draw(names)), 0), ending=None).replay()
    return (forfeited(played) if played.record.ending == "none" and draw(st.booleans()) else played).record


@pytest.mark.parametrize("suffix", SPECS)
@given(data=st.data())
def test_what_is_written_reads_back_the_same(tmp_path_factory, suffix, data):
    written = data.draw(st.lists(records(suffix), min_size=1, max_size=3))
    write_records(file := tmp_path_factory.getbasetemp() / f"written{suffix}", written)
    assert read_records(file) == written


def test_a_match_is_recorded_for_other_programs_and_its_games_serve_as_openings(tmp_path):
    (record,) = match("gomoku:size=9", "a]b=medium", "random", games=1, record=tmp_path / "a.sgf").records
    theirs = sgf.Sgf_game.from_bytes((tmp_path / "a.sgf").read_bytes())
    points = [node.get_move()[1] for node in theirs.get_main_sequence()[1:]]
    assert [f"{'abcdefghi'[column]}{9 - row}" for row, column in points] == record.moves
    assert (theirs.get_player_name("b"), theirs.get_winner()) == ("a]b", "b")

    write_records(tmp_path / "b.sgf", [Record("gomoku:size=9", moves=record.moves[:3])])
    again = match("gomoku:size=9", "random", "random", games=1, openings=tmp_path / "b.sgf")
    assert again.records[0].moves[:3] == record.moves[:3]
    with pytest.raises(InputError, match=r"\.ggf does not hold gomoku; choose from \.jsonl, \.sgf"):
        match("gomoku", "random", "random", record=tmp_path / "a.ggf")


def test_converting_never_overwrites_its_source(tmp_path, capsys):
    (file := tmp_path / "a.pgn").write_text("1. f5 {a note} *")
    for out, message in ((file, "one of the files"), (tmp_path / "a.wtb", "format to write")):
        with pytest.raises(SystemExit):
            main(["replay", str(file), "--out", str(out)])
        assert message in capsys.readouterr().err
    assert "a note" in file.read_text()
