"""Policy-value networks for board games, and their input encoding."""

import numpy as np
import torch
from torch import Tensor, nn

from bonspiel.agents.networks.architecture import Architecture, NetworkSpec
from bonspiel.agents.networks.encoding import EncodedModel
from bonspiel.agents.networks.stored import StoredNetwork, finite
from bonspiel.envs.core import NETWORKS, Array, Batch, BoardGame, InputError


class Network(StoredNetwork, EncodedModel):
    """Maps channels-last planes to a logit for each action, and a value for the mover."""

    game: BoardGame
    architecture: Architecture
    architecture_class = Architecture

    def __init__(self, game: BoardGame, architecture: Architecture) -> None:
        super().__init__(game, architecture)
        self.set_encoding(game, architecture)
        if architecture.ownership and architecture.kind != "symmetric":
            raise InputError("only a symmetric network predicts ownership")
        rows, columns, channels = self.input_shape
        sizes = game.action_count(), architecture.width, architecture.depth
        with torch.device("cpu"):  # this may import a module, whose tensors must be real even if ours are not
            factory = NETWORKS[architecture.kind]
        if isinstance(factory, nn.Module):
            raise InputError(f"register the class of the network {architecture.kind}, and not an instance of it")
        shape = rows, columns, channels
        spec = NetworkSpec(shape, *sizes, self.symmetries, architecture.ownership, input_bounds(game), game)
        self.body = factory(spec)
        if not isinstance(self.body, nn.Module):
            raise InputError(f"the network {architecture.kind} is {self.body!r:.80}, and not a torch.nn.Module")
        self.use_channels_last()

    def forward(self, planes: Tensor) -> tuple[Tensor, Tensor]:
        return self.all_outputs(planes)[:2]

    def all_outputs(self, planes: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Also the ownership of each cell, if the network predicts that."""
        planes = planes.reshape(-1, *self.input_shape)
        actions = self.game.action_count()
        outputs = self.body(planes)
        if not _fit(outputs, planes.shape[0], actions):
            parts = outputs if isinstance(outputs, tuple | list) else [outputs]
            raise InputError(
                f"the network {self.architecture.kind} must return logits of shape {(len(planes), actions)} and "
                f"values of shape {(len(planes),)}, but gave {[tuple(getattr(each, 'shape', ())) for each in parts]}"
            )
        logits, values = outputs
        values = values.tanh() if self.architecture.bounded_value else values
        return logits[:, :actions], values.reshape(-1), logits[:, actions:]

    def inputs(self, games: Batch) -> Array:
        planes = self.encode(games, games.rows)[0]
        if self.architecture.canonical:
            return self.symmetries.turn_observations(planes, self.symmetries.canonical(planes))
        return planes

    @torch.inference_mode()
    def outputs(self, planes: Array) -> tuple[Array, Array]:
        logits, values = self(self.tensor(planes))
        return finite(logits), finite(values)


def input_bounds(game: BoardGame) -> Array:
    space = game.observation_space()
    bounds = np.maximum(abs(space.low.astype(float)), abs(space.high.astype(float)))
    return np.where(np.isfinite(bounds) & (bounds > 0), bounds, 1)


def _fit(outputs: object, positions: int, actions: int) -> bool:
    match outputs:
        case (Tensor(ndim=2) as logits, Tensor() as values):
            return logits.shape[1] >= actions and values.numel() == positions
    return False
