"""Muon (Jordan et al., "Muon: an optimizer for hidden layers in neural networks"), with AdamW for the other weights.

torch's own Muon always works in bfloat16, which most laptops only emulate, and takes no convolutions.
"""

from collections import defaultdict
from typing import Any

import torch
from torch import Tensor

from bonspiel.agents.networks.stored import StoredNetwork
from bonspiel.recipes.run.output_layers import output_weights
from bonspiel.recipes.run.precision import precision
from bonspiel.storage.migration import migrate_muon

_MOMENTUM = 0.9
_NEWTON_SCHULZ_STEPS = 4
_NEWTON_SCHULZ_COEFFICIENTS = 3.4445, -4.775, 2.0315
"""Of the first, third and fifth powers of each singular value, from Jordan et al."""
_MIN_MATRIX_SIDE = 16
"""A narrower matrix is left to AdamW."""
_UPDATE_SCALE = 0.8
"""The size of a matrix's update, in units of the learning rate for each weight."""


def _as_matrices(tensor: Tensor) -> Tensor:
    """A tensor of three axes is a stack of matrices, and a convolution is one."""
    return tensor if tensor.ndim == 3 else tensor.reshape(1, len(tensor), -1)


def _is_wide_matrix(weights: Tensor) -> bool:
    return weights.ndim > 1 and min(_as_matrices(weights).shape[1:]) >= _MIN_MATRIX_SIDE


def orthogonalised(matrices: Tensor) -> Tensor:
    """The same singular vectors, with singular values near 1."""
    if matrices.shape[1] > matrices.shape[2]:
        return orthogonalised(matrices.mT).mT
    first, third, fifth = _NEWTON_SCHULZ_COEFFICIENTS
    matrices = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-7)
    for _ in range(_NEWTON_SCHULZ_STEPS):
        square = matrices @ matrices.mT
        higher_powers = square.baddbmm(square, square, beta=third, alpha=fifth)
        matrices = matrices.baddbmm(higher_powers, matrices, beta=first)
    return matrices


class Muon(torch.optim.AdamW):
    """Its first group of weights is AdamW's, and its second is Muon's. A run keeps the groups that it began with."""

    def __init__(self, network: StoredNetwork, weight_decay: float, bfloat16: bool = False) -> None:
        self._bfloat16 = bfloat16
        self._device_type = network.device().type
        self._weights = dict(network.named_parameters())
        outputs = output_weights(network)
        groups = self._groups([name for name, weights in self._weights.items() if weights in outputs])
        super().__init__(groups, weight_decay=weight_decay, fused=True)

    def _groups(self, output_names: list[str]) -> list[dict[str, Any]]:
        for_adamw = []
        for_muon = []
        for name, weights in self._weights.items():
            if _is_wide_matrix(weights) and name not in output_names:
                for_muon.append(weights)
            else:
                for_adamw.append(weights)
        return [{"params": for_adamw, "output_names": output_names}, {"params": for_muon}]

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        state_dict = migrate_muon(state_dict, self._weights)
        stored_groups = self._groups(state_dict["param_groups"][0]["output_names"])
        for group, stored in zip(self.param_groups, stored_groups, strict=True):
            group["params"] = stored["params"]
        super().load_state_dict(state_dict)

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        group = self.param_groups[1]
        # Matrices of one shape are orthogonalised as one stack, since each call costs more than a small one's sums.
        by_shape = defaultdict(list)
        for weights in group["params"]:
            if weights.grad is not None:
                by_shape[weights.shape].append(weights)
        with precision(self._bfloat16, self._device_type):
            for alike in by_shape.values():
                self._update(alike, group["lr"], group["weight_decay"])
        super().step()

    def _update(self, alike: list[Tensor], rate: float, weight_decay: float) -> None:
        directions = torch.cat([_as_matrices(self._nesterov(weights)) for weights in alike])
        updates = orthogonalised(directions).to(directions.dtype).chunk(len(alike))
        for weights, update in zip(alike, updates, strict=True):
            weights.mul_(1 - rate * weight_decay)
            weights.sub_(update.reshape(weights.shape), alpha=rate * _UPDATE_SCALE * max(update.shape) ** 0.5)
            weights.grad = None  # so that AdamW leaves it alone

    def _nesterov(self, weights: Tensor) -> Tensor:
        assert weights.grad is not None
        state = self.state[weights]
        if not state:
            state["step"] = torch.zeros(())  # Adam expects every saved state to have one
            state["momentum"] = torch.zeros_like(weights)
        momentum = state["momentum"]
        momentum.lerp_(weights.grad, 1 - _MOMENTUM)
        return weights.grad.lerp(momentum, _MOMENTUM)
