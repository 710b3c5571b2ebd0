"""The policy and score networks of KR-DL-UCT, and the agent that they guide."""

import copy
from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor, nn

from bonspiel.agents.games.curling.agent import KernelAgent
from bonspiel.agents.games.curling.calibration import HIDDEN_SHAPE, OUTPUT_SHAPE, calibrated_logits
from bonspiel.agents.games.curling.candidates import grid_candidates, stone_candidates
from bonspiel.agents.games.curling.evaluator import KernelSettings, ShotEvaluator
from bonspiel.agents.games.curling.features import FEATURES, SITUATION_FEATURES, features_of
from bonspiel.agents.games.curling.played_ends import played_ends
from bonspiel.agents.games.curling.win_probability import END_SCORES, WinProbabilities, flipped_for_hammer
from bonspiel.agents.networks.architecture import Depth, Width
from bonspiel.agents.networks.layers import DenseTrunk, normalised_convolution, small, with_batch_norm_folded
from bonspiel.agents.networks.stored import StoredNetwork, finite
from bonspiel.envs.core import Array, Batch, Checked, InputError
from bonspiel.envs.curling.encodings import GRID, PLANES, study_planes
from bonspiel.envs.curling.game import Curling


@dataclass(frozen=True)
class ShotArchitecture(Checked):
    kind: Literal["stones", "planes"] = "stones"
    """Dense blocks over the stones' coordinates, or the study's convolutions over its 29 planes."""
    width: Width = 192
    depth: Depth = 2
    """Residual blocks."""


class ShotNetwork(StoredNetwork):
    """Gives a logit for each shot among its candidates, and for each score of the end, for the thrower."""

    game: Curling
    architecture_class = ShotArchitecture
    played_ends: Tensor
    calibration_hidden: Tensor
    calibration_output: Tensor

    def __init__(self, game: Curling, architecture: ShotArchitecture) -> None:
        super().__init__(game, architecture)
        width = architecture.width
        scores = len(END_SCORES)
        self.register_buffer("played_ends", torch.tensor(played_ends(game), dtype=torch.float32))
        self.register_buffer("calibration_hidden", torch.zeros(HIDDEN_SHAPE))
        self.register_buffer("calibration_output", torch.zeros(OUTPUT_SHAPE))
        if architecture.kind == "stones":
            self.candidates = stone_candidates(game.ice())
            self.input_shape = (FEATURES,)
            self.trunk: nn.Module = DenseTrunk(FEATURES, width, architecture.depth)
            self.policy = small(nn.Linear(width, len(self.candidates.mirrored)))
            self.value = small(nn.Linear(width, scores))
        else:
            self.candidates = grid_candidates(game.ice())
            self.input_shape = (GRID, GRID, PLANES)
            blocks = (_Block(width) for _ in range(architecture.depth))
            stem = _Permute(0, 3, 1, 2), normalised_convolution(PLANES, width, 3), nn.ReLU()
            self.trunk = nn.Sequential(*stem, *blocks)
            flags = nn.Conv2d(width, 2, 3, padding=1), _Permute(0, 2, 3, 1), nn.Flatten()
            self.policy = nn.Sequential(normalised_convolution(width, width, 3), nn.ReLU(), *flags)
            dense = nn.Flatten(), nn.Linear(GRID**2, 256), nn.ReLU(), nn.Linear(256, scores)
            self.value = nn.Sequential(normalised_convolution(width, 1, 3), nn.ReLU(), *dense)

    def forward(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        features = self.trunk(inputs)
        return self.policy(features), self.value(features)

    def win_probabilities(self) -> WinProbabilities:
        tally = self.played_ends.cpu().numpy()
        if tally.min() < 0 or not tally[..., END_SCORES != 0].any(axis=-1).all():
            raise InputError("the weights are damaged: their win probabilities are built from no ends")
        return WinProbabilities(self.game, tally)

    def encode(self, states: Array, win_probabilities: WinProbabilities) -> Array:
        if self.architecture.kind == "stones":
            return features_of(self.game, states, win_probabilities.utilities(states))
        return study_planes(self.game.ice(), super().inputs(Batch.holding(self.game, states, seed=None)))

    def inputs(self, games: Batch) -> Array:
        return self.encode(games.states, self.win_probabilities())


class _Permute(nn.Module):
    def __init__(self, *order: int) -> None:
        super().__init__()
        self.order = order

    def forward(self, planes: Tensor) -> Tensor:
        return planes.permute(self.order)


class _Block(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.first = normalised_convolution(width, width, 3)
        self.second = normalised_convolution(width, width, 3)

    def forward(self, planes: Tensor) -> Tensor:
        return self.second(self.first(planes).relu_()).add_(planes).relu_()


class ShotNetworkEvaluator(ShotEvaluator):
    samples = 1
    least_batch = 50
    _is_calibrated = False

    def __init__(self, network: ShotNetwork) -> None:
        self.game = network.game
        self.candidates = network.candidates
        self.win_probabilities = network.win_probabilities()
        self._original = network
        has_batch_norm = network.architecture.kind == "planes" and not network.is_exported
        self.network = with_batch_norm_folded(network) if has_batch_norm else network

    def judge(self) -> ShotEvaluator:
        judge = copy.copy(self)
        judge._is_calibrated = True
        return judge

    def exportable(self) -> ShotNetwork | None:
        return self._original.exportable()

    @torch.inference_mode()
    def _head(self, which: int, states: Array) -> Tensor:
        network = self.network
        inputs = network.tensor(network.encode(states, self.win_probabilities))
        if network.is_exported:
            return network(inputs)[which]
        return (network.policy, network.value)[which](network.trunk(inputs)).float()

    def logits(self, states: Array) -> Array:
        return finite(self._head(0, states))

    def score_logits(self, states: Array) -> Tensor:
        """For the thrower, before any calibration."""
        return self._head(1, states)

    def situations(self, states: Array) -> Array:
        """What the calibration knows of each state, besides the network's logits."""
        return features_of(self.game, states, self.win_probabilities.utilities(states))[:, -SITUATION_FEATURES:]

    def scores(self, states: Array, streams: Array, rows: Array) -> Array:
        network = self.network
        logits = self.score_logits(states)
        if self._is_calibrated:
            situations = network.tensor(self.situations(states))
            logits = calibrated_logits(network.calibration_hidden, network.calibration_output, logits, situations)
        return flipped_for_hammer(states, finite(logits.softmax(dim=1)))


def network_search(simulations: int) -> KernelSettings:
    """A trained agent's search. With no simulations it plays the policy's likeliest shot."""
    if not simulations:
        return KernelSettings(simulations=1, candidates=1, temperature=1e-3)
    candidates = min(round(simulations**0.5 + simulations / 5), 256)
    return KernelSettings(simulations, candidates, temperature=1.3)


def network_agent(network: ShotNetwork, simulations: int) -> KernelAgent:
    return KernelAgent(ShotNetworkEvaluator(network), network_search(simulations))
