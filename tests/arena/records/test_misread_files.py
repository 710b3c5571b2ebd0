"""Files that a careless reader would take for something else."""

import re

import pytest

from bonspiel.arena import Record, read_records, write_records
from bonspiel.arena.games.reversi import ggf, pgn
from bonspiel.cli import main
from bonspiel.envs import InputError
from bonspiel.envs.core import board

WIPEOUT = "e6f4e3f6g5d6e7f5c5"
SECOND_BYTES = {"Shift_JIS": "可能ゾ", "GBK": "乗乚", "Big5": "也許"}
"""In each, one character ends in a backslash and one in a closing bracket."""


def test_sgf_is_decoded_before_it_is_split(tmp_path):
    games, names = [], []
    for declared, text in [*SECOND_BYTES.items(), ("gb2312", "乗"), ("Shift_JIS", "①能"), ("UTF-8", "李")]:
        encoding = {"gb2312": "gbk", "Shift_JIS": "cp932"}.get(declared, declared)
        for name in (text, text[::-1], text[:2]):
            games.append(f"(;GM[4]PB[{name}]CA[{declared}];B[hh]C[{name}];W[hi];B[ih]C[{name}])\n".encode(encoding))
            games.append("(;GM[4]PB[é李];B[hh];W[hi];B[ih])".encode())
            names += [name, "é李"]
    (tmp_path / "a.sgf").write_bytes(b"".join(games))
    records = read_records(tmp_path / "a.sgf")
    assert [(each.players[0], each.moves) for each in records] == [(name, ["h8", "h9", "i8"]) for name in names]


@pytest.mark.parametrize(("number", "rule"), [(0, ""), (1, ",exact=true"), (4, ",renju=true")])
@pytest.mark.parametrize("given", [None, "gomoku", "gomoku:renju=true"])
def test_a_rule_may_be_one_of_gomocups_numbers(number, rule, given, tmp_path):
    (tmp_path / "a.sgf").write_text(f"(;GM[4]SZ[15]RU[{number}];B[hh])")
    assert read_records(tmp_path / "a.sgf", given)[0].game == f"gomoku:size=15{rule}"


def test_an_unknown_rule_is_never_taken_for_freestyle_in_silence(tmp_path):
    (file := tmp_path / "a.sgf").write_text("(;GM[4]RU[2];B[hh])")
    with pytest.raises(InputError, match="game 1: its rule 2"):
        read_records(file, "gomoku")
    file.write_text("(;GM[4]RU[Soosyrv];B[hh])")
    with pytest.raises(InputError, match=r"game 1: its rule 'Soosyrv'.*--game"):
        read_records(file)
    with pytest.warns(UserWarning, match="'Soosyrv' is unknown, and is read as renju"):
        assert read_records(file, "gomoku:size=15,renju=true")[0].game == "gomoku:size=15,renju=true"


@pytest.mark.parametrize("suffix", [".sgf", ".ggf"])
@pytest.mark.parametrize("damage", [lambda text: text[1:], lambda text: "(" + text[2:], lambda text: text[-40:]])
@pytest.mark.parametrize("place", [0, 1, 2])
def test_a_game_with_a_damaged_start_is_reported(suffix, damage, place, tmp_path, capsys):
    write_records(file := tmp_path / f"a{suffix}", [Record("reversi", moves=WIPEOUT)])
    texts = [file.read_text()] * 3
    texts[place] = damage(texts[place])
    file.write_text("Group B [final]\n" + "".join(texts))
    with pytest.raises(SystemExit, match="2"):
        main(["replay", str(file)])
    out, errors = capsys.readouterr()
    assert out.count("9 moves") == 2
    assert errors == f"error: {file}, game {place + 1}: its start is damaged: a game starts with (;\n"


@pytest.mark.parametrize(
    ("game", "damaged", "good"),
    [
        *(("reversi", line, "f5") for line in (WIPEOUT[1:], "?" + WIPEOUT[1:], "e" + WIPEOUT, "5d6", "?5 d6")),
        ("gomoku", "8h9i8i9", "h8"),
        ("gomoku", "x,0, 1,0, -2,1", "0,0"),
    ],
)
def test_a_damaged_first_line_is_not_a_title(game, damaged, good, tmp_path):
    (tmp_path / "a.txt").write_text(f"{damaged}\n{good}\n")
    with pytest.raises(InputError, match=r"game 1 \(line 1\)"):
        read_records(tmp_path / "a.txt", game)


@pytest.mark.parametrize("title", ["Club night", "XOT v2", "2024 Q1", "Round 3, 12 May 2024", "id,winner,moves"])
def test_a_real_title_is_skipped(title, tmp_path):
    (tmp_path / "a.txt").write_text(f"{title}\nf5\n")
    with pytest.warns(UserWarning, match="skipped as a title"):
        assert len(read_records(tmp_path / "a.txt")) == 1


def test_moves_before_the_first_tag_of_pgn_are_not_a_title(tmp_path):
    (tmp_path / "a.pgn").write_text('4. E7 F5 5. C5\n\n[Event "e"]\n1. f5\n')
    with pytest.raises(InputError, match="game 1: cannot play move 1"):
        read_records(tmp_path / "a.pgn")


@pytest.mark.parametrize("module", [pgn, ggf, board])
def test_no_pattern_has_a_possessive_repeat(module, capsys):
    """Python 3.11.2, which Debian ships, matches them wrongly."""
    for pattern in vars(module).values():
        if isinstance(pattern, re.Pattern):
            re.compile(pattern.pattern, pattern.flags | re.DEBUG)
    compiled = capsys.readouterr().out
    assert "REPEAT" in compiled
    assert "POSSESSIVE" not in compiled
