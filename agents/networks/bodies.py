"""The built-in kinds of network for board games. Each maps channels-last planes to logits and a raw value."""

import itertools
import math

import torch
from torch import Tensor, nn

from bonspiel.agents.networks.architecture import NetworkSpec
from bonspiel.agents.networks.fourier import SYMMETRIES, turned_outputs
from bonspiel.agents.networks.layers import ResidualTrunk, before_relu, normalised_convolution, small
from bonspiel.agents.networks.symmetric import SymmetricDense
from bonspiel.envs.core import InputError


class Dense(nn.Module):
    def __init__(self, spec: NetworkSpec) -> None:
        super().__init__()
        self.layers = nn.Sequential(nn.Flatten())
        inputs = math.prod(spec.input_shape)
        for _ in range(spec.depth):
            self.layers.append(before_relu(nn.Linear(inputs, spec.width)))
            self.layers.append(nn.ReLU(inplace=True))
            inputs = spec.width
        self.policy = small(nn.Linear(spec.width, spec.actions))
        self.value = small(nn.Linear(spec.width, 1))

    def forward(self, planes: Tensor) -> tuple[Tensor, Tensor]:
        features = self.layers(planes)
        return self.policy(features), self.value(features)


class Symmetric(nn.Module):
    """Many times faster than convolutions on a small board, which buys more self-play than it loses in insight."""

    def __init__(self, spec: NetworkSpec) -> None:
        super().__init__()
        inputs = spec.symmetries.entries()
        outputs = turned_outputs(spec.symmetries, spec.ownership)
        self.layers = SymmetricDense(inputs, outputs, math.ceil(spec.width / SYMMETRIES), spec.depth)

    def output_weights(self) -> list[Tensor]:
        """One matrix gives both the logits and the value."""
        return [self.layers.heads]

    def forward(self, planes: Tensor) -> tuple[Tensor, Tensor]:
        outputs = self.layers(planes)
        return outputs[:, 1:], outputs[:, :1]


class Residual(nn.Module):
    """Actions that belong to a cell get their logits there. The rest, and the value, come from the whole board."""

    SUMMARY_CHANNELS = 2
    """The features that each cell passes on to the summary of the board."""
    SUMMARY_WIDTH = 64

    def __init__(self, spec: NetworkSpec) -> None:
        super().__init__()
        rows, columns, channels = spec.input_shape
        self.per_cell, others = divmod(spec.actions, rows * columns)
        self.trunk = ResidualTrunk(channels, spec.width, spec.depth)
        self.cells = small(nn.Linear(spec.width, self.per_cell + self.SUMMARY_CHANNELS))
        self.summary = nn.Linear(self.SUMMARY_CHANNELS * rows * columns + spec.width, self.SUMMARY_WIDTH)
        self.whole = small(nn.Linear(self.SUMMARY_WIDTH, others + 1))

    def output_weights(self) -> list[Tensor]:
        """None are set apart: stored runs have `cells` and `whole` among Muon's matrices where they are wide enough."""
        return []

    def forward(self, planes: Tensor) -> tuple[Tensor, Tensor]:
        features = self.trunk(planes.permute(0, 3, 1, 2))
        by_cell = features.permute(0, 2, 3, 1).flatten(1, 2)
        cell_logits, passed_on = self.cells(by_cell).split([self.per_cell, self.SUMMARY_CHANNELS], dim=2)
        board = torch.cat([passed_on.flatten(1), by_cell.mean(1)], dim=1)
        whole = self.whole(self.summary(board).relu_())
        logits = torch.cat([cell_logits.flatten(1), whole[:, 1:]], dim=1)
        return logits, whole[:, :1]


class Convolutional(nn.Module):
    """No weight depends on the size of the board, so it plays on any. The value sees each feature's peak."""

    def __init__(self, spec: NetworkSpec) -> None:
        super().__init__()
        if spec.actions != math.prod(spec.input_shape[:2]):
            raise InputError("a convnet needs a game with one action for each cell")
        width = spec.width
        self.trunk = ResidualTrunk(spec.input_shape[2], width, spec.depth)
        self.policy = small(nn.Linear(width, 1))
        self.value = nn.Sequential(nn.Linear(width, 2 * width), nn.ReLU(), small(nn.Linear(2 * width, 1)))

    def forward(self, planes: Tensor) -> tuple[Tensor, Tensor]:
        features = self.trunk(planes.permute(0, 3, 1, 2))
        peaks = nn.functional.max_pool2d(features, features.shape[2:]).flatten(1)  # several times faster than amax
        return self.policy(features.permute(0, 2, 3, 1)).flatten(1), self.value(peaks)


class Study(nn.Module):
    """The network of Li's study, which leaves open the fourth convolution's width and the sizes of the heads."""

    def __init__(self, spec: NetworkSpec) -> None:
        super().__init__()
        rows, columns, channels = spec.input_shape

        def convolution(inputs: int, outputs: int, size: int) -> list[nn.Module]:
            return [normalised_convolution(inputs, outputs, size), nn.ReLU(inplace=True)]

        def head(planes: int, hidden: int, outputs: int) -> nn.Module:
            # Seeded runs depend on the dense layers drawing their weights before the convolution does.
            dense = [nn.Linear(planes * rows * columns, hidden), nn.ReLU(), nn.Linear(hidden, outputs)]
            return nn.Sequential(*convolution(spec.width, planes, 1), nn.Flatten(), *dense)

        self.trunk = nn.Sequential()
        for inputs, outputs in itertools.pairwise([channels, 32, 64, 128, spec.width]):
            self.trunk.extend(convolution(inputs, outputs, 3))
        self.policy = head(planes=4, hidden=256, outputs=spec.actions)
        self.value = head(planes=2, hidden=64, outputs=1)

    def forward(self, planes: Tensor) -> tuple[Tensor, Tensor]:
        features = self.trunk(planes.permute(0, 3, 1, 2))
        return self.policy(features), self.value(features)
