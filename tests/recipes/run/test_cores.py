"""A run's own threads: shards of a step, play beside learning, and one evaluator on a device."""

import threading
from contextlib import closing

import numpy as np
import pytest
import torch
from helpers import random_games, same_weights
from threadpoolctl import threadpool_info, threadpool_limits

from bonspiel.agents import Architecture, Network
from bonspiel.envs.kernels import Threads
from bonspiel.recipes import Callback, train
from bonspiel.recipes.alphazero import AlphaZero
from bonspiel.recipes.run import placement
from bonspiel.recipes.run.configuration import Config
from bonspiel.recipes.run.plan import plan_run
from bonspiel.recipes.run.shards import Shards
from bonspiel.recipes.selfplay.batching import Batcher
from bonspiel.recipes.selfplay.variants import play_variant

QUIET = dict(preset="smoke", yardsticks=(), history=0, quiet=True)
MLP = {"kind": "mlp", "width": 16, "depth": 1}
RUNS = {
    "td": ("tictactoe", dict(games=64, width=32)),
    "alphazero": ("tictactoe", dict(network=MLP, batch_size=512, evaluation_sims=0)),
    "ppo": ("tictactoe", dict(network=MLP, batch_size=512, envs=256)),
    "kr-dl-uct": ("curling:ends=1", dict(network={"width": 16}, batch_size=512, supervised_iterations=2)),
}


def run(recipe, out, **settings):
    game, own = RUNS[recipe]
    return train(game, recipe, out=out, **QUIET | own | {"workers": 2} | settings)


def outputs_and_gradients(kind, shards, bfloat16=False):
    games = random_games("gomoku:size=6", 900, 6)
    torch.manual_seed(0)
    network = Network(games.game, Architecture(kind, width=16, depth=1))
    inputs = network.tensor(network.inputs(games))
    with closing(Threads(2)) as threads:
        outputs = Shards(network, threads, shards, bfloat16).run(network, inputs)
        sum((each + torch.arange(each.numel()).view(each.shape)).sin().sum() for each in outputs).backward()
    return [*outputs, *(weights.grad for weights in network.parameters())]


def error_of(found, expected):
    return max(((a - b).norm() / b.norm()).item() for a, b in zip(found, expected, strict=True))


@pytest.mark.parametrize("kind", ["mlp", "symmetric", "convnet", "lines", "windows", "nnue"])
def test_shards_give_the_outputs_and_gradients_of_the_whole_batch(kind):
    assert error_of(outputs_and_gradients(kind, 3), outputs_and_gradients(kind, 1)) < 1e-3


@pytest.mark.parametrize("kind", ["mlp", "symmetric", "resnet", "convnet", "lines", "windows", "nnue", "study"])
def test_each_kind_gives_nearly_the_same_outputs_in_bfloat16(kind, monkeypatch):
    monkeypatch.setattr("bonspiel.recipes.run.precision._computes_in_bfloat16", lambda _: True)
    found = outputs_and_gradients(kind, 2, bfloat16=True)
    assert 0 < error_of(found[:2], outputs_and_gradients(kind, 2)[:2]) < 0.05
    assert all(each.dtype == torch.float32 and each.isfinite().all() for each in found)


@pytest.mark.slow
@pytest.mark.parametrize("recipe", RUNS)
def test_a_run_with_two_workers_resumes_bit_for_bit_on_one_core(recipe, tmp_path, monkeypatch):
    run(recipe, tmp_path / "whole", iterations=4)
    run(recipe, tmp_path / "broken", iterations=4, callbacks=lambda each: each.number == 2 and each.stop())
    monkeypatch.setattr("bonspiel.recipes.run.settings.usable_cores", lambda: 1)
    run(recipe, tmp_path / "broken", iterations=4)
    assert same_weights(tmp_path / "whole", tmp_path / "broken")


@pytest.mark.parametrize("workers", [1, 3])
def test_a_round_that_was_played_ahead_is_learnt_from_after_the_workers_change(workers, tmp_path):
    whole = run("alphazero", tmp_path / "whole", iterations=2)
    run("alphazero", tmp_path / "run", iterations=2, callbacks=lambda each: each.stop())
    assert run("alphazero", tmp_path / "run", workers=workers).metrics["games"] == whole.metrics["games"]
    assert run("alphazero", tmp_path / "run", workers=workers, iterations=4).metrics["iteration"] == 4


def test_the_next_round_is_played_while_the_network_learns(tmp_path, monkeypatch):
    monkeypatch.setattr("bonspiel.recipes.run.settings.usable_cores", lambda: 2)
    jobs, is_playing_ahead, met = [], threading.Event(), []
    learn = AlphaZero.learn

    def play(*arguments):
        jobs.append(None)
        if len(jobs) > 2:
            is_playing_ahead.set()
        return play_variant(*arguments)

    monkeypatch.setattr("bonspiel.recipes.alphazero.play_variant", play)
    monkeypatch.setattr(AlphaZero, "learn", lambda *given: met.append(is_playing_ahead.wait(20)) or learn(*given))
    run("alphazero", tmp_path, iterations=1)
    assert met == [True]


def test_a_loss_callback_gets_a_pass_of_the_whole_batch(tmp_path):
    passes, batches = [], []

    class Watching(Callback):
        def on_iteration(self, iteration):
            if iteration.number == 1:
                batches.clear()
                iteration.network.body.register_forward_hook(lambda _, inputs, __: passes.append(len(inputs[0])))

        def loss(self, batch):
            batches.append(len(batch.inputs))

    run("alphazero", tmp_path, callbacks=Watching())
    assert passes == batches and set(batches) == {512}


@pytest.mark.parametrize("recipe", ["td", "alphazero", "ppo"])
def test_libraries_keep_to_one_thread_and_the_caller_gets_its_own_back(recipe, tmp_path):
    def threads():
        return {torch.get_num_threads(), *(each["num_threads"] for each in threadpool_info())}

    seen = []
    before = torch.get_num_threads()
    torch.set_num_threads(2)
    try:
        with threadpool_limits(2):
            outside = threads()
            run(recipe, tmp_path, callbacks=lambda _: seen.append(threads()))
            assert threads() == outside
        assert seen == [{1}, {1}] and 2 in outside
    finally:
        torch.set_num_threads(before)


@pytest.mark.parametrize("recipe", ["td", "alphazero", "ppo"])
@pytest.mark.parametrize("cores", [1, 3])
def test_only_a_timed_run_has_a_worker_for_each_usable_core(recipe, cores, monkeypatch, tmp_path):
    monkeypatch.setattr("bonspiel.recipes.run.settings.usable_cores", lambda: cores)
    plan = plan_run("reversi", recipe, None, Config(), tmp_path, None, ())
    assert plan.with_settings(plan.settings).settings.workers == cores
    assert plan.with_settings(plan.settings.changed(iterations=3)).settings.workers == 2


def test_a_batch_has_one_request_from_each_job_that_is_still_running():
    batcher, batches = Batcher(), []

    def double(inputs):
        batches.append(inputs.tolist())
        return [2 * inputs]

    def job(number):
        with batcher.job(number):
            return [batcher.ask(double, np.full(number + 1, 10 * number + call))[0][-1] for call in range(3 - number)]

    batcher.expect(3)
    with closing(Threads(3)) as threads, threads.started(job, range(3)) as answers:
        assert list(answers) == [[0, 2, 4], [20, 22], [40]]
    assert batches == [[0, 10, 10, 20, 20, 20], [1, 11, 11], [2]]


def test_an_error_of_the_evaluator_reaches_every_job():
    batcher = Batcher()

    def job(number):
        with batcher.job(number), pytest.raises(ZeroDivisionError):
            batcher.ask(lambda _: 1 / 0, np.zeros(1))
        return number

    batcher.expect(2)
    with closing(Threads(2)) as threads, threads.started(job, range(2)) as done:
        assert list(done) == [0, 1]


@pytest.mark.slow
@pytest.mark.parametrize("recipe", ["alphazero", "ppo", "kr-dl-uct"])
def test_a_devices_path_repeats_and_resumes_on_the_cpu(recipe, tmp_path):
    options = dict(device="cpu:0", iterations=4, yardsticks=("random",), evaluation_games=2)
    run(recipe, tmp_path / "whole", **options)
    run(recipe, tmp_path / "broken", callbacks=lambda each: each.number == 2 and each.stop(), **options)
    run(recipe, tmp_path / "broken", **options)
    assert same_weights(tmp_path / "whole", tmp_path / "broken")


def test_the_workers_feed_one_evaluator_on_a_device(tmp_path, monkeypatch):
    sizes, call = [], placement._TorchPass.__call__
    monkeypatch.setattr(placement._TorchPass, "__call__", lambda *given: sizes.append(len(given[1])) or call(*given))
    run("alphazero", tmp_path, device="cpu:0", workers=3, parallel_games=8, evaluation_games=2)
    assert max(sizes) == 3 * 8
