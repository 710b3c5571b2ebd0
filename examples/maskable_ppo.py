"""Stock MaskablePPO from an id alone, with each env in a process of its own."""

from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.evaluation import evaluate_policy
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import SubprocVecEnv

if __name__ == "__main__":
    # The prefix makes each spawned process import the package.
    envs = make_vec_env(
        "bonspiel:bonspiel/TicTacToe-v0", 2, seed=0, vec_env_cls=SubprocVecEnv, vec_env_kwargs={"start_method": "spawn"}
    )
    model = MaskablePPO("MlpPolicy", envs, learning_rate=3e-3, n_steps=256, batch_size=256, seed=0).learn(4000)
    print(f"Mean reward against random play: {evaluate_policy(model, envs, 200)[0]:.2f}")
    envs.close()
