"""What users stored with a released version opens, plays as it did, and resumes. Never rewrite the archives."""

import json
import shutil

import gymnasium
import numpy as np
import pytest
from gymnasium.envs.registration import EnvSpec

from bonspiel.agents import Limits, make_agent
from bonspiel.agents.weights import Weights, kept_iterations
from bonspiel.arena import analyse, read_records
from bonspiel.cli import main
from bonspiel.envs.core import replayed, sign_of
from bonspiel.envs.curling.entries import SHOT
from bonspiel.envs.curling.shots import without_noise
from bonspiel.recipes import open_run
from bonspiel.recipes.run.folder import read_description

EACH_RECIPE = ["monte-carlo", "ppo", "ppo-curling", "alphazero", "kr-dl-uct"]
OTHER_NETWORKS = [
    *("ppo-resnet", "ppo-ladder", "ppo-grid"),
    *("alphazero-convnet", "alphazero-study", "alphazero-duel-ownership"),
    "kr-dl-uct-planes",
]
WITH_HISTORY = {
    "td": [0, 3],
    "td-tictactoe": [0, 1, 2, 3],
    "alphazero-expert": [0, 2, 3],
    "ppo-exploring": [0, 1, 2, 3],
    "alphazero-warm": [0, 1, 2, 3],
}
"""The runs of 7d04305, and the agents that each has kept after one more iteration."""
RUNS = [*EACH_RECIPE, *OTHER_NETWORKS, *WITH_HISTORY]


def facts_of(name, stored):
    if name in WITH_HISTORY:
        return json.loads((stored / "runs-7d04305.json").read_text())[name]
    if name in OTHER_NETWORKS:
        return json.loads((stored / "runs-5238517.json").read_text())[name]
    arguments, best, value = json.loads((stored / "runs.json").read_text())[name]
    return {"arguments": arguments, "moves": None, "best": best, "value": value}


def value_of_an_exact_throw(game, agent, moves, action):
    """A curling analysis reports noisy throws. What was stored is the network's value of one throw without noise."""
    evaluator = make_agent(agent, game).guide()
    games = replayed(evaluator.game, moves=moves)
    after = without_noise(evaluator.game, games.states[0], np.array([action]))
    first_team_wins = (
        evaluator.scores(after, games.choice, games.rows)[0] @ evaluator.win_probabilities.by_score(after)[0]
    )
    return (2 * first_team_wins - 1) * sign_of(games.states[0, SHOT] % 2)


def check_play(game, agent, facts):
    (verdict,) = analyse(game, agent, moves=facts["moves"])
    value = value_of_an_exact_throw(game, agent, facts["moves"], verdict.best) if verdict.shots else verdict.value
    assert value == pytest.approx(facts["value"], abs=1e-4)
    if game != "reversi:size=4":  # its four first moves are mirror images, so that rounding picks the best
        assert verdict.best == pytest.approx(facts["best"], abs=1e-4)


def check_search_for_the_best_move(game, agent, facts):
    """An analysis by Reversi's expert searches all the moves, so it spends its nodes otherwise than its play does."""
    expert = make_agent(agent, game)
    limits = expert.limits_now()
    found = expert.new_search(limits).run(replayed(expert.game, moves=facts["moves"]).states, limits)
    assert (expert.game.format_move(found.actions[0]), found.values[0]) == (facts["best"], facts["value"])


def check_first_simulation(game, agent, facts):
    """Gomoku's search may improve, but it must start from just what the stored network says."""
    expert = make_agent(agent, game)
    assert expert.search_limits.nodes == 50
    limits = Limits(nodes=1)
    found = expert.new_search(limits, for_analysis=True).run(replayed(expert.game, moves=facts["moves"]).states, limits)
    assert expert.game.format_move(found.priors[0].argmax()) == facts["best"]
    assert found.values[0] == pytest.approx(facts["value"], abs=1e-4)


def test_every_stored_run_is_tested(stored):
    assert {file.parent.name for file in stored.glob("*/run.json")} == set(RUNS)


@pytest.mark.parametrize("name", RUNS)
def test_a_stored_run_plays_as_it_did(name, stored):
    facts = facts_of(name, stored)
    game = facts["arguments"].split()[0]
    check_play(game, f"run:sims=0,path={stored / name}", facts)
    if name == "td":
        check_search_for_the_best_move(game, stored / name, facts["searching"])
    elif name == "alphazero-expert":
        check_first_simulation(game, stored / name, facts)
    elif "searching" in facts:
        check_play(game, stored / name, facts["searching"])


@pytest.mark.parametrize("name", ["alphazero", "kr-dl-uct", "alphazero-expert"])
def test_the_elo_that_self_play_logged_has_its_own_name(name, stored):
    last = json.loads((stored / name / "metrics.jsonl").read_text().splitlines()[-1])
    last["chained_elo"] = last.pop("elo")
    assert open_run(stored / name).metrics == last


@pytest.mark.usefixtures("quick_reports", "few_random_starts")
@pytest.mark.parametrize("name", RUNS)
def test_a_stored_run_resumes_with_only_a_longer_budget(name, stored, tmp_path, monkeypatch):
    monkeypatch.chdir(stored)  # where the file of the warm start is
    folder = shutil.copytree(stored / name, tmp_path / name)
    main(["train", "--out", str(folder), "--iterations", "3"])

    assert open_run(folder).rows[:-1] == open_run(stored / name).rows
    assert open_run(folder).metrics["iteration"] == 3
    settings = read_description(stored / name)["settings"] | {"iterations": 3, "minutes": 525600}
    assert json.loads((folder / "run.json").read_text())["settings"] == settings
    assert Weights.load(folder).sims == Weights.load(stored / name).sims
    assert kept_iterations(folder) == WITH_HISTORY.get(name, [])
    for file in (folder / "history").glob("[012].*"):
        assert file.read_bytes() == (stored / name / "history" / file.name).read_bytes()


@pytest.mark.usefixtures("quick_reports", "few_random_starts")
@pytest.mark.parametrize("name", ["ppo-resnet", "alphazero-duel-ownership", "kr-dl-uct-planes", "alphazero-expert"])
def test_a_stored_run_resumes_with_its_first_command_whatever_its_preset_says_today(name, stored, tmp_path):
    folder = shutil.copytree(stored / name, tmp_path / name)
    arguments = facts_of(name, stored)["arguments"].replace("--iterations 2", "--iterations 3")
    main(["train", *arguments.split(), "--out", str(folder)])
    assert open_run(folder).metrics["iteration"] == 3


@pytest.mark.parametrize("file", ["duel.zip", "duel.onnx", "gomoku.zip", "curling.zip", "curling.onnx", "wrapped.zip"])
def test_a_stored_model_plays_as_it_did(file, stored):
    facts = json.loads((stored / "models-7d04305.json").read_text())[file]
    kind = "onnx" if file.endswith(".onnx") else "sb3"
    check_play(facts["game"], f"{kind}:path={stored / file}", facts)


def test_a_stored_gymnasium_spec_makes_the_same_env(stored):
    facts = json.loads((stored / "spec-7d04305.json").read_text())
    env = gymnasium.make(EnvSpec.from_json(facts["spec"]))
    observation, info = env.reset(seed=5)
    for _ in range(3):
        observation, _, _, _, info = env.step(info["action_mask"].argmax())
    assert observation.tolist() == facts["observation"]


def test_stored_records_replay(stored):
    records = read_records(stored / "games.jsonl")
    assert [each.game.partition(":")[0] for each in records] == ["tictactoe", "reversi", "gomoku", "duel", "curling"]
    assert all(each.ending != "none" for each in records)


@pytest.mark.parametrize(("name", "count"), [("games-5238517.jsonl", 5), ("games-7d04305.jsonl", 6)])
def test_stored_records_of_every_kind_replay_whole(name, count, stored):
    """From a position, forfeited, unfinished, with options, and from a curling server's log."""
    written = [json.loads(line) for line in (stored / name).read_text().splitlines()]
    assert [json.loads(json.dumps(each.to_json())) for each in read_records(stored / name)] == written
    assert len(written) == count
