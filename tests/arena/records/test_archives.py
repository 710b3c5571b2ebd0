"""The archives that sites and tournaments publish."""

import itertools

import pytest
from helpers import DATA, as_psq

from bonspiel.arena import analyse, match
from bonspiel.arena.records.results import StatedResult
from bonspiel.envs import InputError

START = "-" * 27 + "OX------XO" + "-" * 27
GAMES = [["f5", "d6", "c3", "d3"], ["e6", "f4", "e3"]]
RENJU = "gomoku:size=15,renju=true"
pytestmark = pytest.mark.filterwarnings("ignore:.*skipped as a title")


@pytest.mark.parametrize(
    "text",
    [
        "eOthello_game_id,winner,game_moves\n1,1,f5d6c3d3\n2,-1,e6f4e3\n",
        "Moves;Result\r\nF5 D6 C3 D3;34-30\r\n;\r\nE6 F4 E3;\r\n",
        'Club night, table 2\n\nid\tTranscript\tnote\ng1\t1. f5 d6 2. c3 d3\t"two\nlines"\ng2\te6f4e3\t"a ""b"""\n',
        'id,moves,transcript\n1,4,"f5,d6,c3,d3"\nid,moves,transcript\n2,3,e6,f4,e3\n',
        'id,moves\n1,"[\'f5\', \'d6\', \'c3\', \'d3\']"\n2,"[""e6"", ""f4"", ""e3""]"\n',
        "| id | move list |\n| 1 | f5d6c3d3 |\n| 2 | e6f4e3 |\n",
        "101,1,f5d6c3d3\n102,-1,e6f4e3\n",
        "Nr;Sieger;Züge\n101;1;f5d6c3d3\n102;2;e6f4e3\n",
        "Openings, by their moves\nf5,d6,c3,d3\ne6,f4,e3\n",
    ],
)
def test_a_table_gives_the_games_in_its_column_of_moves(read, text):
    assert [each.moves for each in read("games.csv", text)] == GAMES


def test_a_table_may_name_the_players_the_date_and_the_start(read, tmp_path):
    turned = START.replace("OX------XO", "XO------OX")
    text = f'Date,Black Player,white_name,Position,Moves\n2021.1.2,"Lee, A",Bo,{turned} X,e3\n,,,,f5\n'
    first, second = read("games.csv", text)
    assert (first.players, first.date, first.position) == (("Lee, A", "Bo"), "2021-01-02", f"{turned} X")
    assert (second.players, second.date, second.position) == (("", ""), None, None)
    played = match("reversi", "random", "random", games=4, openings=tmp_path / "games.csv")
    assert {each.moves[0] for each in played.records} == {"e3", "f5"}


def test_a_table_may_hold_moves_that_are_not_cells(read):
    assert read("games.csv", "id,moves\n7,a4:e d1:w\n", "duel")[0].moves == ["a4:e", "d1:w"]


@pytest.mark.parametrize(
    ("row", "cause"),
    [("2,f5a1,1", "move 2, 'a1'"), ("2", "1 fields"), ("2,f5,d6,1", "4 fields"), ('2,"f5"d6,1', "quotes")],
)
def test_a_bad_row_is_named_and_does_not_stop_the_others(read, row, cause):
    errors = []
    found = read("games.csv", f"id,moves,winner\n1,f5d6c3d3,1\n{row}\n3,e6f4e3,1\n", on_bad_game=errors.append)
    assert [each.moves for each in found] == GAMES
    (error,) = errors
    assert "game 2 (line 3)" in str(error)
    assert cause in str(error)


def test_a_row_without_moves_is_no_game(read):
    with pytest.warns(UserWarning, match="line 3: skipped, since it has no moves"):
        assert len(read("games.csv", "id,moves,discs\n1,f5d6,6\nTotal,,6\n")) == 1


def test_a_quote_that_is_never_closed_loses_no_game_in_silence(read):
    with pytest.raises(InputError, match=r"line 3.*quotes"):
        read("games.csv", 'id,moves\n1,f5d6\n"2,f5\n3,f5\n')


@pytest.mark.parametrize("number", [1, 5])
def test_sgf_that_is_marked_as_another_game_needs_to_be_told_its_own(read, number):
    text = f"(;GM[{number}]FF[4]SZ[15];B[hh];W[hi])"
    assert (read("a.sgf", text, RENJU)[0].game, read("a.sgf", text, RENJU)[0].moves) == (RENJU, ["h8", "h9"])
    with pytest.raises(InputError, match="--game"):
        read("a.sgf", text)
    assert read("a.sgf", "(;GM[2];B[fe])", RENJU)[0].game == "reversi"


@pytest.mark.parametrize(
    ("name", "text", "winner"),
    [
        ("a.sgf", "(;GM[2];B[fe];W[df];B[Resign])", 1),
        ("a.sgf", "(;GM[2]RE[B];B[fe];W[df];W[resign])", 0),
        ("a.txt", "f5 d6 resign", 1),
        ("a.txt", "1. F5 D6 2. RESIGNS 0-1", 1),
        ("a.csv", "id,moves\n1,f5d6resign", 1),
        ("a.pgn", '[Black "A"]\n[Result "0-1"]\n1. f5 d6\n2. resign\n0-1', 1),
    ],
)
def test_resign_is_a_result_and_not_a_move(read, name, text, winner):
    (record,) = read(name, text)
    assert (record.moves, record.result) == (["f5", "d6"], StatedResult(winner, "resignation"))


@pytest.mark.parametrize(("name", "text"), [("a.txt", "f5 resign d6"), ("a.sgf", "(;GM[2];B[fe];W[resign];B[df])")])
def test_no_move_follows_a_resignation(read, name, text):
    with pytest.raises(InputError, match="move 2, 'resign'"):
        read(name, text)


@pytest.mark.parametrize(("name", "players"), [("0102AIBe01.rec", ("AI", "Ben")), ("0102AIBe02.rec", ("Ben", "AI"))])
def test_a_rec_counts_from_0_and_its_name_may_say_who_began(read, name, players):
    (record,) = read(name, "Round 1\nAI\nBen\n0,0,15\n19,19,640\n0,1,3\n-1\n")
    assert (record.game, record.moves, record.players) == ("gomoku:size=20", ["a1", "t20", "a2"], players)
    with pytest.raises(InputError, match=r"move 2 \(line 4\)"):
        read(name, "AI\nBen\n0,0,15\n20,0,640\n")


def test_logistellos_signs_and_scores_are_checked(read):
    with_a_pass, cut_short = read("book.gam", "My book\n+d3-c3+b3-b2+f5-a3+a1-c1-e3\n+F5-D6: -04 10\n")
    assert with_a_pass.moves[-2:] == ["pass", "e3"]
    assert cut_short.result == StatedResult(1, margin=4)
    with pytest.raises(InputError, match="'d6', is Black's"):
        read("book.gam", "+f5+d6: +00 10")
    with pytest.raises(InputError, match=r"game 2 \(line 2\).* is not moves with signs"):
        read("book.gam", "+f5-d6: +00 10\n+f5d6: +00 10")


@pytest.mark.parametrize("rest", ["", "A\nB\n-1\n", "A\nB\n-1\n1,Caro\n"])
def test_a_psq_that_goes_on_after_a_five_that_is_shut_in_is_caro(read, rest):
    moves = "h8 g8 i8 m8 j8 a1 k8 a2 l8 a3 o1 a4 o3 a5"
    (record,) = read("a.psq", as_psq(moves) + rest)
    assert (record.game, record.winner) == ("gomoku:size=15,exact=true,caro=true", 1)


@pytest.mark.parametrize("rest", ["", "A\nB\n-1\n", "A\nB\n-1\n0,Renju\n"])
def test_a_psq_of_renju_is_drawn_at_200_moves(read, rest):
    # Stripes of this width leave no side more than two in a row.
    cells = [(column, row) for row in range(15) for column in range(15)]
    sides = [[f"{chr(97 + x)}{y + 1}" for x, y in cells if (x + 2 * y) // 2 % 2 == side] for side in (0, 1)]
    moves = list(itertools.chain(*zip(*sides, strict=False)))
    assert read("a.psq", as_psq(" ".join(moves[:200])) + rest, RENJU)[0].result == StatedResult(None)
    assert read("a.psq", as_psq(" ".join(moves[:199])), RENJU)[0].result is None


@pytest.mark.parametrize("game", ["gomoku:size=9", "gomoku:size=9,renju=true", "gomoku:size=9,swap2=true"])
@pytest.mark.parametrize("mover", "XO")
def test_a_puzzle_may_have_any_counts(game, mover, tmp_path):
    position = "OXXXX" + "-" * 76 + f" {mover}"
    (tmp_path / "puzzles.txt").write_text(position)
    (verdict,) = analyse(game, "expert:nodes=50", file=tmp_path / "puzzles.txt")
    assert (verdict.position, verdict.best) == (position, "f1")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (('"max_end":2', '"max_end":1e999'), "max_end"),
        (('"max_end":2', '"max_end":2.5'), "max_end"),
        (('"stddev_speed":0.0076', '"stddev_speed":1' + "0" * 400), "not a Digital Curling 3 message"),
        (('"rule":"normal"', '"rule":"mix_doubles"'), "'mix_doubles'.*mixed doubles"),
    ],
)
def test_a_dcl2_with_settings_that_cannot_be_played_is_refused_by_name(read, change, cause):
    with pytest.raises(InputError, match=cause):
        read("a.dcl2", (DATA / "game_fcv1_rulebased.dcl2").read_text().replace(*change))
