"""What all our networks share: the way into and out of the weights format, and onto a device."""

import threading
from dataclasses import asdict
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn

from bonspiel.agents.storage import Weights
from bonspiel.envs.core import NETWORKS, Array, Batch, Game, InputError, NotFiniteError

_generator_lock = threading.Lock()


class StoredNetwork(nn.Module):
    architecture_class: type
    """A dataclass with at least `kind`, `width` and `depth`."""
    input_shape: tuple[int, ...]

    def __init__(self, game: Game, architecture: Any) -> None:
        super().__init__()
        self.game, self.architecture = game, architecture

    def inputs(self, games: Batch) -> Array:
        """What `forward` takes, for the player to move in each game."""
        return games.observe(games.rows, games.movers(games.rows))[0]

    def tensor(self, array: Array) -> Tensor:
        return torch.from_numpy(array).float().to(next(self.parameters()).device)  # in this order: mps has no float64

    def weights(self) -> Weights:
        """A copy, in the form that is stored."""
        arrays = {name: tensor.cpu().numpy().copy() for name, tensor in self.state_dict().items()}
        return Weights(self.game, asdict(self.architecture), arrays)

    @classmethod
    def from_weights(cls, weights: Weights) -> Self:
        try:
            # Built without memory or random numbers: the file may lie about its size, and loading an opponent
            # must not disturb a learner's generator.
            architecture = cls.architecture_class(**weights.model)
            with torch.device("meta"):
                network = cls(weights.game, architecture)
            tensors = {name: torch.tensor(array) for name, array in weights.arrays.items()}
            network.load_state_dict(tensors, assign=True)
            # A user's network may hold tensors that are not saved, so it is built again with real ones.
            if architecture.kind in NETWORKS.entries.keys() - NETWORKS.built_in:
                with _generator_lock, torch.random.fork_rng([]):
                    (network := cls(weights.game, architecture)).load_state_dict(tensors)
        except (TypeError, KeyError, RuntimeError) as error:
            raise InputError(f"the weights do not fit the network that their file describes: {error}") from None
        if not all(tensor.isfinite().all() for tensor in tensors.values()):
            raise NotFiniteError("the weights are damaged: some are not finite")
        return network.float().to(memory_format=torch.channels_last).eval()  # type: ignore[call-overload]


def finite(output: Tensor) -> Array:
    """A network's output as an array. A search would turn NaN into moves that look like any others."""
    array = output.cpu().numpy()
    if not np.isfinite(array).all():
        raise NotFiniteError("the network's outputs are not finite")
    return array


def checked_device(name: str) -> torch.device:
    try:
        return torch.zeros(1, device=name).cpu().to(name).device
    except (RuntimeError, AssertionError, ImportError) as error:
        raise InputError(f"cannot use the device {name!r}: {str(error).splitlines()[0]}") from None
