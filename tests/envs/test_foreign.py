"""Games from OpenSpiel, from PettingZoo and from plain Python."""

import copy
import pickle
import random

import gymnasium
import numpy as np
import pyspiel
import pytest
from pettingzoo.classic import connect_four_v3, rps_v2, tictactoe_v3

import bonspiel
from bonspiel.arena import match, read_records, write_records
from bonspiel.envs import Batch, InputError, from_pettingzoo, from_python, game_spec, initial_state, make_game
from bonspiel.envs.core import RESULT, replayed
from bonspiel.recipes import train
from bonspiel.testing import check_game

pytestmark = [
    pytest.mark.xdist_group("foreign"),
    pytest.mark.filterwarnings("ignore::UserWarning"),
    pytest.mark.usefixtures("passing_registrations", "quick_reports"),
]


class Nim:
    """Take one to three of ten sticks. Whoever takes the last wins, so the first player should leave eight."""

    def __init__(self):
        self.sticks = 10
        self.player = 0

    def current_player(self):
        return self.player

    def legal_actions(self):
        return list(range(min(self.sticks, 3)))

    def apply_action(self, action):
        self.sticks -= action + 1
        self.player = 1 - self.player

    def is_terminal(self):
        return self.sticks == 0

    def returns(self):
        return [1, -1] if self.player else [-1, 1]

    def observation_tensor(self, player):
        return np.eye(11)[self.sticks]

    def clone(self):
        return copy.copy(self)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["connect_four", "pig(winscore=10)", "dots_and_boxes", "einstein_wurfelt_nicht"])
def test_openspiels_games_keep_the_contract(name):
    check_game(f"openspiel:game={name}", games=3)


@pytest.mark.slow
def test_pettingzoos_game_keeps_the_contract_and_gets_every_env():
    bonspiel.register_game("theirs", from_pettingzoo(connect_four_v3.env))
    check_game("theirs", games=3)
    assert gymnasium.make_vec("bonspiel/theirs-v0", num_envs=3).reset(seed=0)[0].shape == (3, 6, 7, 2)


@pytest.mark.parametrize("name", ["connect_four", "mancala", "breakthrough(rows=5,columns=5)"])
def test_games_agree_with_openspiel_move_by_move(name):
    theirs = pyspiel.load_game(name).new_initial_state()
    ours = Batch(make_game(f"openspiel:game={name}"))
    ours.seed(0)
    while not theirs.is_terminal():
        planes, masks = ours.observe(ours.rows, ours.movers(ours.rows))
        assert ours.movers(ours.rows)[0] == theirs.current_player()
        assert np.flatnonzero(masks[0]).tolist() == theirs.legal_actions()
        assert planes[0].transpose(2, 0, 1).ravel() == pytest.approx(theirs.observation_tensor())
        actions = ours.random_actions(ours.rows)
        ours.play(ours.rows, actions)
        theirs.apply_action(actions[0])
    assert ours.over(ours.rows).all()
    assert ours.states[0, RESULT] == np.sign(theirs.returns()[0])


def test_chance_keeps_to_its_odds():
    games = Batch(make_game("openspiel:game=pig"), 1200)
    games.seed(0)
    games.play(games.rows, np.zeros(len(games), int))
    assert 160 < games.movers(games.rows).sum() < 240  # a one passes the turn


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("kuhn_poker", "hidden information"),
        ("goofspiel", "hidden information"),
        ("2048", "one player"),
        ("conect_four", "no game 'conect_four'"),
        ("connect_four(colour=3)", "cannot load"),
        ("misere(game=efg_game(filename=game.efg))", "cannot name a file"),
        ("misere(game=" * 100, "1,000 characters"),
    ],
)
def test_a_game_of_openspiels_that_does_not_fit_is_refused_by_name(name, cause):
    with pytest.raises(InputError, match=cause):
        make_game(f"openspiel:game={name}")


class Secretive(Nim):
    """Each player sees only the sticks that it took itself."""

    taken = (0, 0)

    def apply_action(self, action):
        self.taken = tuple(each + (action + 1) * (seat == self.player) for seat, each in enumerate(self.taken))
        super().apply_action(action)

    def observation_tensor(self, player):
        return np.eye(11)[self.taken[player]]


class Shuffled(Nim):
    def __init__(self):
        super().__init__()
        self.sticks = random.randint(5, 10)


@pytest.mark.parametrize(
    ("game_class", "cause"),
    [
        (from_python(Secretive), "hidden information"),
        (from_pettingzoo(rps_v2.env), "hidden information"),
        (from_python(Shuffled), "luck needs from_python with chance_outcomes"),
        (from_python(dict), "needs OpenSpiel's methods current_player"),
        (from_pettingzoo(rps_v2.parallel_env), "needs an AEC env"),
    ],
)
def test_a_python_game_that_does_not_fit_is_refused_by_name(game_class, cause):
    with pytest.raises(InputError, match=cause):
        make_game(game_class())


@pytest.mark.slow
def test_the_searches_play_a_plain_python_class():
    bonspiel.register_game("nim", from_python(Nim))
    for agent in ("alphabeta:depth=10", "mcts:playouts=3000"):
        assert next(bonspiel.arena.analyse("nim", agent)).best == "1"
    assert pickle.loads(pickle.dumps(initial_state("nim"))).legal_actions() == [0, 1, 2]


@pytest.mark.slow
def test_an_env_that_cannot_be_copied_is_searched_as_well_as_our_own():
    bonspiel.register_game("theirs", from_pettingzoo(tictactoe_v3.env))
    assert next(bonspiel.arena.analyse("theirs", "alphabeta:depth=3", moves="0 4 1")).best == "2"


def test_a_record_names_no_code_and_replays_with_its_luck(tmp_path):
    spec = "openspiel:game=pig(winscore=12,horizon=60)"
    played = match(spec, "random", "random", games=4).records
    write_records(tmp_path / "games.jsonl", played)
    for before, after in zip(played, read_records(tmp_path / "games.jsonl"), strict=True):
        assert game_spec(after.replay().game) == spec
        assert np.array_equal(after.replay().states, before.replay().states)


def test_a_position_is_its_moves():
    game = make_game("openspiel:game=tic_tac_toe")
    state = replayed(game, moves="4 0 8").states[0]
    assert np.array_equal(game.parse_position(game.format_position(state)), state)
    with pytest.raises(InputError, match=r"move 2 .* is illegal"):
        game.parse_position("after 4 4")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("recipe", "settings"),
    [("td", dict(iterations=15)), ("alphazero", dict(iterations=15)), ("ppo", dict(iterations=10))],
)
def test_every_recipe_learns_a_python_game_and_resumes(recipe, settings, tmp_path):
    bonspiel.register_game("nim", from_python(Nim))
    options = dict(quiet=True, yardsticks=(), history=0, evaluation_games=2, **settings)
    train("nim", recipe, out=tmp_path, callbacks=lambda each: each.stop(), **options)
    assert train("nim", recipe, out=tmp_path, **options).metrics["iteration"] == settings["iterations"]
    assert match("nim", f"run:sims=0,path={tmp_path}", "random", games=200, opening_plies=0).score > 0.85
