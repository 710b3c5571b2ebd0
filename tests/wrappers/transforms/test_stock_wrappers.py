"""Each of our wrappers, under and over each wrapper of Gymnasium, PettingZoo and SB3 that applies."""

import gymnasium
import numpy as np
import pytest
from gymnasium import wrappers as gym
from gymnasium.envs.registration import EnvSpec
from gymnasium.utils.env_checker import data_equivalence
from helpers import pick
from pettingzoo.utils import wrappers as zoo
from stable_baselines3.common import vec_env
from stable_baselines3.common.monitor import Monitor

from bonspiel import wrappers
from bonspiel.envs import GameEnv, InputError

pytestmark = pytest.mark.filterwarnings("ignore")

OURS = {
    "mask_in_observation": wrappers.mask_in_observation,
    "mask_in_info": wrappers.mask_in_info,
    "with_action_masks": wrappers.with_action_masks,
    "channels_first": wrappers.channels_first,
    "flatten": wrappers.flatten,
    "history": lambda env: wrappers.history(env, np.int64(3)),
    "extra_planes": lambda env: wrappers.extra_planes(env, "last_move", "legal_moves"),
    "symmetry": lambda env: wrappers.symmetry(env, 1),
    "random_symmetry": wrappers.random_symmetry,
    "canonical_symmetry": wrappers.canonical_symmetry,
    "curling_planes": wrappers.curling_planes,
    "curling_grid": wrappers.curling_grid,
}
each_of_ours = pytest.mark.parametrize("ours", OURS)

# These leave observations and actions as they are, so the order of wrapping must make no difference.
GYMNASIUM_NEUTRAL = {
    "Autoreset": gym.Autoreset,
    "TimeLimit": lambda env: gym.TimeLimit(env, 2),
    "Autoreset of TimeLimit": lambda env: gym.Autoreset(gym.TimeLimit(env, 2)),
    "OrderEnforcing": gym.OrderEnforcing,
    "PassiveEnvChecker": gym.PassiveEnvChecker,
    "RecordEpisodeStatistics": gym.RecordEpisodeStatistics,
    "RenderCollection": gym.RenderCollection,
    "ClipReward": lambda env: gym.ClipReward(env, -0.5, 0.5),
    "NormalizeReward": gym.NormalizeReward,
    "TransformReward": lambda env: gym.TransformReward(env, lambda reward: 2 * reward),
    "TransformAction": lambda env: gym.TransformAction(env, lambda action: action, None),
    "TransformObservation": lambda env: gym.TransformObservation(env, lambda seen: seen, None),
    "Monitor": Monitor,
}
PETTINGZOO_NEUTRAL = {
    "MultiEpisodeEnv": lambda env: zoo.MultiEpisodeEnv(env, 3),
    "OrderEnforcingWrapper": zoo.OrderEnforcingWrapper,
    "CaptureStdoutWrapper": zoo.CaptureStdoutWrapper,
    "ClipRewardV1": lambda env: zoo.ClipRewardV1(env, -0.5, 0.5),
    "PadActionSpaceV1": zoo.PadActionSpaceV1,
    "BaseWrapper": zoo.BaseWrapper,
}
# These change one or the other. They either refuse to go together with ours, or the mask stays true.
GYMNASIUM_CHANGING = {
    "DelayObservation": lambda env: gym.DelayObservation(env, 1),
    "DtypeObservation": lambda env: gym.DtypeObservation(env, np.float64),
    "FlattenObservation": gym.FlattenObservation,
    "FrameStackObservation": lambda env: gym.FrameStackObservation(env, 2),
    "MaxAndSkipObservation": lambda env: gym.MaxAndSkipObservation(env, 2),
    "NormalizeObservation": gym.NormalizeObservation,
    "RescaleObservation": lambda env: gym.RescaleObservation(gym.DtypeObservation(env, np.float32), 1, 3),
    "ReshapeObservation": lambda env: gym.ReshapeObservation(env, (1, *env.observation_space.shape)),
    "TimeAwareObservation": lambda env: gym.TimeAwareObservation(gym.TimeLimit(env, 99)),
    "TimeAwareObservation as a dict": lambda env: gym.TimeAwareObservation(gym.TimeLimit(env, 99), flatten=False),
    "StickyAction": lambda env: gym.StickyAction(env, 0.2),
}
PETTINGZOO_CHANGING = {
    "AgentIndicatorV1": zoo.AgentIndicatorV1,
    "DelayObservationV1": lambda env: zoo.DelayObservationV1(env, 1),
    "DtypeObservationV1": lambda env: zoo.DtypeObservationV1(env, np.float64),
    "FlattenObservationV1": zoo.FlattenObservationV1,
    "FrameSkipV1": lambda env: zoo.FrameSkipV1(env, 2),
    "FrameStackV3": lambda env: zoo.FrameStackV3(env, 2),
    "MaxObservationV1": lambda env: zoo.MaxObservationV1(env, 2),
    "NanRandomV1": zoo.NanRandomV1,
    "PadObservationsV1": zoo.PadObservationsV1,
    "StickyActionV1": lambda env: zoo.StickyActionV1(env, 0.2),
}


def spec_for(ours):
    return "curling:ends=1,engine=compiled" if ours.startswith("curling") else "reversi:size=4"


def gymnasium_env(ours):
    return wrappers.OpponentEnv(spec_for(ours), render_mode="ansi", seat="random")


def gymnasium_steps(env, resets_itself=False):
    """What a learner sees over several games."""
    rng, (observation, _), ended, steps = np.random.default_rng(0), env.reset(seed=0), False, []
    for _ in range(20):
        mask = env.get_wrapper_attr("action_masks")()
        steps.append((observation, mask, ended, env.unwrapped.position))
        if ended and not resets_itself:
            (observation, _), ended = env.reset(), False
        else:
            observation, _, terminated, truncated, info = env.step(pick(rng, mask if mask.size else None))
            assert (info.get("action_mask", mask) == env.get_wrapper_attr("action_masks")()).all()
            ended = terminated or truncated
    assert sum(step[2] for step in steps) >= 2
    return steps


def aec_steps(env):
    rng, steps = np.random.default_rng(0), []
    env.reset(seed=0)
    for _ in env.agent_iter():
        (observation, _, terminated, truncated, _), mask = env.last(), env.action_masks()
        steps.append((observation, mask, terminated or truncated, env.unwrapped.position))
        env.step(None if terminated or truncated else pick(rng, mask if mask.size else None))
    return steps


@pytest.mark.parametrize("stock", GYMNASIUM_NEUTRAL)
@each_of_ours
def test_the_order_of_wrapping_a_gymnasium_env_makes_no_difference(ours, stock):
    under, over = GYMNASIUM_NEUTRAL[stock](OURS[ours](gymnasium_env(ours))), gymnasium_env(ours)
    over = OURS[ours](GYMNASIUM_NEUTRAL[stock](over))
    assert data_equivalence(*(gymnasium_steps(env, "Autoreset" in stock) for env in (under, over)), exact=True)


@pytest.mark.parametrize("stock", PETTINGZOO_NEUTRAL)
@each_of_ours
def test_the_order_of_wrapping_an_aec_env_makes_no_difference(ours, stock):
    under, over = (GameEnv(spec_for(ours), render_mode="human" if "Stdout" in stock else None) for _ in range(2))
    under.render = over.render = lambda: None
    under, over = PETTINGZOO_NEUTRAL[stock](OURS[ours](under)), OURS[ours](PETTINGZOO_NEUTRAL[stock](over))
    under, over = aec_steps(under), aec_steps(over)
    if (ours, stock) == ("random_symmetry", "MultiEpisodeEnv"):  # which seeds each later game, out of our sight
        assert all(mask.any() != ended for _, mask, ended, _ in over)
    else:
        assert data_equivalence(under, over, exact=True)
    assert sum(step[2] for step in over) == (6 if stock == "MultiEpisodeEnv" else 2)


def legal_count(ours, position):
    """The size of a true mask, which no symmetry changes."""
    if ours.startswith("curling"):
        return 2048 * (ours == "curling_grid")
    env = GameEnv(spec_for(ours))
    env.reset(options={"position": position})
    return env.last()[0]["action_mask"].sum()


def takes(stock, env):
    """Whether a stock wrapper applies. Many take only a Box."""
    try:
        wrapped = stock(env)
        wrapped.reset(seed=0)
    except (AssertionError, AttributeError, TypeError, ValueError):
        return False
    return True


@pytest.mark.slow
@pytest.mark.parametrize("stock", [*GYMNASIUM_CHANGING, *PETTINGZOO_CHANGING])
def test_the_mask_stays_true_beside_a_wrapper_that_changes_what_is_seen(stock):
    is_aec, pairs = stock in PETTINGZOO_CHANGING, []
    change, play = (PETTINGZOO_CHANGING[stock], aec_steps) if is_aec else (GYMNASIUM_CHANGING[stock], gymnasium_steps)

    def base(ours):
        if not is_aec:
            return gymnasium_env(ours)
        return GameEnv(spec_for(ours)) if ours.startswith("curling") else wrappers.mask_in_info(GameEnv(spec_for(ours)))

    for ours, wrap in OURS.items():
        if ours != "mask_in_observation" and takes(change, wrap(base(ours))):
            pairs.append((ours, change(wrap(base(ours)))))
        try:
            pairs += [(ours, wrap(change(base(ours))))] if takes(change, base(ours)) else []
        except InputError as refusal:
            assert any(advice in str(refusal) for advice in ("apply", "needs"))
    assert len(pairs) >= len(OURS) - 1
    for ours, env in pairs:
        space = env.observation_space("player_0") if is_aec else env.observation_space
        for observation, mask, ended, position in play(env):
            assert observation in space, ours
            assert ended or mask.sum() == legal_count(ours, position), ours


def test_an_illegal_move_under_terminate_illegal_ends_the_game():
    for ours in [name for name in OURS if not name.startswith("curling")]:
        for env in (
            OURS[ours](zoo.TerminateIllegalWrapper(zoo.AssertOutOfBoundsWrapper(GameEnv("reversi")), -1)),
            zoo.TerminateIllegalWrapper(zoo.AssertOutOfBoundsWrapper(OURS[ours](GameEnv("reversi"))), -1),
        ):
            env.reset(seed=0)
            env.step(0)
            assert env.rewards["player_0"] == -1
            for _ in env.agent_iter(3):
                env.step(None)
            assert not env.agents


@pytest.mark.parametrize(
    "stock", [gym.ClipAction, lambda env: gym.RescaleAction(env, np.float32(0), np.float32(4))], ids=["clip", "rescale"]
)
def test_a_changed_continuous_action_keeps_its_meaning(stock):
    plain = stock(gymnasium_env("curling"))
    for ours in (wrappers.with_action_masks, wrappers.flatten, wrappers.curling_planes):
        env = ours(stock(gymnasium_env("curling")))
        for each in (plain, env):
            each.reset(seed=0)
            each.step(np.float32([2.1, 2.2, 3]))
        assert env.unwrapped.position == plain.unwrapped.position
        assert not plain.action_space.is_bounded() or env.action_space == plain.action_space


def test_what_cannot_follow_a_change_refuses_it():
    def rescaled():
        return gym.RescaleAction(gymnasium_env("curling"), np.float32(0), np.float32(4))

    for make in (
        lambda: wrappers.symmetry(rescaled(), 1),
        lambda: wrappers.curling_grid(rescaled()),
        lambda: wrappers.symmetry(gym.RescaleObservation(gymnasium_env("curling"), np.float32(0), np.float32(1)), 1),
        lambda: wrappers.flatten(gym.DiscretizeAction(gymnasium_env("curling"), 3)),
    ):
        with pytest.raises(InputError, match=r"apply|needs"):
            make()


@each_of_ours
def test_a_wrapped_env_comes_back_from_its_spec_as_json(ours):
    name = "Curling" if ours.startswith("curling") else "Reversi"
    env = gym.TimeLimit(OURS[ours](gymnasium.make(f"bonspiel/{name}-v0")), 3)
    again = gymnasium.make(EnvSpec.from_json(env.spec.to_json()))
    assert data_equivalence(gymnasium_steps(env), gymnasium_steps(again), exact=True)


BATCH_WRAPPERS = {
    "RecordEpisodeStatistics": gym.vector.RecordEpisodeStatistics,
    "DictInfoToList": gym.vector.DictInfoToList,
    "FlattenObservation": gym.vector.FlattenObservation,
    "NormalizeReward": gym.vector.NormalizeReward,
    "ClipReward": lambda envs: gym.vector.ClipReward(envs, -0.5, 0.5),
    "VecMonitor": vec_env.VecMonitor,
    "VecCheckNan": vec_env.VecCheckNan,
    "VecNormalize": vec_env.VecNormalize,
    "VecFrameStack": lambda envs: vec_env.VecFrameStack(envs, 2),
}


@pytest.mark.parametrize("stock", BATCH_WRAPPERS)
def test_a_batch_takes_stock_wrappers_over_ours(stock):
    is_sb3, rng = stock.startswith("Vec"), np.random.default_rng(0)
    for ours, wrap in OURS.items():
        make = wrappers.sb3_vec_env if is_sb3 else wrappers.OpponentVectorEnv
        envs, ended = BATCH_WRAPPERS[stock](wrap(make(spec_for(ours), 2, strict=True))), 0
        envs.reset()
        for _ in range(10):
            masks = envs.env_method("action_masks") if is_sb3 else envs.unwrapped.call("action_masks")
            ended += envs.step(np.array([pick(rng, mask if mask.size else None) for mask in masks]))[2].sum()
        assert ended >= 2
        with pytest.raises(InputError, match="before other libraries' wrappers"):
            wrap(BATCH_WRAPPERS[stock](make(spec_for(ours), 2)))
