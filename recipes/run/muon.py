"""Muon (Jordan et al., "Muon: an optimizer for hidden layers in neural networks"), with AdamW for the other weights.

torch's own Muon works in bfloat16, which most laptops only emulate, and takes no convolutions.
"""

from typing import Any

import torch
from torch import Tensor, nn

_MOMENTUM, _ROUNDS, _SMALLEST_SIDE = 0.9, 4, 16
_NEWTON_SCHULZ = 3.4445, -4.775, 2.0315
_SCALE = 0.8
"""Of a matrix's update, in units of the learning rate for each weight."""


def _as_matrices(tensor: Tensor) -> Tensor:
    """A tensor of three axes is a stack of matrices, and a convolution is one."""
    return tensor if tensor.ndim == 3 else tensor.reshape(1, len(tensor), -1)


def orthogonalised(matrices: Tensor) -> Tensor:
    """The same singular vectors, with singular values near 1."""
    if matrices.shape[1] > matrices.shape[2]:
        return orthogonalised(matrices.mT).mT
    first, third, fifth = _NEWTON_SCHULZ
    matrices = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-7)
    for _ in range(_ROUNDS):
        square = matrices @ matrices.mT
        matrices = matrices.baddbmm(square.baddbmm(square, square, beta=third, alpha=fifth), matrices, beta=first)
    return matrices


class Muon(torch.optim.AdamW):
    def __init__(self, network: nn.Module, weight_decay: float) -> None:
        groups: dict[bool, list[Tensor]] = {False: [], True: []}
        for name, weights in network.named_parameters():
            is_output = any(part in ("heads", "policy", "value") for part in name.split("."))
            is_matrix = weights.ndim > 1 and min(_as_matrices(weights).shape[1:]) >= _SMALLEST_SIDE
            groups[is_matrix and not is_output].append(weights)
        super().__init__([{"params": group} for group in groups.values()], weight_decay=weight_decay, fused=True)

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        matrices = self.param_groups[1]
        for weights in (each for each in matrices["params"] if each.grad is not None):
            if not self.state[weights]:  # Adam expects every saved state to have a step
                self.state[weights].update(step=torch.zeros(()), momentum=torch.zeros_like(weights))
            momentum = self.state[weights]["momentum"]
            momentum.lerp_(weights.grad, 1 - _MOMENTUM)
            update = orthogonalised(_as_matrices(weights.grad.lerp(momentum, _MOMENTUM)))
            weights.mul_(1 - matrices["lr"] * matrices["weight_decay"])
            weights.sub_(update.reshape(weights.shape), alpha=matrices["lr"] * _SCALE * max(update.shape) ** 0.5)
            weights.grad = None  # so that AdamW leaves it alone
        super().step()
