import re
import subprocess
import sys

import numpy as np
import pytest
from helpers import random_games, read_json_lines

from bonspiel.agents import make_agent
from bonspiel.agents.games.duel import tablebase
from bonspiel.arena import analyse, match
from bonspiel.envs import InputError, make_game

DECIDED_IN = [39364576, 2050968, 5247448, 1100608, 1642144, 359264, 483480, 97816]
DECIDED_IN += [127416, 29560, 28752, 6632, 5736, 1096, 712, 64]


def test_the_duels_solved_figures():
    counts = np.bincount(tablebase.tablebase())[1:] * 8
    assert counts.tolist() == DECIDED_IN
    assert (counts[::2].sum(), counts[1::2].sum(), 61_501_440 - counts.sum()) == (46_900_264, 3_646_008, 10_955_168)
    assert next(analyse("duel")).value == 0


def test_the_solved_duel_positions():
    game = make_game("duel")
    solver = make_agent("perfect", game)
    for row in read_json_lines("duel_positions.jsonl"):
        (verdict,) = analyse(game, solver, position=row["position"])
        assert (verdict.value, verdict.plies) == (row["value"], row["plies"])
        assert verdict.best in row["best"]
        moves = solver.move_values(game.parse_position(row["position"])[None])
        assert moves.legal.sum() == row["legal"]
        assert sorted(map(game.format_move, np.flatnonzero(moves.ranks() == moves.ranks().max()))) == row["best"]


def test_the_duels_solution_knows_the_ply_limit():
    games = random_games("duel:max_plies=24", 400, 20)
    values, plies = make_agent("perfect", games.game).solve(games.states)
    searched = [make_agent("alphabeta:depth=4", games.game).analyse(games, row) for row in games.rows]
    assert [(each.value, each.plies or 0) for each in searched] == list(zip(values, plies, strict=True))
    assert (make_agent("perfect", games.game).plies_to_end(games.states) > 4).any()


@pytest.mark.slow
def test_a_damaged_cache_is_rebuilt_by_two_processes_at_once(tmp_path, monkeypatch):
    table = tablebase.tablebase()
    content = bytearray(tablebase.cache_file().read_bytes())
    monkeypatch.setenv("BONSPIEL_CACHE", str(tmp_path))
    content[-1000] ^= 1
    tablebase.cache_file().write_bytes(content)
    script = "from bonspiel.agents.games.duel.tablebase import tablebase; print(tablebase().sum())"
    builders = [subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) for _ in range(2)]
    assert [int(builder.communicate()[0]) for builder in builders] == [table.sum()] * 2
    assert list(tmp_path.iterdir()) == [tablebase.cache_file()]
    monkeypatch.setattr(tablebase, "_build", None)
    assert (tablebase.tablebase.__wrapped__() == table).all()


@pytest.mark.parametrize(("name", "count"), [("1-19", 19), ("20-39", 6), ("40-59", 1)])
def test_ffo_endgames(public_data, name, count):
    file = public_data / "reversi" / f"fforum-{name}.obf"
    for line, verdict in zip(
        file.read_text().splitlines()[:count], analyse("reversi", "perfect", file=file), strict=False
    ):
        scores = {move.lower(): int(score) for move, score in re.findall(r"(\w\d):([-+]\d+)", line)}
        assert verdict.value == scores[verdict.best] == max(scores.values())
        assert verdict.moves == scores


@pytest.mark.parametrize(("spec", "plies"), [("reversi", 53), ("reversi:size=5", 13), ("reversi:size=6", 24)])
def test_the_endgame_solver_equals_trying_every_line(spec, plies):
    games = random_games(spec, 6, plies)
    solver = make_agent("perfect", spec)

    def margin(states):
        """Breadth first, through the plain rules."""
        level = type(games).holding(games.game, states)
        values = np.array([games.game.black_margin(state) or 0 for state in states]) * (
            1 - 2 * level.movers(level.rows)
        )
        parents, actions = np.nonzero(level.observe(level.rows, level.movers(level.rows))[1])
        if len(parents):
            children = type(games).holding(games.game, states[parents])
            children.play(children.rows, actions.copy())
            values[parents] = -100
            np.maximum.at(values, parents, -margin(children.states))
        return values

    assert solver.solve(games.states)[0].tolist() == margin(games.states).tolist()


def test_white_wins_the_smallest_reversi_by_ten():
    assert next(analyse("reversi:size=4")).value == -10
    result = match("reversi:size=4", "perfect", "random", games=40, opening_plies=0)
    assert result.by_seat[1].wins == 20


@pytest.mark.parametrize("spec", ["tictactoe", "duel"])
def test_perfect_play_never_loses(spec):
    assert match(spec, "perfect", "alphabeta:depth=3", games=100).losses == 0
    assert match(spec, "perfect", "perfect", games=10).draws == 10


def test_what_cannot_be_solved_is_refused():
    with pytest.raises(InputError, match=r"at most 26 empty cells.*has 60"):
        next(analyse("reversi", "perfect"))
    with pytest.raises(InputError, match="does not play gomoku"):
        make_agent("perfect", "gomoku")
