"""PPO in several processes."""

import subprocess
import sys
from contextlib import closing

import numpy as np
import psutil
import pytest
import torch

from bonspiel.envs import from_pettingzoo, make_game, tictactoe
from bonspiel.envs.core import InputError
from bonspiel.recipes import Callback, train
from bonspiel.recipes.ppo import PPO
from bonspiel.recipes.run.helpers import Helper
from bonspiel.recipes.run.trainer import preset_for
from bonspiel.recipes.sb3.team import _SharedMemory, process_count

SMALL = dict(network={"kind": "mlp", "width": 16, "depth": 1}, envs=384, batch_size=768, workers=3, yardsticks=())


def game_and_settings(**changes):
    game = make_game("tictactoe")
    return game, preset_for("ppo", "quick", game).changed(**SMALL | changes)


@pytest.mark.parametrize(
    ("changes", "count"),
    [
        ({}, 3),
        ({"workers": 1}, 1),
        ({"envs": 512}, 2),
        ({"envs": 128}, 1),
        ({"batch_size": 769}, 1),
        ({"device": "cpu:0"}, 1),
        ({"opponent": "self"}, 3),
        ({"opponent": lambda observation, mask: mask.argmax()}, 1),
        ({"opponent": "run:path=somewhere"}, 1),
    ],
)
def test_processes_share_the_work_only_where_each_can_do_an_equal_part(changes, count):
    assert process_count(*game_and_settings(**changes)) == count


def test_a_game_from_python_stays_in_one_process():
    """Its class is made inside the package, but only this process has registered it."""
    _, settings = game_and_settings()
    assert process_count(from_pettingzoo(tictactoe.env)(), settings) == 1


def test_the_average_of_the_shares_is_the_gradient_of_the_whole_batch(tmp_path):
    whole, *networks = (torch.nn.Linear(4, 2) for _ in range(4))
    networks[0].load_state_dict(whole.state_dict())
    memories = [_SharedMemory(network, 3, tmp_path / "file") for network in networks]
    inputs = torch.rand(3, 5, 4)
    whole(inputs).square().mean().backward()

    memories[0].write_weights()
    for number, (network, memory) in enumerate(zip(networks, memories, strict=True)):
        memory.read_weights()
        network(inputs[number]).square().mean().backward()
        if number:
            memory.write_gradients(number)
    memories[0].average_gradients()
    for found, expected in zip(networks[0].parameters(), whole.parameters(), strict=True):
        assert torch.allclose(found.grad, expected.grad, atol=1e-6)


@pytest.mark.slow
def test_the_leader_gets_every_game_back_and_notices_a_lost_helper():
    before = set(psutil.Process().children())
    with closing(PPO(*game_and_settings(opponent="random", steps=2, exploring_starts=0))) as trainer:
        helpers = set(psutil.Process().children()) - before
        trainer.iterate(0)
        moves_by_share = trainer.learner.games.moves.reshape(-1, 3).mean(axis=0)  # a few games have started again
        assert len(helpers) == 2 and np.all(moves_by_share > 1.5)
        assert "reward" in trainer.iterate(0) | trainer.iterate(0)  # no share has 200 games by then
        helpers.pop().kill()
        with pytest.raises(OSError, match="a worker's process ended"):
            trainer.iterate(0)
    assert set(psutil.Process().children()) == before


def test_a_loss_callback_gets_whole_batches(tmp_path):
    sizes = set()

    class Watching(Callback):
        def loss(self, batch):
            sizes.add(len(batch.inputs))

    train("tictactoe", "ppo", out=tmp_path, iterations=1, callbacks=Watching(), quiet=True, **SMALL)
    assert sizes == {768}


def refuse(leader):
    print("This must not garble the message.", flush=True)
    raise InputError(f"no {leader.hear()}")


@pytest.mark.slow
def test_an_error_in_a_helper_is_raised_in_the_leader():
    with closing(Helper(refuse)) as helper, pytest.raises(InputError, match="no games"):
        helper.tell("games")
        helper.hear()


@pytest.mark.slow
def test_a_script_needs_no_guard_and_its_helper_ends_when_it_is_killed(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "import os, psutil, bonspiel\n"
        "def die(_): print(psutil.Process().children()[0].pid, flush=True); os._exit(0)\n"
        f"bonspiel.recipes.train('tictactoe', 'ppo', out='run', callbacks=die, **{SMALL | {'workers': 2}})\n"
    )
    # The helper holds the pipe of errors open, so this returns only once it has ended.
    ended = subprocess.run([sys.executable, script], cwd=tmp_path, capture_output=True, text=True, timeout=300)
    assert ended.stdout.strip().isdigit() and "Traceback" not in ended.stderr
