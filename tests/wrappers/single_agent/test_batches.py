"""A batch equals its single envs, step for step."""

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.vector import AutoresetMode, SyncVectorEnv
from helpers import SHORT_GAMES, pick
from stable_baselines3.common.vec_env import DummyVecEnv

from bonspiel import wrappers
from bonspiel.envs import Ending, GameEnv, InputError

SIZE = 5
SPECS = [spec + ",engine=compiled" * spec.startswith("curling") for spec in SHORT_GAMES]
OPTIONS = {"seat": "random", "opening_plies": 1}


def stacked(env, spec):
    if spec.startswith("curling"):
        return wrappers.curling_planes(wrappers.curling_grid(wrappers.random_symmetry(env)))
    env = wrappers.extra_planes(wrappers.random_symmetry(wrappers.history(env, 2)), "last_move", "legal_moves")
    return wrappers.mask_in_observation(wrappers.channels_first(env))


def bare(env, spec):
    return env


def same(ours, theirs):
    if isinstance(theirs, np.ndarray) and theirs.dtype == object:
        return all(same(*pair) for pair in zip(ours, theirs, strict=True))
    if isinstance(theirs, dict):
        return ours.keys() == theirs.keys() and all(same(ours[key], theirs[key]) for key in theirs)
    if isinstance(theirs, tuple | list):
        return all(same(*pair) for pair in zip(ours, theirs, strict=True))
    return data_equivalence(ours, theirs, exact=True)


def pick_all(rng, masks):
    return np.array([pick(rng, mask if mask.size else None) for mask in masks])


@pytest.mark.parametrize("wrap", [bare, stacked])
@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize("spec", SPECS)
def test_the_vector_env_equals_sync_vector_env(spec, mode, wrap):
    ours = wrap(wrappers.OpponentVectorEnv(spec, SIZE, autoreset_mode=mode, **OPTIONS), spec)
    theirs = SyncVectorEnv([lambda: wrap(wrappers.OpponentEnv(spec, **OPTIONS), spec)] * SIZE, autoreset_mode=mode)
    assert ours.metadata["autoreset_mode"] is mode
    assert (ours.observation_space, ours.action_space) == (theirs.observation_space, theirs.action_space)
    assert same(ours.reset(seed=3), theirs.reset(seed=3))
    rng, finished = np.random.default_rng(0), 0
    for _ in range(30):
        assert (ours.action_masks() == np.stack(theirs.call("action_masks"))).all()
        actions = pick_all(rng, ours.action_masks())
        step = ours.step(actions)
        assert same(step, theirs.step(actions))
        finished += step[2].sum()
        if mode is AutoresetMode.DISABLED and step[2].any():
            assert same(ours.reset(options={"reset_mask": step[2]}), theirs.reset(options={"reset_mask": step[2]}))
    assert finished >= SIZE


@pytest.mark.parametrize("wrap", [bare, stacked])
@pytest.mark.parametrize("spec", SPECS)
def test_the_vec_env_equals_dummy_vec_env(spec, wrap):
    options = OPTIONS | {"opponent": "rules" if spec.startswith("curling") else "alphabeta:depth=2"}
    ours = wrap(wrappers.sb3_vec_env(spec, SIZE, seed=3, **options), spec)
    theirs = DummyVecEnv([lambda: wrap(wrappers.OpponentEnv(spec, **options), spec)] * SIZE)
    theirs.seed(3)
    assert same(ours.reset(), theirs.reset())
    rng = np.random.default_rng(0)
    for _ in range(30):
        masks = np.stack(ours.env_method("action_masks"))
        assert (masks == np.stack(theirs.env_method("action_masks"))).all()
        actions = pick_all(rng, masks)
        assert same(ours.step(actions), theirs.step(actions))
        assert same(ours.reset_infos, theirs.reset_infos)


@pytest.mark.parametrize("spec", [*SPECS, "curling:ends=2,reward=points,engine=pymunk"])
def test_the_two_sided_batch_equals_aec_envs(spec):
    batch, envs = wrappers.TwoSidedBatch(spec, SIZE), [GameEnv(spec) for _ in range(SIZE)]
    step, rng = batch.reset(seed=3), np.random.default_rng(0)
    for number, env in enumerate(envs):
        env.reset(seed=3 + number)
    for _ in range(40):
        actions = pick_all(rng, step.action_mask)
        before, step = step, batch.step(actions)
        for row, env in enumerate(envs):
            mover, seen = env.agent_selection, env.last()[0]
            assert mover == f"player_{before.mover[row]}"
            ours = {"observation": before.observation[row], "action_mask": before.action_mask[row]}
            assert same(ours if isinstance(seen, dict) else ours["observation"], seen)
            env.step(actions[row])
            assert (step.reward[row], step.ending[row]) == (env.rewards[mover], env.infos[mover]["ending"])
            if step.terminated[row]:
                env.reset()


@pytest.mark.parametrize("actions", [[0, 1], [0, 1, 9], [0, -1, 2], [0.0, 1.0, 2.0], [[0], [1], [2]], None, [1, 2, 4]])
def test_one_wrong_action_stops_the_whole_batch(actions):
    for batch in (
        wrappers.TwoSidedBatch("tictactoe", 3, strict=True),
        wrappers.OpponentVectorEnv("tictactoe", 3, strict=True),
    ):
        batch.reset(seed=0, options={"moves": "b2 c3"})
        with pytest.raises(InputError, match="action"):
            batch.step(actions)
        assert (batch.step([0, 1, 2])[0].sum(axis=(1, 2, 3)) <= 4).all()


def test_an_illegal_move_forfeits_only_its_own_game():
    envs = wrappers.OpponentVectorEnv("tictactoe", 3)
    envs.reset(seed=0, options={"moves": "b2 c3"})
    with pytest.warns(UserWarning, match="mask"):
        _, rewards, terminated, _, info = envs.step([0, 4, 2])
    assert (rewards.tolist(), terminated.tolist()) == ([0, -1, 0], [False, True, False])
    assert info["ending"][1] == Ending.FORFEIT


def test_the_opponent_is_asked_once_a_step():
    env, calls = wrappers.sb3_vec_env("gomoku", 64), []
    env.set_attr("opponent", "alphabeta:depth=1")
    act = env.batch.opponent.act
    env.batch.opponent.act = lambda games, rows: calls.append(len(rows)) or act(games, rows)
    env.reset()
    env.step(np.zeros(64, int))
    assert calls == [64]


def test_vec_env_options_reach_their_own_games():
    env = wrappers.sb3_vec_env("tictactoe", 2)
    env.set_options([{"moves": "a1 b1"}, {}])
    env.reset()
    assert env.get_attr("position") == ["XO------- X", "--------- X"]


@pytest.mark.parametrize("mode", AutoresetMode)
def test_max_episode_steps_truncates_as_time_limit_does(mode):
    options = {"num_envs": SIZE, "max_episode_steps": 3}
    ours = gymnasium.make_vec("bonspiel/TicTacToe-v0", autoreset_mode=mode, **options)
    theirs = gymnasium.make_vec(
        "bonspiel/TicTacToe-v0", vectorization_mode="sync", vector_kwargs={"autoreset_mode": mode}, **options
    )
    assert same(ours.reset(seed=0), theirs.reset(seed=0))
    rng, truncated = np.random.default_rng(0), 0
    for _ in range(20):
        actions = pick_all(rng, ours.action_masks())
        step = ours.step(actions)
        assert same(step, theirs.step(actions))
        truncated += (step[3] & ~step[2]).sum()
        if mode is AutoresetMode.DISABLED and (ended := step[2] | step[3]).any():
            assert same(ours.reset(options={"reset_mask": ended}), theirs.reset(options={"reset_mask": ended}))
    assert truncated > SIZE


def test_the_vector_env_answers_calls_and_seeds_its_generator():
    ours = wrappers.OpponentVectorEnv("reversi", 3, render_mode="ansi", **OPTIONS)
    theirs = SyncVectorEnv([lambda: wrappers.OpponentEnv("reversi", render_mode="ansi", **OPTIONS)] * 3)
    for envs in (ours, theirs):
        assert envs.call("set_opponent", "alphabeta:depth=1") == (None,) * 3
        envs.reset(seed=7)
    for name in ("action_masks", "position", "game_state", "render", "render_mode"):
        assert same(ours.call(name), theirs.call(name))
    assert ours.get_attr("action_space") == theirs.get_attr("action_space")
    assert (ours.np_random_seed, ours.np_random.random()) == (7, theirs.envs[0].np_random.random())


def test_one_more_wrapper_keeps_the_seeds_of_those_below_it():
    def first_view():
        inner = wrappers.random_symmetry(gymnasium.make_vec("bonspiel/Reversi-v0", 32))
        inner.reset(seed=0)
        return wrappers.flatten(inner).reset()[0]

    assert np.array_equal(first_view(), first_view())
