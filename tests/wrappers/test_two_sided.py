"""Two-sided batches behind wrappers, and against an agent."""

import gymnasium
import numpy as np
import pytest

from bonspiel import wrappers
from bonspiel.envs import GameEnv, InputError, initial_state
from bonspiel.wrappers import TwoSidedBatch

STACKS = {
    "reversi:size=4": lambda env: wrappers.channels_first(wrappers.random_symmetry(wrappers.history(env, 3))),
    "tictactoe": lambda env: wrappers.flatten(wrappers.canonical_symmetry(wrappers.extra_planes(env, "last_move"))),
    "duel:max_plies=8": lambda env: wrappers.history(wrappers.symmetry(env, 5), 2),
    "curling:ends=2,engine=compiled": lambda env: wrappers.curling_grid(wrappers.random_symmetry(env)),
}


@pytest.mark.parametrize("spec", STACKS)
def test_a_wrapped_batch_equals_wrapped_aec_envs(spec):
    batch = STACKS[spec](TwoSidedBatch(spec, 3, strict=True))
    envs, ended = [wrappers.mask_in_info(STACKS[spec](GameEnv(spec))) for _ in range(3)], 0
    step = batch.reset(seed=5)
    for row, env in enumerate(envs):
        env.reset(seed=5 + row)
    for _ in range(40):
        assert np.array_equal(step.observation, [env.last()[0] for env in envs])
        assert np.array_equal(step.action_mask, [env.action_masks() for env in envs])
        assert np.array_equal(step.action_mask, batch.action_masks())
        movers, actions = [env.agent_selection for env in envs], batch.random_actions()
        assert movers == [f"player_{mover}" for mover in step.mover]
        step = batch.step(actions)
        for row, env in enumerate(envs):
            env.step(actions[row])
            assert (step.reward[row], step.terminated[row]) == (env.rewards[movers[row]], env.terminations[movers[row]])
            if step.terminated[row]:
                ended += 1
                env.reset()
    assert ended


@pytest.mark.parametrize("seat", [0, 1, "random"])
def test_with_an_agent_in_a_seat_it_equals_the_vector_env(seat):
    options, stack = dict(opponent="alphabeta:depth=1", seat=seat), STACKS["reversi:size=4"]
    batch = stack(TwoSidedBatch("reversi:size=4", 8, **options))
    vector = stack(gymnasium.make_vec("bonspiel/Reversi-v0", 8, size=4, autoreset_mode="SameStep", **options))
    step, (observations, info), rewards = batch.reset(seed=1), vector.reset(seed=1), 0
    for _ in range(20):
        assert np.array_equal(step.observation, observations)
        assert np.array_equal(step.mover, info["seat"])
        actions = step.action_mask.argmax(axis=1)
        step, (observations, reward, terminated, _, info) = batch.step(actions), vector.step(actions)
        assert np.array_equal((step.reward, step.terminated), (reward, terminated))
        rewards += abs(reward).sum()
    assert rewards


@pytest.mark.parametrize("wrap", [lambda env: env, lambda env: wrappers.history(env, 2)])
def test_a_reset_mask_restarts_only_its_games(wrap):
    batch, start = wrap(TwoSidedBatch("tictactoe", 2)), initial_state("tictactoe", moves="a1 c3")
    batch.reset()
    before = batch.step([4, 4])
    after = batch.reset(options={"state": start, "reset_mask": [False, True]})
    assert batch.snapshots() == [initial_state("tictactoe", moves="b2"), start]
    assert np.array_equal(after.observation[0], before.observation[0])
    assert after.observation[1].sum() == 2


def test_the_mask_can_move_into_the_observation_and_misuse_is_named():
    batch = wrappers.mask_in_observation(TwoSidedBatch("tictactoe", 2))
    with pytest.raises(InputError, match="reset"):
        batch.step([0, 0])
    assert {key: part[0] for key, part in batch.reset().observation.items()} in batch.single_observation_space
    with pytest.raises(InputError, match="needs an opponent"):
        TwoSidedBatch("tictactoe", 2, seat=1)
