"""A features extractor for Stable-Baselines3, whose own CNN needs at least 36x36. Saved models name this module."""

from gymnasium import spaces
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from torch import Tensor, nn

from bonspiel.agents.networks.layers import ResidualTrunk
from bonspiel.envs.core import InputError


class BoardCNN(BaseFeaturesExtractor):
    """Padded 3x3 convolutions and one dense layer. Planes are channels-last unless `channels_first` is set."""

    def __init__(
        self,
        observation_space: spaces.Box,
        features_dim: int = 128,
        width: int = 32,
        blocks: int = 1,
        channels_first: bool = False,
    ) -> None:
        super().__init__(observation_space, features_dim)
        if len(observation_space.shape or ()) != 3:
            raise InputError(f"BoardCNN needs planes, not {observation_space}")
        self.order = (0, 1, 2, 3) if channels_first else (0, 3, 1, 2)
        channels, rows, columns = (observation_space.shape[axis - 1] for axis in self.order[1:])
        self.trunk = ResidualTrunk(channels, width, blocks)
        self.dense = nn.Sequential(nn.Flatten(), nn.Linear(width * rows * columns, features_dim), nn.ReLU())

    def forward(self, observations: Tensor) -> Tensor:
        return self.dense(self.trunk(observations.permute(self.order)))
