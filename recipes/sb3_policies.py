"""Our networks where SB3 would build its own, so that all recipes share one weights format."""

from typing import Any

import torch
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.policies import ActorCriticPolicy
from torch import Tensor, nn


class _Heads(nn.Module):
    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        outputs, values = self.network(features)
        return outputs, values[:, None]

    def forward_critic(self, features: Tensor) -> Tensor:
        return self(features)[1]


class _OnOurNetwork(nn.Module):
    def __init__(self, *args: Any, network: nn.Module, **kwargs: Any) -> None:
        self._heads = [_Heads(network)]  # in a list, since a module cannot be stored before __init__
        super().__init__(*args, **kwargs)

    def _build(self, lr_schedule: Any) -> None:
        self.mlp_extractor: Any = self._heads.pop()
        self.action_net: Any = nn.Identity()
        self.value_net: Any = nn.Identity()
        self.log_std: Any = getattr(self.mlp_extractor.network, "log_std", None)
        self.optimizer: Any = torch.optim.Adam(self.parameters(), lr_schedule(1), eps=1e-5, fused=True)


class MaskedPolicy(_OnOurNetwork, MaskableActorCriticPolicy):
    pass


class ContinuousPolicy(_OnOurNetwork, ActorCriticPolicy):
    pass
