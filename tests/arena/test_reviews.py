"""Reviews, against solvers and against what must add up."""

import json
import re
from dataclasses import replace

import connect_four  # noqa: F401  (registers the game)
import numpy as np
import pytest
from helpers import DATA, read_json_lines

from bonspiel.agents import make_agent
from bonspiel.arena import Record, analyse, match, read_records, review, write_records, write_reviews
from bonspiel.arena.reviews import reviewing
from bonspiel.cli import main
from bonspiel.envs import InputError, make_game
from bonspiel.envs.core import Batch

TWO_BLUNDERS = "b2 b1 b3 a1"
TO_A_PASS = "d3 c3 b3 b2 f5 a3 a1 c1 e3"


def reviewed(game, moves, agent=None, **more):
    (found,) = review(Record(game, moves=moves, **more), agent=agent)
    return found


def played(game, first="medium", second="easy"):
    return match(game, first, second, games=1, seed=3).records[0]


def minimax(games, memo={}):  # noqa: B006
    """Player 0's result, and that after each move, by the rules alone."""
    state = games.states[0]
    if games.over(games.rows)[0]:
        return int(state[2]), {}
    if (key := games.game.format_position(state)) not in memo:
        results = {}
        for action in np.flatnonzero(games.masks(games.rows)[0]):
            child = Batch.holding(games.game, games.states)
            child.play(child.rows, np.array([action]))
            results[games.game.format_move(action)] = minimax(child)[0]
        memo[key] = (min if state[0] else max)(results.values()), results
    return memo[key]


def assert_agrees_with_minimax(game, state, move):
    result, after = minimax(Batch.holding(game, state[None]))
    assert (move.loss, move.exact, after[move.best]) == (abs(result - after[move.move]) / 2, True, result)


@pytest.mark.slow
def test_tictactoe_agrees_with_plain_minimax():
    for found in review(match("tictactoe", "random", "random", games=12).records):
        for move, state in zip(found.moves, found.replay.states, strict=False):
            assert_agrees_with_minimax(found.replay.game, state, move)
            assert move.line[:1] == ([move.best] if move.loss else [])


@pytest.mark.slow
def test_the_ending_of_a_game_too_large_to_solve_agrees_with_plain_minimax():
    moves = "c c c b b b a c b e a a d d e e e e c e b c b g g f f f g g f f f g a a a g d d d d"
    found = reviewed("connect4", moves)
    assert (found.agent, found.moves[0].exact) == ("mcts:playouts=5000", False)
    ending = found.moves[-8:]
    for move, state in zip(ending, found.replay.states[-9:], strict=False):
        assert_agrees_with_minimax(found.replay.game, state, move)
    assert any(move.mistake for move in ending)


@pytest.mark.slow
def test_the_duel_agrees_with_an_independent_solver():
    positions = read_json_lines("duel_positions.jsonl")[::8]
    games = [Record("duel", position=each["position"], moves=each["best"][:1]) for each in positions]
    for found, each in zip(review(games), positions, strict=True):
        assert (found.moves[0].loss, found.moves[0].value) == (0, (each["value"] + 1) / 2)


@pytest.mark.slow
def test_reversi_is_in_discs_and_equals_the_solver_from_20_empty_cells():
    (found,) = review(played("reversi"))
    game = found.replay.game
    assert (found.unit, found.agent, found.moves[0].exact) == ("discs", "expert", False)
    assert min(move.loss for move in found.moves) == 0
    assert all((move.loss == 0) == (move.best == move.move) for move in found.moves)
    positions = [game.format_position(state) for state in found.replay.states]
    endgame = [pair for pair in zip(found.moves, positions, strict=False) if pair[1].count("-") <= 20]
    assert sum(move.loss > 0 for move, _ in endgame) > 3
    for move, position in endgame:
        (solved,) = analyse(game, "perfect", position=position)
        assert (move.loss, move.exact) == (solved.value - solved.moves[move.move], True)
        assert move.value == solved.moves[move.best] == solved.value
    # Exact losses account for the whole way from the endgame's value to the final score.
    first = endgame[0][0]
    black_lost = sum(move.loss * (1 - 2 * move.mover) for move, _ in endgame)
    assert first.value * (1 - 2 * first.mover) - black_lost == found.replay.summary()["margin"] == found.curve()[-1]
    better = next(move for move, _ in endgame if move.line)
    position = next(position for move, position in endgame if move is better)
    (later,) = analyse(game, "perfect", position=position, moves=" ".join(better.line[:4]))
    assert abs(later.value) == abs(better.value)


@pytest.mark.slow
@pytest.mark.parametrize(("game", "agent"), [("reversi", "expert:nodes=3000"), ("gomoku:size=7", "expert:nodes=200")])
def test_an_agents_own_best_moves_lose_nothing(game, agent):
    games, analyst = Batch(make_game(game), trails=True), make_agent(agent, game)
    while len(games.unfinished()) and len(games.trails[0].moves) < 30:
        best = analyst.act(games, games.rows) if game == "reversi" else np.array([analyst.analyse(games, 0).best])
        games.play(games.rows, best)
    (found,) = review(Record.of(games, 0, ("", ""), 0), agent=agent)
    assert {move.loss for move in found.moves} == {0}


@pytest.mark.slow
@pytest.mark.parametrize("agent", ["expert:nodes=500", "pretrained:sims=50", "mcts", "alphabeta:depth=2"])
def test_in_gomoku_a_missed_five_that_lets_the_other_side_make_one_loses_everything(agent):
    found = reviewed("gomoku", "d5 c5 e5 a1 f5 a2 j10 a3 g5 a4 j1 a5", agent)
    missed = found.moves[10]
    assert (found.unit, missed.best, missed.value, missed.mistake) == ("win probability", "h5", 1, True)
    # Random playouts prove nothing, and the first of them miss White's five.
    assert missed.loss > 0.9 if agent == "mcts" else missed.loss == 1
    assert min(move.loss for move in found.moves) == 0


@pytest.mark.slow
def test_mcts_does_not_blame_a_sound_move_that_its_search_hardly_tried():
    found = reviewed("gomoku", "e6 f6 d5 f7 e4 e5", "mcts")
    assert not any(move.mistake for move in found.moves)


@pytest.mark.slow
@pytest.mark.parametrize(("game", "agent"), [("reversi", "pretrained:sims=8,solve=10"), ("reversi:size=6", None)])
def test_reversi_is_in_discs_whatever_the_agent_and_the_size(game, agent):
    (found,) = review(played(game), agent=agent)
    assert (found.unit, found.moves[0].exact, found.moves[-1].exact) == ("discs", False, True)
    assert found.curve()[-1] == found.replay.summary()["margin"]
    assert 1 < max(move.loss for move in found.moves if not move.exact) < 64


def test_a_pass_has_an_entry_and_counts_for_no_player_nor_does_an_opening():
    found = reviewed("reversi", TO_A_PASS, "expert:nodes=1000", opening=4)
    passing = found.moves[8]
    assert (len(found.moves), passing.move, passing.mover, passing.best, passing.loss) == (10, "pass", 0, "pass", 0)
    assert [player.moves for player in found.players] == [2, 3]
    assert found.players[1].loss == pytest.approx(sum(found.moves[ply].loss for ply in (5, 7, 9)))
    assert not any(move.mistake for move in found.moves[:4])


@pytest.mark.slow
@pytest.mark.parametrize("game", ["curling:ends=2", "curling:ends=1,doubles=true"])
def test_in_curling_calls_and_throws_add_up_to_the_change_in_win_probability(game):
    record = played(game, "rules", "easy")
    (found,) = review(replace(record, moves=record.moves[:17], ending=None), agent="pretrained:sims=16")
    curve = found.curve()
    for ply, move in enumerate(found.moves):
        change = (curve[ply + 1] - curve[ply]) * (1 - 2 * move.mover)
        assert move.call + move.throw == pytest.approx(move.loss) == pytest.approx(-change)
        assert move.call >= 0
        assert not move.exact
    red, yellow = found.players
    assert (yellow.call + yellow.throw) - (red.call + red.throw) == pytest.approx(curve[-1] - curve[0])
    assert yellow.call > red.call


@pytest.mark.slow
def test_a_bad_call_and_a_bad_throw_are_told_apart():
    """A draw to an empty house wins. One game throws the stone away, and in the other the log says that it slipped."""
    position = {"stones_left": 1}
    slip = {"throw": [0, -20, 1], "stones": None, "score": 0}
    (call,) = reviewed("curling:ends=1", [[0, 1, 1]], position=position).moves
    (throw,) = reviewed("curling:ends=1", [[0, 0, 1]], position=position, outcomes=[slip]).moves
    assert (call.call, call.throw) == pytest.approx((0.5, 0), abs=0.01)
    assert (throw.call, throw.throw) == pytest.approx((0, 0.5), abs=0.01)
    assert "draw" in call.best_words


@pytest.mark.slow
def test_the_figures_depend_neither_on_the_games_seed_nor_on_the_cores(monkeypatch):
    (log,) = read_records(DATA / "game_fcv1_rulebased.dcl2")
    log = replace(log, moves=log.moves[:3], outcomes=log.outcomes[:3], ending=None)
    games = [Record("gomoku:size=6,connect=4", moves="c3 a1 d3"), log]
    first = [each.moves for each in review(games)]
    monkeypatch.setattr(reviewing, "usable_cores", lambda: 1)
    assert [each.moves for each in review([replace(each, seed=99) for each in games])] == first


@pytest.mark.slow
@pytest.mark.parametrize("game", ["gomoku:size=7,swap2=true", "openspiel:game=pig(winscore=6)"])
def test_games_with_choices_of_side_or_with_luck(game):
    (found,) = review(
        played(game, "random", "random"), agent="expert:nodes=64" if "swap2" in game else "mcts:playouts=20"
    )
    assert all(0 <= move.loss <= move.value <= 1 for move in found.moves)
    assert "swap2" in game or not any(move.exact or move.line[1:] for move in found.moves)


def test_a_forfeit_and_a_game_without_moves():
    found = reviewed("tictactoe", "b2 a1", ending="forfeit", winner=1)
    assert ([move.loss for move in found.moves], found.curve()) == ([0, 0], [0.5] * 3)
    assert reviewed("tictactoe", "").players[0].worst is None


@pytest.fixture
def file(tmp_path):
    (tmp_path / "games.txt").write_text(f"{TWO_BLUNDERS}\na1 a1\nb2\n")
    return str(tmp_path / "games.txt")


def test_the_command_prints_a_line_a_game_and_names_the_bad_ones(file, capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["review", file, "--game", "tictactoe", "--json"])
    out, errors = capsys.readouterr()
    first, third = map(json.loads, out.splitlines())
    assert (first["number"], third["number"], "game 2" in errors) == (1, 3, True)
    facts = [(each["move"], each["mover"], each["loss"], each["exact"]) for each in first["moves"]]
    assert facts == [("b2", 0, 0, True), ("b1", 1, 0.5, True), ("b3", 0, 0.5, True), ("a1", 1, 0, True)]
    assert [(each["mistakes"], each["worst"]) for each in first["players"]] == [(1, 3), (1, 2)]

    main(["review", file, "--game", "tictactoe", "--number", "1"])
    assert re.search(r"2 +O +b1 +50.0% +50.0% +mistake, exact +[ac][13] ", capsys.readouterr().out)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--number", "2"], "game 2 .*move 2, 'a1'"),
        (["--number", "4"], "no game number 4; it has 3"),
        (["--number", "0"], "number"),
        (["--number", "1", "--agent", "random"], "random gives moves but no values"),
        (["--html", "FILE"], "one of the files"),
    ],
)
def test_a_refusal_names_its_cause(file, flags, cause, capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["review", file, "--game", "tictactoe", *(flag.replace("FILE", file) for flag in flags)])
    assert re.search(cause, capsys.readouterr().err)


def test_the_html_file_holds_its_pictures_and_names_stay_text(tmp_path, capsys):
    write_records(tmp_path / "a.jsonl", [Record("tictactoe", players=("<script>x", "$b$"), moves=TWO_BLUNDERS.split())])
    main(["review", str(tmp_path / "a.jsonl"), "--html", str(tmp_path / "a.html"), "--json"])
    assert json.loads(capsys.readouterr().out)["players"][0]["name"] == "<script>x"
    page = (tmp_path / "a.html").read_text()
    assert "<script" not in page
    assert "&lt;script&gt;x" in page
    assert re.findall("<h3>(Move \\d)", page) == ["Move 2", "Move 3"]
    # The graph, three boards for each mistake, and the last position.
    assert re.findall('src="(.{14})', page) == ["data:image/png"] * 8


def test_too_many_games_for_one_html_file_are_refused_before_any_is_reviewed(tmp_path, capsys):
    (tmp_path / "a.txt").write_text("f5\n" * 101)
    with pytest.raises(SystemExit, match="2"):
        main(["review", str(tmp_path / "a.txt"), "--html", str(tmp_path / "a.html")])
    assert capsys.readouterr().out == ""
    with pytest.raises(InputError, match="at most 100"):
        write_reviews(tmp_path / "a.html", [reviewed("tictactoe", "b2")] * 101)
