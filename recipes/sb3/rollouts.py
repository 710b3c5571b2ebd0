"""What SB3 collects a rollout with: some of the games, and a network that is made for play alone."""

from typing import Any

import numpy as np
import torch
from stable_baselines3.common.vec_env.base_vec_env import VecEnvStepReturn
from torch import Tensor, nn

from bonspiel.agents import Weights
from bonspiel.agents.networks.stored import StoredNetwork
from bonspiel.envs.core import Array, checked_actions
from bonspiel.recipes.run.placement import Pass
from bonspiel.recipes.sb3.task import TrainingBatch
from bonspiel.wrappers.single_agent.sb3_env import OpponentVecEnv


class SomeGames(OpponentVecEnv):
    """Some rows of a batch. It makes no infos, which PPO would read only for games that a time limit cuts off."""

    batch: TrainingBatch

    def __init__(self, batch: TrainingBatch, rows: Array) -> None:
        super().__init__(batch)
        self.rows = rows
        self.num_envs = len(rows)

    def observations(self) -> Array:
        return self.batch.layout.pack(self.batch.latest.take(self.rows).observed)

    def step_wait(self) -> VecEnvStepReturn:
        batch = self.batch
        own = checked_actions(batch.layout.action_space, self._actions, self.rows.shape)
        actions = np.zeros((len(batch.rows), *own.shape[1:]), own.dtype)
        actions[self.rows] = own
        rewards = batch.step_checked(actions, self.rows)[self.rows]
        ended = batch.latest.endings[self.rows] != 0
        batch.restart(self.rows[ended])
        return self.observations(), rewards.astype(np.float32), ended, [{}] * self.num_envs

    def env_method(self, method_name: str, *args: Any, **kwargs: Any) -> Any:
        """sb3-contrib asks only for the masks, and stacks them. That is quicker for one block than for many rows."""
        return [self.batch.latest.observed.masks[self.rows] != 0]


class FixedNetwork(nn.Module):
    """The learner's weights as they were at the start of a rollout, in the form that makes the fastest passes."""

    _run: Pass

    def __init__(self, learner: StoredNetwork) -> None:
        super().__init__()
        self.input_shape = learner.input_shape
        self.log_std = nn.Parameter(torch.zeros(len(getattr(learner, "log_std", ()))))

    def take(self, weights: Weights, run: Pass) -> None:
        self._run = run
        if "log_std" in weights.arrays:
            self.log_std.data.copy_(torch.from_numpy(weights.arrays["log_std"]))

    def forward(self, inputs: Tensor) -> tuple[Tensor, ...]:
        return tuple(map(torch.from_numpy, self._run(inputs.numpy().reshape(-1, *self.input_shape))))
