"""Which weights of a network belong to its output layers. Muon is for hidden layers, and leaves these to AdamW."""

import contextlib
from collections.abc import Iterable
from typing import Protocol, runtime_checkable

import torch
from torch import Tensor, nn

from bonspiel.agents.networks.stored import StoredNetwork, own_generator

_TRIAL_POSITIONS = 2
"""A batch of one could lose its axis in a network that squeezes its outputs."""


@runtime_checkable
class DeclaresOutputs(Protocol):
    def output_weights(self) -> Iterable[Tensor]:
        """The weights of the output layers."""


def output_weights(network: StoredNetwork) -> set[Tensor]:
    """Those that the network's modules declare. If none does, they are those of the policy head and the value head."""
    declaring = [module for module in network.modules() if isinstance(module, DeclaresOutputs)]
    if declaring:
        return {weights for module in declaring for weights in module.output_weights()}
    layers, logits, values = _trial_pass(network)
    behind_logits = _weights_behind(logits)
    behind_values = _weights_behind(values)
    return _head(layers, behind_logits, behind_values) | _head(layers, behind_values, behind_logits)


def _head(layers: list[nn.Module], behind_output: set[Tensor], behind_other: set[Tensor]) -> set[Tensor]:
    """The weights of the last module to finish that has a matrix for this output, and nothing for the other one.

    A module finishes after those inside it, so a head of several layers is found whole.
    """
    for layer in reversed(layers):
        own: set[Tensor] = set(layer.parameters())
        has_matrix = any(weights.ndim > 1 for weights in own & behind_output)
        if has_matrix and own.isdisjoint(behind_other):
            return own
    return set()


def _trial_pass(network: StoredNetwork) -> tuple[list[nn.Module], Tensor, Tensor]:
    """The modules in the order that they finish, and the two outputs. It leaves batch norm and dropout untouched."""
    finished: list[nn.Module] = []
    inputs = next(network.parameters()).new_zeros(_TRIAL_POSITIONS, *network.input_shape)
    with contextlib.ExitStack() as undo, own_generator(), torch.enable_grad():
        for module in reversed(list(network.modules())):  # so that each gets its mode back after its parent
            undo.callback(module.train, module.training)
            if not isinstance(module, torch.jit.ScriptModule):  # which takes no hooks
                undo.enter_context(module.register_forward_hook(lambda layer, *_: finished.append(layer)))
        network.eval()
        logits, values = network(inputs)
    return finished, logits, values


def _weights_behind(output: Tensor) -> set[Tensor]:
    """The leaves of its graph of gradients."""
    leaves = set()
    seen = set()
    pending = [output.grad_fn]
    while pending:
        node = pending.pop()
        if node is None or node in seen:
            continue
        seen.add(node)
        if node.name() == "torch::autograd::AccumulateGrad":
            leaves.add(node.variable)  # type: ignore[attr-defined]
        pending += [source for source, _ in node.next_functions]
    return leaves
