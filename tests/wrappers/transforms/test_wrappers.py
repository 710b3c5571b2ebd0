import itertools

import gymnasium
import numpy as np
import pytest
import torch
from helpers import aec_pick
from pettingzoo.test import api_test
from sb3_contrib import MaskablePPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import SubprocVecEnv

from bonspiel import wrappers
from bonspiel.envs import Ending, GameEnv, InputError

WRAPPERS = {
    "history": lambda env: wrappers.history(env, 3),
    "extra": lambda env: wrappers.extra_planes(env, "last_move", "legal_moves", "first_player", "ones"),
    "random_symmetry": wrappers.random_symmetry,
    "canonical": wrappers.canonical_symmetry,
    "in_info": wrappers.mask_in_info,
    "in_observation": wrappers.mask_in_observation,
    "method": wrappers.with_action_masks,
    "channels_first": wrappers.channels_first,
    "flatten": wrappers.flatten,
}
PLANE_WRAPPERS = list(WRAPPERS)[:7]


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("name", WRAPPERS)
def test_a_wrapped_aec_env_keeps_the_contract(name):
    api_test(WRAPPERS[name](GameEnv("reversi:size=4", strict=True)), num_cycles=50)


@pytest.mark.parametrize("spec", ["reversi:size=4", "duel"])
def test_the_mask_survives_every_pair_of_wrappers(spec):
    rng = np.random.default_rng(0)
    for inner, outer in itertools.product(PLANE_WRAPPERS, WRAPPERS):
        env = WRAPPERS[outer](WRAPPERS[inner](wrappers.OpponentEnv(spec, strict=True)))
        observation, info = env.reset(seed=1)
        while not info["ending"]:
            assert observation in env.observation_space
            assert (env.action_masks() == info["action_mask"]).all()
            assert not isinstance(observation, dict) or (observation["action_mask"] == info["action_mask"]).all()
            observation, _, _, _, info = env.step(rng.choice(np.flatnonzero(info["action_mask"])))
        assert info["ending"] != Ending.FORFEIT


def test_history_and_extra_planes():
    env = WRAPPERS["extra"](wrappers.history(GameEnv("tictactoe"), 2))
    env.reset()
    env.step(0)
    env.step(5)
    for _ in range(2):  # observing changes nothing
        planes = env.observe("player_0")["observation"].reshape(9, -1).T
        marked = [np.flatnonzero(plane).tolist() for plane in planes]
        assert marked == [[0], [5], [0], [], [5], [1, 2, 3, 4, 6, 7, 8], list(range(9)), list(range(9))]
    assert not env.observe("player_1")["observation"][..., 5:7].any()


@pytest.mark.parametrize("spec", ["reversi:size=4", "duel"])
@pytest.mark.parametrize("which", range(8))
def test_a_symmetry_commutes_with_the_other_wrappers(spec, which):
    def planes(env):
        return WRAPPERS["extra"](WRAPPERS["history"](env))

    first, last = planes(wrappers.symmetry(GameEnv(spec), which)), wrappers.symmetry(planes(GameEnv(spec)), which)
    rng = np.random.default_rng(which)
    first.reset()
    last.reset()
    for agent in first.agent_iter():
        assert (first.observe(agent)["observation"] == last.observe(agent)["observation"]).all()
        action = aec_pick(rng, first)
        first.step(action)
        last.step(action)


def test_all_images_of_a_position_look_the_same_canonically():
    env, seen = wrappers.canonical_symmetry(GameEnv("tictactoe")), set()
    for moves in ("a1 b1", "a1 a2", "c1 b1", "c1 c2", "a3 a2", "a3 b3", "c3 b3", "c3 c2"):
        env.reset(options={"moves": moves})
        seen.add(env.last()[0]["observation"].tobytes())
    assert len(seen) == 1


def test_another_librarys_wrapper_may_stand_in_between():
    inner = gymnasium.wrappers.DtypeObservation(wrappers.symmetry(gymnasium.make("bonspiel/Reversi-v0"), 1), np.float32)
    observation, info = wrappers.extra_planes(inner, "legal_moves").reset(seed=0)
    assert observation.dtype == np.float32
    assert (observation[..., 2].ravel() == info["action_mask"][:64]).all()


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: wrappers.history(wrappers.flatten(GameEnv("duel")), 2), "before channels_first"),
        (lambda: wrappers.history(GameEnv("duel"), 0), "length"),
        (lambda: wrappers.extra_planes(GameEnv("duel"), "threats"), "last_move"),
        (lambda: wrappers.symmetry(GameEnv("duel"), 8), "from 0 to 7"),
        (lambda: wrappers.mask_in_info(GameEnv("curling")), "no mask"),
        (lambda: wrappers.curling_grid(GameEnv("duel")), "for curling"),
        (lambda: wrappers.flatten(gymnasium.make("CartPole-v1")), "Bonspiel"),
    ],
)
def test_a_wrapper_that_does_not_fit_says_why(make, cause):
    with pytest.raises(InputError, match=cause):
        make()


@pytest.mark.parametrize("channels_first", [False, True])
def test_the_board_cnn_gets_the_planes_unscrambled(channels_first):
    env = wrappers.sb3_vec_env("duel", 2)  # it has more channels than rows
    expected = torch.tensor(env.reset()).permute(0, 3, 1, 2)
    options = {"features_extractor_class": wrappers.BoardCNN}
    options["features_extractor_kwargs"] = {"channels_first": channels_first}
    env = wrappers.channels_first(env) if channels_first else env
    model, seen = MaskablePPO("CnnPolicy", env, n_steps=4, batch_size=8, policy_kwargs=options), []
    model.policy.features_extractor.trunk.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0]))
    model.learn(8)
    assert torch.equal(seen[0], expected)


@pytest.mark.slow
def test_stock_maskable_ppo_trains_on_225_actions_in_spawned_workers():
    env = make_vec_env(
        "bonspiel:bonspiel/Gomoku-v0",
        n_envs=1,
        env_kwargs={"size": 15, "strict": True},
        vec_env_cls=SubprocVecEnv,
        vec_env_kwargs={"start_method": "spawn"},
    )
    try:
        assert MaskablePPO("MlpPolicy", env, n_steps=128, n_epochs=2).learn(256).num_timesteps == 256
    finally:
        env.close()
