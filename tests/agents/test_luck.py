"""A game with dice says so, and nothing claims a proof in it."""

import numpy as np
import pytest
from gymnasium import spaces

import bonspiel
from bonspiel.agents import Search, make_agent
from bonspiel.arena import analyse, exam
from bonspiel.envs import HEADER, BoardGame, InputError, NoOptions, end_turn, finish, initial_state, new_state
from bonspiel.envs.core import MOVER, Ending, sign_of
from bonspiel.envs.kernels import random_below
from bonspiel.testing import check_game

pytestmark = [pytest.mark.xdist_group("luck"), pytest.mark.filterwarnings("ignore::UserWarning")]
ROLL, HOLD = 0, 1
BANKED, AT_RISK = HEADER, HEADER + 2
GOAL = 5


class SilentPig(BoardGame, NoOptions):
    """Roll for points until you bank them, or roll a one and lose them. It does not declare its luck."""

    def board_shape(self):
        return 1, 2

    def start(self):
        return new_state(3, np.int8)

    def cells(self, state):
        return "--"

    def is_legal(self, state, action):
        return action == ROLL or state[AT_RISK] > 0

    def play(self, state, action, chance):
        mover = state[MOVER]
        die = 1 + random_below(chance, 6) if action == ROLL else 1
        if action == HOLD:
            state[BANKED + mover] += state[AT_RISK]
        if die == 1:
            state[AT_RISK] = 0
            end_turn(state, action)
        else:
            state[AT_RISK] += die
            if state[BANKED + mover] + state[AT_RISK] >= GOAL:
                finish(state, sign_of(mover), Ending.LINE)

    def observation_space(self):
        return spaces.Box(0, 20, (1, 2, 2), np.int8)

    def observe(self, state, player, observation):
        observation[0, 0, 0] = state[BANKED + player]
        observation[0, 0, 1] = state[BANKED + 1 - player]
        observation[0, 1, 0] = state[AT_RISK]
        observation[0, 1, 1] = 0


class Pig(SilentPig):
    has_chance = True


def knows_nothing(observations, masks):
    return np.zeros(masks.shape), np.zeros(len(masks))


@pytest.mark.slow
def test_the_contract_check_wants_luck_declared():
    with pytest.raises(AssertionError, match="has_chance = True"):
        check_game(SilentPig())
    check_game(Pig())


def test_undeclared_luck_is_caught_before_it_is_called_a_proof():
    with pytest.raises(InputError, match="has_chance = True"):
        next(analyse(SilentPig(), "perfect"))
    with pytest.raises(InputError, match="has_chance = True"):
        Search(SilentPig(), knows_nothing).run([initial_state(SilentPig())])


def test_no_solver_takes_a_game_with_luck():
    with pytest.raises(InputError, match=r"perfect does not play .*luck"):
        make_agent("perfect", Pig())
    with pytest.raises(InputError, match="luck"):
        exam(Pig(), "random")
    with pytest.raises(InputError, match="luck"):
        bonspiel.agents.Solver(Pig())


@pytest.mark.parametrize("agent", [None, "minimax:depth=3"])
def test_a_lucky_line_of_a_search_is_no_proof(agent):
    verdicts = [next(analyse(Pig(), agent, seed=seed)) for seed in range(8)]
    assert all(each.plies is None and each.value not in (1, -1) for each in verdicts)


@pytest.mark.parametrize("tactics", [False, True])
def test_a_tree_search_proves_nothing(tactics):
    found = Search(Pig(), knows_nothing, sims=50, tactics=tactics).run([initial_state(Pig())] * 8)
    assert not found.proofs.any()
    assert (found.visits.sum(axis=1) == 50).all()


class Gamble(BoardGame, NoOptions):
    """One move decides it. Action `n` wins with a chance of `n + 1` in 5, and the last draws."""

    has_chance = True

    def board_shape(self):
        return 1, 5

    def start(self):
        return new_state(1, np.int8)

    def cells(self, state):
        return "-----"

    def is_legal(self, state, action):
        return True

    def play(self, state, action, chance):
        result = 1 if random_below(chance, 5) <= action else -1
        finish(state, result if action < 4 else 0, Ending.LINE)

    def observe(self, state, player, observation):
        observation[:] = 0


def test_a_tree_search_averages_over_a_moves_outcomes():
    found = Search(Gamble(), knows_nothing, sims=4000).run([initial_state(Gamble())] * 4)
    assert found.actions.tolist() == [3] * 4
    assert found.values == pytest.approx(0.6, abs=0.08)


class Fussy(Pig):
    """Holding wins, but is legal only after a lucky roll. An illegal move loses."""

    def play(self, state, action, chance):
        if not self.is_legal(state, action):
            finish(state, -1, Ending.LINE)
        elif action == HOLD:
            finish(state, 1, Ending.LINE)
        else:
            state[AT_RISK] = random_below(chance, 2)


def test_mcts_never_replays_a_move_that_luck_has_made_illegal():
    assert next(analyse(Fussy(), "mcts:playouts=300")).value == 1
