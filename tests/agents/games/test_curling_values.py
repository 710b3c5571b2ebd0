"""The search of trained agents, win probabilities by situation, and what an analysis reports."""

import json
from types import SimpleNamespace

import numpy as np
import pytest
from helpers import DATA

from bonspiel.agents import make_agent
from bonspiel.agents.games.curling import halving
from bonspiel.agents.games.curling.played_ends import PLAYED_ENDS
from bonspiel.agents.games.curling.win_probability import END_SCORES, TALLY, WinProbabilities
from bonspiel.arena import analyse, match, replay
from bonspiel.cli import main
from bonspiel.envs import InputError, initial_state, make_game
from bonspiel.envs.core import Batch
from bonspiel.envs.curling import PLACEMENTS, sample_throws
from bonspiel.recipes import train
from bonspiel.recipes.games.curling.self_play import recorded_samples

LAST_STONE = {"stones": [[2.575, 4.98], [1.875, 4.68], [2.5, 8.0], [3.175, 4.4]] + [None] * 12}
LAST_STONE |= {"shot": 15, "end": 7, "score": [5, 4]}
"""One behind in the last end. A dense search finds shots that win 69%, with a draw as half."""


def true_chance(action, game="curling"):
    (points,) = sample_throws(initial_state(game, position=LAST_STONE), [action], 10_000, seed=1).scores
    return (1 + np.sign(points - 1).mean()) / 2


@pytest.mark.parametrize(("agent", "least"), [("pretrained", 0.655), ("pretrained:sims=15000", 0.675), ("kr-uct", 0.4)])
def test_a_last_stone_is_reported_at_its_true_worth(agent, least):
    (verdict,) = analyse("curling", agent, position=LAST_STONE)
    chance = true_chance(verdict.best)
    assert chance > least
    assert verdict.win_probability == pytest.approx(chance, abs=0.02)
    assert verdict.value == pytest.approx(2 * verdict.win_probability - 1)
    low, high = verdict.interval
    assert low < verdict.win_probability < high < low + 0.02


@pytest.mark.parametrize("game", ["curling", "curling:line_noise_1=3,weight_noise_1=0.5,ice_curl=0.7,ice_speed=1.02"])
def test_the_searchs_own_estimate_tends_to_the_truth(game):
    games = Batch.holding(make_game(game), initial_state(game, position=LAST_STONE).game_state[None])
    found = make_agent("pretrained:sims=15000", game).search(games, games.rows)
    estimate = found.scores[0] @ (1 + np.sign(-END_SCORES - 1)) / 2
    assert estimate == pytest.approx(true_chance(found.actions[0], game), abs=0.03)


@pytest.mark.slow
def test_kr_ucts_graph_does_not_swing_to_the_thrower():
    games = Batch(make_game("curling:ends=2"), 4)
    games.seed(0)
    agent = make_agent("kr-uct:sims=100", games.game)
    values = []
    for _ in range(16):
        found = [agent.analyse(games, row) for row in games.rows]
        values.append([each.value for each in found])
        games.play(games.rows, np.array([each.best for each in found]))
    # Successive values are for opposite teams, so without a swing they cancel. Its own values add up to 0.4.
    assert np.add(values[1:], values[:-1]).mean() < 0.03


@pytest.mark.parametrize("spec", ["ends=7", "ends=3,extra_ends=true", "ends=3,extra_ends=true,doubles=true"])
def test_the_table_agrees_with_dice_that_depend_on_the_situation(spec):
    game, rng, count = make_game(f"curling:{spec}"), np.random.default_rng(0), 40_000
    tally = rng.dirichlet(PLAYED_ENDS / 100 + 0.3 * (END_SCORES == 0) + 1e-9, TALLY[:-1])
    lead = np.full(count, -1)  # of the team that has the hammer at the start
    has_hammer = np.ones(count, bool)
    for end in range(60 if game.plays_extra_ends() else game.ends):
        sign = np.where(has_hammer, -1, 1)
        shares = tally[0, min(max(game.ends - end - 1, 0), 5), (sign * lead).clip(-4, 4) + 4]
        score = END_SCORES[(shares.cumsum(axis=1) < rng.random((count, 1))).sum(axis=1)]
        lead += sign * score * ((end < game.ends) | (lead == 0))
        has_hammer ^= score <= 0 if game.doubles else score < 0
    expected = (1 + np.sign(lead).mean()) / 2
    assert WinProbabilities(game, tally).before_an_end(game.ends, -1) == pytest.approx(expected, abs=0.01)


def test_a_power_play_that_is_kept_is_worth_its_best_use():
    """The hammer scores one, or two in a power play. So the team with the last hammer wins by two if it has one."""
    tally = np.array([END_SCORES == -1, END_SCORES == -2])[:, None, None]
    game = make_game("curling:doubles=true,ends=2")
    table = WinProbabilities(game, tally)
    for power_plays, after_giving_two in (([True, False], 0.5), ([False, True], 0)):
        state = game.parse_position({"shot": 9, "power_plays": power_plays})
        assert table.by_score(state[None])[0, END_SCORES == -2] == after_giving_two


def test_the_shipped_table_knows_that_teams_play_to_the_score():
    last_ends = make_agent("pretrained", "curling:doubles=true").guide().exportable().played_ends.numpy()[0, 0]
    singles = last_ends[:, END_SCORES == -1].sum(axis=1) / last_ends.sum(axis=1)
    deuces = last_ends[:, END_SCORES == -2].sum(axis=1) / last_ends.sum(axis=1)
    tied, two_behind = 4, 6
    # A single wins a tied last end, and is of no use to a team that is two behind.
    assert singles[two_behind] < singles[tied] - 0.05
    assert deuces[two_behind] > deuces[tied]


def test_analyse_gives_different_shots_and_rates_your_own(capsys):
    position = json.dumps({"red": [[0.6, 0.2]], "stones_left": 1, "end": 7})
    main(["analyse", "curling", "--position", position, "--rate", "out-turn guard, 3 m short", "--json"])
    best, *others, yours = json.loads(capsys.readouterr().out)["shots"]
    assert (best["label"], yours["label"], yours["win_probability"]) == ("best", "yours", 0)
    assert best["win_probability"] > 0.95
    assert 1 <= len(others) == len({each["words"] for each in others})
    assert yours["parts"]["place"] == pytest.approx([0, -3], abs=0.01)
    main(["analyse", "curling", "--position", position, "--rate", "[0, 0, 1]"])
    assert "out-turn draw, on the tee; draw weight" in capsys.readouterr().out.splitlines()[-2]


def test_analyse_takes_a_saved_game_and_a_shots_number():
    log = DATA / "game_fcv1_rulebased.dcl2"
    (logged,) = replay(log)
    (verdict,) = analyse("curling", record=log, shot=19)
    assert verdict.position == logged.game.format_position(logged.states[18])
    assert (verdict.shots[-1].label, verdict.shots[-1].move) == ("played", logged.record.moves[18])


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        ({"record": DATA / "game_fcv1_rulebased.dcl2"}, "go together"),
        ({"record": DATA / "game_fcv1_rulebased.dcl2", "shot": 33}, "from 1 to 32"),
        ({"record": DATA / "game_fcv1_rulebased.dcl2", "shot": 1, "number": 2}, "no game number 2; it has 1"),
        ({"record": DATA / "game_fcv1_rulebased.dcl2", "shot": 1, "moves": "[]"}, "not both"),
        ({"agent": "rules", "rate": [0, 0, 1]}, "rules cannot rate"),
        ({"rate": "[0, 0]"}, "shape"),
    ],
)
def test_what_analyse_refuses(arguments, problem):
    with pytest.raises(InputError, match=problem):
        list(analyse("curling", **arguments))


def test_a_placement_is_analysed_like_a_shot():
    (verdict,) = analyse("curling:doubles=true", "kr-uct", position={"end": 7, "score": [4, 3]}, rate="guard")
    chances = {each.words: each.win_probability for each in verdict.shots}
    assert chances.keys() == PLACEMENTS.keys()
    assert chances["guard"] < chances["house"] - 0.1
    assert verdict.shots[0].words != "guard"


@pytest.mark.parametrize("agent", ["rules", "kr-uct:sims=40", "pretrained:sims=0"])
def test_agents_allow_for_the_ice(agent):
    games = Batch(make_game("curling:noise=0,ice_speed=1.08,ice_curl=1.6,ends=1"), 5)
    games.states[:] = games.game.parse_position({"red": [[1.2, 0]], "stones_left": 1})
    games.seed(0)
    games.play(games.rows, make_agent(agent, games.game).act(games, games.rows))
    assert all(games.game.format_position(state)["score"] == [0, 1] for state in games.states)


@pytest.mark.slow
@pytest.mark.parametrize("game", ["doubles=true", "no_tick=true"])
def test_each_agent_beats_the_last_in_the_new_formats(game):
    assert match(f"curling:ends=2,{game}", "rules", "random", games=40).score > 0.8
    assert match(f"curling:ends=2,{game}", "kr-uct:sims=40", "rules", games=80).score > 0.6


@pytest.mark.slow
@pytest.mark.usefixtures("quick_reports")
@pytest.mark.parametrize("recipe", ["kr-dl-uct", "ppo"])
def test_both_recipes_train_doubles(recipe, tmp_path):
    game = "curling:doubles=true,ends=1"
    train(game, recipe, preset="smoke", out=tmp_path, quiet=True, workers=1, yardsticks=(), evaluation_games=2)
    assert match(game, tmp_path, "random", games=4).forfeits == 0
    with pytest.raises(InputError, match="cannot play curling:ends=1"):
        make_agent(tmp_path, "curling:ends=1")


def test_a_recorded_game_of_doubles_teaches_its_throws_and_not_its_placements():
    replayed = match("curling:doubles=true,ends=2", "rules", "rules", games=2).records[0].replay()
    candidates = make_agent("kr-uct", replayed.game).guide().candidates
    (samples,) = recorded_samples(replayed.game, candidates, [replayed])
    assert samples.states[:, 4].tolist() == list(range(6, 16)) * 2


def test_on_a_short_clock_the_search_draws_fewer_shots_and_still_throws_them_with_noise(monkeypatch):
    """The clock is a count of rated throws, as on a machine that takes a second for each."""
    agent = make_agent("pretrained", "curling")
    rated = []
    scores = agent.evaluator.scores
    monkeypatch.setattr(agent.evaluator, "scores", lambda states, *rest: rated.extend(states) or scores(states, *rest))
    monkeypatch.setattr(halving, "time", SimpleNamespace(monotonic=lambda: len(rated)))
    games = Batch.holding(agent.game, agent.game.start()[None])
    (visits,) = halving.search_by_halving(agent.evaluator, agent.settings, games.states, games.choice, 280).visits
    assert 250 < visits.sum() <= 280
    assert 50 < np.count_nonzero(visits) <= 70
    assert visits[0] > 20
