"""The policy and score networks of KR-DL-UCT, and the agent that they guide."""

from dataclasses import dataclass
from typing import Any, Literal, Self

import torch
from torch import Tensor, nn

from bonspiel.agents.curling.chances import END_SCORES, WinningTable, flipped_for_hammer
from bonspiel.agents.curling.features import FEATURES, features_of
from bonspiel.agents.curling.menus import grid_menu, stone_menu
from bonspiel.agents.curling.rollouts import PLAYED_ENDS
from bonspiel.agents.curling.search import KernelAgent, KernelSettings
from bonspiel.agents.layers import DenseTrunk, Depth, Width, normalised_convolution, small
from bonspiel.agents.stored_network import StoredNetwork, finite
from bonspiel.envs.checking import Checked
from bonspiel.envs.compiling import Array
from bonspiel.envs.curling.encodings import GRID, PLANES, study_planes
from bonspiel.envs.curling.rules import Curling
from bonspiel.envs.errors import InputError
from bonspiel.envs.games import Games


@dataclass(frozen=True)
class ShotArchitecture(Checked):
    kind: Literal["stones", "planes"] = "stones"
    """Dense blocks over the stones' coordinates, or the study's convolutions over its 29 planes."""
    width: Width = 192
    depth: Depth = 2
    """Residual blocks."""


class ShotNetwork(StoredNetwork):
    """Gives a logit for each shot on its menu, and for each score of the end, for the thrower."""

    game: Curling
    played_ends: Tensor

    def __init__(self, game: Curling, architecture: ShotArchitecture) -> None:
        super().__init__(game, architecture)
        width, scores = architecture.width, len(END_SCORES)
        self.register_buffer("played_ends", torch.tensor(PLAYED_ENDS, dtype=torch.float32))
        if architecture.kind == "stones":
            self.menu, self.input_shape = stone_menu(game.ice()), (FEATURES,)
            self.trunk: nn.Module = DenseTrunk(FEATURES, width, architecture.depth)
            self.policy, self.value = small(nn.Linear(width, len(self.menu.mirrored))), small(nn.Linear(width, scores))
        else:
            self.menu, self.input_shape = grid_menu(game.ice()), (GRID, GRID, PLANES)
            blocks = (_Block(width) for _ in range(architecture.depth))
            self.trunk = nn.Sequential(
                _Permute(0, 3, 1, 2), normalised_convolution(PLANES, width, 3), nn.ReLU(), *blocks
            )
            flags = nn.Conv2d(width, 2, 3, padding=1), _Permute(0, 2, 3, 1), nn.Flatten()
            self.policy = nn.Sequential(normalised_convolution(width, width, 3), nn.ReLU(), *flags)
            dense = nn.Flatten(), nn.Linear(GRID**2, 256), nn.ReLU(), nn.Linear(256, scores)
            self.value = nn.Sequential(normalised_convolution(width, 1, 3), nn.ReLU(), *dense)

    @classmethod
    def described(cls, game: Any, model: dict[str, Any]) -> Self:
        return cls(game, ShotArchitecture(**model))

    def forward(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        features = self.trunk(inputs)
        return self.policy(features), self.value(features)

    def table(self) -> WinningTable:
        counts = self.played_ends.cpu().numpy()
        if counts.min() < 0 or not counts[END_SCORES != 0].any():
            raise InputError("the weights are damaged: their winning-rate table is built from no ends")
        return WinningTable(self.game, counts)

    def encode(self, states: Array, table: WinningTable) -> Array:
        if self.architecture.kind == "stones":
            return features_of(self.game, states, table.utilities(states))
        return study_planes(self.game.ice(), super().inputs(Games.holding(self.game, states, seed=None)))

    def inputs(self, games: Games) -> Array:
        return self.encode(games.states, self.table())


class _Permute(nn.Module):
    def __init__(self, *order: int) -> None:
        super().__init__()
        self.order = order

    def forward(self, planes: Tensor) -> Tensor:
        return planes.permute(self.order)


class _Block(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.first, self.second = (normalised_convolution(width, width, 3) for _ in range(2))

    def forward(self, planes: Tensor) -> Tensor:
        return (self.second(self.first(planes).relu()) + planes).relu()


class NetworkGuide:
    samples = 1

    def __init__(self, network: ShotNetwork) -> None:
        self.network, self.menu, self.table = network, network.menu, network.table()

    @torch.inference_mode()
    def _head(self, head: nn.Module, states: Array) -> Tensor:
        return head(self.network.trunk(self.network.tensor(self.network.encode(states, self.table))))

    def logits(self, states: Array) -> Array:
        return finite(self._head(self.network.policy, states))

    def scores(self, states: Array, streams: Array, rows: Array) -> Array:
        return flipped_for_hammer(states, finite(self._head(self.network.value, states).softmax(dim=1)))


class NetworkAgent(KernelAgent):
    """With no simulations it plays the policy's likeliest shot. Longer searches take several leaves a step."""

    least_batch = 50

    def __init__(self, network: ShotNetwork, simulations: int) -> None:
        settings = KernelSettings(1, 1, temperature=1e-3)
        if simulations:
            candidates = min(round(simulations**0.5 + simulations / 14), 128)
            leaves = min(max(simulations // 32, 1), 32)
            settings = KernelSettings(simulations, candidates, temperature=1.3, exploration=0.2, leaves_per_step=leaves)
        super().__init__(network.game, NetworkGuide(network), settings)
        self.network = network
