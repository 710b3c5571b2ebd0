"""From rules alone to an engine, by each recipe's defaults."""

import connect_four  # noqa: F401  (registers the game)
import numpy as np
import pytest
from breakthrough import Breakthrough
from helpers import random_games, same_weights
from pig import Pig
from pig_policy import best_pig_moves

from bonspiel.agents import make_agent
from bonspiel.arena import analyse, match
from bonspiel.cli import main
from bonspiel.envs import InputError, make_game
from bonspiel.recipes import train
from bonspiel.recipes.run.trainer import preset_for
from bonspiel.testing import check_game

pytestmark = [pytest.mark.filterwarnings("ignore::UserWarning"), pytest.mark.usefixtures("quick_reports")]
_BARE = dict(quiet=True, yardsticks=(), evaluation_games=2, history=0, workers=1)


@pytest.mark.slow
@pytest.mark.parametrize("game", [Breakthrough(), Pig()])
def test_the_examples_keep_the_contract(game):
    check_game(game)


@pytest.fixture(scope="module")
def engine(tmp_path_factory):
    folder = tmp_path_factory.mktemp("engine")
    train("breakthrough", "td", out=folder, iterations=40, games=512, **_BARE)
    return folder


@pytest.mark.slow
@pytest.mark.xdist_group("engine")
def test_td_makes_an_engine_from_rules_alone(engine):
    assert match("breakthrough", f"run:sims=300,path={engine}", "alphabeta:depth=4", games=100).score > 0.85


@pytest.mark.slow
@pytest.mark.xdist_group("engine")
def test_its_run_is_an_expert_an_analyst_and_a_teacher(engine, tmp_path):
    spec = f"expert:nodes=300,path={engine}"
    assert type(make_agent(spec, "breakthrough")) is type(make_agent(engine, "breakthrough"))
    verdict = next(analyse("breakthrough", spec, moves="a2f f5f a3f f4f a4r e5f"))
    assert (verdict.best[:2], verdict.value, verdict.plies) == ("b5", 1, 1)
    train("breakthrough", "alphazero", out=tmp_path, teacher=spec, teacher_games=300, iterations=2, **_BARE)
    assert match("breakthrough", f"run:sims=0,path={tmp_path}", "random", games=100).score > 0.9


@pytest.mark.slow
@pytest.mark.xdist_group("engine")
def test_its_network_is_exported(engine, tmp_path):
    main(["export", "breakthrough", str(engine), str(tmp_path / "engine.onnx")])
    games = random_games("breakthrough", 20, 6)
    specs = f"onnx:path={tmp_path / 'engine.onnx'}", f"run:sims=0,path={engine}"
    exported, own = (make_agent(spec, "breakthrough").act(games, games.rows) for spec in specs)
    assert np.array_equal(exported, own)


@pytest.mark.slow
@pytest.mark.parametrize("game", ["connect4", "pig:goal=10"])
@pytest.mark.parametrize("recipe", ["td", "alphazero"])
def test_a_stopped_run_resumes_exactly(game, recipe, tmp_path):
    options = dict(preset="smoke", iterations=3, **_BARE)
    train(game, recipe, out=tmp_path / "whole", **options)
    train(game, recipe, out=tmp_path / "parts", callbacks=lambda each: each.stop(), **options)
    train(game, recipe, out=tmp_path / "parts", **options)
    assert same_weights(tmp_path / "whole", tmp_path / "parts")


@pytest.mark.slow
def test_the_best_play_of_pig_is_the_published_one():
    """Neller and Presser: in Pig to 100, hold at 21 in the first turn."""
    assert np.flatnonzero(best_pig_moves(100)[0, 0])[0] == 21


@pytest.mark.slow
@pytest.mark.parametrize(
    ("recipe", "settings"),
    [("td", dict(iterations=10)), ("alphazero", dict(iterations=10)), ("ppo", dict(iterations=20))],
)
def test_every_recipe_learns_a_game_with_luck(recipe, settings, tmp_path):
    best_moves = best_pig_moves(50)

    def optimal_play(observation, mask):
        return best_moves[tuple(observation.ravel())]

    train("pig", recipe, out=tmp_path, **_BARE, **settings)
    # Never holding scores about 0.25, and random play 0.1.
    assert match("pig", f"run:sims=0,path={tmp_path}", optimal_play, games=2000).score > 0.4


def test_tuples_are_refused_in_a_game_with_luck(tmp_path):
    with pytest.raises(InputError, match="cannot average over luck"):
        train("pig", "td", out=tmp_path, evaluator="tuples")


def test_defaults_follow_the_size_of_the_game():
    narrow, wide = (preset_for("alphazero", "quick", make_game(each)) for each in ("connect4", "breakthrough:size=10"))
    assert narrow.search.simulations < wide.search.simulations
    assert narrow.games > wide.games
