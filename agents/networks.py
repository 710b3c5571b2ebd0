"""Policy-value networks for board games, and their input encoding."""

import math
from dataclasses import asdict, dataclass
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor, nn

from bonspiel.agents.storage import Weights
from bonspiel.envs.board import BoardGame
from bonspiel.envs.compiling import Array
from bonspiel.envs.contract import LAST_MOVE
from bonspiel.envs.errors import InputError, unknown
from bonspiel.envs.games import Games
from bonspiel.envs.gomoku.rules import Gomoku
from bonspiel.envs.gomoku.stretches import THREAT_PLANES, threat_planes
from bonspiel.envs.planes import ExtraPlanes
from bonspiel.envs.symmetry import Permutations


@dataclass(frozen=True)
class Architecture:
    kind: Literal["mlp", "resmlp", "resnet", "study"] = "resnet"
    """Dense layers, residual blocks of dense layers or of convolutions, or the Gomoku study's network."""
    width: int = 32
    """Units of a dense layer, or channels of a convolution."""
    depth: int = 4
    """Dense layers, or residual blocks."""
    planes: tuple[str, ...] = ()
    """Input planes after the game's own: last_move, legal_moves, first_player, ones."""
    threats: bool = False
    """Gomoku: add planes that count the lines that each empty cell would bring near to completion."""
    canonical: bool = False
    """Turn every position to one fixed symmetry, so that the network learns it once and not eight times."""
    bounded_value: bool = True
    """Squash the value into -1 to 1."""


class Network(nn.Module):
    """Maps channels-last planes to a logit for each action, and a value for the mover."""

    def __init__(self, game: BoardGame, architecture: Architecture) -> None:
        super().__init__()
        if not (1 <= architecture.width <= 4096 and 1 <= architecture.depth <= 64):
            raise InputError("a network's width is from 1 to 4096, and its depth from 1 to 64")
        if architecture.kind not in _BODIES:
            raise unknown("kind of network", architecture.kind, _BODIES)
        self.game, self.architecture = game, architecture
        self.extra_planes = ExtraPlanes(game, architecture.planes)
        rows, columns, channels = game.observation_space().shape
        if architecture.threats and not isinstance(game, Gomoku):
            raise InputError("threat planes are for Gomoku")
        added = len(architecture.planes) + THREAT_PLANES * architecture.threats
        self.input_shape = rows, columns, channels + added
        symmetries = game.symmetries()
        assert isinstance(symmetries, Permutations)
        self.symmetries = symmetries.with_channels(np.arange(added))
        self.body = _BODIES[architecture.kind](self.input_shape, game.action_count(), architecture)
        self.body.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def forward(self, planes: Tensor) -> tuple[Tensor, Tensor]:
        logits, values = self.body(planes.reshape(-1, *self.input_shape))
        return logits, (values.tanh() if self.architecture.bounded_value else values).squeeze(1)

    def encode(self, games: Games, rows: Array) -> tuple[Array, Array]:
        """The planes and masks of the players to move, before any symmetry."""
        movers = games.movers(rows)
        observations, masks = games.observe(rows, movers)
        planes = self.extra_planes.append(observations, masks, games.states[rows, LAST_MOVE], movers)
        if self.architecture.threats and isinstance(self.game, Gomoku):
            planes = np.concatenate([planes, threat_planes(self.game, observations)], axis=3)
        return planes, masks

    @torch.inference_mode()
    def predict(self, planes: Array) -> tuple[Array, Array]:
        """Logits and values for encoded positions."""
        if self.architecture.canonical:
            which = self.symmetries.canonical(planes)
            planes = self.symmetries.turn_observations(planes, which)
        device = next(self.parameters()).device
        logits, values = (out.cpu().numpy() for out in self(torch.from_numpy(planes).to(device).float()))
        if self.architecture.canonical:
            logits = self.symmetries.restore_masks(logits, which)
        return np.ascontiguousarray(logits), values.clip(-1, 1)

    def weights(self) -> Weights:
        arrays = {name: tensor.cpu().numpy().copy() for name, tensor in self.state_dict().items()}
        return Weights(self.game, asdict(self.architecture), arrays)

    @classmethod
    def from_weights(cls, weights: Weights) -> "Network":
        assert isinstance(weights.game, BoardGame)
        try:
            model: dict[str, Any] = weights.model | {"planes": tuple(weights.model["planes"])}
            # Built without memory or random numbers: the file may lie about its size, and loading an opponent
            # must not disturb a learner's generator.
            with torch.device("meta"):
                network = cls(weights.game, Architecture(**model))
            tensors = {name: torch.tensor(array) for name, array in weights.arrays.items()}
            network.load_state_dict(tensors, assign=True)
        except (TypeError, KeyError, RuntimeError) as error:
            raise InputError(f"the weights do not fit the network that their file describes: {error}") from None
        if not all(tensor.isfinite().all() for tensor in tensors.values()):
            raise InputError("the weights are damaged: some are not finite")
        return network.float().to(memory_format=torch.channels_last).eval()  # type: ignore[call-overload]


def checked_device(name: str) -> torch.device:
    try:
        return torch.zeros(1, device=name).cpu().to(name).device
    except (RuntimeError, AssertionError, ImportError) as error:
        raise InputError(f"cannot use the device {name!r}: {str(error).splitlines()[0]}") from None


def _small(layer: nn.Linear | nn.Conv2d) -> nn.Module:
    """An output layer that starts near zero, so that the first policy is close to uniform."""
    with torch.no_grad():
        for parameter in layer.parameters():
            parameter.mul_(0.1)
    return layer


class Dense(nn.Module):
    def __init__(self, shape: tuple[int, int, int], actions: int, architecture: Architecture) -> None:
        super().__init__()
        widths = [math.prod(shape)] + [architecture.width] * architecture.depth
        self.layers = nn.Sequential(nn.Flatten())
        for inputs in widths[:-1]:
            layer = nn.Linear(inputs, architecture.width)
            nn.init.kaiming_normal_(layer.weight)
            self.layers.extend([layer, nn.ReLU(inplace=True)])
        self.policy = _small(nn.Linear(architecture.width, actions))
        self.value = _small(nn.Linear(architecture.width, 1))

    def forward(self, planes: Tensor) -> tuple[Tensor, Tensor]:
        features = self.layers(planes)
        return self.policy(features), self.value(features)


class ResidualDense(nn.Module):
    """Tens of times faster than convolutions on a small board, which buys more self-play than it loses in insight."""

    def __init__(self, shape: tuple[int, int, int], actions: int, architecture: Architecture) -> None:
        super().__init__()
        width, blocks = architecture.width, range(architecture.depth)
        self.stem = nn.Linear(math.prod(shape), width)
        self.first = nn.ModuleList(nn.Sequential(nn.LayerNorm(width), nn.Linear(width, width)) for _ in blocks)
        self.second = nn.ModuleList(nn.Linear(width, width) for _ in blocks)
        self.norm, self.heads = nn.LayerNorm(width), _small(nn.Linear(width, actions + 1))

    def forward(self, planes: Tensor) -> tuple[Tensor, Tensor]:
        features = self.stem(planes.flatten(1))
        for first, second in zip(self.first, self.second, strict=True):
            features = second(first(features).relu_()).add_(features)
        outputs = self.heads(self.norm(features).relu_())
        return outputs[:, 1:], outputs[:, :1]


class ResidualTrunk(nn.Module):
    """Padded 3x3 convolutions over channels-first planes. Blocks start small, so they need no normalisation."""

    def __init__(self, channels: int, width: int, blocks: int) -> None:
        super().__init__()
        self.stem = nn.Conv2d(channels, width, 3, padding=1)
        self.first = nn.ModuleList(nn.Conv2d(width, width, 3, padding=1) for _ in range(blocks))
        self.second = nn.ModuleList(_small(nn.Conv2d(width, width, 3, padding=1)) for _ in range(blocks))
        for layer in (self.stem, *self.first):
            nn.init.kaiming_normal_(layer.weight)

    def forward(self, planes: Tensor) -> Tensor:
        features = self.stem(planes).relu_()
        for first, second in zip(self.first, self.second, strict=True):
            features = second(first(features).relu_()).add_(features).relu_()
        return features


class Residual(nn.Module):
    """Actions that belong to a cell get their logits there. The rest, and the value, come from the whole board."""

    SUMMARY_CHANNELS, SUMMARY_WIDTH = 2, 64

    def __init__(self, shape: tuple[int, int, int], actions: int, architecture: Architecture) -> None:
        super().__init__()
        rows, columns, channels = shape
        self.per_cell, others = divmod(actions, rows * columns)
        self.trunk = ResidualTrunk(channels, architecture.width, architecture.depth)
        self.cells = _small(nn.Linear(architecture.width, self.per_cell + self.SUMMARY_CHANNELS))
        self.summary = nn.Linear(self.SUMMARY_CHANNELS * rows * columns + architecture.width, self.SUMMARY_WIDTH)
        self.whole = _small(nn.Linear(self.SUMMARY_WIDTH, others + 1))

    def forward(self, planes: Tensor) -> tuple[Tensor, Tensor]:
        features = self.trunk(planes.permute(0, 3, 1, 2)).permute(0, 2, 3, 1).flatten(1, 2)
        logits, kept = self.cells(features).split([self.per_cell, self.SUMMARY_CHANNELS], dim=2)
        whole = self.whole(self.summary(torch.cat([kept.flatten(1), features.mean(1)], dim=1)).relu_())
        return torch.cat([logits.flatten(1), whole[:, 1:]], dim=1), whole[:, :1]


class Study(nn.Module):
    """Li's Gomoku network. The study leaves open the fourth convolution's width and the sizes of the heads."""

    def __init__(self, shape: tuple[int, int, int], actions: int, architecture: Architecture) -> None:
        super().__init__()
        rows, columns, channels = shape

        def convolution(inputs: int, outputs: int, size: int) -> list[nn.Module]:
            return [
                nn.Conv2d(inputs, outputs, size, padding="same"),
                nn.BatchNorm2d(outputs),
                nn.ReLU(inplace=True),
            ]

        def head(planes: int, hidden: int, outputs: int) -> nn.Module:
            dense = [nn.Linear(planes * rows * columns, hidden), nn.ReLU(), nn.Linear(hidden, outputs)]
            return nn.Sequential(*convolution(architecture.width, planes, 1), nn.Flatten(), *dense)

        widths = [channels, 32, 64, 128, architecture.width]
        self.trunk = nn.Sequential(*(part for i in range(4) for part in convolution(widths[i], widths[i + 1], 3)))
        self.policy, self.value = head(4, 256, actions), head(2, 64, 1)

    def forward(self, planes: Tensor) -> tuple[Tensor, Tensor]:
        features = self.trunk(planes.permute(0, 3, 1, 2))
        return self.policy(features), self.value(features)


_BODIES: dict[str, Any] = {"mlp": Dense, "resmlp": ResidualDense, "resnet": Residual, "study": Study}
