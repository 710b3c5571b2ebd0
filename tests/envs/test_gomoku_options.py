"""Caro, Swap2 and a limit of moves."""

import numpy as np
import pytest
from references import windows

from bonspiel.envs import ENDING, Batch, InputError, initial_state, make_game
from bonspiel.envs.core import MOVER, replayed
from bonspiel.testing import check_game


def caro_winners(cells, size, exact):
    """As the program Piskvork judges it: only the other side's stones shut a five in, and the edge does not."""
    grid = np.array(list(cells)).reshape(size, size)
    diagonals = [way.diagonal(offset) for way in (grid, grid[::-1]) for offset in range(-size, size)]
    lines = ["".join(line).center(len(line) + 2, "-") for line in (*grid, *grid.T, *diagonals)]
    winners = set()
    for own, other in ("XO", "OX"):
        fives = [f"{before}{own * 5}{after}" for before, after in ("--", f"-{other}", f"{other}-")]
        if any(run in line for line in lines for run in fives + [own * 6] * (not exact)):
            winners.add(own)
    return winners


@pytest.mark.parametrize("exact", [False, True])
def test_caro_agrees_with_a_reading_of_its_lines(exact):
    games = Batch(make_game("gomoku", size=8, caro=True, exact=exact), 100)
    games.seed(0)
    shut_in = 0
    while len(rows := games.unfinished()):
        games.play(rows, games.random_actions(rows))
        for state in games.states[rows]:
            has_won = games.game.ending_name(state) == "line"
            assert caro_winners(games.game.cells(state), 8, exact) == ({"OX"[state[MOVER]]} if has_won else set())
    for cells in map(games.game.cells, games.states):
        shut_in += len({"".join(cells[cell] for cell in line) for line in windows(8, 7)} & {"OXXXXXO", "XOOOOOX"})
    assert shut_in > 3


def test_a_game_is_drawn_at_its_limit_of_moves_unless_the_last_one_wins():
    game = make_game("gomoku:size=15,renju=true,max_plies=9")
    endings = [
        game.ending_name(replayed(game, moves=f"a1 a2 b1 b2 c1 c2 d1 d2 {last}").states[0]) for last in ("h8", "e1")
    ]
    assert endings == ["ply_limit", "line"]


@pytest.mark.parametrize(
    ("moves", "movers", "first_stone"),
    [
        ("a1 b1 c1 d1 e1", "000101", "X"),
        ("a1 b1 c1 swap d1 e1", "0001010", "O"),
        ("a1 b1 c1 add d1 e1 f1", "00011101", "O"),
        ("a1 b1 c1 add d1 e1 swap f1", "000111010", "X"),
    ],
)
def test_each_way_through_swap2(moves, movers, first_stone):
    game = make_game("gomoku:swap2=true")
    states = [replayed(game, moves=moves.split()[:ply]).states[0] for ply in range(len(movers))]
    assert "".join(str(state[MOVER]) for state in states) == movers
    # Whoever ends up with the first stone has every other one, as Black does in a plain game.
    row = game.cells(states[-1])[:10].rstrip("-")
    assert row == (first_stone + "XO".replace(first_stone, "")).join([""] * 4)[: len(row)]
    assert "XO"[states[-1][MOVER]] == row[-2]
    for state in states:
        again = game.parse_position(game.format_position(state))
        assert np.array_equal(np.delete(again, 3), np.delete(state, 3))


def test_swap2_offers_its_choices_only_when_they_are_due():
    state = initial_state("gomoku:size=5,swap2=true")
    choices = []
    for action in (0, 1, 2, 26, 3, 4, 25, 5):
        choices.append([each for each in state.legal_actions() if each >= 25])
        state.apply_action(action)
    assert choices == [[], [], [], [25, 26], [], [], [25], []]


@pytest.mark.slow
@pytest.mark.parametrize("options", ["swap2=true,exact=true", "caro=true,max_plies=20"])
def test_they_keep_the_contract(options):
    check_game(f"gomoku:size=6,{options}")
    games = Batch(make_game(f"gomoku:size=6,{options}"), 50)
    games.play_randomly(np.full(50, 40))
    assert games.states[:, ENDING].all()


@pytest.mark.parametrize(
    ("options", "cause"),
    [("renju=true,caro=true", "does not go"), ("renju=true,swap2=true", "does not go"), ("swap2=true,connect=4", "=5")],
)
def test_options_that_clash_are_refused(options, cause):
    with pytest.raises(InputError, match=cause):
        make_game(f"gomoku:{options}")


def test_a_phase_that_does_not_fit_its_stones_is_refused():
    with pytest.raises(InputError, match="nobody is choosing with 1 stones"):
        make_game("gomoku:size=5,swap2=true").parse_position("X" + "-" * 24 + " O choosing")
    with pytest.raises(InputError, match="nobody is choosing with 3 X and 0 O"):
        make_game("gomoku:size=5,swap2=true").parse_position("XXX" + "-" * 22 + " O choosing")
