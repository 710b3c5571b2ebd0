"""The curling policy that PPO trains: the mean of a continuous action, or a logit for each shot on the study's grid."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from bonspiel.agents import Agent
from bonspiel.agents.models import pick_actions
from bonspiel.agents.networks.architecture import Depth, Width
from bonspiel.agents.networks.layers import DenseTrunk, small
from bonspiel.agents.networks.stored import StoredNetwork, finite
from bonspiel.envs.core import Array, Batch, Checked
from bonspiel.envs.curling.encodings import grid_actions
from bonspiel.envs.curling.entries import SEEN_SHOT
from bonspiel.envs.curling.game import Curling
from bonspiel.envs.curling.sheet import HALF_WIDTH, STONES

_FIRST_LOG_STD = (-2.0, -1.0, -1.0)


@dataclass(frozen=True)
class PolicyArchitecture(Checked):
    width: Width
    depth: Depth
    grid: bool
    kind: str = "shot-policy"


class ShotPolicy(StoredNetwork):
    """Takes the game's own observation."""

    game: Curling
    architecture_class = PolicyArchitecture

    def __init__(self, game: Curling, architecture: PolicyArchitecture) -> None:
        super().__init__(game, architecture)
        self.input_shape = game.observation_space().shape
        self.trunk = DenseTrunk(self.input_shape[0] + STONES + 3, architecture.width, architecture.depth)
        outputs = len(grid_actions(game.ice())) if architecture.grid else 3
        self.policy = small(nn.Linear(architecture.width, outputs))
        self.value = small(nn.Linear(architecture.width, 1))
        if not architecture.grid:
            self.log_std = nn.Parameter(torch.tensor(_FIRST_LOG_STD))

    def forward(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        """Each team's stones are sorted by their nearness to the tee, since the order of throwing means nothing."""
        stones = observations[:, :SEEN_SHOT].reshape(-1, 2, STONES // 2, 3)
        stones = stones * stones.new_tensor([HALF_WIDTH, self.game.ice().hog_line / 2, 1])
        nearness = stones[..., 2:] / (0.5 + (stones[..., :1] ** 2 + 4 * stones[..., 1:2] ** 2).sqrt())
        order = nearness.argsort(dim=2, descending=True).expand(-1, -1, -1, 4)
        stones = torch.cat([stones, nearness], dim=3).gather(2, order)
        shot_stone = torch.where(stones[:, 0, 0, 3:] < stones[:, 1, 0, 3:], stones[:, 1, 0, :3], 0.0)
        features = self.trunk(torch.cat([stones.flatten(1), shot_stone, observations[:, SEEN_SHOT:]], dim=1))
        return self.policy(features), self.value(features).squeeze(1)


class ShotPolicyAgent(Agent):
    """The likeliest shot. With `sample`, a policy on the grid draws one."""

    def __init__(self, network: ShotPolicy, sample: bool = False) -> None:
        super().__init__(network.game)
        self.network = network
        self.sample = sample
        self.deterministic = not sample

    def guide(self) -> ShotPolicy:
        return self.network

    @torch.inference_mode()
    def act(self, games: Batch, rows: Array) -> Array:
        observations, _ = games.observe(rows, games.movers(rows))
        policy, _ = self.network(self.network.tensor(observations))
        outputs = finite(policy)
        if not self.network.architecture.grid:
            return outputs.clip(-1, 1).astype(np.float64)
        return grid_actions(self.network.game.ice())[pick_actions(outputs, self.sample, games, rows)]
