"""The kernel that plays a symmetric network, against the torch module that learnt it."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from helpers import random_games, run_python

from bonspiel.agents import Architecture, Network
from bonspiel.agents.networks.compiled_symmetric import CompiledSymmetric
from bonspiel.envs import InputError, make_game
from bonspiel.envs.core import NotFiniteError


def random_network(spec, **settings):
    torch.manual_seed(0)
    network = Network(make_game(spec), Architecture("symmetric", **settings))
    for parameter in network.parameters():
        parameter.data += 0.1 * torch.randn_like(parameter)
    return network.eval()


@pytest.mark.parametrize("count", [1, 8, 13])
@pytest.mark.parametrize(
    ("spec", "settings"),
    [
        ("reversi", dict(width=512, depth=2, planes=("legal_moves",), ownership=True)),
        ("duel", dict(width=300, depth=3, canonical=True)),
        ("tictactoe", dict(width=1, depth=1, bounded_value=False)),
    ],
)
def test_it_gives_torchs_outputs(spec, settings, count):
    network, games = random_network(spec, **settings), random_games(spec, count, 3)
    compiled = CompiledSymmetric(network.weights())
    for ours, theirs in zip(compiled.judge(games, games.rows), network.judge(games, games.rows), strict=True):
        assert ours.dtype == theirs.dtype
        assert ours == pytest.approx(theirs, rel=1e-3, abs=1e-3)


@pytest.mark.parametrize("lie", [dict(width=4096), dict(depth=1), dict(depth=3), dict(ownership=True), dict(other=1)])
def test_weights_that_do_not_fit_their_description_are_refused(lie):
    weights = random_network("reversi", width=64, depth=2).weights()
    with pytest.raises(InputError, match="do not fit the network"):
        CompiledSymmetric(replace(weights, model=weights.model | lie))


def test_an_overflow_is_not_played():
    weights, games = random_network("duel", width=64, depth=2).weights(), random_games("duel", 2, 3)
    huge = replace(weights, arrays={name: np.float32(1e30) * array for name, array in weights.arrays.items()})
    with pytest.raises(NotFiniteError):
        CompiledSymmetric(huge).judge(games, games.rows)


@pytest.mark.slow
def test_a_match_of_the_shipped_agent_does_not_import_torch():
    play = "bonspiel.arena.match('reversi', 'pretrained:sims=10', 'random', games=2)"
    run_python("-c", f"import sys, bonspiel.cli; {play}; assert 'torch' not in sys.modules")
