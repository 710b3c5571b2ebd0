"""The solver that any small board game gets."""

import functools
import math

import numpy as np
import pyspiel
import pytest
from connect_four.rules import ConnectFour
from helpers import random_games

from bonspiel.agents import make_agent
from bonspiel.arena import analyse, exam
from bonspiel.envs import HEADER, MOVER, BoardGame, Ending, InputError, NoOptions, end_turn, finish, new_state, sign_of


@pytest.mark.slow
def test_connect_four_agrees_with_minimax_over_open_spiel():
    theirs = pyspiel.load_game("connect_four", {"rows": 4, "columns": 5})

    def rank(result):
        return result[0] * (100 - result[1])

    def solved(state, known):
        """The mover's value, and the plies to the end."""
        if (key := str(state)) not in known:
            results = []
            for child in map(state.child, state.legal_actions()):
                value, plies = (
                    (-child.returns()[state.current_player()], 0) if child.is_terminal() else solved(child, known)
                )
                results.append((-value, plies + 1 if value else 0))
            known[key] = max(results, key=rank)
        return known[key]

    games, expected, known = random_games("connect4:rows=4,columns=5", 60, 10), [], {}
    for trail in games.trails:
        expected.append(solved(functools.reduce(pyspiel.State.child, trail.moves, theirs.new_initial_state()), known))
    assert list(zip(*make_agent("perfect", games.game).solve(games.states), strict=True)) == expected
    assert {value for value, _ in expected} == {-1, 0, 1}
    assert max(plies for _, plies in expected) >= 7


@pytest.mark.slow
@pytest.mark.parametrize("size", ["rows=4,columns=4", "rows=4,columns=5", "rows=5,columns=4"])
def test_small_connect_four_is_a_draw_as_tromp_found(size):
    verdict = next(analyse(f"connect4:{size}"))
    assert (verdict.agent, verdict.value) == ("perfect", 0)


class Again(BoardGame, NoOptions):
    """Take one or two of seven counters, and the last one wins. Who takes two moves again."""

    def board_shape(self):
        return 1, 2

    def is_legal(self, state, action):
        return action < state[HEADER]

    def play(self, state, action, chance):
        state[HEADER] -= action + 1
        if state[HEADER] == 0:
            finish(state, sign_of(state[MOVER]), Ending.NO_MOVES)
        if action == 0:
            end_turn(state, action)

    def observe(self, state, player, observation):
        observation[:] = 0

    def start(self):
        state = new_state(1, np.int8)
        state[HEADER] = 7
        return state


@pytest.mark.slow
def test_a_player_may_move_twice():
    """Taking two at a time wins at once from an even number, and leaves the last counter from an odd one."""
    solver, states = make_agent("perfect", Again()), np.tile(Again().start(), (7, 1))
    states[:, HEADER] = range(1, 8)
    moves = solver.move_values(states)
    assert moves.values[1:].tolist() == [[-1, 1]] * 6
    assert moves.plies[1:, 1].tolist() == [math.ceil(counters / 2) for counters in range(2, 8)]
    solver.deterministic = True
    assert exam(Again(), solver).line == ["b1", "b1", "b1", "a1"]  # it loses in the second seat, without a move


class Endless(ConnectFour):
    def play(self, state, action, chance):
        end_turn(state, action)


@pytest.mark.slow
def test_a_game_that_is_too_long_is_refused_and_analysed_by_search():
    with pytest.raises(InputError, match="too large to solve"):
        exam(Endless(4, 4), "random", positions=5)
    assert next(analyse(Endless(4, 4))).agent == "alphabeta:depth=4"
    with pytest.raises(InputError, match=r"no exam.*smaller board"):
        exam("connect4", "random")
