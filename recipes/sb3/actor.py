"""PPO's rollouts. Each worker collects them for some of the games, with a model that has the learner's weights."""

from collections.abc import Callable, Sequence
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
from bonspiel.envs.core import Array, checked_actions
from bonspiel.recipes.run.placement import Pass
from bonspiel.recipes.sb3.internals import continue_episodes
from bonspiel.recipes.sb3.task import TrainingBatch
from bonspiel.wrappers.single_agent.sb3_env import OpponentVecEnv

Model = MaskablePPO | PlainPPO
Rollout = dict[str, Array]
"""The arrays that a model learns from, by their names in SB3's buffer."""
_PARTS = ("observations", "actions", "values", "log_probs", "advantages", "returns", "action_masks")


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
    """What all the actors play by."""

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


class Actor:
    def __init__(self, env: SomeGames, new_model: Callable[[SomeGames], Model]) -> None:
        self.env = env
        self.model: Any = new_model(env)

    def collect(self, seed: int) -> Rollout:
        """Its moves come from a generator of its own, since threads would share the global one in no fixed order."""
        model = self.model
        model.policy.action_dist.generator = torch.Generator().manual_seed(seed)
        continue_episodes(model, self.env.observations())
        no_callbacks = CallbackList([])
        no_callbacks.init_callback(model)
        model.collect_rollouts(self.env, no_callbacks, model.rollout_buffer, model.n_steps)
        return {name: array for name, array in vars(model.rollout_buffer).items() if name in _PARTS}


def learn_from(model: Model, rollouts: Sequence[Rollout]) -> None:
    joined = {name: np.concatenate([each[name] for each in rollouts], axis=1) for name in rollouts[0]}
    vars(model.rollout_buffer).update(joined, full=True, generator_ready=False)
    model.train()
