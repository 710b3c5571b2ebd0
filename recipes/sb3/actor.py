"""PPO's rollouts. A second model collects them with fixed weights, so that the first can learn meanwhile."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3 import PPO as PlainPPO  # noqa: N811
from stable_baselines3.common.callbacks import CallbackList
from stable_baselines3.common.vec_env.base_vec_env import VecEnvStepReturn
from torch import Tensor, nn

from bonspiel.agents import Weights
from bonspiel.agents.networks.stored import StoredNetwork
from bonspiel.envs.core import Array
from bonspiel.recipes.run.placement import Pass, Placement
from bonspiel.wrappers.single_agent.sb3_env import OpponentVecEnv

Model = MaskablePPO | PlainPPO
Rollout = dict[str, Array]
"""The arrays that a model learns from, by their names in SB3's buffer."""
_PARTS = ("observations", "actions", "values", "log_probs", "advantages", "returns", "action_masks")


class TrainingVecEnv(OpponentVecEnv):
    """It makes no infos, which cost more than the moves do. PPO would read them only for games that time cuts off."""

    def step_wait(self) -> VecEnvStepReturn:
        batch = self.batch
        rewards = batch.step(self._actions)
        ended = batch.latest.endings != 0
        batch.restart(np.flatnonzero(ended))
        return batch.layout.pack(batch.latest.observed), rewards.astype(np.float32), ended, [{}] * self.num_envs

    def env_method(self, method_name: str, *args: Any, **kwargs: Any) -> Any:
        """sb3-contrib stacks the masks that it asks for here, which is quicker for one block than for many rows."""
        return [super().env_method(method_name, *args, **kwargs)]


class _FixedNetwork(nn.Module):
    run: Pass

    def __init__(self, learner: StoredNetwork) -> None:
        super().__init__()
        self.input_shape = learner.input_shape
        self.log_std = nn.Parameter(torch.zeros(len(getattr(learner, "log_std", ()))))

    def forward(self, inputs: Tensor) -> tuple[Tensor, ...]:
        return tuple(map(torch.from_numpy, self.run(inputs.numpy().reshape(-1, *self.input_shape))))


class Actor:
    """It draws its moves from a generator of its own, since the learner's thread may use the global one."""

    def __init__(
        self, learner: StoredNetwork, placement: Placement, new_model: Callable[[nn.Module, str], Model], seed: int
    ) -> None:
        self._network = _FixedNetwork(learner)
        self._placement = placement
        self._seed = seed
        self.model: Any = new_model(self._network, "cpu")
        self.model.learn(0)  # resets the envs

    def take_weights(self, weights: Weights) -> None:
        self._network.run = self._placement.pass_of(weights)
        if "log_std" in weights.arrays:
            self._network.log_std.data.copy_(torch.from_numpy(weights.arrays["log_std"]))

    def collect(self) -> Rollout:
        model = self.model
        seed = np.random.default_rng([self._seed, model.num_timesteps]).integers(2**32)
        model.policy.action_dist.generator = torch.Generator().manual_seed(int(seed))
        no_callbacks = CallbackList([])
        no_callbacks.init_callback(model)
        model.collect_rollouts(model.env, no_callbacks, model.rollout_buffer, model.n_steps)
        return {name: array for name, array in vars(model.rollout_buffer).items() if name in _PARTS}


def learn_from(model: Model, rollout: Rollout) -> None:
    vars(model.rollout_buffer).update(rollout, full=True, generator_ready=False)
    model.train()
