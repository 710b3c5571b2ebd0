"""Renju's forbidden moves."""

import numpy as np
import pytest
from helpers import random_games, tactics
from references import plain_renju

from bonspiel.arena import match
from bonspiel.envs import ENDING, RESULT, Ending, InputError, make_game
from bonspiel.envs.core import Batch, replayed
from bonspiel.envs.core.lines import CELLS

RENJU = make_game("gomoku:size=15,renju=true")


def board(black, white="", mover=0):
    games = Batch(RENJU)
    for stone, names in enumerate((black, white), 1):
        games.states[0, [CELLS + RENJU.parse_cell(name) for name in names.split()]] = stone
    games.states[0, 0] = mover
    return games


@pytest.mark.parametrize(
    ("black", "white", "is_allowed"),
    [
        ("f8 g8 h6 h7", "", False),  # two threes
        ("e8 g8 h6 h7", "", False),  # one of them broken
        ("f8 g8 h6 h7", "e8", True),  # one of them closed
        ("f8 g8 h6 h7", "d8 j8", True),  # no room for an open four
        ("f8 g8 h6 h7 c8 k8", "", True),  # either open four would end in six
        ("e8 f8 g8 h6 h7", "", True),  # a four and a three
        ("e8 f8 g8 h5 h6 h7", "d8 h4", False),  # two fours
        ("e8 g8 i8 k8", "", False),  # two fours in one line
        ("e8 f8 g8 i8 j8", "", False),  # six
        ("e8 f8 g8 i8 j8 h4 h5 h6 h7", "", True),  # six, and five
        ("f8 h6 h7 i8 g5 g6 g7 g9 g10", "", True),  # the only cell for an open four would make six
    ],
)
def test_the_kinds_of_forbidden_move(black, white, is_allowed):
    cell = RENJU.parse_cell("h8")
    assert board(black, white).masks(np.array([0]))[0, cell] == is_allowed
    assert board(white, black, mover=1).masks(np.array([0]))[0, cell] == 1


@pytest.mark.parametrize(("size", "black_share"), [(9, 0.3), (11, 0.22), (20, 0.15)])
def test_the_mask_equals_the_plain_rule(size, black_share):
    games, rng = Batch(make_game("gomoku", size=size, renju=True), 6000 // size**2), np.random.default_rng(size)
    games.states[:, CELLS:] = rng.choice(3, (len(games), size**2), p=(0.95 - black_share, black_share, 0.05))
    forbidden = 0
    for state, mask in zip(games.states, games.masks(games.rows), strict=True):
        empty, black = ({divmod(int(cell), size) for cell in np.flatnonzero(state[CELLS:] == own)} for own in (0, 1))
        allowed = {place for place in empty if plain_renju(black, empty, place) != "forbidden"}
        assert {divmod(int(cell), size) for cell in np.flatnonzero(mask)} == allowed
        forbidden += len(empty - allowed)
    assert forbidden > 100


def test_six_wins_only_for_white_and_a_forbidden_move_forfeits():
    six, cell = "e8 f8 g8 i8 j8", np.array([RENJU.parse_cell("h8")])
    for games, ending in ((board("", six, mover=1), Ending.LINE), (board(six), Ending.FORFEIT)):
        games.play(games.rows, cell, by_caller=False)
        assert games.states[0, [RESULT, ENDING]].tolist() == [-1, ending]


def test_black_without_a_legal_cell_is_a_draw():
    position = "XXX-XXO OOXOOXX XXOXXOO OOXOOXX XXOXXOO OOXOOXO OXOOXO- O"
    games = replayed(make_game("gomoku:size=7,renju=true"), position.replace("OXOOXO-", "OXXOXO-"), "g7")
    assert games.states[0, [RESULT, ENDING]].tolist() == [0, Ending.NO_MOVES]


def test_a_four_that_black_may_not_block_is_proved_to_win():
    for white, mover, proof in (("i9 j10 k11", 1, 3), ("i9 j10 k11 l12", 0, -2)):
        games = board("f8 g8 h6 h7 m13", white, mover)
        masks = games.masks(games.rows)
        assert tactics(games, masks).tolist() == [proof]
        assert (masks <= games.masks(games.rows)).all()


def test_tactics_never_choose_a_forbidden_cell():
    games = random_games("gomoku:size=9,renju=true", 2000, 40)
    legal = games.masks(games.rows)
    assert (tactics(games, masks := legal.copy()) > 1).sum() > 100
    assert masks.any(axis=1).all()
    assert (masks <= legal).all()


@pytest.mark.slow
@pytest.mark.parametrize("agent", ["alphabeta:depth=2", "mcts:playouts=200", "pretrained:sims=20"])
def test_agents_keep_the_rule(agent):
    result = match("gomoku:size=9,renju=true", agent, "alphabeta:depth=1", games=20)
    assert (result.forfeits, result.opponent_forfeits) == (0, 0)


@pytest.mark.parametrize("options", ["connect=4", "exact=true"])
def test_renju_goes_with_no_other_rule(options):
    with pytest.raises(InputError, match="renju needs"):
        make_game(f"gomoku:renju=true,{options}")
