"""Rollouts in which the learner may move for both players. Each reward and value is for whoever moves."""

from typing import Any

from sb3_contrib.common.maskable.buffers import MaskableRolloutBuffer
from stable_baselines3.common.buffers import RolloutBuffer
from torch import Tensor

from bonspiel.envs.core import Array, sign_of
from bonspiel.recipes.sb3.task import TrainingBatch


class TwoSidedBuffer(RolloutBuffer):
    """SB3's own estimate of the advantages, made from player 0's side and then turned back to each mover's.

    A negative discount would do the same only while the players strictly alternate.
    """

    def __init__(self, *args: Any, games: TrainingBatch, rows: Array, **kwargs: Any) -> None:
        self.games = games
        self.rows = rows
        super().__init__(*args, **kwargs)

    def reset(self) -> None:
        super().reset()
        self.signs = self.rewards.copy()

    def add(self, *args: Any, **kwargs: Any) -> None:
        self.signs[self.pos] = sign_of(self.games.last_seats[self.rows])
        super().add(*args, **kwargs)

    def compute_returns_and_advantage(self, last_values: Tensor, dones: Array) -> None:
        for array in (self.rewards, self.values):
            array *= self.signs
        last_signs = last_values.new_tensor(sign_of(self.games.seats[self.rows]))
        super().compute_returns_and_advantage(last_values.flatten() * last_signs, dones)
        for array in (self.rewards, self.values, self.advantages, self.returns):
            array *= self.signs


class MaskableTwoSidedBuffer(TwoSidedBuffer, MaskableRolloutBuffer):
    pass
