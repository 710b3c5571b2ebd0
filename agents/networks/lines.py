"""A network for games of lines, after the idea of Rapfi's Mixnet.

A small network turns every line pattern into features at once, so a position needs only lookups in that table. No
weight depends on the size of the board.
"""

import itertools
import math

import torch
from torch import Tensor, nn

from bonspiel.agents.networks.architecture import NetworkSpec
from bonspiel.agents.networks.layers import before_relu, normal_weights, only_plays, small
from bonspiel.agents.networks.line_features import read_lines
from bonspiel.agents.networks.line_patterns import ONE_HOT_PATTERNS, lines_of
from bonspiel.envs.core import InputError

_HIDDEN = 64
"""The width of the hidden layers."""
_OPINIONS = 8
"""The candidate logits of each cell."""
_TOTAL_SCALE = 4
"""A feature's total over the board is divided by this before its logarithm is taken."""
_ONE_HOT_PATTERNS = torch.from_numpy(ONE_HOT_PATTERNS)


def _hidden_layers(*widths: int) -> nn.Sequential:
    layers = nn.Sequential()
    for inputs, outputs in itertools.pairwise(widths):
        layers.append(before_relu(nn.Linear(inputs, outputs)))
        layers.append(nn.ReLU(inplace=True))
    return layers


class LineNetwork(nn.Module):
    """Reads the first two planes. Each cell has a few opinions, and the whole board weighs them into its logit."""

    def __init__(self, spec: NetworkSpec) -> None:
        super().__init__()
        rows, columns, _ = spec.input_shape
        if spec.actions != rows * columns:
            raise InputError("a network of lines needs a game with one action for each cell")
        self._lines = lines_of(rows, columns)
        self._frozen_table: Tensor | None = None
        wide_layers = [2 * _HIDDEN] * (spec.depth - 1)
        self.patterns = _hidden_layers(_ONE_HOT_PATTERNS.shape[1], *wide_layers, _HIDDEN)
        self.patterns.append(nn.Linear(_HIDDEN, spec.width))
        self.opinions = normal_weights(1 / math.sqrt(spec.width), _OPINIONS, spec.width)
        self.whole = _hidden_layers(2 * spec.width, *[_HIDDEN] * spec.depth)
        self.policy = small(nn.Linear(_HIDDEN, _OPINIONS))
        self.value = small(nn.Linear(_HIDDEN, 1))

    def table(self) -> Tensor:
        """[pattern, feature]. A loaded network keeps it."""
        if only_plays(self) and self._frozen_table is not None:
            return self._frozen_table
        table = self.patterns(_ONE_HOT_PATTERNS.to(self.opinions)).to(self.opinions.dtype)
        if not torch.compiler.is_exporting():
            self._frozen_table = table if only_plays(self) else None
        return table

    def forward(self, planes: Tensor) -> tuple[Tensor, Tensor]:
        stones = torch.add(planes[..., 0], planes[..., 1], alpha=2).flatten(1)
        return self.heads(*read_lines(self.table(), self.opinions, stones, self._lines))

    def heads(self, opinions: Tensor, peaks: Tensor, totals: Tensor) -> tuple[Tensor, Tensor]:
        whole = self.whole(torch.cat([peaks, (totals / _TOTAL_SCALE).log1p()], dim=1))
        with torch.autocast("cpu", enabled=False):  # converting the opinions would take longer than weighing them
            logits = (self.policy(whole.to(opinions.dtype))[:, None] @ opinions).squeeze(1)
        return logits, self.value(whole)
