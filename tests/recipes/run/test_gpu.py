"""Training on a GPU. These tests are skipped on a machine without one."""

import numpy as np
import pytest
import torch
from helpers import random_games

from bonspiel.agents import Architecture, Network
from bonspiel.arena import match
from bonspiel.recipes import train

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")]

KINDS = [
    *("mlp", "resnet", "convnet", "lines", "windows", "nnue"),
    pytest.param("study", marks=pytest.mark.xfail(reason="float32 misses float64 by more than this on a CPU too")),
    pytest.param("symmetric", marks=pytest.mark.xfail(reason="it misses for some weights, and the cause is unknown")),
]


@pytest.mark.parametrize("kind", KINDS)
def test_a_network_and_its_gradients_are_the_same_as_on_the_cpu(kind):
    games = random_games("gomoku:size=8", 32, 12)
    torch.manual_seed(0)
    network = Network(games.game, Architecture(kind, width=32, depth=1))
    for weights in network.parameters():  # with biases of zero, rounding would decide which side of a ReLU a unit is on
        weights.data += 0.05 * torch.randn_like(weights)
    planes = network.encode(games, games.unfinished())[0]
    found = []
    for device in ("cpu", "cuda"):
        with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
            outputs = network.to(device)(network.tensor(planes))
            gradients = torch.autograd.grad(sum(each.sin().sum() for each in outputs), list(network.parameters()))
        found.append([each.detach().cpu().numpy() for each in (*outputs, *gradients)])
    for on_cpu, on_gpu in zip(*found, strict=True):
        assert np.allclose(on_cpu, on_gpu, atol=1e-4 + 1e-3 * abs(on_cpu).max())


@pytest.mark.parametrize(
    ("game", "recipe", "settings"),
    [
        ("reversi", "ppo", {}),
        ("gomoku", "ppo", {}),
        ("duel", "ppo", {}),
        ("curling:ends=1", "ppo", {}),
        ("reversi", "alphazero", {}),
        ("gomoku", "alphazero", {}),
        ("duel", "alphazero", {}),
        ("curling:ends=1", "kr-dl-uct", {}),
        ("curling:ends=1", "kr-dl-uct", {"bfloat16": True}),
    ],
)
def test_a_run_moves_between_the_gpu_and_the_cpu(game, recipe, settings, tmp_path):
    for iterations, device in ((2, "cuda"), (3, "cpu"), (4, "cuda")):
        budget = dict(iterations=iterations, device=device)
        result = train(game, recipe, preset="smoke", out=tmp_path, quiet=True, **budget, **settings)
        assert result.metrics["iteration"] == iterations
    assert match(game, tmp_path, "random", games=2).forfeits == 0


@pytest.mark.parametrize("recipe", ["ppo", "alphazero"])
def test_it_learns(recipe, tmp_path):
    train("tictactoe", recipe, out=tmp_path, quiet=True, device="cuda", minutes=0.3)
    assert match("tictactoe", f"run:sims=0,path={tmp_path}", "random").score > 0.85
