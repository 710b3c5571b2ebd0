"""The last stage of `kr-dl-uct`, which makes the reported chances those of the real agent."""

import json

import numpy as np
import pytest
import torch
from helpers import same_weights

from bonspiel.agents import Weights, make_agent
from bonspiel.agents.games.curling.evaluator import KernelSettings
from bonspiel.agents.games.curling.networks import ShotArchitecture, ShotNetwork, ShotNetworkEvaluator
from bonspiel.agents.games.curling.win_probability import END_SCORES, TALLIED_LEAD, WinProbabilities
from bonspiel.envs import make_game
from bonspiel.envs.curling.entries import SHOT
from bonspiel.recipes import train
from bonspiel.recipes.games.curling.calibration import calibrate, play_for_calibration
from bonspiel.recipes.games.curling.self_play import EndSettings, play_ends
from bonspiel.recipes.games.curling.situations import expected_tally, random_situations
from bonspiel.recipes.selfplay.replay_buffer import ReplayBuffer
from bonspiel.recipes.selfplay.trainer import SelfPlayJob


def test_taking_out_luck_keeps_the_mean_of_the_results_and_lessens_their_spread():
    weights = make_agent("pretrained", "curling").guide().exportable().weights()
    job = SelfPlayJob(weights, False, EndSettings(100, KernelSettings(8, 3), False, 1, 1.0))
    played = play_ends(job, seed=0)
    real = played.scores[played.states[:, SHOT] == 11].astype(float) @ END_SCORES
    samples = play_for_calibration(job, seed=0)
    without_luck = samples.outcomes[samples.situations[:, 11] == 1] @ END_SCORES

    assert samples.outcomes.sum(axis=1) == pytest.approx(1, abs=1e-4)
    assert without_luck.mean() == pytest.approx(real.mean(), abs=0.25)
    assert without_luck.std() < 0.9 * real.std()


def test_a_calibration_is_learnt_for_reports_and_leaves_the_search_alone():
    torch.manual_seed(0)
    rng = np.random.default_rng(0)
    network = ShotNetwork(make_game("curling"), ShotArchitecture(width=8, depth=1))
    evaluator = ShotNetworkEvaluator(network)
    games = random_situations(network.game, 8000, rng)
    has_hammer = games.states[:, SHOT, None] % 2
    hammer_scores_two = (np.where(has_hammer, 2, -2) == END_SCORES).astype(np.float32)
    samples = ReplayBuffer(len(games))
    samples.add([evaluator.score_logits(games.states).numpy(), evaluator.situations(games.states), hammer_scores_two])
    asked = games.states, games.choice, games.rows
    before = evaluator.scores(*asked)

    calibrate(network, samples, rng)
    assert evaluator.judge().scores(*asked)[:, END_SCORES == -2].mean() > 0.9
    assert (evaluator.scores(*asked) == before).all()


def test_the_shipped_tally_is_what_its_calibrated_network_expects():
    evaluator = make_agent("pretrained", "curling").guide()
    game = evaluator.game

    def chances(table):
        return [table.before_an_end(ends, lead) for ends in range(1, 9) for lead in range(-4, 5)]

    # The table is one of the network's inputs, so one more update still moves it a little.
    shipped = pytest.approx(chances(evaluator.win_probabilities), abs=0.02)
    assert chances(WinProbabilities(game, expected_tally(evaluator.judge()))) == shipped
    assert chances(WinProbabilities(game, expected_tally(evaluator))) != shipped

    three_ahead_with_two_ends_left = game.parse_position({"end": game.ends - 2, "score": [3, 0]})
    (expected,) = evaluator.scores(three_ahead_with_two_ends_left[None], None, None)
    assert expected_tally(evaluator)[0, 1, TALLIED_LEAD + 3] == pytest.approx(expected, abs=1e-5)


@pytest.mark.slow
@pytest.mark.usefixtures("quick_reports")
def test_a_run_ends_with_a_calibration_that_resumes_and_that_more_training_drops(tmp_path):
    def run(name, **more):
        settings = dict(preset="smoke", iterations=4, calibration_share=0.5, games=8, sims=128, workers=1) | more
        train("curling:ends=1", "kr-dl-uct", out=tmp_path / name, quiet=True, yardsticks=(), **settings)
        return Weights.load(tmp_path / name).arrays

    def stop_after(number):
        return lambda iteration: iteration.stop() if iteration.number == number else None

    calibrated = run("whole")
    rows = [json.loads(line) for line in (tmp_path / "whole" / "metrics.jsonl").read_text().splitlines()]
    assert [row["ends"] for row in rows] == [8, 16, 18, 20]
    assert ["loss/calibration" in row for row in rows] == [False, False, True, True]
    assert calibrated["calibration_output"].any()

    trained = run("broken", callbacks=stop_after(2))
    assert (trained["value.weight"] == calibrated["value.weight"]).all()
    run("broken", callbacks=stop_after(3))
    run("broken")
    assert same_weights(tmp_path / "whole", tmp_path / "broken")
    assert not run("whole", iterations=20, callbacks=stop_after(5))["calibration_output"].any()
