"""The network of line patterns."""

import itertools

import numpy as np
import pytest
import torch
from helpers import random_games

from bonspiel.agents import Architecture, export, make_agent
from bonspiel.agents.networks.board import Network
from bonspiel.agents.networks.line_features import read_lines
from bonspiel.agents.networks.line_patterns import PATTERNS, lines_of
from bonspiel.envs import InputError, make_game

ROW_OF = {tuple(cells): row for row, pattern in enumerate(PATTERNS) for cells in (pattern, np.roll(pattern, 4))}


def by_walking_the_lines(table, boards):
    features = torch.zeros(*boards.shape, table.shape[1], dtype=table.dtype)
    for (board, row, column), (down, right) in itertools.product(
        np.argwhere(boards == 0), ((0, 1), (1, 0), (1, 1), (1, -1))
    ):
        padded = np.pad(boards[board], 4, constant_values=3)
        cells = [padded[4 + row + step * down, 4 + column + step * right] for step in (1, 2, 3, 4, -1, -2, -3, -4)]
        features[board, row, column] += table[ROW_OF[tuple(cells)]]
    return features.relu().flatten(1, 2)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64], ids=["compiled", "in torch"])
@pytest.mark.parametrize("shape", [(3, 3), (6, 11)])
def test_features_and_gradients_agree_with_a_walk_along_each_line(shape, dtype):
    torch.manual_seed(0)
    boards = np.random.default_rng(0).choice(3, (3, *shape), p=(0.6, 0.2, 0.2))
    table, mixing = (torch.randn(rows, 5, dtype=dtype, requires_grad=True) for rows in (len(PATTERNS), 2))
    features = by_walking_the_lines(table, boards)
    expected = mixing @ features.mT, features.amax(dim=1), features.sum(dim=1)
    found = read_lines(table, mixing, torch.tensor(boards, dtype=dtype).flatten(1), lines_of(*shape))
    gradients = [
        torch.autograd.grad(sum(each.sin().sum() for each in way), (table, mixing)) for way in (found, expected)
    ]
    for ours, theirs in zip((*found, *gradients[0]), (*expected, *gradients[1]), strict=True):
        assert torch.allclose(ours, theirs, atol=1e-3)
        assert theirs.abs().max() > 0.1


def test_planes_that_are_no_position_give_finite_answers():
    network = Network(make_game("gomoku"), Architecture("lines", 8, 1))
    planes = np.random.default_rng(0).choice([0, -5, 1e9, np.nan], (4, 10, 10, 2))
    assert np.isfinite(network.outputs(planes)[0]).all()


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["lines", "windows"])
def test_its_weights_play_any_size_of_board_and_as_onnx(kind, tmp_path):
    torch.manual_seed(0)
    Network(make_game("gomoku"), Architecture(kind, 8, 2)).weights().save(file := tmp_path / "agent.safetensors")
    export("gomoku:size=13", file, tmp_path / "agent.onnx")
    games = random_games("gomoku:size=13", 20, 12)
    ours, exported = (make_agent(spec, games.game) for spec in (file, f"onnx:path={tmp_path / 'agent.onnx'}"))
    for one, other in zip(*(each.guide().judge(games, games.rows) for each in (ours, exported)), strict=True):
        assert np.allclose(one, other, atol=1e-5)
        assert one.std() > 1e-4


def test_it_needs_an_action_for_each_cell():
    with pytest.raises(InputError, match="one action for each cell"):
        Network(make_game("reversi"), Architecture("lines"))
