"""The contracts of PettingZoo, Gymnasium and Stable-Baselines3, on all five games."""

import copy
import pickle
import warnings

import gymnasium
import numpy as np
import pettingzoo
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence
from helpers import BOARD_GAMES, SHORT_GAMES, aec_pick, pick, run_python
from pettingzoo.test import api_test, render_test, seed_test
from stable_baselines3.common.env_checker import check_env as check_sb3_env

import bonspiel
from bonspiel import wrappers
from bonspiel.envs import Ending, GameEnv, InputError, game_spec, make_game
from bonspiel.envs.render.renderer import RENDER_METADATA
from bonspiel.testing import check_game

TITLES = ["TicTacToe", "Reversi", "Gomoku", "Duel", "Curling"]
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")  # the checkers advise against 0-1 planes


@pytest.mark.parametrize("title", TITLES)
def test_pettingzoo_checks(title):
    def make(**options):
        return pettingzoo.make("aec", f"bonspiel/{title.lower()}-v0", **options)

    api_test(make(), num_cycles=300)
    seed_test(lambda: make(opening_plies=2), num_cycles=100)


@pytest.mark.parametrize("spec", SHORT_GAMES)
def test_the_contract(spec):
    check_game(spec)


def test_pettingzoo_render_check(monkeypatch):
    monkeypatch.setitem(RENDER_METADATA, "render_fps", 1000)  # a window waits for each frame
    render_test(bonspiel.envs.tictactoe.env)


@pytest.mark.slow
@pytest.mark.parametrize("title", TITLES)
def test_gymnasium_and_sb3_checks_pass_every_time(title):
    check_env(gymnasium.make(f"bonspiel:bonspiel/{title}-v0", seat="random").unwrapped)
    env = gymnasium.make(f"bonspiel/{title}-v0")
    for _ in range(100 if title == "TicTacToe" else 5):
        check_env(env.unwrapped, skip_render_check=True, skip_close_check=True)
        check_sb3_env(env, warn=False)


@pytest.mark.parametrize("spec", SHORT_GAMES)
def test_the_end_of_a_game(spec):
    env, rng = GameEnv(spec), np.random.default_rng(0)
    for seed in range(10):
        env.reset(seed=seed)
        while not any(env.terminations.values()):
            last_mover = env.agent_selection
            env.step(aec_pick(rng, env))
        rewards, read = dict(env.rewards), []
        assert sum(rewards.values()) == 0
        for agent in env.agent_iter():
            observation, reward, terminated, truncated, info = env.last()
            assert (reward, terminated, truncated) == (rewards[agent], True, False)
            assert info["ending"] > Ending.FORFEIT
            assert not isinstance(observation, dict) or not observation["action_mask"].any()
            read.append(agent)
            env.step(None)
        assert len(read) == 2
        assert read[1] == last_mover


@pytest.mark.parametrize("spec", ["tictactoe", "reversi:size=5", "gomoku:size=6"])
def test_each_player_sees_its_own_pieces_first(spec):
    env, rng = GameEnv(spec), np.random.default_rng(0)
    env.reset()
    while not any(env.terminations.values()):
        cells = np.array(list(env.position[:-2]))
        for agent, sides in (("player_0", "XO"), ("player_1", "OX")):
            seen = env.observe(agent)
            assert list(seen) == ["observation", "action_mask"]
            assert (seen["observation"].reshape(-1, 2) == (cells[:, None] == list(sides))).all()
            assert seen["action_mask"].any() == (agent == env.agent_selection)
        assert env.state() in env.state_space
        assert env.state()[-1] == "XO".index(env.position[-1])
        env.step(aec_pick(rng, env))


def pickled(env):
    return pickle.loads(pickle.dumps(env))


@pytest.mark.parametrize("clone", [copy.deepcopy, pickled])
@pytest.mark.parametrize("wrap", [lambda env: env, wrappers.random_symmetry])
@pytest.mark.parametrize("spec", SHORT_GAMES)
def test_an_aec_copy_goes_on_alike_and_shares_nothing(spec, wrap, clone):
    env, rng = wrap(GameEnv(spec)), np.random.default_rng(0)
    env.reset(seed=1)
    for _ in env.agent_iter():
        twin, action, before = clone(env), aec_pick(rng, env), str(env.unwrapped.position)
        twin.step(action)
        assert str(env.unwrapped.position) == before
        env.step(action)
        assert twin.agents == env.agents
        assert not env.agents or data_equivalence(twin.last(), env.last(), exact=True)


@pytest.mark.parametrize("clone", [copy.deepcopy, pickled])
@pytest.mark.parametrize("spec", SHORT_GAMES)
def test_a_gymnasium_copy_goes_on_alike(spec, clone):
    env, rng = wrappers.random_symmetry(wrappers.OpponentEnv(spec, seat="random")), np.random.default_rng(0)
    _, info = env.reset(seed=1)
    while not info["ending"]:
        twin, action = clone(env), pick(rng, info.get("action_mask"))
        expected = twin.step(action)
        assert data_equivalence(env.step(action), expected, exact=True)
        info = expected[-1]


@pytest.mark.parametrize("spec", SHORT_GAMES)
def test_render_modes(spec):
    frames, texts = [], []
    for mode, seen in (("rgb_array", frames), ("ansi", texts)):
        env = GameEnv(spec, render_mode=mode)
        env.reset(seed=0)
        seen.append(env.render())
        env.step(aec_pick(np.random.default_rng(0), env))
        seen.append(env.render())
    assert frames[0].dtype == np.uint8
    assert frames[0].shape == frames[1].shape
    assert (frames[0] != frames[1]).any()
    assert texts[0] != texts[1]


def test_the_window_shows_the_frame():
    import pygame

    env = GameEnv("duel", render_mode="human")
    env.reset(options={"moves": "a4:e"})
    shown = pygame.surfarray.array3d(pygame.display.get_surface()).swapaxes(0, 1)
    assert (shown == np.array(env.game.draw(env.game_state))).all()
    assert pickled(env).position == env.position
    env.close()


def test_the_duel_shows_its_beam():
    env = GameEnv("duel", render_mode="ansi")
    env.reset(options={"moves": "a4-a3 d1:w a3:e"})
    assert env.render().splitlines()[1:5] == [" 1 . . . w", " 2 . / \\ .", " 3 E \\ / .", " 4 . | . ."]


def test_an_illegal_move_forfeits_with_one_warning():
    env = GameEnv("tictactoe")
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for _ in range(2):
            env.reset(options={"moves": "a1"})
            env.step(0)
    assert ["mask" in str(warning.message) for warning in caught] == [True]
    assert env.rewards == {"player_0": 1, "player_1": -1}
    assert env.infos["player_1"]["ending"] == Ending.FORFEIT
    assert all(env.terminations.values())
    assert not any(env.truncations.values())


@pytest.mark.parametrize("action", [-1, 9, 2**70, 1.0, True, "a1", None, [1], np.array([1, 2]), [[1], 2], 0])
def test_a_wrong_action_raises_and_changes_nothing(action):
    for env in (GameEnv("tictactoe", strict=True), wrappers.OpponentEnv("tictactoe", strict=True)):
        env.reset(options={"moves": "a1 b1"})
        with pytest.raises(InputError, match="action"):
            env.step(action)
        assert env.position == "XO------- X"


def test_stepping_outside_a_game_is_refused():
    single = wrappers.OpponentEnv("tictactoe")
    for env in (GameEnv("tictactoe"), single):
        with pytest.raises(InputError, match="reset"):
            env.step(0)
    single.reset(options={"moves": "a1 a2 b1 b2"})
    assert single.step(np.array(2))[1:3] == (1.0, True)
    with pytest.raises(InputError, match="reset"):
        single.step(8)


@pytest.mark.parametrize(
    ("spec", "options", "cause"),
    [
        ("chess", {}, "choose from tictactoe"),
        ("reversi", {"sise": 6}, "choose from size"),
        ("reversi:size=9", {}, "from 4 to 8"),
        ("reversi", {"size": 6.5}, "whole number"),
        ("reversi", {"size": True}, "whole number"),
        ("reversi:size", {}, "key=value"),
        ("gomoku:size=6,connect=7", {}, "connect"),
        ("gomoku:exact=maybe", {}, "true or false"),
        ("duel:max_plies=0", {}, "from 1"),
        ("curling:physics=ice", {}, "dc1 or fcv1"),
        ("curling", {"noise": float("nan")}, "noise"),
        ("duel", {"render_mode": "3d"}, "rgb_array"),
        ("duel", {"seat": 2}, "random"),
        ("duel", {"opponent": "rules"}, "does not play"),
        ("duel", {"opponent": "alphabeta:depth=0"}, "depth"),
        ("duel", {"opponent": "nobody"}, "alphabeta"),
    ],
)
def test_bad_options_name_their_cause(spec, options, cause):
    with pytest.raises(InputError, match=cause):
        wrappers.OpponentEnv(spec, **options)


@pytest.mark.parametrize("spec", [*BOARD_GAMES, "gomoku:size=15,exact=true", "curling:physics=fcv1,noise=0.5"])
def test_a_spec_survives_its_game(spec):
    assert game_spec(make_game(spec.upper())) == spec


def test_games_with_equal_options_differ():
    assert len({make_game("reversi"), make_game("duel:max_plies=8"), make_game("reversi:size=8")}) == 2


def test_seats_and_opponents():
    env = gymnasium.make("bonspiel/TicTacToe-v0", seat="random", opponent=lambda _, mask: mask.argmax())
    seats = {env.reset(seed=seed)[1]["seat"]: env.unwrapped.position for seed in range(20)}
    assert seats == {0: "--------- X", 1: "X-------- O"}
    env.unwrapped.set_opponent("alphabeta:depth=9")
    with pytest.raises(InputError, match="opponent ends the game"):
        gymnasium.make("bonspiel/TicTacToe-v0", seat=1, opponent="alphabeta").reset(options={"moves": "a1 a2 b1 b2"})


def test_importing_loads_neither_torch_nor_numba():
    check = "import sys, bonspiel; assert not {'torch', 'numba'} & set(sys.modules); bonspiel.envs.reversi.env()"
    run_python("-c", check + "; bonspiel.wrappers.flatten; assert 'torch' not in sys.modules")
