"""Policy-value networks for board games, and their input encoding."""

import numpy as np
import torch
from torch import Tensor

from bonspiel.agents.networks.architecture import Architecture, NetworkSpec
from bonspiel.agents.networks.stored import StoredNetwork, finite
from bonspiel.envs.core import LAST_MOVE, NETWORKS, Array, Batch, BoardGame, InputError, Permutations, game_name
from bonspiel.envs.core.planes import NamedPlanes


class Network(StoredNetwork):
    """Maps channels-last planes to a logit for each action, and a value for the mover."""

    game: BoardGame
    architecture: Architecture
    architecture_class = Architecture

    def __init__(self, game: BoardGame, architecture: Architecture) -> None:
        super().__init__(game, architecture)
        self.extra_planes = NamedPlanes(game, architecture.planes)
        rows, columns, channels = game.observation_space().shape
        if architecture.threats and not game.threat_planes:
            raise InputError(f"{game_name(game)} has no threat planes")
        if architecture.ownership and architecture.kind != "symmetric":
            raise InputError("only a symmetric network predicts ownership")
        added = len(architecture.planes) + game.threat_planes * architecture.threats
        self.input_shape = rows, columns, channels + added
        symmetries = game.symmetries()
        assert isinstance(symmetries, Permutations)
        self.symmetries = symmetries.with_channels(np.arange(added))
        sizes = dict(actions=game.action_count(), width=architecture.width, depth=architecture.depth)
        spec = NetworkSpec(self.input_shape, symmetries=self.symmetries, ownership=architecture.ownership, **sizes)
        with torch.device("cpu"):  # this may import a module, whose tensors must be real even if ours are not
            factory = NETWORKS[architecture.kind]
        self.body = factory(spec)
        self.body.to(memory_format=torch.channels_last)

    def forward(self, planes: Tensor) -> tuple[Tensor, Tensor]:
        return self.all_outputs(planes)[:2]

    def all_outputs(self, planes: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Also the ownership of each cell, if the network predicts that."""
        (logits, values), actions = self.body(planes.reshape(-1, *self.input_shape)), self.game.action_count()
        values = values.tanh() if self.architecture.bounded_value else values
        return logits[:, :actions], values.reshape(-1), logits[:, actions:]

    def encode(self, games: Batch, rows: Array) -> tuple[Array, Array]:
        """The planes and masks of the players to move, before any symmetry."""
        movers = games.movers(rows)
        observations, masks = games.observe(rows, movers)
        planes = self.extra_planes.append(observations, masks, games.states[rows, LAST_MOVE], movers)
        return (self.game.with_threat_planes(planes) if self.architecture.threats else planes), masks

    def inputs(self, games: Batch) -> Array:
        planes = self.encode(games, games.rows)[0]
        if self.architecture.canonical:
            return self.symmetries.turn_observations(planes, self.symmetries.canonical(planes))
        return planes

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
