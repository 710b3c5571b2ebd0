import json
import subprocess
import sys
import time
from itertools import pairwise

import numpy as np
import pytest
import torch
from helpers import BOARD_GAMES, random_games, same_weights

from bonspiel.agents import make_agent
from bonspiel.agents.networks.architecture import Architecture
from bonspiel.agents.networks.board import Network
from bonspiel.agents.search.puct.batched import SearchSettings
from bonspiel.arena import exam, match
from bonspiel.cli import main
from bonspiel.envs import InputError, make_game
from bonspiel.recipes import train
from bonspiel.recipes.alphazero import AlphaZero
from bonspiel.recipes.run.muon import orthogonalised
from bonspiel.recipes.run.trainer import preset_for
from bonspiel.recipes.selfplay.replay_buffer import ReplayBuffer
from bonspiel.recipes.selfplay.rounds import Moves, WorkerState, _value_targets, play_round

TINY = dict(preset="smoke", quiet=True, yardsticks=(), history=0, evaluation_games=2, evaluation_sims=0)


@pytest.mark.slow
@pytest.mark.parametrize("game", [*BOARD_GAMES, "reversi:size=5", "gomoku:size=15"])
def test_it_leaves_a_folder_that_plays(game, tmp_path):
    options = TINY | dict(iterations=1, search={"simulations": 4}, yardsticks=("random",), evaluation_sims=4, sims=4)
    result = train(game, "alphazero", out=tmp_path, **options)
    assert {"chained_elo", "loss/policy", "loss/value", "entropy", "learning_rate"} < set(result.metrics)
    assert match(game, tmp_path, f"run:sims=0,path={tmp_path}", games=2).forfeits == 0


@pytest.mark.slow
def test_its_report_rates_the_kept_agents_and_examines_the_last(tmp_path, with_reports):
    result = train("tictactoe", "alphazero", out=tmp_path, **TINY | dict(history=3, evaluation_sims=4))
    assert [each.iteration for each in result.ratings] == [0, 2]
    assert "<h2>Exam</h2>" in result.report.read_text()


@pytest.mark.slow
def test_it_learns_tictactoe_until_unbeatable(tmp_path):
    train(
        "tictactoe", "alphazero", out=tmp_path, quiet=True, iterations=20, workers=1, yardsticks=(), evaluation_sims=0
    )
    assert exam("tictactoe", f"run:sims=0,path={tmp_path}").mistake_rate < 0.1  # random play makes about 60%
    assert exam("tictactoe", f"run:sims=50,path={tmp_path}").beatable is False


@pytest.mark.slow
def test_the_studys_update_adapts_its_rate(tmp_path):
    small = {
        "iterations": 3,
        "batch_size": 32,
        "search": SearchSettings(8, "puct", leaves_per_step=8),
        "evaluation_sims": 0,
        "workers": 1,
    }
    train("gomoku:size=6", "alphazero", preset="paper", out=tmp_path, quiet=True, yardsticks=(), **small)
    rows = [json.loads(line) for line in (tmp_path / "metrics.jsonl").read_text().splitlines()]
    for row, following in pairwise(rows):
        factor = 1 / 1.5 if row["kl"] > 0.04 else 1.5 if row["kl"] < 0.01 else 1
        assert following["learning_rate"] == pytest.approx(row["learning_rate"] * factor)
    assert rows[-1]["learning_rate"] != rows[0]["learning_rate"]
    assert rows[-1]["games"] == 3


# It prints the threads of each update, and never gets past the eighth.
STALLING = """
import itertools, sys, time, torch
from bonspiel.cli import main
from bonspiel.recipes.alphazero import AlphaZero
update, counter = AlphaZero.update, itertools.count(1)
def watched(*arguments):
    print(torch.get_num_threads(), flush=True)
    if next(counter) == 8:
        time.sleep(600)
    return update(*arguments)
AlphaZero.update = watched
main(sys.argv[1:])
"""


@pytest.mark.slow
def test_a_killed_run_resumes_to_the_same_weights(tmp_path):
    def arguments(name):
        flags = "--preset smoke --iterations 10 --checkpoint-seconds 0 --buffer 200 --workers 2 --yardsticks random"
        return ["train", "tictactoe", "alphazero", *flags.split(), "--out", str(tmp_path / name)]

    main(arguments("whole"))
    metrics = tmp_path / "broken" / "metrics.jsonl"
    command = [sys.executable, "-c", STALLING, *arguments("broken")]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as trainer:
        while trainer.poll() is None and not (metrics.exists() and metrics.read_text().count("\n") >= 4):
            time.sleep(0.005)
        trainer.kill()
        threads = trainer.stdout.read().split()
    assert 4 <= len(metrics.read_text().splitlines()) < 10
    assert set(threads) == {"1"}  # some processors round differently on two, and a resumed run would drift there
    main(arguments("broken"))
    assert same_weights(tmp_path / "whole", tmp_path / "broken")


@pytest.mark.slow
def test_a_run_on_two_threads_repeats(tmp_path):
    """Reversi's network is large enough for torch to share its gradients among threads."""
    for name in "ab":
        train("reversi", "alphazero", out=tmp_path / name, workers=2, search={"simulations": 2}, **TINY)
    assert same_weights(tmp_path / "a", tmp_path / "b")


@pytest.mark.parametrize("spec", ["reversi:size=5", "duel"])
def test_a_symmetric_network_gives_each_image_of_a_position_the_same_answer(spec):
    games = random_games(spec, 1, 7)
    network, which = Network(games.game, Architecture("symmetric", 64, 2)), np.arange(8)
    planes = network.encode(games, games.rows)[0].repeat(8, axis=0)
    logits, values = network.predict(network.symmetries.turn_observations(planes, which))
    assert np.allclose(network.symmetries.restore_masks(logits, which), logits[0], atol=1e-5)
    assert np.allclose(values, values[0], atol=1e-5)
    assert np.ptp(logits[0]) > 0.01


def test_muon_keeps_singular_vectors_and_evens_out_their_values():
    matrices = torch.randn(3, 40, 20, generator=torch.Generator().manual_seed(0))
    left, _, right = torch.linalg.svd(matrices, full_matrices=False)
    core = left.mT @ orthogonalised(matrices) @ right.mT
    assert torch.allclose(core, torch.eye(20) * core, atol=1e-3)
    assert 0.6 < core.diagonal(0, 1, 2).min() < core.max() < 1.3


def test_value_targets_follow_the_mover():
    movers = np.array([[0], [0], [1], [1]])  # player 1 moves twice in game 0
    values = np.array([0.0, 0.3, 0.4, 0.0])
    moves = Moves(rows=np.array([0, 1, 0, 0]), seen=movers, policies=None, values=values, proved=None)
    targets = _value_targets(moves, np.array([-1, 1]), 0.5)
    assert targets.tolist() == pytest.approx([-0.225, 0.65, 0.45, 0.5])


def job_for(game, simulations, games):
    changes = dict(search=SearchSettings(simulations), games=games, opening_plies=0, value_lambda=1, tactics=False)
    return AlphaZero(game, preset_for("alphazero", "smoke", game).changed(**changes, surprise_share=0)).job(game)


def test_every_move_of_every_finished_game_becomes_one_sample():
    game = make_game("reversi:size=4")
    job, worker, games, starts = job_for(game, 4, games=3), WorkerState.new(game, 8, [0]), [], []
    for _ in range(12):
        done = play_round(job, worker)
        worker, games = done.worker, games + done.results
        starts += done.samples.values[(done.samples.states == game.start()).all(axis=1)].tolist()
    assert sorted(starts) == sorted(games)
    assert set(games) == {-1, 0, 1}


def test_without_tactics_every_winning_move_is_a_sample():
    game = make_game("tictactoe")
    done = play_round(job_for(game, 32, games=20), WorkerState.new(game, 8, [0]))
    assert any(done.results)
    assert len(done.samples.values) == done.plies


def test_the_studys_preset_makes_one_update_for_each_of_its_games():
    game = make_game("gomoku:size=6")
    settings = preset_for("alphazero", "paper", game)
    assert settings.iterations * settings.workers * settings.games == 1100
    trainer = AlphaZero(game, settings.changed(batch_size=8, search=SearchSettings(2, "puct")))
    games = trainer.iterate(0)["games"]
    assert {int(state["step"]) for state in trainer.optimiser.state.values()} == {games}


def test_the_buffer_keeps_only_the_newest():
    buffer, rng = ReplayBuffer(5), np.random.default_rng(0)
    buffer.add([np.arange(3)])
    buffer.add([np.arange(3, 7)])
    again = ReplayBuffer(5)
    again.restore(buffer.state())
    for each in (buffer, again):
        assert set(each.sample(100, 99, rng)[0]) == {2, 3, 4, 5, 6}
        assert set(each.sample(100, 2, rng)[0]) == {5, 6}


@pytest.mark.slow
def test_the_solver_is_an_option(tmp_path):
    train("reversi:size=4", "alphazero", out=tmp_path, **TINY)
    assert exam("reversi:size=4", f"run:sims=0,solve=12,path={tmp_path}", positions=50).mistakes == 0
    assert exam("reversi:size=4", f"run:sims=0,path={tmp_path}", positions=50).mistakes > 0
    with pytest.raises(InputError, match="from 0"):
        make_agent(f"run:sims=-1,path={tmp_path}", "reversi:size=4")
