"""Stock SAC on one end of curling, paid in points."""

from stable_baselines3 import SAC
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import VecMonitor

import bonspiel

envs = VecMonitor(bonspiel.wrappers.sb3_vec_env("curling", 16, ends=1, reward="points", seat="random", seed=0))
model = SAC("MlpPolicy", envs, learning_rate=3e-3, policy_kwargs={"net_arch": [64, 64]}, seed=0).learn(12_000)
print(f"Mean points against random play: {evaluate_policy(model, envs, 200)[0]:.2f}")
