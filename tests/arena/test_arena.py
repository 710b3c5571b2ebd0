import dataclasses
import json

import pytest
from helpers import SHORT_GAMES

from bonspiel.agents.games.duel.tablebase import TablebaseSolver
from bonspiel.arena import analyse, exam, match, read_records, tournament
from bonspiel.arena.records.files import read_starts
from bonspiel.envs import InputError, make_game
from bonspiel.envs.core import ENDING, replayed


def first_legal(observation, mask):
    return mask.argmax()


@pytest.mark.parametrize("spec", SHORT_GAMES)
def test_a_match_depends_on_its_seed_alone_and_replays(spec, tmp_path):
    agent = "rules" if spec.startswith("curling") else "mcts:playouts=20"
    options = {"games": 41, "opening_plies": 2}
    result = match(spec, agent, "random", workers=1, record=tmp_path / "games.jsonl", **options)
    assert result == match(spec, agent, "random", workers=3, **options)
    assert result != match(spec, agent, "random", seed=1, **options)
    assert result.wins + result.draws + result.losses == 41
    assert result.score == (result.wins + result.draws / 2) / 41
    assert [seat.games for seat in result.by_seat] == [21, 20]

    records = read_records(tmp_path / "games.jsonl")
    assert records == result.records
    for one, other in zip(records[::2], records[1::2], strict=False):
        assert one.moves[:2] == other.moves[:2]
        assert one.players == other.players[::-1] == (agent, "random")
    for record in records:
        assert record.replay().states[-1, ENDING]
    with pytest.raises(InputError, match="winner"):
        dataclasses.replace(records[0], winner=1 if records[0].winner == 0 else 0).replay()


def test_forfeits_are_counted_apart():
    with pytest.warns(UserWarning, match="mask"):
        result = match("tictactoe", lambda observation, mask: 4, first_legal, games=6)
    assert (result.losses, result.forfeits, result.opponent_forfeits) == (6, 6, 0)
    assert all(record.replay().states[-1, ENDING] for record in result.records)
    with pytest.raises(InputError, match="<lambda> went wrong"):
        match("tictactoe", lambda observation, mask: "b2", "random", games=2)


def test_openings_from_a_file_are_played_from_both_seats(public_data):
    file = public_data / "reversi" / "xot-openings.txt"
    records = match("reversi", "random", "random", games=20, openings=file).records
    openings = ["".join(record.moves[:8]) for record in records]
    assert openings[::2] == openings[1::2]
    assert len(set(openings) & set(file.read_text().split())) == 10


@pytest.mark.filterwarnings("ignore:.*skipped as a title")
@pytest.mark.parametrize(
    "text",
    [
        "a1 b2\nXO--X---- O\n",
        "\ufeffA1,B2\r\n\r\nxo--x---- o\r\n",
        'My openings, 2026\n"a1";"b2"\n;;\nXO--X----\tO; c3:+0\n',
        "# a comment\n  a1\tb2  \rXO..X....,O",
    ],
)
def test_a_file_reads_alike_however_it_was_saved(tmp_path, text):
    (tmp_path / "starts.txt").write_bytes(text.encode())
    positions = [verdict.position for verdict in analyse("tictactoe", file=tmp_path / "starts.txt")]
    assert positions == ["X---O---- X", "XO--X---- O"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"a1\n\nb2 b2\n", "line 3: cannot play move 2"),
        (b"XO--X--- O\n", "line 1: .* neither 9 cells"),
        (b"a1\nnonsense\n", "line 2"),
        (b"\n", "no position"),
        ("a1 b2".encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_bad_file_names_the_line(tmp_path, content, cause):
    (tmp_path / "starts.txt").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        read_starts(make_game("tictactoe"), tmp_path / "starts.txt")


@pytest.mark.parametrize(("line", "cause"), [("[1]", "line 1"), ("{", "line 1"), ('{"format": 99}', "newer")])
def test_a_bad_record_is_refused(tmp_path, line, cause):
    (tmp_path / "games.jsonl").write_text(line)
    with pytest.raises(InputError, match=cause):
        read_records(tmp_path / "games.jsonl")


def test_a_tournament_ranks_by_strength(tmp_path):
    result = tournament("duel", ["alphabeta:depth=1", "random", "perfect"], games=40)
    assert [each.agent for each in result.ratings] == ["perfect", "alphabeta:depth=1", "random"]
    assert result.ratings[0].scores == [None, 1.0, 1.0]
    assert all(each.interval[0] < each.elo < each.interval[1] for each in result.ratings)
    json.dumps(result.summary(), allow_nan=False)
    result.plot(tmp_path / "elo.png")
    assert (tmp_path / "elo.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("spec", ["tictactoe", "duel", "reversi"])
def test_perfect_play_makes_no_mistake_and_random_play_many(spec):
    result = exam(spec, "perfect", positions=60)
    assert (result.positions, result.mistakes) == (60, 0)
    assert result.beatable is (False if spec == "tictactoe" else None)
    assert exam(spec, "random", positions=60).mistake_rate > 0.2


def test_the_exam_sorts_mistakes_by_depth():
    by_depth = exam("duel", "alphabeta:depth=4", positions=400).by_depth
    assert sum(each.mistakes for each in by_depth if each.depth <= 4) == 0
    assert sum(each.mistakes for each in by_depth if each.depth > 4) > 30


def test_the_exam_prints_a_line_that_beats_the_agent():
    result = exam("tictactoe", "alphabeta:depth=1", positions=10)
    final = replayed(make_game("tictactoe"), moves=result.line)
    assert result.beatable
    assert "wins" in final.game.status(final.states[0])
    assert exam("tictactoe", "alphabeta:depth=6", positions=10).beatable is False


def test_a_deterministic_duellist_is_searched():
    class Reckless(TablebaseSolver):
        def act(self, games, rows):
            return self.move_values(games.states[rows]).legal.argmax(axis=1)

    class Sound(TablebaseSolver):
        def act(self, games, rows):
            return self.move_values(games.states[rows]).ranks().argmax(axis=1)

    for kind, beatable in ((Reckless, True), (Sound, False)):
        agent = kind(make_game("duel:max_plies=6"))
        agent.deterministic = True
        assert exam(agent.game, agent, positions=10).beatable is beatable
