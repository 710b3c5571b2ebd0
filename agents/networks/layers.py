"""The pieces that networks are built from."""

import copy
import math
from typing import TypeVar

import torch
from torch import Tensor, nn
from torch.nn.utils import fuse_conv_bn_eval

from bonspiel.envs.kernels import Array

_Module = TypeVar("_Module", bound=nn.Module)
_SMALL_GAIN = 0.1
"""The size of a small layer's first weights, as a share of torch's default."""


def normal_weights(spread: float, *shape: int) -> nn.Parameter:
    """None are drawn for a network that is being loaded: that would import torch's compiler, which takes seconds."""
    weights = torch.empty(shape)
    if not weights.is_meta:
        weights.normal_(0, spread)
    return nn.Parameter(weights)


def keep_constant(module: nn.Module, **arrays: Array) -> None:
    """As tensors that follow the module to its device, and are not among its stored weights."""
    for name, array in arrays.items():
        module.register_buffer(name, torch.from_numpy(array), persistent=False)


def before_relu(layer: nn.Linear | nn.Conv2d) -> nn.Module:
    """He's initialisation."""
    shape = layer.weight.shape
    fan_in = math.prod(shape[1:])
    layer.weight = normal_weights(math.sqrt(2 / fan_in), *shape)
    return layer


def small(layer: nn.Linear | nn.Conv2d) -> nn.Module:
    """An output layer that starts near zero, so that the first policy is close to uniform."""
    with torch.no_grad():
        for parameter in layer.parameters():
            parameter.mul_(_SMALL_GAIN)
    return layer


def only_plays(module: nn.Module) -> bool:
    """Whether this is a loaded network at play, which may keep what it works out from its weights."""
    return torch.is_inference_mode_enabled() and not module.training


class DenseTrunk(nn.Module):
    """Residual blocks of two dense layers."""

    def __init__(self, inputs: int, width: int, blocks: int) -> None:
        super().__init__()
        self.stem = nn.Linear(inputs, width)
        self.norm = nn.LayerNorm(width)
        self.first = nn.ModuleList(nn.Sequential(nn.LayerNorm(width), nn.Linear(width, width)) for _ in range(blocks))
        self.second = nn.ModuleList(nn.Linear(width, width) for _ in range(blocks))

    def forward(self, inputs: Tensor) -> Tensor:
        features = self.stem(inputs)
        for first, second in zip(self.first, self.second, strict=True):
            hidden = first(features).relu_()
            features = second(hidden).add_(features)
        return self.norm(features).relu_()


class ResidualTrunk(nn.Module):
    """Padded 3x3 convolutions over channels-first planes. Blocks start small, so they need no normalisation."""

    def __init__(self, channels: int, width: int, blocks: int) -> None:
        super().__init__()
        self.stem = before_relu(nn.Conv2d(channels, width, 3, padding=1))
        self.first = nn.ModuleList(before_relu(nn.Conv2d(width, width, 3, padding=1)) for _ in range(blocks))
        self.second = nn.ModuleList(small(nn.Conv2d(width, width, 3, padding=1)) for _ in range(blocks))

    def forward(self, planes: Tensor) -> Tensor:
        features = self.stem(planes).relu_()
        for first, second in zip(self.first, self.second, strict=True):
            hidden = first(features).relu_()
            features = second(hidden).add_(features).relu_()
        return features


def normalised_convolution(inputs: int, outputs: int, size: int) -> nn.Sequential:
    """With batch norm and no ReLU yet, as in the studies' networks."""
    return nn.Sequential(nn.Conv2d(inputs, outputs, size, padding=size // 2), nn.BatchNorm2d(outputs))


def with_batch_norm_folded(network: _Module) -> _Module:
    """A faster copy that only plays: each normalised convolution becomes a plain one."""
    folded = copy.deepcopy(network).eval()
    for pair in list(folded.modules()):
        if isinstance(pair, nn.Sequential) and isinstance(pair[-1], nn.BatchNorm2d):
            pair[0] = fuse_conv_bn_eval(pair[0], pair[-1])  # type: ignore[type-var]
            pair[1] = nn.Identity()
    return folded
