import numpy as np
import pytest
import torch
from helpers import random_games

from bonspiel.agents import Architecture, Network
from bonspiel.recipes.selfplay.surprise import copies, surprises


def test_a_surprise_is_the_divergence_that_torch_finds():
    games = random_games("reversi", 11, 9)
    torch.manual_seed(0)
    network = Network(games.game, Architecture("mlp", width=16, depth=1))
    network.body.policy.weight.data *= 100
    masks = games.masks(games.rows)
    policies = masks * np.random.default_rng(0).random(masks.shape)
    policies /= policies.sum(axis=1, keepdims=True)
    logits = torch.tensor(np.where(masks, network.judge(games, games.rows)[0], -np.inf))
    of_search = torch.distributions.Categorical(torch.tensor(policies))
    expected = torch.distributions.kl_divergence(of_search, torch.distributions.Categorical(logits=logits))
    assert surprises(network, games.states, policies, batch_size=4) == pytest.approx(expected.numpy(), abs=1e-4)


@pytest.mark.parametrize(("surprise", "expected"), [([0, 1, 2, 5], [0.5, 0.75, 1, 1.75]), ([0, 0, 0, 0], [1, 1, 1, 1])])
def test_half_of_the_copies_go_by_surprise(surprise, expected):
    found = copies(np.tile(np.array(surprise, float), 5000), 0.5, np.random.default_rng(0))
    assert found.reshape(-1, 4).mean(axis=0) == pytest.approx(expected, abs=0.03)
