"""An efficiently updatable network (Nasu's NNUE) for any board game.

Its one hidden layer is a sum with a row for each entry of the observation. A move changes few entries, so a search
keeps that sum up to date at a small cost: see `search/evaluators/nnue.py`.
"""

import math

import torch
from torch import Tensor, nn

from bonspiel.agents.networks.architecture import NetworkSpec
from bonspiel.agents.networks.layers import normal_weights, small

_INPUT_LENGTH = 3.5
"""Of an observation with every entry at its bound. One length for all games lets one learning rate suit them all."""
_FIRST_WEIGHTS = 0.2
"""Their standard deviation."""


class Nnue(nn.Module):
    """Its last plane says whether the first player is to move. The two players share some rows, and differ by others.

    An observation need not be turned to face its player, so the same entry may mean different things to the two.
    """

    input_scales: Tensor

    def __init__(self, spec: NetworkSpec) -> None:
        super().__init__()
        entries = spec.input_bounds.size
        scales = _INPUT_LENGTH / math.sqrt(entries) / spec.input_bounds.ravel()
        self.register_buffer("input_scales", torch.tensor(scales, dtype=torch.float32))
        self.shared = normal_weights(_FIRST_WEIGHTS, entries, spec.width)
        self.difference = normal_weights(_FIRST_WEIGHTS, entries, spec.width)
        self.biases = nn.Parameter(torch.zeros(2, spec.width))
        self.policy = small(nn.Linear(spec.width, spec.actions))
        self.value = small(nn.Linear(spec.width, 2))
        self._game_planes = spec.input_bounds.shape[-1]

    def forward(self, planes: Tensor) -> tuple[Tensor, Tensor]:
        inputs = planes[..., : self._game_planes].flatten(1) * self.input_scales
        is_first = planes[:, 0, 0, -1:]
        sums = torch.addmm(torch.lerp(self.biases[1], self.biases[0], is_first), inputs, self.shared)
        sums = torch.addmm(sums, inputs * (2 * is_first - 1), self.difference)
        # The square multiplies inputs with each other. It does as much as a second layer would, and costs far less.
        features = sums.relu_().square()
        as_first, as_second = self.value(features).to(is_first.dtype).split(1, dim=1)
        return self.policy(features), torch.lerp(as_second, as_first, is_first)
