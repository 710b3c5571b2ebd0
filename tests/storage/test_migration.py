"""Whatever an earlier release stored comes out in today's shape, with the values that it had."""

import json

import numpy as np
import pytest
import torch

from bonspiel.agents.games.curling.networks import ShotNetwork, ShotNetworkEvaluator
from bonspiel.agents.games.curling.win_probability import TALLY
from bonspiel.agents.weights import Weights
from bonspiel.envs.core import RECIPES, Batch
from bonspiel.envs.curling.entries import ENTRIES, ICE, LAST_SHOT
from bonspiel.storage.arrays import read_arrays
from bonspiel.storage.checkpoint import load_checkpoint
from bonspiel.storage.migration import migrate_game_states, migrate_run, migrate_trainer_state, migrate_weights


def run_json(folder):
    return json.loads((folder / "run.json").read_text())


def trainer_state(folder):
    checkpoint = load_checkpoint(folder / "checkpoint.safetensors")
    return checkpoint["trainer"], json.loads(checkpoint["metrics"].tobytes())


def test_every_stored_run_gets_exactly_todays_settings(stored):
    """So a setting cannot be added or renamed without its step in the migration."""
    runs = [migrate_run(run_json(file.parent)) for file in stored.glob("*/run.json")]
    assert {run["recipe"] for run in runs} == RECIPES.built_in
    for run in runs:
        today = RECIPES[run["recipe"]].defaults.as_json()
        assert run.keys() == {"format", "recipe", "game", "game_version", "preset", "settings", "losses", "digests"}
        assert run["settings"].keys() == today.keys()
        for group in {"network", "search"} & today.keys():
            assert run["settings"][group].keys() == today[group].keys()
        assert migrate_run(run) == run


def test_stored_values_stay_and_later_features_are_off(stored):
    for file in stored.glob("*/run.json"):
        old = run_json(file.parent)
        kept = {name: value for name, value in old["settings"].items() if not name.startswith("drill_")}
        if old["recipe"] == "kr-dl-uct":
            kept["search"] = kept["search"] | {"method": "tree"}
        assert kept.items() <= migrate_run(old)["settings"].items()
    ppo = migrate_run(run_json(stored / "ppo-resnet"))["settings"]
    assert (ppo["both_sides"], ppo["optimiser"], ppo["history"], ppo["init"]) == (0, "adam", 0, "")
    duel = migrate_run(run_json(stored / "alphazero-duel-ownership"))["settings"]
    assert (duel["traps"], duel["game_plies"], duel["opening_candidates"]) == (0, 0, 1)


def test_drills_become_exploring_starts_only_in_ppo(stored):
    settings = migrate_run(run_json(stored / "ppo-exploring"))["settings"]
    assert [settings[f"exploring_{part}"] for part in ("starts", "plies", "undecided", "moves")] == [0.5, 9, 2, 6]
    assert migrate_run({"recipe": "mine", "settings": {"drill_share": 1}})["settings"]["drill_share"] == 1


def test_weights_gain_the_later_styles_of_play_switched_off(stored):
    old = Weights.load(stored / "alphazero")
    assert (old.sims, old.tactics, old.traps, old.expert, old.prove) == (16, True, 0, False, False)
    _, facts = read_arrays(stored / "alphazero-expert" / "agent.safetensors")
    assert migrate_weights(facts) == facts | {"pvs": False}


def test_curlings_one_distribution_of_ends_serves_for_every_situation(stored):
    arrays, _ = read_arrays(stored / "kr-dl-uct" / "agent.safetensors")
    tally = Weights.load(stored / "kr-dl-uct").arrays["played_ends"]
    assert tally.shape == TALLY
    assert (tally == arrays["played_ends"]).all()


def test_curlings_network_gains_a_calibration_that_changes_nothing(stored):
    evaluator = ShotNetworkEvaluator(ShotNetwork.from_weights(Weights.load(stored / "kr-dl-uct")))
    games = Batch(evaluator.game)
    asked = games.states, games.choice, games.rows
    assert (evaluator.judge().scores(*asked) == evaluator.scores(*asked)).all()


def test_curlings_games_under_way_gain_entries_before_their_last_shot(stored):
    old = trainer_state(stored / "ppo-curling")[0]["games"][0]
    new = migrate_game_states(old, ENTRIES)
    assert np.array_equal(np.delete(new, range(ICE, LAST_SHOT), axis=1), old, equal_nan=True)
    assert not new[:, ICE:LAST_SHOT].any()


@pytest.mark.parametrize(("counted", "frames"), [((), 0), ((-1,), 0), ((70,), 70)])
def test_monte_carlo_counts_frames_from_where_it_can(counted, frames):
    assert migrate_trainer_state("monte-carlo", ("a", "b", "c", *counted), []) == ("a", "b", "c", frames)


def test_self_play_frames_are_recovered_exactly(stored):
    state, rows = trainer_state(stored / "alphazero-expert")
    assert state["counters"].pop("frames") == 307
    assert migrate_trainer_state("alphazero", state, rows)["counters"]["frames"] == 307
    state, rows = trainer_state(stored / "kr-dl-uct")
    assert 0 < migrate_trainer_state("kr-dl-uct", state, rows)["counters"]["frames"] == len(state["buffer"][1][0])


def test_a_checkpoint_keeps_its_torch_generator_or_gains_one(stored):
    state, rows = trainer_state(stored / "alphazero-expert")
    assert migrate_trainer_state("alphazero", state, rows)["torch_generator"] is state["torch_generator"]
    gained = migrate_trainer_state("alphazero", *trainer_state(stored / "alphazero"))["torch_generator"]
    assert torch.equal(torch.Generator().set_state(gained).get_state(), gained)
