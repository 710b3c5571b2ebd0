"""Settings as Python programs give them, and the limits on sizes."""

import json
import os
import sys
import threading
from types import SimpleNamespace

import gymnasium
import numpy as np
import pytest
import torch

from bonspiel import wrappers
from bonspiel.agents import make_agent
from bonspiel.arena import read_records
from bonspiel.envs import InputError, make_game
from bonspiel.envs.core import RECIPES
from bonspiel.recipes import train
from bonspiel.recipes.run.folder import read_description
from bonspiel.recipes.run.placement import Placement
from bonspiel.recipes.run.trainer import preset_for
from bonspiel.storage.arrays import read_arrays, write_arrays


def smoke(game, recipe, out, **settings):
    return train(game, recipe, preset="smoke", out=out, quiet=True, **{"yardsticks": (), **settings})


def stored_settings(folder):
    return json.loads((folder / "run.json").read_text())["settings"]


def test_a_dict_changes_part_of_a_nested_group(tmp_path):
    smoke(
        "tictactoe", "alphazero", tmp_path, network={"width": np.int64(16), "planes": "ones"}, search={"root": "puct"}
    )
    network, search = map(stored_settings(tmp_path).get, ("network", "search"))
    assert (network["kind"], network["width"], network["planes"]) == ("symmetric", 16, ["ones"])
    assert (search["root"], search["simulations"]) == ("puct", 48)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["monte-carlo", "ppo", "alphazero", "kr-dl-uct"])
def test_the_settings_of_a_run_can_be_passed_back_in(name, stored, tmp_path):
    run = read_description(stored / name)
    train(run["game"], run["recipe"], out=tmp_path, quiet=True, **run["settings"])
    assert run["settings"] == stored_settings(tmp_path)


def test_one_agent_or_file_needs_no_list(tmp_path):
    assert "score/random" in smoke("tictactoe", "monte-carlo", tmp_path / "a", yardsticks="random").metrics
    assert f"score/{tmp_path / 'a'}" in smoke("tictactoe", "ppo", tmp_path / "b", yardsticks=tmp_path / "a").metrics


@pytest.mark.slow
def test_functions_and_agents_are_opponents_and_yardsticks(tmp_path):
    asked = []

    def first_legal(observation, action_mask):
        asked.append(observation)
        return action_mask.argmax()

    yardsticks = [lambda _, mask: mask.argmax(), make_agent("perfect", "tictactoe"), lambda _, mask: mask.argmin()]
    for iterations in (1, 2):
        asked.clear()
        with pytest.warns(UserWarning, match="forfeited"):
            run = smoke(
                "tictactoe", "ppo", tmp_path, opponent=first_legal, yardsticks=yardsticks, iterations=iterations
            )
        assert len(asked) > 100
        assert run.metrics["wins/<lambda> (3)"] == 1 > run.metrics["wins/perfect"]
    assert stored_settings(tmp_path)["opponent"] == "<function first_legal>"
    with pytest.raises(InputError, match="holds a run with opponent"):
        smoke("tictactoe", "ppo", tmp_path, opponent="random", yardsticks=yardsticks)


@pytest.mark.parametrize(
    ("game", "recipe", "settings", "cause"),
    [
        ("tictactoe", "alphazero", {"network": {"widht": 8}}, "network: unknown setting 'widht'.*width"),
        ("tictactoe", "alphazero", {"network": {"width": 0}}, "network: width must be a whole number from 1"),
        ("tictactoe", "alphazero", {"network": {"kind": "magic"}}, "unknown network 'magic'; choose from mlp"),
        ("tictactoe", "alphazero", {"network": {"planes": ["threats"]}}, "planes must be a list.*last_move"),
        ("tictactoe", "alphazero", {"network": "mlp"}, "network must be a dict"),
        ("tictactoe", "alphazero", {"search": {"noise": float("nan")}}, "noise must be a number from 0 to 1"),
        ("tictactoe", "alphazero", {"tactics": "perhaps"}, "tactics must be true or false"),
        ("tictactoe", "alphazero", {"games": True}, "games must be a whole number"),
        ("tictactoe", "alphazero", {"device": None}, "device must be text"),
        ("tictactoe", "ppo", {"opponent": 3}, "opponent must be"),
        ("tictactoe", "ppo", {"yardsticks": None}, "yardsticks must be a list"),
        ("curling", "kr-dl-uct", {"search": {"candidates": 1.5}}, "candidates must be a whole number"),
        ("duel", "alphazero", {"network": {"ownership": True}}, "ownership needs pieces that own cells"),
    ],
)
def test_a_wrong_setting_is_named_and_leaves_no_folder(game, recipe, settings, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        smoke(game, recipe, tmp_path / "run", **settings)
    assert not (tmp_path / "run").exists()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("game", "recipe", "settings", "unused"),
    [
        ("tictactoe", "alphazero", {"search": {"noise": 0.5}}, "search.noise"),
        ("tictactoe", "ppo", {"ladder": "random"}, "ladder"),
        ("curling:ends=1", "ppo", {"network": {"kind": "resnet"}}, "network.kind"),
    ],
)
def test_a_setting_that_has_no_effect_gets_a_warning(game, recipe, settings, unused, tmp_path):
    with pytest.warns(UserWarning, match=f"^{unused} has no effect"):
        smoke(game, recipe, tmp_path, iterations=1, **settings)


@pytest.mark.parametrize(
    ("game", "recipe", "settings", "cause"),
    [
        ("tictactoe", "alphazero", {"buffer": 10**8}, "a buffer of 100,000,000 samples"),
        ("curling", "kr-dl-uct", {"buffer": 10**8}, "a buffer of"),
        ("gomoku:size=20", "alphazero", {"cache": 2**24}, "a cache of"),
        ("gomoku", "alphazero", {"network": {"kind": "convnet", "width": 4096, "depth": 64}}, "a network of"),
        ("gomoku", "ppo", {"envs": 65536, "steps": 4096}, "a rollout of"),
    ],
)
def test_a_run_that_cannot_fit_in_memory_is_refused(game, recipe, settings, cause, tmp_path, monkeypatch):
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(total=16 * 2**30))
    monkeypatch.setattr(RECIPES[recipe], "__init__", lambda *_: pytest.fail("the run began"))
    with pytest.raises(InputError, match=f"{cause}.*this machine has 16 GB"):
        smoke(game, recipe, tmp_path, **settings)


@pytest.mark.parametrize("make", [wrappers.TwoSidedBatch, wrappers.OpponentVectorEnv, wrappers.sb3_vec_env])
def test_a_batch_that_is_too_large_is_refused(make, monkeypatch):
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(total=8 * 2**30))
    monkeypatch.setattr("bonspiel.envs.core.batch.new_streams", lambda *_: pytest.fail("the batch was made"))
    with pytest.raises(InputError, match="from 1 to 8388608"):
        make("tictactoe", 10_000_000)
    with pytest.raises(InputError, match="a batch of 8,000,000 games would need"):
        make("gomoku:size=20", 8_000_000)


def test_weights_that_claim_a_million_planes_are_refused(stored, tmp_path, monkeypatch):
    arrays, facts = read_arrays(stored / "ppo" / "agent.safetensors")
    write_arrays(tmp_path / "weights", arrays, facts | {"model": facts["model"] | {"planes": ["ones"] * 10**6}})
    monkeypatch.setattr(
        "bonspiel.envs.core.planes.NamedPlanes.__init__", lambda *_: pytest.fail("the planes were made")
    )
    with pytest.raises(InputError, match="planes must be a list of at most 16"):
        make_agent(tmp_path / "weights", "tictactoe")


@pytest.mark.skipif(sys.platform == "win32", reason="needs a named pipe")
def test_a_file_without_a_size_is_read_only_up_to_the_limit(tmp_path, monkeypatch):
    def pour():
        with open(tmp_path / "pipe", "wb", buffering=0) as pipe, pytest.raises(BrokenPipeError):  # noqa: PTH123
            for _ in range(64):
                pipe.write(bytes(2**20))

    monkeypatch.setattr("bonspiel.arena.records.text.MAX_BYTES", 2**20)
    os.mkfifo(tmp_path / "pipe")
    threading.Thread(target=pour, daemon=True).start()
    with pytest.raises(InputError, match="over the limit of 1 MB"):
        read_records(tmp_path / "pipe")


def test_no_float64_is_moved_to_a_device():
    """Apple's mps has none."""
    moved = []

    class Watching(torch.overrides.TorchFunctionMode):
        def __torch_function__(self, function, types, args=(), kwargs=None):
            moved.extend([args[0].dtype] if function is torch.Tensor.to else [])
            return function(*args, **kwargs or {})

    network = make_agent("pretrained", "curling").guide().exportable()
    with Watching():
        network.tensor(np.zeros(3, np.float64))
    assert moved == [torch.float32]


@pytest.mark.parametrize(("device", "plays_there"), [("mps", False), ("cuda", True)])
def test_threads_never_share_an_mps_device(device, plays_there, monkeypatch):
    game = make_game("tictactoe")
    settings = preset_for("alphazero", "smoke", game).changed(device=device, network={"kind": "mlp"})
    network = RECIPES["alphazero"].new_network(game, settings)
    monkeypatch.setattr(network, "device", lambda: torch.device(device))
    assert Placement(network, settings).is_on_device(network.weights()) == plays_there


def test_a_misspelt_option_of_reset_is_refused_and_a_foreign_one_is_warned_of():
    for env in (gymnasium.make("bonspiel/TicTacToe-v0"), wrappers.TwoSidedBatch("tictactoe", 2)):
        for key in ("postion", "Position", "move", "opening_ply"):
            with pytest.raises(InputError, match=f"{key}.*choose from position, moves"):
                env.reset(options={key: "a1"})
        with pytest.warns(UserWarning, match="ignoring.*'options'"):
            env.reset(options={"options": 1})  # as PettingZoo's api_test does
        with pytest.raises(InputError, match="a dict"):
            env.reset(options="a1")
