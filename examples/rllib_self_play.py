"""RLlib's PPO learns tic-tac-toe by masked self-play. It needs the `rllib` extra."""

import os
import tempfile
from pathlib import Path

import numpy as np
import torch
from torch import nn

import bonspiel

# These keep Ray on this machine, and it reads some of them as it is imported. Without that file in its home, it asks
# cloud metadata addresses where it is, even with usage statistics off.
home = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
Path(home.name, "ray_bootstrap_config.yaml").write_text("{}")
os.environ["HOME"] = home.name
os.environ["RAY_TMPDIR"] = home.name
os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
os.environ["RAY_USAGE_STATS_REPORT_URL"] = "nowhere"
os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"

import ray
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.core.columns import Columns
from ray.rllib.core.rl_module.apis import ValueFunctionAPI
from ray.rllib.core.rl_module.rl_module import RLModuleSpec
from ray.rllib.core.rl_module.torch import TorchRLModule
from ray.rllib.env.wrappers.pettingzoo_env import PettingZooEnv
from ray.tune.registry import register_env

ITERATIONS = 15


class MaskedModule(TorchRLModule, ValueFunctionAPI):
    def setup(self) -> None:
        self.body = nn.Sequential(nn.Flatten(), nn.Linear(18, 128), nn.ReLU(), nn.Linear(128, 128), nn.ReLU())
        self.policy_head = nn.Linear(128, 9)
        self.value_head = nn.Linear(128, 1)

    def _forward(self, batch: dict, **_: object) -> dict:
        seen = batch[Columns.OBS]
        logits = self.policy_head(self.body(seen["observation"].float()))
        # The mask of a finished game is all zero, so minus infinity would give NaN there.
        return {Columns.ACTION_DIST_INPUTS: logits.masked_fill(seen["action_mask"] == 0, -1e9)}

    def compute_values(self, batch: dict, embeddings: object = None) -> torch.Tensor:
        return self.value_head(self.body(batch[Columns.OBS]["observation"].float())).squeeze(-1)


torch.set_num_threads(1)
ray.init("local", num_cpus=1, num_gpus=0, include_dashboard=False, _node_ip_address="127.0.0.1")
register_env("tictactoe", lambda _: PettingZooEnv(bonspiel.envs.tictactoe.env()))
algorithm = (
    PPOConfig()
    .environment("tictactoe")
    .env_runners(num_env_runners=0, num_envs_per_env_runner=32, batch_mode="complete_episodes")
    # Each player sees its own marks first, so one policy serves both.
    .multi_agent(policies={"both"}, policy_mapping_fn=lambda *_, **__: "both")
    .rl_module(rl_module_spec=RLModuleSpec(MaskedModule))
    .training(lr=3e-3, train_batch_size_per_learner=2000, minibatch_size=250, num_epochs=4, entropy_coeff=0.1)
    .debugging(seed=0)
    .build_algo()
)
for _ in range(ITERATIONS):
    algorithm.train()
module = algorithm.get_module("both")


def best_moves(observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
    seen = {"observation": torch.as_tensor(observations), "action_mask": torch.as_tensor(masks)}
    return module.forward_inference({Columns.OBS: seen})[Columns.ACTION_DIST_INPUTS].argmax(dim=1).numpy()


result = bonspiel.arena.match("tictactoe", bonspiel.agents.batched(best_moves), "random", games=2000)
algorithm.stop()
ray.shutdown()
print(f"Score against random play: {result.score:.3f}")
