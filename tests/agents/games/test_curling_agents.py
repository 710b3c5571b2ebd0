"""Kernel-regression search, the winning-rate table, and the recipes that train curling."""

import json
import math

import numpy as np
import pytest
import torch
from helpers import DATA, random_games, same_weights

from bonspiel.agents import make_agent
from bonspiel.agents.games.curling import tree
from bonspiel.agents.games.curling.candidates import all_aims, grid_candidates, stone_candidates
from bonspiel.agents.games.curling.evaluator import KernelSettings
from bonspiel.agents.games.curling.heat_map import heat_map
from bonspiel.agents.games.curling.networks import ShotArchitecture, ShotNetwork, network_agent
from bonspiel.agents.games.curling.played_ends import PLAYED_ENDS
from bonspiel.agents.games.curling.rollouts import Rollouts
from bonspiel.agents.games.curling.search import grow
from bonspiel.agents.games.curling.win_probability import END_SCORES, WinProbabilities
from bonspiel.arena import match, replay
from bonspiel.cli import main
from bonspiel.envs import InputError, make_game
from bonspiel.envs.core import Batch
from bonspiel.envs.curling.entries import lead_of, sheet_of
from bonspiel.envs.curling.sheet import DC1, to_official
from bonspiel.recipes import train
from bonspiel.recipes.games.curling.self_play import recorded_samples


def last_stone(game, own, theirs, lead=0, end=0):
    """Player 1 is about to throw the hammer. Stones are in metres right of and beyond the tee."""
    stones = [None] * 16
    for first, team in enumerate((theirs, own)):
        stones[first : 2 * len(team) : 2] = [to_official(DC1, point).tolist() for point in team]
    return game.parse_position({"stones": stones, "shot": 15, "end": end, "score": [max(-lead, 0), max(lead, 0)]})


def points_with_noise(game, state, spec, searches=12):
    """What the hammer scores when each of an agent's choices is thrown many times."""
    games = Batch.holding(game, np.tile(state, (searches, 1)))
    actions = make_agent(spec, game).act(games, games.rows).repeat(100, axis=0)
    thrown = Batch.holding(game, np.tile(state, (len(actions), 1)), seed=1000)
    thrown.play(thrown.rows, actions)
    return np.array([lead_of(after, 1) - lead_of(state, 1) for after in thrown.states])


def test_the_formulas_on_paper():
    """a has the values 1 and 1. b is one deviation away, with -1, and c has the other spin, with 0.2."""
    game, rules = make_game("curling"), tree.Selection(4, 1, 1.0, 1.0, 1, 1.0, True)
    trees = tree.new_trees(game.start()[None], END_SCORES[None] / 5, np.zeros((1, 1), np.uint64), 3, 1)
    nodes = trees.nodes.view(np.recarray)[0]
    nodes.child[0], nodes.sibling[1:], nodes.bearing[1:], nodes.spin[1:] = 1, (2, 3, 0), (0, 1, 0), (1, 1, -1)
    for node, score in ((1, 5), (1, 5), (2, -5), (3, 1)):
        tree._begin_visit(nodes, node, rules)
        tree.back_up(game, trees, rules, np.array([[0, node]]), np.float32(score == END_SCORES)[None])
    k = math.exp(-0.5)
    assert nodes.density[1:] == pytest.approx([2 + k, 1 + 2 * k, 1])
    assert nodes.smoothed[1:] / nodes.evidence[1:] == pytest.approx([(2 - k) / (2 + k), (2 * k - 1) / (1 + 2 * k), 0.2])
    # Values 0.535, 0.096 and 0.2, and sqrt(log(5.82) / W) of 0.822, 0.892 and 1.327: c overtakes a at C = 0.662.
    assert [tree.select(nodes, 0, 1, exploration) for exploration in (0, 0.65, 0.67)] == [1, 1, 3]
    assert tree.select(nodes, 0, -1, 0) == 2


@pytest.mark.slow
@pytest.mark.parametrize("leaves", [1, 5])
def test_a_grown_tree_keeps_the_studys_sums_and_widens_by_its_rule(leaves):
    games = random_games("curling", 1, 9)
    settings = KernelSettings(150, 4, 2, widening=1, depth=3, leaves_per_step=leaves)
    nodes = grow(games.game, Rollouts(games.game), settings, games.states, games.choice)[0].nodes[0]
    children = nodes[nodes["parent"] == 0]
    aims = children["bearing"] + 1j * children["weight"]
    kernel = np.exp(-(abs(aims - aims[:, None]) ** 2) / 2) * (children["spin"] == children["spin"][:, None])
    assert children["density"] == pytest.approx(kernel @ children["visits"], abs=0.03)
    assert children["smoothed"] == pytest.approx(kernel @ children["total"], abs=0.1)
    assert children["visits"].sum() == 150
    assert len(children) == math.ceil(math.sqrt(150))
    newest = np.arange(len(children))[:, None] > np.arange(len(children))
    assert ((kernel * newest).max(axis=1)[4:] > math.exp(-2.01)).all()


def test_the_last_stones_search_stops_when_its_time_is_up():
    game = make_game("curling")
    games = Batch.holding(game, last_stone(game, own=[(0.3, 0.3)], theirs=[(0.1, -0.2)])[None])
    settings = KernelSettings(500)
    late, unhurried = (
        grow(game, Rollouts(game), settings, games.states, games.choice, deadline)[0].nodes[0, 0]["walks"]
        for deadline in (-math.inf, math.inf)
    )
    assert 0 < late < 50
    assert unhurried == 500


def test_it_prefers_a_safe_shot_to_one_that_works_only_without_noise():
    """A draw to the four-foot ring is a sure point. A thin double would make three, but a miss gives a steal."""
    game = make_game("curling:ends=1,reward=points")
    state = last_stone(game, own=[(-1.7, 0.3), (-1.5, 0.9)], theirs=[(0.55, -0.6), (-0.85, 0.0)])
    safe, greedy = (points_with_noise(game, state, f"kr-uct:sims=1500,kernel={kernel}") for kernel in (True, False))
    assert (safe > 0).mean() > 0.85
    assert safe.mean() > greedy.mean() + 0.2


def test_it_gambles_when_behind_and_plays_safe_when_ahead():
    game = make_game("curling")
    sheet = {"own": [(-1.7, 0.3), (-1.5, 0.9)], "theirs": [(0.75, -0.5), (1.2, 0.3)], "end": 7}
    behind, ahead = (
        points_with_noise(game, last_stone(game, lead=lead, **sheet), "kr-uct:sims=1000") for lead in (-2, 1)
    )
    assert (behind >= 2).mean() > 0.1 > (ahead >= 2).mean()
    assert (ahead < 0).mean() < 0.1 < (behind < 0).mean()


@pytest.mark.parametrize("extra_ends", [False, True])
def test_win_probabilities_agree_with_games_of_dice(extra_ends):
    game, rng = make_game("curling", ends=4, extra_ends=extra_ends), np.random.default_rng(0)
    probabilities = WinProbabilities(game, PLAYED_ENDS).by_score(
        game.parse_position({"end": 1, "score": [1, 0], "hammer": 0})[None]
    )
    for score in (-2, 0, 1):  # for player 1, who throws first
        lead, throws_first = np.full(50_000, score - 1), np.full(50_000, 1 if score >= 0 else -1)
        for end in range(2, 30 if extra_ends else 4):
            points = (
                throws_first
                * rng.choice(END_SCORES, len(lead), p=PLAYED_ENDS / PLAYED_ENDS.sum())
                * ((end < 4) | (lead == 0))
            )
            lead, throws_first = lead + points, np.where(points, np.sign(points), throws_first)
        assert probabilities[0, score + 8] == pytest.approx((np.sign(lead).mean() + 1) / 2, abs=0.01)


@pytest.mark.parametrize("make_candidates", [stone_candidates, grid_candidates])
def test_a_mirrored_sheet_has_mirrored_candidates(make_candidates):
    games, candidates = random_games("curling", 6, 13), make_candidates(DC1)
    mirrored = games.states.copy()
    sheet_of(mirrored)[..., 0] *= -1
    (aims, spins), (other_aims, other_spins) = (
        all_aims(games.game, candidates, states) for states in (games.states, mirrored)
    )
    assert np.allclose(other_aims[:, candidates.mirrored], -aims.conj(), atol=1e-3)
    assert (other_spins[:, candidates.mirrored] == -spins).all()


@pytest.mark.slow
@pytest.mark.parametrize("physics", ["dc1", "fcv1"])
def test_kr_uct_beats_rules_with_any_number_of_workers(physics):
    sides = f"curling:ends=1,physics={physics}", "kr-uct:sims=40", "rules"
    divided = match(*sides, games=40, workers=2)
    assert divided.score > 0.6
    assert match(*sides, games=10, workers=1).records == divided.records[:10]


def test_analysis_draws_where_the_good_shots_are(tmp_path, capsys):
    game = make_game("curling:ends=1")
    state = last_stone(game, own=[], theirs=[(0.9, 0.3)])
    heat = heat_map(Rollouts(game), state)
    assert heat.draws[abs(heat.along).argmin(), abs(heat.across).argmin()] > 0.95
    assert heat.draws[0].max() < 0.01
    assert abs(heat.across[heat.hits.argmax()] - 0.9) < 0.2
    position = json.dumps(game.format_position(state))
    main(
        [
            "analyse",
            "curling:ends=1",
            "--agent",
            "kr-uct",
            "--position",
            position,
            "--heat-map",
            f"{tmp_path}/heat.png",
            "--json",
        ]
    )
    verdict = json.loads(capsys.readouterr().out)
    assert verdict["scores"][8 + 1] > 0.9 < verdict["value"]
    assert (tmp_path / "heat.png").stat().st_size > 10_000


@pytest.mark.slow
@pytest.mark.usefixtures("quick_reports")
@pytest.mark.parametrize("method", ["tree", "halving"])
def test_kr_dl_uct_learns(method, tmp_path):
    search = KernelSettings(24, 8, method=method)
    settings = dict(iterations=5, supervised_iterations=2, games=32, teacher_sims=8, search=search, workers=1)
    small = dict(network=ShotArchitecture("stones", 64, 1), yardsticks=(), evaluation_games=2, batch_size=128)
    train("curling:ends=1", "kr-dl-uct", out=tmp_path, quiet=True, history=0, **settings, **small)
    assert match("curling:ends=1", f"run:sims=0,path={tmp_path}", "random", games=2000).score > 0.9
    game = make_game("curling:ends=1")
    torch.manual_seed(0)
    untrained = network_agent(ShotNetwork(game, small["network"]), 16)
    assert match(game, f"run:sims=16,path={tmp_path}", untrained).score > 0.62  # seeds give 0.7 to 0.8


@pytest.mark.slow
@pytest.mark.usefixtures("quick_reports")
@pytest.mark.parametrize("recipe", ["kr-dl-uct", "ppo"])
def test_stop_and_resume_equals_an_unbroken_run(recipe, tmp_path):
    settings = dict(preset="smoke", quiet=True, iterations=3, workers=1, yardsticks=(), evaluation_games=2)
    train("curling:ends=1", recipe, out=tmp_path / "whole", **settings)
    assert train("curling:ends=1", recipe, out=tmp_path / "broken", minutes=0, **settings).metrics["iteration"] == 1
    train("curling:ends=1", recipe, out=tmp_path / "broken", **settings)
    assert same_weights(tmp_path / "whole", tmp_path / "broken")


@pytest.mark.slow
@pytest.mark.usefixtures("quick_reports")
def test_the_studys_network_learns_from_a_log(tmp_path):
    settings = dict(
        warm_start=(str(DATA / "game_fcv1_rulebased.dcl2"),), iterations=4, batch_size=16, reuse=2, yardsticks=()
    )
    train(
        "curling:physics=fcv1,ends=1,extra_ends=false",
        "kr-dl-uct",
        preset="paper",
        out=tmp_path,
        quiet=True,
        history=0,
        evaluation_games=2,
        network=ShotArchitecture("planes", 8, 1),
        **settings,
    )
    losses = [json.loads(line)["loss/value"] for line in (tmp_path / "metrics.jsonl").read_text().splitlines()]
    assert losses[-1] < 0.8 * losses[0]


def test_a_recorded_shot_teaches_the_nearest_candidate():
    (logged,) = replay(DATA / "game_fcv1_rulebased.dcl2")
    candidates = stone_candidates(logged.game.ice())
    (samples,) = recorded_samples(logged.game, candidates, [logged])
    assert candidates.fixed[samples.shots[0, 0]] == pytest.approx([0, 0, 1])  # the first stone is a draw to the tee
    assert END_SCORES[samples.scores.argmax(axis=1)].tolist() == [-1, 1] * 8 + [0] * 16


@pytest.mark.slow
@pytest.mark.usefixtures("quick_reports")
@pytest.mark.parametrize("grid", [False, True])
def test_ppo_learns_to_beat_random_play(grid, tmp_path):
    settings = dict(
        grid=grid, iterations=8, envs=128, steps=16, batch_size=256, opponent="random", yardsticks=(), workers=1
    )
    train("curling:ends=1", "ppo", out=tmp_path, quiet=True, history=0, **settings)
    assert match("curling:ends=1", tmp_path, "random").score > 0.8
    with pytest.raises(InputError, match="no sims"):
        make_agent(f"run:sims=5,path={tmp_path}", "curling")
