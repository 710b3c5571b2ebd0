"""The only file that touches Stable-Baselines3's private names. If a new SB3 fails, look here first."""

from collections import deque
from typing import Any

import numpy as np
from stable_baselines3.common.on_policy_algorithm import OnPolicyAlgorithm
from stable_baselines3.common.policies import BasePolicy

from bonspiel.envs.core import Array


def continue_episodes(model: OnPolicyAlgorithm, observations: Array) -> None:
    """Make the next rollout go on from here. SB3's public ways to take up an env all reset it."""
    model._last_obs = observations
    model._last_episode_starts = np.zeros(len(observations), bool)  # no advantage depends on those of the first step
    model.ep_info_buffer = deque()
    model.ep_success_buffer = deque()


class PolicyWithOwnArguments(BasePolicy):
    """`policy.save` stores SB3's own arguments of the constructor. This adds those of a subclass."""

    own_arguments: dict[str, Any]

    def _get_constructor_parameters(self) -> dict[str, Any]:
        return super()._get_constructor_parameters() | self.own_arguments
