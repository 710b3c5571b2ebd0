"""Weights that cannot be used say why, and networks leave as ONNX."""

import numpy as np
import onnxruntime
import pytest
import torch
from helpers import random_games

from bonspiel.agents import make_agent, network_inputs
from bonspiel.cli import main
from bonspiel.envs import InputError
from bonspiel.storage.arrays import read_arrays, write_arrays

RUNS = {
    "monte-carlo": "tictactoe",
    "ppo": "tictactoe",
    "ppo-curling": "curling",
    "alphazero": "reversi",
    "kr-dl-uct": "curling",
}


@pytest.mark.parametrize("name", ["ppo", "kr-dl-uct"])
def test_weights_that_are_damaged_newer_or_for_another_game(name, stored, tmp_path):
    game, file = RUNS[name], tmp_path / "agent.safetensors"
    arrays, facts = read_arrays(stored / name / "agent.safetensors")
    first = next(iter(arrays))
    for changed_arrays, changed_facts, cause in [
        ({}, {"format": 99}, "newer"),
        ({}, {"game_version": 7}, "version 7"),
        ({}, {"game": "gomoku"}, "trained on gomoku"),
        ({}, {"model": facts["model"] | {"width": 9}}, "do not fit"),
        ({first: arrays[first] * np.nan}, {}, "not finite"),
    ]:
        write_arrays(file, arrays | changed_arrays, facts | changed_facts)
        with pytest.raises(InputError, match=cause):
            make_agent(file, game)
    file.write_bytes(file.read_bytes()[:-9])
    with pytest.raises(InputError, match="damaged"):
        make_agent(file, game)


@pytest.mark.slow
@pytest.mark.xdist_group("onnx")
@pytest.mark.parametrize(
    ("game", "agent"),
    [
        ("reversi", "pretrained"),
        ("gomoku:size=15", "pretrained"),
        *((RUNS[name], name) for name in ("ppo", "ppo-curling", "kr-dl-uct")),
    ],
)
def test_onnxruntime_gives_the_same_outputs(game, agent, stored, exported):
    agent = stored / agent if agent in RUNS else agent
    session = onnxruntime.InferenceSession(exported(game, agent))
    network = make_agent(agent, game).guide().exportable()
    for count in (1, 7):
        games = random_games(game, count, 5)
        inputs = network_inputs(game, agent, map(games.game.format_position, games.states))
        for theirs, ours in zip(
            session.run(["policy", "value"], {"inputs": inputs}), network(torch.tensor(inputs)), strict=True
        ):
            assert theirs == pytest.approx(ours.detach().numpy(), abs=1e-3)


def test_only_networks_export(tmp_path):
    with pytest.raises(SystemExit):
        main(["export", "duel", "alphabeta", str(tmp_path / "network.onnx")])
    assert not list(tmp_path.iterdir())
