"""TorchRL checks the AEC env, and trains its own PPO on the Gymnasium one."""

import gymnasium
import torch
from tensordict.nn import TensorDictModule
from torch import nn
from torchrl.collectors import Collector
from torchrl.envs import GymWrapper, PettingZooWrapper, check_env_specs
from torchrl.modules import MaskedCategorical, ProbabilisticActor, ValueOperator
from torchrl.objectives import ClipPPOLoss
from torchrl.objectives.value import GAE

from bonspiel import envs, wrappers

torch.manual_seed(0)
check_env_specs(PettingZooWrapper(envs.reversi.env(), use_mask=True))


class Net(nn.Sequential):
    def __init__(self, outputs: int) -> None:
        super().__init__(nn.Linear(18, 64), nn.ReLU(), nn.Linear(64, outputs))

    def forward(self, planes: torch.Tensor) -> torch.Tensor:
        return super().forward(planes.float())


def masked(logits: torch.Tensor, mask: torch.Tensor) -> MaskedCategorical:
    return MaskedCategorical(logits, mask=mask.bool())


game = wrappers.mask_in_observation(wrappers.flatten(gymnasium.make("bonspiel/TicTacToe-v0")))
env = GymWrapper(game, categorical_action_encoding=True)
env.set_seed(0)
actor = ProbabilisticActor(
    TensorDictModule(Net(9), ["observation"], ["logits"]),
    {"logits": "logits", "mask": "action_mask"},
    distribution_class=masked,
    return_log_prob=True,
)
critic = ValueOperator(Net(1), ["observation"])
advantage, loss = GAE(gamma=0.99, lmbda=0.9, value_network=critic), ClipPPOLoss(actor, critic, entropy_bonus=False)
optimiser = torch.optim.Adam(loss.parameters(), 1e-2)

for batch in Collector(env, actor, frames_per_batch=400, total_frames=3200):
    advantage(batch)
    for _ in range(8):
        terms = loss(batch)
        optimiser.zero_grad()
        (terms["loss_objective"] + terms["loss_critic"]).backward()
        optimiser.step()
print(f"Mean reward against random play: {batch['next', 'reward'][batch['next', 'done']].mean():.2f}")
