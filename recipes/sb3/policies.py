"""Our networks where SB3 would build its own, so that all recipes share one weights format."""

import copy
from collections.abc import Callable
from typing import Any, Self, cast

import torch
from gymnasium import spaces
from sb3_contrib.common.maskable.distributions import MaskableCategoricalDistribution, MaybeMasks
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.distributions import DiagGaussianDistribution
from stable_baselines3.common.policies import ActorCriticPolicy, BasePolicy
from stable_baselines3.common.type_aliases import Schedule
from torch import Tensor, nn

from bonspiel.agents.networks.stored import finite, own_generator
from bonspiel.recipes.run.callbacks import Minibatch
from bonspiel.recipes.run.shards import Shards

_Evaluation = tuple[Tensor, Tensor, Tensor | None]
"""Values, the log-probabilities of the actions, and entropies."""
_ADAM_EPSILON = 1e-5
"""SB3's own choice for PPO."""
_MASKED_LOGIT = -1e8
"""As in sb3-contrib."""


class _Heads(nn.Module):
    """A network of ours as SB3's `mlp_extractor`."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        outputs, values = (each.float() for each in self.network(features))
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
    def forward(_: object, values: Tensor, loss: Tensor) -> Tensor:
        return values.clone()

    @staticmethod
    def backward(_: object, *gradients: Tensor) -> tuple[Tensor, Tensor]:
        return gradients[0], gradients[0].new_ones(())


class OnOurNetwork(BasePolicy):
    """It comes before one of SB3's actor-critic policies among a class's bases, and replaces that one's layers."""

    # SB3 declares its own classes for these three.
    mlp_extractor: Any
    action_net: Any
    value_net: Any
    added_loss: Callable[[Minibatch], Tensor | None] | None = None
    shards: Shards | None = None

    def __init__(
        self,
        observation_space: spaces.Space,
        action_space: spaces.Space,
        lr_schedule: Schedule,
        *,
        network: nn.Module,
        **options: Any,
    ) -> None:
        options |= {"net_arch": [], "ortho_init": False}  # which keeps the layers that are thrown away cheap
        with own_generator():
            super().__init__(observation_space, action_space, lr_schedule, **options)
        self.mlp_extractor = _Heads(network)
        self.action_net = nn.Identity()
        self.value_net = nn.Identity()
        if isinstance(action_space, spaces.Box):
            self.log_std = network.get_parameter("log_std")
        self.optimizer = torch.optim.Adam(self.parameters(), lr_schedule(1), eps=_ADAM_EPSILON, fused=True)

    def evaluate_actions(self, obs: Any, actions: Tensor, *args: Any, **masks: Any) -> _Evaluation:
        """SB3 calls this once for each gradient step. Only MaskablePPO gives `action_masks`."""
        evaluate = super().evaluate_actions  # type: ignore[misc]
        if self.shards is None:
            return evaluate(obs, actions, *args, **masks)
        rows = obs, actions, *masks.values()
        if not self.added_loss:
            values, log_probabilities, entropy = self.shards.run(evaluate, *rows)
            return values, log_probabilities, entropy
        passes: list[tuple[Tensor, Tensor]] = []
        with self.mlp_extractor.register_forward_hook(lambda _, __, outputs: passes.append(outputs)):
            values, log_probabilities, entropy = self.shards.run(evaluate, *rows, whole=True)
        logits, predicted = passes[0]
        legal = masks["action_masks"] != 0 if masks else None
        network = self.mlp_extractor.network
        loss = self.added_loss(Minibatch(network, obs.float(), legal, logits, predicted[:, 0], {"actions": actions}))
        if loss is not None:
            values = _WithLoss.apply(values, loss)
        return values, log_probabilities, entropy


class MaskedChoice(MaskableCategoricalDistribution):
    """Normalises the logits once, where sb3-contrib does so three times. It must always be given masks."""

    _logits: Tensor

    def proba_distribution(self, action_logits: Tensor) -> Self:
        choice = copy.copy(self)  # since threads share the policy
        choice._logits = action_logits
        return choice

    def apply_masking(self, masks: MaybeMasks) -> None:
        legal = torch.as_tensor(masks, dtype=torch.bool, device=self._logits.device).reshape(self._logits.shape)
        self._log_policy = self._logits.where(legal, _MASKED_LOGIT).log_softmax(dim=1)

    def log_prob(self, actions: Tensor) -> Tensor:
        return self._log_policy.gather(1, actions[:, None]).squeeze(1)

    def entropy(self) -> Tensor:
        return -(self._log_policy.softmax(dim=1) * self._log_policy).sum(dim=1)

    def sample(self) -> Tensor:
        totals = self._log_policy.softmax(dim=1).cumsum(dim=1)
        # The draws are above 0, so that no illegal first action is found.
        draws = 1 - torch.rand(len(totals), 1, device=totals.device)
        return torch.searchsorted(totals, draws * totals[:, -1:]).squeeze(1)

    def mode(self) -> Tensor:
        return self._log_policy.argmax(dim=1)


class MaskedPolicy(OnOurNetwork, MaskableActorCriticPolicy):
    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.action_dist = MaskedChoice(int(cast(spaces.Discrete, self.action_space).n))


class GaussianChoice(DiagGaussianDistribution):
    def proba_distribution(self, mean_actions: Tensor, log_std: Tensor) -> Self:
        return DiagGaussianDistribution.proba_distribution(copy.copy(self), mean_actions, log_std)  # as above


class ContinuousPolicy(OnOurNetwork, ActorCriticPolicy):
    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.action_dist = GaussianChoice(len(self.log_std))
