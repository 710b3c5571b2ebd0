"""The shapes of network that play board games. Each maps channels-last planes to logits and a raw value."""

import math
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import numpy as np
import torch
from torch import Tensor, nn

from bonspiel.agents.layers import Depth, ResidualTrunk, Width, before_relu, normalised_convolution, only_plays, small
from bonspiel.agents.symmetric import SymmetricDense
from bonspiel.agents.winograd import FrozenConvolutions
from bonspiel.envs.board import BoardGame
from bonspiel.envs.checking import Checked, Range
from bonspiel.envs.errors import InputError
from bonspiel.envs.planes import PlaneName
from bonspiel.envs.registry import game_name
from bonspiel.envs.symmetry import Permutations

Shape = tuple[int, int, int]


@dataclass(frozen=True)
class Architecture(Checked):
    kind: Literal["mlp", "symmetric", "resnet", "convnet", "study"] = "resnet"
    """Dense layers, residual blocks of dense layers or of convolutions, convolutions alone, or the Gomoku study's."""
    width: Width = 32
    """Units of a dense layer, or channels of a convolution."""
    depth: Depth = 4
    """Dense layers, or residual blocks."""
    planes: Annotated[tuple[PlaneName, ...], Range(0, 16)] = ()
    """Input planes after the game's own."""
    threats: bool = False
    """Gomoku: add planes that count the lines that each empty cell would bring near to completion."""
    canonical: bool = False
    """Turn every position to one fixed symmetry, so that the network learns it once and not eight times."""
    bounded_value: bool = True
    """Squash the value into -1 to 1."""
    ownership: bool = False
    """For symmetric: also predict whose piece ends the game on each cell, which is a richer lesson than the result."""

    def check_ownership(self, game: BoardGame) -> None:
        if self.ownership and not game.has_ownership:
            raise InputError(f"network.ownership needs pieces that own cells, and {game_name(game)} has none")


class Dense(nn.Module):
    def __init__(self, shape: Shape, symmetries: Permutations, architecture: Architecture) -> None:
        super().__init__()
        actions = symmetries.actions.shape[1]
        widths = [math.prod(shape)] + [architecture.width] * architecture.depth
        self.layers = nn.Sequential(nn.Flatten())
        for inputs in widths[:-1]:
            self.layers.extend([before_relu(nn.Linear(inputs, architecture.width)), nn.ReLU(inplace=True)])
        self.policy = small(nn.Linear(architecture.width, actions))
        self.value = small(nn.Linear(architecture.width, 1))

    def forward(self, planes: Tensor) -> tuple[Tensor, Tensor]:
        features = self.layers(planes)
        return self.policy(features), self.value(features)


class Symmetric(nn.Module):
    """Many times faster than convolutions on a small board, which buys more self-play than it loses in insight."""

    def __init__(self, shape: Shape, symmetries: Permutations, architecture: Architecture) -> None:
        super().__init__()
        if len(symmetries) != 8 or architecture.width % 8:
            raise InputError("a symmetric network needs a game with eight symmetries, and a width that divides by 8")
        ownership = [1 + symmetries.actions.shape[1] + symmetries.cells] * architecture.ownership
        outputs = np.hstack([np.zeros((8, 1), int), 1 + symmetries.actions, *ownership])
        self.layers = SymmetricDense(symmetries.entries(), outputs, architecture.width // 8, architecture.depth)

    def forward(self, planes: Tensor) -> tuple[Tensor, Tensor]:
        outputs = self.layers(planes)
        return outputs[:, 1:], outputs[:, :1]


class Residual(nn.Module):
    """Actions that belong to a cell get their logits there. The rest, and the value, come from the whole board."""

    SUMMARY_CHANNELS, SUMMARY_WIDTH = 2, 64

    def __init__(self, shape: Shape, symmetries: Permutations, architecture: Architecture) -> None:
        super().__init__()
        actions = symmetries.actions.shape[1]
        rows, columns, channels = shape
        self.per_cell, others = divmod(actions, rows * columns)
        self.trunk = ResidualTrunk(channels, architecture.width, architecture.depth)
        self.cells = small(nn.Linear(architecture.width, self.per_cell + self.SUMMARY_CHANNELS))
        self.summary = nn.Linear(self.SUMMARY_CHANNELS * rows * columns + architecture.width, self.SUMMARY_WIDTH)
        self.whole = small(nn.Linear(self.SUMMARY_WIDTH, others + 1))

    def forward(self, planes: Tensor) -> tuple[Tensor, Tensor]:
        features = self.trunk(planes.permute(0, 3, 1, 2)).permute(0, 2, 3, 1).flatten(1, 2)
        logits, kept = self.cells(features).split([self.per_cell, self.SUMMARY_CHANNELS], dim=2)
        whole = self.whole(self.summary(torch.cat([kept.flatten(1), features.mean(1)], dim=1)).relu_())
        return torch.cat([logits.flatten(1), whole[:, 1:]], dim=1), whole[:, :1]


class Convolutional(nn.Module):
    """No weight depends on the size of the board, so it plays on any. The value sees each feature's peak."""

    def __init__(self, shape: Shape, symmetries: Permutations, architecture: Architecture) -> None:
        super().__init__()
        actions = symmetries.actions.shape[1]
        if actions != shape[0] * shape[1]:
            raise InputError("a convnet needs a game with one action for each cell")
        width = architecture.width
        self.trunk = ResidualTrunk(shape[2], width, architecture.depth)
        self.policy = small(nn.Linear(width, 1))
        self.value = nn.Sequential(nn.Linear(width, 2 * width), nn.ReLU(), small(nn.Linear(2 * width, 1)))

    def forward(self, planes: Tensor) -> tuple[Tensor, Tensor]:
        features = self.trunk(planes.permute(0, 3, 1, 2))
        peaks = nn.functional.max_pool2d(features, features.shape[2:]).flatten(1)  # several times faster than amax
        return self.policy(features.permute(0, 2, 3, 1)).flatten(1), self.value(peaks)


class Study(nn.Module):
    """Li's Gomoku network. The study leaves open the fourth convolution's width and the sizes of the heads."""

    def __init__(self, shape: Shape, symmetries: Permutations, architecture: Architecture) -> None:
        super().__init__()
        actions = symmetries.actions.shape[1]
        rows, columns, channels = shape

        def convolution(inputs: int, outputs: int, size: int) -> list[nn.Module]:
            return [normalised_convolution(inputs, outputs, size), nn.ReLU(inplace=True)]

        def head(planes: int, hidden: int, outputs: int) -> nn.Module:
            dense = [nn.Linear(planes * rows * columns, hidden), nn.ReLU(), nn.Linear(hidden, outputs)]
            return nn.Sequential(*convolution(architecture.width, planes, 1), nn.Flatten(), *dense)

        widths = [channels, 32, 64, 128, architecture.width]
        self.trunk = nn.Sequential(*(part for i in range(4) for part in convolution(widths[i], widths[i + 1], 3)))
        self.policy, self.value = head(4, 256, actions), head(2, 64, 1)
        self._frozen: FrozenConvolutions | None = None

    def forward(self, planes: Tensor) -> tuple[Tensor, Tensor]:
        if only_plays(self) and planes.is_cpu:
            self._frozen = self._frozen or FrozenConvolutions(list(self.trunk)[::2])
            features = self._frozen(planes).permute(0, 3, 1, 2)
        else:
            self._frozen, features = None, self.trunk(planes.permute(0, 3, 1, 2))
        return self.policy(features), self.value(features)


BODIES: dict[str, Any] = {
    "mlp": Dense,
    "symmetric": Symmetric,
    "resnet": Residual,
    "convnet": Convolutional,
    "study": Study,
}
