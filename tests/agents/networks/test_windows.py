"""The network of Gomoku's expert."""

import pytest
import torch
from helpers import random_games

from bonspiel.agents import Architecture, Network
from bonspiel.envs import InputError, make_game
from bonspiel.envs.core import replayed


def untrained(spec, width=8):
    torch.manual_seed(0)
    network = Network(make_game(spec), Architecture("windows", width, depth=1, bounded_value=False))
    body = network.body
    for weights in (body.policy.weight, body.value.weight, body.rule_biases, body.window_biases):
        torch.nn.init.normal_(weights, std=0.1)
    return network


def outputs_and_gradients(network, planes):
    outputs = network(planes)
    return *outputs, *torch.autograd.grad(sum(each.sin().sum() for each in outputs), list(network.parameters()))


def test_the_compiled_passes_agree_with_torchs_own():
    games = random_games("gomoku:size=8,renju=true", 60, 30)
    games.play_randomly(games.rows % 2)
    network = untrained(games.game)
    planes = network.tensor(network.encode(games, games.unfinished())[0])
    compiled = outputs_and_gradients(network, planes)
    in_torch = outputs_and_gradients(network.double(), planes.double())
    for ours, theirs in zip(compiled, in_torch, strict=True):
        assert (ours - theirs).abs().max() < 1e-3 * theirs.abs().max()


def test_a_position_has_one_value_on_any_board_whose_edges_are_far():
    values = []
    for size, moves in ((17, "i9 i10 j9 h8"), (20, "j11 j12 k11 i10")):
        network = untrained(f"gomoku:size={size}")
        games = replayed(network.game, moves=moves)
        values.append(network.judge(games, games.rows)[1][0])
    assert values[0] == pytest.approx(values[1], abs=1e-5)
    assert 0.01 < abs(values[0]) < 1


@pytest.mark.parametrize("spec", ["tictactoe", "gomoku:connect=4"])
def test_it_needs_five_in_a_row(spec):
    with pytest.raises(InputError, match="five in a row"):
        Network(make_game(spec), Architecture("windows"))
