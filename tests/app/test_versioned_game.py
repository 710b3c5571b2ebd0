"""A user's game with a version, symmetries and positions, from the helpers that `bonspiel.envs` offers for them."""

from typing import Annotated, NamedTuple

import gymnasium
import numpy as np
import pettingzoo
import pytest

import bonspiel
from bonspiel import envs


@envs.jit
def is_full(state):
    return (state[envs.HEADER :] != 0).all()


class Size(NamedTuple):
    size: Annotated[int, envs.Range(2, 3)] = 2


class Filling(envs.BoardGame, Size):
    """Whoever fills the board wins."""

    version = 1
    match_opening_plies = 1

    def board_shape(self):
        return self.size, self.size

    def is_legal(self, state, action):
        return state[envs.HEADER + action] == 0

    def play(self, state, action, chance):
        state[envs.HEADER + action] = state[envs.MOVER] + 1
        if is_full(state):
            envs.finish(state, envs.sign_of(state[envs.MOVER]), envs.Ending.FULL_BOARD)
        envs.end_turn(state, action)

    def observe(self, state, player, observation):
        stones = state[envs.HEADER :].reshape(self.board_shape())
        observation[:, :, 0] = stones == player + 1
        observation[:, :, 1] = stones == 2 - player

    def start(self):
        return envs.new_state(self.action_count(), np.int8)

    def cells(self, state):
        return "".join("-XO"[stone] for stone in state[envs.HEADER :])

    def state_from(self, cells, mover):
        state = self.start()
        state[envs.MOVER] = mover
        state[envs.HEADER :] = envs.parse_stones(cells)
        return state

    def symmetries(self):
        return envs.square_symmetries(self.observation_space(), self.action_count())


@pytest.mark.slow
@pytest.mark.usefixtures("passing_registrations")
def test_it_keeps_the_contract_and_its_ids_and_records_have_its_version():
    bonspiel.register_game("filling", Filling)
    bonspiel.testing.check_game("filling", games=2)
    assert pettingzoo.make("aec", "bonspiel/filling-v1", size=3).action_space("player_0").n == 9
    assert gymnasium.make("bonspiel/Filling-v1").action_space.n == 4
    records = bonspiel.arena.match("filling", "random", "random", games=2).records
    assert [(record.game_version, record.winner) for record in records] == [(1, 1), (1, 1)]
