"""The network of Gomoku's expert: a line network whose cells also talk to each other through windows.

A cell's own patterns show what a stone there would make. They cannot show that two such cells work together, as they
do when they are gaps of one window. So each window with two stones or more reads its gaps, and adds an answer to them.
Only the empty cells near a stone are rated, so the size of the board changes nothing but where the edges are.
"""

import math

import torch
from torch import Tensor, nn

from bonspiel.agents.games.gomoku.window_features import WindowWeights, rated_cells, read_windows
from bonspiel.agents.games.gomoku.window_layout import RULE_ROWS, WINDOW_KINDS, far_logits, rule_rows
from bonspiel.agents.networks.architecture import NetworkSpec
from bonspiel.agents.networks.layers import normal_weights
from bonspiel.agents.networks.lines import LineNetwork
from bonspiel.envs.core import InputError
from bonspiel.envs.gomoku.rules import Gomoku

_FIRST_GAIN = 0.2
"""The spread of the gains at the start. It is small, so that a cell's answers do not drown its own features."""


class WindowNetwork(LineNetwork):
    """It reads the first two planes."""

    def __init__(self, spec: NetworkSpec) -> None:
        if not isinstance(spec.game, Gomoku) or spec.game.connect != 5:
            raise InputError("a network of windows needs Gomoku with five in a row")
        super().__init__(spec)
        self._size = spec.game.size
        self._rule_rows = rule_rows(spec.game)
        self.rule_biases = nn.Parameter(torch.zeros(RULE_ROWS, spec.width))
        self.window_weights = normal_weights(1 / math.sqrt(spec.width), WINDOW_KINDS, spec.width, spec.width)
        self.window_biases = nn.Parameter(torch.zeros(WINDOW_KINDS, spec.width))
        self.window_gains = normal_weights(_FIRST_GAIN, WINDOW_KINDS, spec.width)

    def forward(self, planes: Tensor) -> tuple[Tensor, Tensor]:
        stones = torch.add(planes[..., 0], planes[..., 1], alpha=2).flatten(1)
        for_black, for_white = (self.rule_biases[row] for row in self._rule_rows)
        is_blacks_turn = (stones != 0).sum(dim=1, keepdim=True) % 2 == 0
        biases = torch.where(is_blacks_turn, for_black, for_white)
        weights = WindowWeights(
            self.table(), biases, self.window_weights, self.window_biases, self.window_gains, self.opinions
        )
        is_rated = rated_cells(stones, self._size)
        logits, values = self.heads(*read_windows(weights, stones, is_rated, self._size))
        return torch.where(is_rated, logits, torch.from_numpy(far_logits(self._size)).to(logits)), values
