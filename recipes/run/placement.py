"""Where a network that is being trained makes its passes at play: compiled, by torch on the CPU, or on a GPU."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import torch

from bonspiel.agents import Weights
from bonspiel.agents.networks.compiled_symmetric import CompiledSymmetric
from bonspiel.agents.networks.stored import StoredNetwork, finite
from bonspiel.envs.core import Array
from bonspiel.recipes.run.precision import precision
from bonspiel.recipes.run.settings import DeviceSettings

Pass = Callable[[Array], Sequence[Array]]
"""From a network's inputs to its two outputs."""


class Placement:
    def __init__(self, network: StoredNetwork, settings: DeviceSettings) -> None:
        self._class = type(network)
        self._buffer_names = [name for name, _ in network.named_buffers(recurse=False)]
        self.bfloat16 = settings.bfloat16 and network.is_built_in()
        # Apple's mps cannot be shared by threads, so it is left to the learner.
        self._uses_device = settings.uses_device() and network.device().type != "mps"
        self._device = network.device() if self._uses_device else torch.device("cpu")

    def pass_of(self, weights: Weights) -> Pass:
        if CompiledSymmetric.reads(weights):
            return CompiledSymmetric(weights).outputs
        return _TorchPass(self._class.from_weights(weights).to(self._device), self.bfloat16)

    def is_on_device(self, weights: Weights) -> bool:
        """A network that has a compiled form is so small that the way to a GPU and back would take longer."""
        return self._uses_device and not weights.expert and not CompiledSymmetric.reads(weights)

    def placed(self, weights: Weights) -> Weights:
        """If its passes belong on the device, any agent that is made from these has them there."""
        if not self.is_on_device(weights):
            return weights
        buffers = {name: weights.arrays[name] for name in self._buffer_names}
        return replace(weights, arrays=buffers, exported=self.pass_of(weights))


class _TorchPass:
    def __init__(self, network: StoredNetwork, bfloat16: bool) -> None:
        self.network = network
        self.device_type = network.device().type
        self.bfloat16 = bfloat16

    @torch.inference_mode()
    def __call__(self, inputs: Array) -> Sequence[Array]:
        count = len(inputs)
        if self.device_type == "cuda":  # cuDNN makes a plan for each new size of batch, which takes milliseconds
            inputs = np.resize(inputs, (1 << (count - 1).bit_length(), *inputs.shape[1:]))
        with precision(self.bfloat16, self.device_type):
            outputs = self.network(self.network.tensor(inputs))
        return [finite(output[:count]) for output in outputs]
