import numpy as np
import pettingzoo
import pytest
from helpers import SHORT_GAMES, aec_pick
from pettingzoo.test import parallel_api_test, parallel_seed_test

import bonspiel
from bonspiel.envs import GameEnv, InputError, ParallelGameEnv


@pytest.mark.filterwarnings("error", "ignore:ignoring the unknown option")
@pytest.mark.parametrize("name", ["tictactoe", "reversi", "gomoku", "duel", "curling"])
def test_pettingzoos_own_checks(name):
    parallel_api_test(pettingzoo.make("parallel", f"bonspiel/{name}-v0"))
    assert isinstance(getattr(bonspiel.envs, name).parallel_env(), ParallelGameEnv)


@pytest.mark.filterwarnings("ignore:An illegal move")
def test_a_seed_fixes_the_luck():
    parallel_seed_test(lambda: ParallelGameEnv("curling:ends=1"))


@pytest.mark.parametrize("game", [*SHORT_GAMES, "curling:ends=3,reward=points"])
def test_it_plays_the_game_of_the_aec_env(game):
    rng = np.random.default_rng(0)
    aec, parallel = GameEnv(game), ParallelGameEnv(game)
    aec.reset(seed=1)
    observations, infos = parallel.reset(seed=1)
    while parallel.agents:
        mover = f"player_{infos['player_1']['mover']}"
        assert mover == aec.agent_selection
        np.testing.assert_equal(observations, {agent: aec.observe(agent) for agent in aec.agents})
        action = aec_pick(rng, aec)
        aec.step(action)
        observations, rewards, ended, _, infos = parallel.step(dict.fromkeys(aec.agents, "ignored") | {mover: action})
        assert (rewards, ended) == (aec.rewards, aec.terminations)
    assert all(ended.values())


@pytest.mark.slow
def test_torchrl_samples_for_the_waiting_player_too():
    from torchrl.envs import PettingZooWrapper

    env = ParallelGameEnv("tictactoe", idle_action=True, strict=True)
    rollout = PettingZooWrapper(env).rollout(20)
    assert rollout["next", "done"][-1].all()
    assert env.unwrapped.snapshot().move_number() == len(rollout)


def test_bad_input():
    env = ParallelGameEnv("tictactoe")
    with pytest.raises(InputError, match="reset"):
        env.step({"player_0": 0})
    env.reset()
    for actions in (0, {"player_1": 0}):
        with pytest.raises(InputError, match="player_0 is to move"):
            env.step(actions)
