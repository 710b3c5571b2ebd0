"""Users' networks in our trainers, and our networks in their SB3 code."""

import subprocess
import sys
import time

import numpy as np
import pytest
import torch
from helpers import ROOT, random_games, run_python, same_weights
from sb3_contrib import MaskablePPO
from stable_baselines3 import PPO
from torch import nn

import bonspiel
from bonspiel.agents import export, make_agent
from bonspiel.arena import match
from bonspiel.cli import main
from bonspiel.envs import InputError
from bonspiel.recipes import open_run, to_sb3, train
from bonspiel.wrappers import OpponentEnv

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("passing_registrations")]
SMALL = dict(preset="smoke", yardsticks=(), quiet=True, workers=1, history=0)


class Awkward(nn.Module):
    """Dropout, batch norm, tied, frozen, unused and scalar weights, and a constructor that needs real tensors."""

    def __init__(self, spec):
        super().__init__()
        self.stem = nn.Sequential(nn.Conv2d(spec.input_shape[2], 2, 1), nn.BatchNorm2d(2), nn.Flatten())
        width = int(torch.ones(18).sum().item())
        self.first, self.second, self.frozen, self.unused = (nn.Linear(width, width) for _ in range(4))
        self.second.weight, self.dropout = self.first.weight, nn.Dropout(0.2)
        self.frozen.requires_grad_(False)
        self.scale, self.grid = nn.Parameter(torch.tensor(1.0)), nn.Parameter(torch.zeros(1, 2, 3, 3))
        self.policy, self.value = nn.Linear(width, spec.actions), nn.Linear(width, 1)

    def forward(self, planes):
        features = self.stem(planes.permute(0, 3, 1, 2)) + self.grid.view(1, -1)
        features = self.frozen(self.second(self.dropout(self.first(features).relu())))
        return self.policy(features) * self.scale, self.value(features).squeeze()


@pytest.mark.parametrize("workers", [1, 2])
@pytest.mark.parametrize(("recipe", "sizes"), [("alphazero", {}), ("ppo", {"steps": 16})])
def test_an_awkward_network_trains_resumes_exactly_and_plays(recipe, sizes, workers, tmp_path):
    bonspiel.register_network("awkward", Awkward)
    options = SMALL | sizes | dict(network={"kind": "awkward"}, iterations=4, workers=workers, batch_size=512)
    train("tictactoe", recipe, out=tmp_path / "a", callbacks=lambda each: each.number == 2 and each.stop(), **options)
    for name in "ab":
        train("tictactoe", recipe, out=tmp_path / name, **options)
    assert same_weights(tmp_path / "a", tmp_path / "b")
    assert match("tictactoe", tmp_path / "a", "random", games=2).forfeits == 0


def test_an_awkward_network_exports(tmp_path):
    bonspiel.register_network("awkward", Awkward)
    train("tictactoe", "alphazero", out=tmp_path / "a", network={"kind": "awkward"}, **SMALL)
    export("tictactoe", tmp_path / "a", tmp_path / "net.onnx")
    games = random_games("tictactoe", 50, 3)
    moves = (
        make_agent(spec, "tictactoe").act(games, games.rows)
        for spec in (f"run:sims=0,path={tmp_path / 'a'}", f"onnx:path={tmp_path / 'net.onnx'}")
    )
    assert np.array_equal(*moves)


@pytest.mark.parametrize("recipe", ["alphazero", "ppo"])
@pytest.mark.parametrize(
    ("factory", "cause"),
    [
        (lambda spec: nn.Sequential(nn.Flatten(), nn.Linear(18, 9)), "must return logits of shape"),
        (nn.Linear(18, 9), "not an instance"),
        (lambda spec: print, "not a torch.nn.Module"),
    ],
)
def test_a_wrong_network_is_named(recipe, factory, cause, tmp_path):
    bonspiel.register_network("wrong", factory)
    with pytest.raises(InputError, match=cause):
        train("tictactoe", recipe, network={"kind": "wrong"}, out=tmp_path, **SMALL)


def test_a_transformer_from_outside_is_killed_resumes_and_learns(tmp_path):
    module = ROOT / "examples" / "transformer.py"
    spec = "reversi:size=6"
    flags = "--iterations 8 --checkpoint-seconds 0 --history 2 --workers 1 --evaluation-games 2 --evaluation-sims 0"
    smaller = "--network.depth 1 --parallel-games 64 --reuse 2 --search.simulations 8 --search.considered 4"
    command = ["train", spec, "alphazero", "--import", str(module), "--config", str(module.with_suffix(".toml"))]
    command += [*flags.split(), *smaller.split(), "--out", str(tmp_path)]
    with subprocess.Popen([sys.executable, "-m", "bonspiel", *command]) as process:
        while process.poll() is None and not (tmp_path / "agent.safetensors").exists():
            time.sleep(0.05)
        process.kill()
    before = open_run(tmp_path).rows
    main(command)
    after = open_run(tmp_path).rows
    assert len(before) < len(after) == 8
    assert after[0] == before[0]
    export(spec, tmp_path, tmp_path / "net.onnx")
    untrained, trained = (
        match(spec, each, "random", games=400).score
        for each in (f"run:sims=0,checkpoint=0,path={tmp_path}", f"onnx:path={tmp_path / 'net.onnx'}")
    )
    assert untrained < 0.65 and trained > 0.75
    assert match(spec, f"run:sims=32,path={tmp_path}", "random", games=40).score > 0.9


@pytest.mark.parametrize(
    ("spec", "settings"),
    [
        ("reversi:size=6", {}),
        ("gomoku:size=6", {}),
        (
            "gomoku:size=6",
            {"network": {"kind": "resnet", "threats": True, "canonical": True, "planes": ("last_move", "ones")}},
        ),
        ("curling:ends=1", {}),
        ("curling:ends=1", {"grid": True}),
    ],
)
def test_a_ppo_run_is_a_stock_model_that_predicts_saves_and_learns(spec, settings, tmp_path):
    run = train(spec, "ppo", out=tmp_path / "run", gamma=0.75, **SMALL, **settings)
    main(["export", spec, str(run.folder), str(tmp_path / "model.zip")])
    algorithm = PPO if spec.startswith("curling") and not settings else MaskablePPO
    loaded, model = (
        algorithm.load(tmp_path / "model.zip"),
        to_sb3(spec, run, OpponentEnv(spec), n_steps=16, batch_size=16),
    )
    assert (type(model), loaded.gamma, loaded.num_timesteps) == (algorithm, 0.75, run.metrics["frames"])
    games = random_games(spec, 40, 5)
    expected = make_agent(run, spec).act(games, games.rows)
    assert make_agent(f"sb3:path={tmp_path / 'model.zip'}", spec).act(games, games.rows) == pytest.approx(
        expected, abs=1e-5
    )
    if not settings:
        observations, masks = games.observe(games.rows, games.movers(games.rows))
        masking = {"action_masks": masks} if masks.size else {}
        assert loaded.predict(observations, deterministic=True, **masking)[0] == pytest.approx(expected, abs=1e-5)
    before = model.policy.parameters_to_vector()
    assert not np.array_equal(model.learn(16).policy.parameters_to_vector(), before)


def test_a_fresh_process_loads_the_model_with_sb3_alone(tmp_path):
    to_sb3("reversi", "pretrained").save(tmp_path / "model")
    script = "from sb3_contrib import MaskablePPO; print(MaskablePPO.load('model').action_space)"
    assert run_python("-c", script, cwd=tmp_path).stdout == "Discrete(65)\n"
    with pytest.raises(InputError, match="no network that PPO could train"):
        to_sb3("curling", "pretrained")
