"""What the recipes that train a network share when they start and resume."""

from collections.abc import Callable

import torch

from bonspiel.agents.networks.stored import without_memory
from bonspiel.envs.core import check_memory
from bonspiel.storage.checkpoint import Tree

_BYTES_A_WEIGHT = 4
_COPIES_OF_A_WEIGHT = 8
"""Itself, its gradient and moments, and the copies that play, are rated and are saved."""


def check_network_size(new_network: Callable[[], torch.nn.Module]) -> None:
    network = without_memory(new_network)
    count = sum(weights.numel() for weights in network.parameters()) if network else 0
    check_memory(f"a network of {count:,} weights", _BYTES_A_WEIGHT * _COPIES_OF_A_WEIGHT * count)


def restore_optimiser(optimiser: torch.optim.Optimizer, state: Tree) -> None:
    optimiser.load_state_dict(state)
    # Fused optimisers pair a weight with its moments by their places in memory, and a file keeps no such layout.
    for weights, moments in optimiser.state.items():
        for name, moment in moments.items():
            if isinstance(moment, torch.Tensor) and moment.shape == weights.shape:
                moments[name] = torch.empty_like(weights).copy_(moment)


def device_generator(device: torch.device) -> Tree:
    """The state of a GPU's own generator, by the kind of device. A user's network with dropout draws from it."""
    return {} if device.type == "cpu" else {device.type: torch.get_device_module(device).get_rng_state(device)}


def restore_device_generator(device: torch.device, state: Tree) -> None:
    """A run that has moved to another kind of device starts that generator from its seed."""
    if device.type in state:
        torch.get_device_module(device).set_rng_state(state[device.type], device)
