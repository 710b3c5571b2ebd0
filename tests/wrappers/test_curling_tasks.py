"""The one-shot curling tasks."""

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from gymnasium.vector import AutoresetMode
from stable_baselines3 import SAC
from stable_baselines3.common.env_checker import check_env as check_for_sb3

import bonspiel  # noqa: F401
from bonspiel.envs import InputError, curling
from bonspiel.envs.curling.entries import sheet_of
from bonspiel.envs.curling.sheet import PHYSICS
from bonspiel.envs.curling.tasks import THROWN, observations_of

IDS = [f"bonspiel/Curling{name}-v0" for name in ("Draw", "Takeout", "LastStone")]


def mean_reward(name, choose, episodes=400, **options):
    envs = gymnasium.make_vec(name, episodes, **options)
    observations, _ = envs.reset(seed=1000)
    envs.action_space.seed(0)
    return envs.step(choose(envs, observations))[1].mean()


def at_random(envs, _):
    return envs.action_space.sample()


@pytest.mark.parametrize("name", IDS)
def test_they_pass_the_libraries_checks(name):
    env = gymnasium.make(name, render_mode="rgb_array")
    check_env(env.unwrapped, skip_render_check=True)
    check_for_sb3(env)
    assert env.render().ndim == 3


@pytest.mark.parametrize("mode", [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP])
@pytest.mark.parametrize("name", IDS)
def test_the_vector_env_equals_many_single_ones(name, mode):
    ours = gymnasium.make_vec(name, 5, autoreset_mode=mode)
    theirs = gymnasium.make_vec(name, 5, "sync", {"autoreset_mode": mode}, engine="compiled")
    assert np.array_equal(ours.reset(seed=3)[0], theirs.reset(seed=3)[0])
    for actions in np.random.default_rng(0).uniform(-0.3, 0.6, (6, 5, 3)).astype(np.float32):
        for own, other in zip(ours.step(actions)[:4], theirs.step(actions)[:4], strict=True):
            assert np.array_equal(own, other)


@pytest.mark.parametrize("physics", PHYSICS)
@pytest.mark.parametrize("name", IDS)
def test_rewards_follow_from_the_public_simulator(name, physics):
    env, ice, rewards = gymnasium.make(name, physics=physics, noise=0), PHYSICS[physics], set()
    tee, rng = np.array([ice.tee_x, ice.tee_y]), np.random.default_rng(0)
    for seed in range(40):
        target = tee + 2 * ice.forward * env.reset(seed=seed)[0][:2]
        before = np.array([stone or [np.nan] * 2 for stone in env.unwrapped.position["stones"]])
        aim = curling.aim_hit if "Takeout" in name else curling.aim_draw
        action = aim(*rng.normal(target, 0.15), physics=physics)
        after = curling.simulate(before, THROWN, *curling.launch_of(action, physics), physics=physics)
        to_target, to_tee = (np.nan_to_num(np.hypot(*(after - point).T), nan=np.inf) for point in (target, tee))
        if "Draw" in name:
            expected = np.exp(-to_target[THROWN])
        elif "Takeout" in name:
            expected = (1 + np.exp(-to_tee[THROWN])) / 2 if np.isnan(after[0, 0]) else np.tanh(to_target[0]) / 4
        else:
            expected = -curling.score(after, physics)
        observation, reward, terminated, truncated, _ = env.step(action)
        assert (reward, terminated, truncated) == (pytest.approx(expected, abs=1e-3), True, False)
        assert observation in env.observation_space
        rewards.add(round(reward, 2))
    assert len(rewards) > 3


def test_the_order_of_a_teams_stones_does_not_show():
    envs = gymnasium.make_vec(IDS[2], 200)
    seen, _ = envs.reset(seed=0)
    sheets, targets = sheet_of(np.array(envs.call("game_state"))), np.zeros((200, 2))
    sheets[0, [0, 2]] = (0.5, 0.25), (-0.5, 0.25)  # equally near the tee
    order = np.arange(16)
    order[0:12:2], order[1:12:2] = [10, 4, 2, 0, 8, 6], [5, 9, 1, 11, 3, 7]
    assert np.array_equal(observations_of(sheets[:, order], targets), observations_of(sheets, targets))
    assert np.array_equal(seen[1:], observations_of(sheets, targets)[1:])
    assert not np.array_equal(observations_of(sheets[:, np.arange(16) ^ 1], targets)[1:], seen[1:])


@pytest.mark.slow
@pytest.mark.parametrize(("name", "gain"), list(zip(IDS, (0.5, 0.5, 1.5), strict=True)))
def test_the_reference_is_far_above_random_play(name, gain):
    reference = mean_reward(name, lambda envs, _: envs.reference_actions(), 20, physics="fcv1")
    assert reference > mean_reward(name, at_random, 20, physics="fcv1") + gain


def test_asking_for_the_reference_changes_nothing():
    env = gymnasium.make(IDS[0])
    env.reset(seed=5)
    reward = env.step(action := env.unwrapped.reference_action())[1]
    env.reset(seed=5)
    assert env.step(action)[1] == reward
    with pytest.raises(InputError, match="call reset"):
        env.unwrapped.reference_action()


def test_wrong_options_name_the_right_ones():
    with pytest.raises(InputError, match="physics, engine, noise, noise_0"):
        gymnasium.make(IDS[0], opponent="rules")
    with pytest.raises(InputError, match="deals its own stones"):
        gymnasium.make(IDS[0]).reset(options={"position": {"shot": 3}})


@pytest.mark.slow
def test_stock_sac_learns_to_draw():
    small = dict(learning_rate=3e-3, ent_coef=0.005, batch_size=128, policy_kwargs={"net_arch": [64, 64]})
    model = SAC("MlpPolicy", gymnasium.make(IDS[0]), seed=0, learning_starts=500, **small).learn(1500)
    learnt = mean_reward(IDS[0], lambda _, observations: model.predict(observations, deterministic=True)[0])
    assert learnt > mean_reward(IDS[0], at_random) + 0.25
