"""One gradient step on several cores: threads take a batch through the network in shards, forward and back."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from bonspiel.agents.networks.stored import StoredNetwork
from bonspiel.envs.kernels import Threads
from bonspiel.recipes.run.precision import precision

_LEAST_ROWS = 256
"""A smaller shard costs more in Python than its core saves."""

Outputs = Sequence[Tensor]
Forward = Callable[..., Outputs]


class Shards:
    """The shards depend on `most`, and not on the threads that happen to be free, so a step always rounds alike."""

    def __init__(self, network: StoredNetwork, threads: Threads, most: int, bfloat16: bool) -> None:
        self.threads = threads
        self.weights = list(network.parameters())
        self.device_type = network.device().type
        self.most = most if self.device_type == "cpu" else 1
        self.bfloat16 = bfloat16 and network.is_built_in()
        # Batch norm keeps statistics, and a user's network may keep anything or draw random numbers.
        has_batch_norm = any(isinstance(module, torch.nn.BatchNorm2d) for module in network.modules())
        self._passes_in_turn = has_batch_norm or not network.is_built_in()

    def run(self, forward: Forward, *inputs: Tensor, whole: bool = False) -> Outputs:
        """What `forward` gives for the whole batch, as float32 and with gradients for the network's weights."""

        def one_pass(shard: Sequence[Tensor]) -> Outputs:
            with precision(self.bfloat16, self.device_type):
                return [output.float() for output in forward(*shard)]

        count = min(self.most, len(inputs[0]) // _LEAST_ROWS)
        if whole or count <= 1 or not torch.is_grad_enabled():
            return one_pass(inputs)
        shards = list(zip(*(each.tensor_split(count) for each in inputs), strict=True))
        passes = list(map(one_pass, shards)) if self._passes_in_turn else self.threads.share(one_pass, shards)
        return _Joined.apply(self.threads, passes, *[each for each in self.weights if each.requires_grad])


class _Joined(torch.autograd.Function):
    """Each shard has a graph of its own, so that a thread can go back through it."""

    @staticmethod
    def forward(context: Any, threads: Threads, passes: list[Outputs], *weights: Tensor) -> tuple[Tensor, ...]:
        context.threads = threads
        context.passes = passes
        context.weights = weights
        return tuple(torch.cat(parts) for parts in zip(*passes, strict=True))

    @staticmethod
    def backward(context: Any, *of_outputs: Tensor) -> tuple[Tensor | None, ...]:
        rows = [len(outputs[0]) for outputs in context.passes]
        of_shards = list(zip(*(gradient.split(rows) for gradient in of_outputs), strict=True))

        def go_back(shard: int) -> Sequence[Tensor | None]:
            pairs = zip(context.passes[shard], of_shards[shard], strict=True)
            outputs, gradients = zip(*(pair for pair in pairs if pair[0].requires_grad), strict=True)
            return torch.autograd.grad(outputs, context.weights, gradients, allow_unused=True)

        by_shard = context.threads.share(go_back, range(len(rows)))
        return None, None, *map(_total, zip(*by_shard, strict=True))


def _total(gradients: Sequence[Tensor | None]) -> Tensor | None:
    """It is None for weights that no shard used."""
    used = [gradient for gradient in gradients if gradient is not None]
    return sum(used[1:], start=used[0]) if used else None
