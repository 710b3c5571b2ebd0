"""Games that users add, or derive from ours."""

import io
from typing import Annotated, NamedTuple

import gymnasium
import numpy as np
import pettingzoo
import pytest
from connect_four.rules import ConnectFour
from fastapi.testclient import TestClient
from helpers import tactics

import bonspiel
from bonspiel.agents import make_agent
from bonspiel.catalogue import catalogue
from bonspiel.envs import HEADER, InputError, Range, game_spec, gomoku, make_game, reversi
from bonspiel.envs.core import Batch, replayed
from bonspiel.recipes.run.trainer import preset_for
from bonspiel.testing import check_game
from bonspiel.web.roster import Roster
from bonspiel.web.server import make_app

pytestmark = [pytest.mark.filterwarnings("ignore::UserWarning"), pytest.mark.usefixtures("quick_reports")]
# The games here are classes of the module, since the kernels of a local class would be compiled in every run.


@pytest.mark.slow
def test_a_users_game_gets_envs_and_agents():
    check_game("connect4:columns=5")
    assert pettingzoo.make("aec", "bonspiel/connect4-v0", columns=5).action_space("player_0").n == 5
    assert gymnasium.make_vec("bonspiel/ConnectFour-v0", num_envs=3).reset(seed=0)[0].shape == (3, 6, 7, 2)
    assert next(bonspiel.arena.analyse("connect4", "mcts", moves="a b a b a b")).best == "a"
    assert bonspiel.arena.match("connect4", "alphabeta", "random", games=20).score > 0.8
    with pytest.raises(InputError, match="built-in"):
        bonspiel.register_game("reversi", ConnectFour)


class Bare(ConnectFour):
    """With no heuristic, and as a subclass with no levels and no presets."""

    def evaluate(self, state):
        return 0


@pytest.mark.slow
@pytest.mark.parametrize(
    ("recipe", "settings"),
    [
        ("ppo", {"iterations": 60, "epochs": 2, "opponent": "alphabeta:depth=1"}),
        ("alphazero", {"iterations": 30, "games": 128, "tactics": False, "reuse": 4}),
    ],
)
def test_a_recipe_learns_a_users_game(recipe, settings, tmp_path, passing_registrations):
    bonspiel.register_game("bare", Bare)
    game, network = "bare:rows=5,columns=5", {"kind": "mlp", "width": 128, "depth": 2}
    unmeasured = dict(yardsticks=(), history=0, evaluation_games=2)
    bonspiel.recipes.train(game, recipe, out=tmp_path, quiet=True, workers=1, network=network, **unmeasured, **settings)
    result = bonspiel.arena.match(game, f"run:sims=0,path={tmp_path}", "alphabeta:depth=2", games=400)
    assert result.score > 0.3  # over three seeds, untrained networks score up to 0.12 and these 0.41 to 0.51


@pytest.mark.slow
@pytest.mark.parametrize("recipe", ["ppo", "alphazero"])
def test_a_recipes_default_network_fits_a_users_game(recipe, tmp_path, passing_registrations):
    bonspiel.register_game("bare", Bare)
    bonspiel.recipes.train("bare", recipe, preset="smoke", out=tmp_path, yardsticks=(), history=0, quiet=True)
    assert bonspiel.arena.match("bare", tmp_path, "random", games=4).forfeits == 0


class Forgetful(ConnectFour):
    def observe(self, state, player, observation):
        observation[0, 0, 0] = 1


class Misspelt(ConnectFour):
    def parse_move(self, move):
        return self.columns - 1 - super().parse_move(move)


class Unnamed(ConnectFour):
    own_endings = bonspiel.envs.Ending


def test_the_contract_check_names_a_users_mistakes():
    for broken, fault in ((Forgetful(), "unwritten"), (Misspelt(), "parse_move"), (Unnamed(), "own_endings")):
        with pytest.raises(AssertionError, match=fault):
            check_game(broken)


def masks_of(games):
    return games.observe(games.rows, games.movers(games.rows))[1]


@pytest.mark.slow
def test_methods_and_options_may_have_the_names_of_another_games():
    """This class is local on purpose: the names can clash only while it is compiled."""

    class Options(NamedTuple):
        rows: int = 6
        columns: int = 7
        settle: int = 2  # a method of Reversi's

    class Clashing(ConnectFour, Options):
        __new__ = Options.__new__
        _fields = Options._fields

        def discs(self, state):  # Reversi's takes a player too
            return state[HEADER:].sum()

        def is_legal(self, state, action):
            return action >= self.discs(state) + self.settle

    assert masks_of(Batch(reversi.Reversi())).sum() == 4
    assert masks_of(Batch(Clashing())).tolist() == [[0, 0, 1, 1, 1, 1, 1]]


class Sizes(NamedTuple):
    rows: Annotated[int, Range(4, 10)]
    columns: Annotated[int, Range(4, 10)] = 7


class Tall(Sizes, ConnectFour):
    """Its rows have no default."""


def test_an_option_may_have_no_default(passing_registrations):
    bonspiel.register_game("tall", Tall)
    assert game_spec(make_game("tall", rows=5)) == "tall:rows=5"
    with pytest.raises(InputError, match="tall needs the option rows"):
        make_game("tall")
    assert bonspiel.arena.match("tall:rows=5", "random", "random", games=1).records[0].replay().game.rows == 5
    assert next(entry for entry in catalogue() if entry["game"] == "tall")["options"]["rows"]["default"] is None
    page = TestClient(make_app(Roster([])), base_url="http://127.0.0.1")
    assert page.get("/api/games").json()["games"]["tall"]["first_options"] == "rows=4"


class Gomoku(gomoku.Gomoku):
    """The first column is out of bounds."""

    def is_legal(self, state, action):
        return action % self.size != 0 and state[HEADER + 1 + action] == 0


def test_a_class_with_a_built_in_games_name_takes_nothing_over(passing_registrations):
    with pytest.raises(InputError, match="unknown game"):  # and not the built-in one, under whose rules it would replay
        make_game(game_spec(Gomoku()))
    with pytest.warns(UserWarning, match="bonspiel/Gomoku-v0 is another game"):
        bonspiel.register_game("fenced", Gomoku)
    assert type(gymnasium.make("bonspiel/Gomoku-v0").unwrapped.game) is gomoku.Gomoku
    assert type(gymnasium.make("bonspiel/fenced-v0").unwrapped.game) is Gomoku


@pytest.mark.slow
@pytest.mark.parametrize("moves", ["b1 f1 c1 j10 d1 j8 e1 j6", "b1 f1 c1 j10 d1 j8 e1"], ids=["win", "block"])
def test_tactics_keep_to_a_subclasss_own_legal_moves(moves):
    games = replayed(Gomoku(), moves=moves)  # five in a row would need a1
    masks = masks_of(games)
    assert tactics(games, masks).tolist() == [0]
    assert (masks == masks_of(games)).all()


class Renamed(gomoku.Gomoku):
    side_names = ("Slate", "Shell")


class Quiet(reversi.Reversi):
    def evaluate(self, state):
        return 0


def test_a_subclass_that_keeps_the_rules_keeps_the_tactics_and_the_solver():
    games = replayed(Renamed(), moves="d4 j10 e4 j8 f4 j6")
    assert tactics(games, masks_of(games)).tolist() == [3]
    assert make_agent("perfect", Quiet(4)).name == "perfect"


class NoD3(reversi.Reversi):
    def is_legal(self, state, action):
        return action in (26, 37, 44)


def test_fast_masks_and_solvers_are_not_inherited_with_other_rules():
    games = Batch(NoD3(), 50)
    assert set(np.flatnonzero(masks_of(games)[0])) == set(games.random_actions(games.rows)) == {26, 37, 44}
    with pytest.raises(InputError, match="perfect does not play"):
        make_agent("perfect", NoD3())


def test_a_subclass_inherits_formats_and_protocols_but_no_levels_or_presets():
    replies = io.StringIO()
    bonspiel.arena.serve(Quiet(), "random", commands=["name"], replies=replies)
    assert replies.getvalue() == "= Bonspiel\n\n"
    assert [make_agent("hard", game).player.name for game in ("reversi", Quiet())] == [
        "expert",
        "mcts:playouts=5000",
    ]
    assert [preset_for("alphazero", "quick", game).network.kind for game in (reversi.Reversi(), Quiet())] == [
        "symmetric",
        "nnue",
    ]
