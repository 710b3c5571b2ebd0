"""Our networks where SB3 would build its own, so that all recipes share one weights format."""

from collections.abc import Callable
from typing import Any, Self, cast

import torch
from gymnasium import spaces
from sb3_contrib.common.maskable.distributions import MaskableCategoricalDistribution
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.policies import ActorCriticPolicy
from torch import Tensor, nn

from bonspiel.agents.networks.stored import finite
from bonspiel.recipes.run.callbacks import Minibatch


class _Heads(nn.Module):
    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        outputs, values = self.network(features)
        finite(outputs.detach().sum() + values.detach().sum())  # or sampling would fail, and hide the cause
        return outputs, values[:, None]

    def forward_actor(self, features: Tensor) -> Tensor:
        return self(features)[0]

    def forward_critic(self, features: Tensor) -> Tensor:
        return self(features)[1]


class _WithLoss(torch.autograd.Function):
    """Passes values on unchanged, and makes any backward pass through them minimise one more loss.

    That is how a term joins the loss that SB3's own `train` builds.
    """

    @staticmethod
    def forward(_: Any, values: Tensor, loss: Tensor) -> Tensor:
        return values.clone()

    @staticmethod
    def backward(_: Any, *gradients: Tensor) -> tuple[Tensor, Tensor]:
        return gradients[0], gradients[0].new_ones(())


class OnOurNetwork(nn.Module):
    added_loss: Callable[[Minibatch], Tensor | None] | None = None

    def __init__(self, *args: Any, network: nn.Module, **kwargs: Any) -> None:
        self._heads = [_Heads(network)]  # in a list, since a module cannot be stored before __init__
        super().__init__(*args, **kwargs)

    def _build(self, lr_schedule: Any) -> None:
        self.mlp_extractor: Any = self._heads.pop()
        self.action_net: Any = nn.Identity()
        self.value_net: Any = nn.Identity()
        self.log_std: Any = getattr(self.mlp_extractor.network, "log_std", None)
        self.optimizer: Any = torch.optim.Adam(self.parameters(), lr_schedule(1), eps=1e-5, fused=True)

    def evaluate_actions(self, *args: Any, **masks: Any) -> Any:
        evaluate = super().evaluate_actions  # type: ignore[misc]
        if not self.added_loss:
            return evaluate(*args, **masks)
        passes: list[Any] = []
        with self.mlp_extractor.register_forward_hook(lambda _, __, outputs: passes.append(outputs)):
            values, *others = evaluate(*args, **masks)
        (observations, actions), (logits, predicted), network = args[:2], passes[0], self.mlp_extractor.network
        legal = masks["action_masks"] != 0 if masks else None
        batch = Minibatch(network, observations.float(), legal, logits, predicted[:, 0], {"actions": actions})
        loss = self.added_loss(batch)
        return values if loss is None else _WithLoss.apply(values, loss), *others


class MaskedChoice(MaskableCategoricalDistribution):
    """Normalises the logits once, where sb3-contrib does so three times. It must always be given masks."""

    def proba_distribution(self, action_logits: Tensor) -> Self:
        self._logits = action_logits
        return self

    def apply_masking(self, masks: Any) -> None:
        legal = torch.as_tensor(masks, dtype=torch.bool, device=self._logits.device)
        self._log_policy = self._logits.where(legal, -1e8).log_softmax(dim=1)

    def log_prob(self, actions: Tensor) -> Tensor:
        return self._log_policy.gather(1, actions[:, None]).squeeze(1)

    def entropy(self) -> Tensor:
        return -(self._log_policy.softmax(dim=1) * self._log_policy).sum(dim=1)

    def sample(self) -> Tensor:
        totals = self._log_policy.softmax(dim=1).cumsum(dim=1)
        return torch.searchsorted(totals, (1 - torch.rand_like(totals[:, :1])) * totals[:, -1:]).squeeze(1)

    def mode(self) -> Tensor:
        return self._log_policy.argmax(dim=1)


class MaskedPolicy(OnOurNetwork, MaskableActorCriticPolicy):
    def _build(self, lr_schedule: Any) -> None:
        super()._build(lr_schedule)
        self.action_dist = MaskedChoice(int(cast(spaces.Discrete, self.action_space).n))


class ContinuousPolicy(OnOurNetwork, ActorCriticPolicy):
    pass
