"""Policy-value networks for board games, and their input encoding."""

from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from bonspiel.agents.architectures import BODIES, Architecture
from bonspiel.agents.stored_network import StoredNetwork, finite
from bonspiel.envs.board import BoardGame
from bonspiel.envs.compiling import Array
from bonspiel.envs.contract import LAST_MOVE
from bonspiel.envs.errors import InputError
from bonspiel.envs.games import Games
from bonspiel.envs.gomoku.rules import Gomoku
from bonspiel.envs.gomoku.stretches import THREAT_PLANES, with_threat_planes
from bonspiel.envs.planes import ExtraPlanes
from bonspiel.envs.symmetry import Permutations


class Network(StoredNetwork):
    """Maps channels-last planes to a logit for each action, and a value for the mover."""

    game: BoardGame
    architecture: Architecture

    def __init__(self, game: BoardGame, architecture: Architecture) -> None:
        super().__init__(game, architecture)
        self.extra_planes = ExtraPlanes(game, architecture.planes)
        rows, columns, channels = game.observation_space().shape
        if architecture.threats and not isinstance(game, Gomoku):
            raise InputError("threat planes are for Gomoku")
        if architecture.ownership and architecture.kind != "symmetric":
            raise InputError("only a symmetric network predicts ownership")
        added = len(architecture.planes) + THREAT_PLANES * architecture.threats
        self.input_shape = rows, columns, channels + added
        symmetries = game.symmetries()
        assert isinstance(symmetries, Permutations)
        self.symmetries = symmetries.with_channels(np.arange(added))
        self.body = BODIES[architecture.kind](self.input_shape, self.symmetries, architecture)
        self.body.to(memory_format=torch.channels_last)

    def forward(self, planes: Tensor) -> tuple[Tensor, Tensor]:
        return self.all_outputs(planes)[:2]

    def all_outputs(self, planes: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Also the ownership of each cell, if the network predicts that."""
        (logits, values), actions = self.body(planes.reshape(-1, *self.input_shape)), self.game.action_count()
        values = values.tanh() if self.architecture.bounded_value else values
        return logits[:, :actions], values.squeeze(1), logits[:, actions:]

    def encode(self, games: Games, rows: Array) -> tuple[Array, Array]:
        """The planes and masks of the players to move, before any symmetry."""
        movers = games.movers(rows)
        observations, masks = games.observe(rows, movers)
        planes = self.extra_planes.append(observations, masks, games.states[rows, LAST_MOVE], movers)
        if self.architecture.threats and isinstance(self.game, Gomoku):
            planes = with_threat_planes(self.game, planes)
        return planes, masks

    def inputs(self, games: Games) -> Array:
        planes = self.encode(games, games.rows)[0]
        return (
            self.symmetries.turn_observations(planes, self.symmetries.canonical(planes))
            if self.architecture.canonical
            else planes
        )

    @torch.inference_mode()
    def predict(self, planes: Array) -> tuple[Array, Array]:
        """Logits and values for encoded positions."""
        if self.architecture.canonical:
            which = self.symmetries.canonical(planes)
            planes = self.symmetries.turn_observations(planes, which)
        logits, values = (finite(output) for output in self(self.tensor(planes)))
        if self.architecture.canonical:
            logits = self.symmetries.restore_masks(logits, which)
        return np.ascontiguousarray(logits), values.clip(-1, 1)

    @classmethod
    def described(cls, game: Any, model: dict[str, Any]) -> Self:
        return cls(game, Architecture(**model))
