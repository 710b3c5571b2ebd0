"""Stock SAC learns to draw on the official ice, and is then measured on other ice and with a less steady hand."""

import gymnasium
from stable_baselines3 import SAC
from stable_baselines3.common.env_util import make_vec_env

TASK = "bonspiel:bonspiel/CurlingDraw-v0"
CONDITIONS = [
    {},
    {"ice_speed": 0.98},
    {"ice_speed": 1.02},
    {"ice_curl": 0.7},
    {"ice_curl": 1.3},
    {"speed_spread": 0.02, "curl_spread": 0.3},
    {"weight_noise_1": 2},
    {"line_noise_1": 2},
]

envs = make_vec_env(lambda: gymnasium.make(TASK, engine="compiled"), 16, seed=0)
model = SAC("MlpPolicy", envs, learning_rate=3e-3, policy_kwargs={"net_arch": [64, 64]}, seed=0).learn(24_000)

for conditions in CONDITIONS:
    tests = gymnasium.make_vec(TASK, 2000, **conditions)
    observations, _ = tests.reset(seed=1000)  # the same deals under all conditions
    actions, _ = model.predict(observations, deterministic=True)
    rewards = tests.step(actions)[1]
    print(f"{rewards.mean():.3f} ± {1.96 * rewards.std() / len(rewards) ** 0.5:.3f}  {conditions or 'as in training'}")
