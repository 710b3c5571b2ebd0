"""Tianshou's DQN learns tic-tac-toe by masked self-play. It needs the `tianshou` extra."""

import logging

import numpy as np
import torch
from tianshou.algorithm import DQN
from tianshou.algorithm.modelfree.dqn import DiscreteQLearningPolicy
from tianshou.algorithm.multiagent.marl import MultiAgentOffPolicyAlgorithm
from tianshou.algorithm.optim import AdamOptimizerFactory
from tianshou.data import Batch, Collector, VectorReplayBuffer
from tianshou.env import DummyVectorEnv, PettingZooEnv
from tianshou.trainer import OffPolicyTrainerParams
from tianshou.utils.net.common import Net

import bonspiel

ENVS = 16

logging.getLogger("tianshou.data.stats").setLevel(logging.ERROR)  # it warns at each step of two players' returns
torch.set_num_threads(1)
torch.manual_seed(0)
np.random.seed(0)


def make_env() -> PettingZooEnv:
    return PettingZooEnv(bonspiel.envs.tictactoe.env())


env = make_env()
network = Net(state_shape=(3, 3, 2), action_shape=9, hidden_sizes=[128, 128])
# Tianshou does not tell the policies of several agents that they are training, so this is the epsilon that counts.
policy = DiscreteQLearningPolicy(model=network, action_space=env.action_space, eps_inference=0.4)
# A player's next turn is two steps away. With one step, it would learn from its opponent's values as its own.
dqn = DQN(policy=policy, optim=AdamOptimizerFactory(lr=1e-3), n_step_return_horizon=2, target_update_freq=100)
# Each player sees its own marks first, so one network serves both.
self_play = MultiAgentOffPolicyAlgorithm(algorithms=[dqn, dqn], env=env)

collector = Collector(
    self_play, DummyVectorEnv([make_env] * ENVS), VectorReplayBuffer(20_000, ENVS), exploration_noise=True
)
self_play.run_training(
    OffPolicyTrainerParams(
        training_collector=collector,
        max_epochs=1,
        epoch_num_steps=30_000,
        collection_step_num_env_steps=32 * ENVS,
        update_step_num_gradient_steps_per_sample=1 / 32,
        batch_size=256,
        show_progress=False,
        verbose=False,
    )
)


def best_moves(observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
    return policy(Batch(obs=Batch(obs=observations, mask=masks), info={})).act


result = bonspiel.arena.match("tictactoe", bonspiel.agents.batched(best_moves), "random", games=2000)
print(f"Score against random play: {result.score:.3f}")
