"""What all our networks share: the way into and out of the weights format, and onto a device."""

import contextlib
import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict
from functools import partial
from typing import Any, Self, TypeVar

import torch
from torch import Tensor, nn

from bonspiel.agents.agent import Guide
from bonspiel.agents.models import finite_outputs
from bonspiel.agents.weights import Weights, refusing_misfits
from bonspiel.envs.core import NETWORKS, Array, Batch, Game, InputError, game_spec

generator_lock = threading.RLock()
"""Held by a thread that may draw from torch's global generator while others run."""
_Module = TypeVar("_Module", bound=nn.Module)


class StoredNetwork(nn.Module, Guide):
    architecture_class: type
    """A dataclass with at least `kind`, `width` and `depth`."""
    input_shape: tuple[int, ...]
    is_exported = False

    def __init__(self, game: Game, architecture: Any) -> None:
        super().__init__()
        self.game = game
        self.architecture = architecture

    def exportable(self) -> Self | None:
        return None if self.is_exported else self

    def is_built_in(self) -> bool:
        return self.architecture.kind not in NETWORKS.entries.keys() - NETWORKS.built_in

    def device(self) -> torch.device:
        return next(self.parameters()).device

    def inputs(self, games: Batch) -> Array:
        """What `forward` takes, for the player to move in each game."""
        return games.observe(games.rows, games.movers(games.rows))[0]

    def tensor(self, array: Array) -> Tensor:
        """As floats on the network's device. Small numbers travel as they are, and the caller does not wait."""
        device = self.device()
        if device.type == "cuda":
            return torch.from_numpy(array).to(device, non_blocking=True).float()
        return torch.from_numpy(array).float().to(device)  # in this order: mps has no float64

    def weights(self) -> Weights:
        """A copy, in the form that is stored."""
        arrays = {name: tensor.cpu().numpy().copy() for name, tensor in self.state_dict().items()}
        return Weights(self.game, asdict(self.architecture), arrays)

    def take_weights(self, weights: Weights) -> None:
        """Copy the weights of a network of the same shape, which may have been trained on another size of board."""
        own = {name: tuple(tensor.shape) for name, tensor in self.state_dict().items()}
        theirs = {name: array.shape for name, array in weights.arrays.items()}
        for name in own | theirs:
            if own.get(name) != theirs.get(name):
                raise InputError(
                    f"its network for {game_spec(weights.game)} does not fit this run's for {game_spec(self.game)}: "
                    f"the weights {name} are {theirs.get(name, 'missing')} there and {own.get(name, 'missing')} here"
                )
        self.load_state_dict({name: torch.tensor(array) for name, array in weights.arrays.items()})

    @classmethod
    def from_weights(cls, weights: Weights) -> Self:
        if weights.exported is not None:
            return cls._around_export(weights, weights.exported)
        with refusing_misfits("network"):
            architecture = cls.architecture_class(**weights.model)
            tensors = {name: torch.tensor(array) for name, array in weights.arrays.items()}
            # Built first without memory, since the file may lie about its size.
            network = without_memory(lambda: cls(weights.game, architecture))
            if network:
                network.load_state_dict(tensors, assign=True)
            # A user's network may hold tensors that are not saved, so it is built again with real ones.
            if not network or not network.is_built_in():
                with own_generator():
                    network = cls(weights.game, architecture)
                network.load_state_dict(tensors)
        weights.check_finite()
        return network.float().use_channels_last().eval()

    @classmethod
    def _around_export(cls, weights: Weights, outputs: Callable[[Array], Sequence[Array]]) -> Self:
        """A network whose passes are made by an exported file. `weights` has only its buffers."""
        with refusing_misfits("network"), own_generator():
            network = cls(weights.game, cls.architecture_class(**weights.model | {"width": 1, "depth": 1}))
            buffers = {name: torch.tensor(array) for name, array in weights.arrays.items()}
            network.load_state_dict(buffers, strict=False)
        network.is_exported = True
        network.forward = partial(_on_arrays, outputs)
        return network.eval()

    def use_channels_last(self) -> Self:
        """Only for convolutions: a user's network may have other tensors of four or five axes."""
        for module in self.modules():
            if isinstance(module, nn.Conv2d):
                module.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        return self


def _on_arrays(outputs: Callable[[Array], Sequence[Array]], inputs: Tensor) -> tuple[Tensor, ...]:
    return tuple(map(torch.from_numpy, outputs(inputs.numpy())))


@contextlib.contextmanager
def own_generator() -> Iterator[None]:
    """Random numbers that are drawn inside leave torch's global generator as it was."""
    with generator_lock, torch.random.fork_rng([]):
        yield


def without_memory(build: Callable[[], _Module]) -> _Module | None:
    """A network with the right shapes and no weights, or None if it needs real tensors to be built."""
    try:
        with torch.device("meta"):
            return build()
    except (RuntimeError, TypeError):
        return None


def finite(output: Tensor) -> Array:
    return finite_outputs(output.float().cpu().numpy())


def checked_device(name: str) -> torch.device:
    try:
        return torch.zeros(1, device=name).cpu().to(name).device
    except (RuntimeError, AssertionError, ImportError) as error:
        raise InputError(f"cannot use the device {name!r}: {str(error).splitlines()[0]}") from None
