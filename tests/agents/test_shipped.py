"""The agents that come with the package, and the three levels."""

import numpy as np
import pytest
from helpers import BOARD_GAMES, ROOT, random_games, run_python

from bonspiel.agents import Weights, make_agent
from bonspiel.agents.trained import stored_weights
from bonspiel.arena import exam, match
from bonspiel.envs import RESULT, InputError, make_game
from bonspiel.envs.core import game_spec


def test_each_is_small_and_has_a_card():
    files = list((ROOT / "agents" / "pretrained").glob("*.safetensors"))
    curling = "curling", "curling-fcv1", "curling-doubles", "curling-doubles-fcv1"
    assert {file.stem for file in files} == {*BOARD_GAMES, *curling, "reversi-expert", "gomoku-expert"}
    for file in files:
        assert file.stat().st_size <= (8_000_000 if file.stem.endswith("expert") else 3_000_000)
        assert f"bonspiel train {game_spec(Weights.load(file).game)} " in file.with_suffix(".md").read_text()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("game", "depth", "least_score"),
    [("reversi", 2, 0.9), ("gomoku", 2, 0.7), ("gomoku:size=15,exact=true", 2, 0.8), ("duel", 4, 0.9)],
)
def test_a_short_search_beats_alpha_beta(game, depth, least_score):
    """Many games on Gomoku's small board are drawn. With the sign of its value flipped, it scores 0.53 there."""
    assert match(game, "pretrained:sims=50", f"alphabeta:depth={depth}", games=100).score > least_score


@pytest.mark.slow
@pytest.mark.parametrize("physics", ["dc1", "fcv1"])
def test_a_short_search_beats_rules_on_either_ice(physics):
    assert match(f"curling:ends=2,physics={physics}", "pretrained:sims=50", "rules", games=40).score > 0.65


@pytest.mark.parametrize("physics", ["dc1", "fcv1"])
def test_each_ice_has_a_network_that_was_trained_on_it(physics):
    assert stored_weights(game := make_game(f"curling:physics={physics}"), "pretrained").game == game


def test_tictactoe_cannot_be_beaten():
    assert exam("tictactoe", "pretrained").beatable is False


def test_the_duel_agent_takes_every_win_in_one():
    games = random_games("duel", 200, 3)
    wins = np.flatnonzero(make_agent("alphabeta:depth=1", "duel").search(games, games.rows)[1] > 0)
    assert len(wins) > 20
    movers = games.movers(wins)
    games.play(wins, make_agent("pretrained", "duel").act(games, wins))
    assert (games.states[wins, RESULT] == 1 - 2 * movers).all()


@pytest.mark.slow
def test_loading_them_does_not_import_torchs_compiler():
    load = "[bonspiel.agents.make_agent('pretrained', game) for game in bonspiel.envs.game_names()]"
    run_python("-c", f"import sys, bonspiel; {load}; assert 'torch._dynamo' not in sys.modules")


def test_weights_for_another_board_are_refused():
    with pytest.raises(InputError, match="does not play reversi:size=6"):
        match("reversi:size=6", "pretrained", "random")


@pytest.mark.slow
@pytest.mark.parametrize("game", [*BOARD_GAMES, "curling:ends=1"])
def test_each_level_beats_the_one_below(game):
    games = 200 if game in ("tictactoe", "duel") else 6
    assert match(game, "medium", "easy", games=max(games, 40)).score > 0.65
    assert match(game, "hard", "medium", games=games).score > 0.65
