"""Numbers that the manual states, and that users' programs and stored data therefore hold."""

import pytest

from bonspiel import envs


def test_the_numbers_of_the_endings():
    names = ["NONE", "FORFEIT", "LINE", "FULL_BOARD", "NO_MOVES", "HIT", "OWN_HIT", "PLY_LIMIT", "LAST_END"]
    assert [envs.Ending[name] for name in names] == list(range(9))


def test_the_places_in_a_states_header():
    assert (envs.MOVER, envs.ENDING, envs.RESULT, envs.LAST_MOVE, envs.HEADER) == (0, 1, 2, 3, 4)


@pytest.mark.parametrize(
    ("name", "plies"), [("tictactoe", 0), ("reversi", 4), ("gomoku", 2), ("duel", 0), ("curling", 0)]
)
def test_the_random_plies_that_open_a_match(name, plies):
    assert envs.make_game(name).match_opening_plies == plies
