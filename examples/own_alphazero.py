"""AlphaZero in your own loop, with Bonspiel's states and its compiled search. It learns never to lose tic-tac-toe."""

import numpy as np
import torch
from torch import nn

import bonspiel

GAME, GAMES, ITERATIONS = "tictactoe", 1024, 30
torch.manual_seed(0)
rng = np.random.default_rng(0)
network = nn.Sequential(nn.Flatten(), nn.Linear(18, 256), nn.ReLU(), nn.Linear(256, 256), nn.ReLU(), nn.Linear(256, 10))
optimiser = torch.optim.Adam(network.parameters(), lr=3e-3)
schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, ITERATIONS)


def forward(observations, masks):
    outputs = network(torch.as_tensor(observations, dtype=torch.float32))
    return outputs[:, :9].masked_fill(torch.as_tensor(masks) == 0, -1e9), outputs[:, 9].tanh()


search = bonspiel.agents.Search(GAME, torch.no_grad()(forward), sims=32, root="gumbel", seed=0)


def opening():
    """A few random moves, so that the network also meets the positions that good play avoids."""
    state = bonspiel.envs.initial_state(GAME)
    for _ in range(rng.integers(7)):
        if not state.is_terminal():
            state.apply_action(rng.choice(state.legal_actions()))
    return state


def self_play():
    """For each move: the observation, the mask, the search's policy, and the result for the mover."""
    games = [opening() for _ in range(GAMES)]
    moves = []
    while playing := [state for state in games if not state.is_terminal()]:
        found = search.run(playing, explore=True)
        for state, action, policy in zip(playing, found.actions, found.policy, strict=True):
            moves.append((state.observation(), state.action_mask(), policy, state, state.current_player()))
            state.apply_action(action)
    samples = [(*seen, game.returns()[mover]) for *seen, game, mover in moves]
    return [torch.tensor(np.array(part), dtype=torch.float32) for part in zip(*samples, strict=True)]


for _ in range(ITERATIONS):
    observations, masks, policies, results = self_play()
    for rows in torch.cat([torch.randperm(len(results)) for _ in range(4)]).split(256):
        logits, values = forward(observations[rows], masks[rows])
        loss = nn.functional.cross_entropy(logits, policies[rows]) + nn.functional.mse_loss(values, results[rows])
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
    schedule.step()

bare = bonspiel.agents.batched(lambda observations, masks: forward(observations, masks)[0].argmax(dim=1).numpy())
print("With search:", bonspiel.arena.exam(GAME, search.agent()).verdict())
print("Without search:", bonspiel.arena.exam(GAME, bare).verdict())
