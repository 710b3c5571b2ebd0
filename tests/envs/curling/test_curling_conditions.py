"""Noise for each team, other ice, many throws at once, and a curler's words."""

import math

import gymnasium
import numpy as np
import pytest
from helpers import random_games

from bonspiel.envs import InputError, curling, initial_state, make_game
from bonspiel.envs.core import Batch, State
from bonspiel.envs.curling import action_for, describe_action, sample_throws
from bonspiel.envs.curling.entries import ICE, sheet_of
from bonspiel.envs.curling.ice import ice_step, thrown_path
from bonspiel.envs.curling.sheet import STEP, from_official

TO_THE_TEE = [0, 0, 1]
each_physics = pytest.mark.parametrize("physics", ["dc1", "fcv1"])


def stops(state, action=TO_THE_TEE, throws=3000):
    """Where the thrown stone stops, in metres from the tee."""
    thrown = state.game.format_position(state.game_state)["shot"]
    return from_official(state.game.ice(), sample_throws(state, [action], throws, seed=0).stones[0, :, thrown])


@pytest.mark.parametrize(("physics", "official"), [("dc1", (0.073, 0.29)), ("fcv1", (0.068, 0.264))])
@pytest.mark.parametrize(
    ("options", "of_player_0", "of_player_1"),
    [
        ({"noise_0": 0, "noise_1": 2}, (0, 0), (2, 2)),
        ({"noise": 0.5, "line_noise_0": 4, "weight_noise_1": 3}, (2, 0.5), (0.5, 1.5)),
    ],
)
def test_each_team_has_its_own_noise_in_line_and_in_weight(physics, official, options, of_player_0, of_player_1):
    for hammer, factors in ((1, of_player_0), (0, of_player_1)):
        state = initial_state("curling", position={"hammer": hammer}, physics=physics, **options)
        spread = np.nanstd(stops(state), axis=0)
        # A stone that is too heavy also curls a little further, so the line is never quite free of the weight.
        assert spread == pytest.approx(np.multiply(official, factors), rel=0.08, abs=0.006)


@each_physics
@pytest.mark.parametrize(("speed", "curl"), [(0.9, 1), (1.1, 0), (1, 0.5), (1.05, 2), (0.8, 3)])
def test_a_jump_on_other_ice_agrees_with_single_steps(physics, speed, curl):
    ice = make_game("curling", physics=physics).ice()._replace(speed=speed, curl=curl)
    launch = 1j * curling.launch_of(TO_THE_TEE, physics)[1] * ice.forward
    velocity, spin = ice_step(ice, launch, ice.launch_spin, ice.first_step * STEP)
    stop = 0j
    while velocity:
        stop += velocity * STEP
        velocity, spin = ice_step(ice, velocity, spin, STEP)
    assert abs(thrown_path(ice, launch, 1.0, 1e6) - stop) < 0.015


@each_physics
def test_the_same_throw_goes_further_on_fast_ice_and_curls_more_on_swingy_ice(physics):
    def stop(**ice):
        return stops(initial_state("curling", physics=physics, noise=0, **ice), throws=1)[0]

    release = make_game("curling", physics=physics).ice().release
    assert stop(ice_speed=1.02) == pytest.approx([0, 0.02 * release], abs=0.005)
    vx, vy, _ = curling.launch_of(TO_THE_TEE, physics)
    broom = release * vx / vy
    assert [stop(ice_curl=curl)[0] for curl in (0, 1, 1.5)] == pytest.approx([broom, 0, -broom / 2], abs=0.02)


def test_no_collision_is_jumped_over_on_swingy_ice():
    state = initial_state("curling:physics=fcv1,noise=0,ice_curl=2", position={"red": [[0.3, -0.4]], "shot": 9})
    assert (
        sample_throws(state, [action_for(state, "in-turn tap, 30 cm right and 40 cm short")], 1).stones[0, 0, 0, 1] > 39
    )


def test_a_spread_draws_the_ice_once_for_each_game():
    games = Batch(make_game("curling:noise=0,ice_speed=0.99,speed_spread=0.02,curl_spread=0.5"), 300)
    games.seed(0)
    games.play(games.rows, np.tile([0.0, 0, 1], (300, 1)))
    ices = games.states[:, ICE : ICE + 2].copy()
    assert np.array([ices.min(axis=0), ices.max(axis=0)]) == pytest.approx(
        np.array([[0.97, 0.5], [1.01, 1.5]]), rel=0.02
    )
    assert sheet_of(games.states)[:, 0, 1] == pytest.approx(36.4 * (ices[:, 0] - 1), abs=0.07)
    games.play(games.rows, games.random_actions(games.rows))
    assert (games.states[:, ICE : ICE + 2] == ices).all()


def test_both_engines_and_the_film_use_the_ice_that_was_drawn():
    ends = []
    for engine in ("pymunk", "compiled"):
        env = curling.env(speed_spread=0.02, curl_spread=0.3, engine=engine)
        env.reset(seed=1)
        env.step(TO_THE_TEE)
        env.step(TO_THE_TEE)
        ends.append(env.position["stones"][:2])
        assert np.allclose(curling.last_trajectories(env).positions[-1, :2], ends[-1])
    assert np.allclose(*ends, atol=0.01)


def test_the_tasks_take_the_conditions():
    def mean_reward(**options):
        envs = gymnasium.make_vec("bonspiel/CurlingDraw-v0", 300, **options)
        targets = 2 * envs.reset(seed=0)[0][:, :2]
        return envs.step(np.column_stack([targets / (3.2, 6.4), np.ones(300)]))[1].mean()

    assert mean_reward(noise_1=0) > mean_reward() + 0.1 > mean_reward(ice_speed=1.03) + 0.3


def test_sampled_throws_are_those_of_the_game():
    state = initial_state("curling:ends=1,reward=points", position={"red": [[0.5, 0.2]], "stones_left": 1})
    found = sample_throws(state, [TO_THE_TEE, [1, -1, 1]], 2000, seed=4)
    assert found.stones.shape == (2, 2000, 16, 2)
    assert found.scores[0, 0] == state.clone().reseed(4).child(TO_THE_TEE).returns()[1]
    played = [state.clone().reseed(seed).child(TO_THE_TEE).returns()[1] for seed in range(2000)]
    assert found.scores.mean(axis=1) == pytest.approx([np.mean(played), -1], abs=0.05)


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        ((initial_state("tictactoe"), [TO_THE_TEE]), "State of curling"),
        ((initial_state("curling:doubles=true"), [TO_THE_TEE]), "places the stones"),
        ((initial_state("curling"), TO_THE_TEE), "shape"),
        ((initial_state("curling"), [TO_THE_TEE], 0), "throws must be"),
        ((initial_state("curling"), [TO_THE_TEE], 10**9), "memory"),
    ],
)
def test_bad_requests_for_throws(arguments, problem):
    with pytest.raises(InputError, match=problem):
        sample_throws(*arguments)


def test_stones_by_colour_are_in_metres_from_the_tee_as_the_thrower_sees_them():
    position = {"Red": [[0.5, 1]], "yellow": [[-1, -2], [0, 0]], "hammer": "Red", "stones_left": 2}
    state = initial_state("curling", position=position)
    numbered = state.game.format_position(state.game_state)
    assert np.allclose(numbered["stones"][:3], [[3.375, 6.88], [1.875, 3.88], [2.375, 4.88]])
    assert (numbered["shot"], state.current_player()) == (14, 1)


@pytest.mark.parametrize(
    ("position", "problem"),
    [
        ({"red": [0, 0]}, "list of points"),
        ({"red": [[0, 3]]}, "red stone 0.0 m right of and 3.0 m beyond the tee is out of play"),
        ({"red": [[0, math.nan]]}, "out of play"),
        ({"red": [[0, 0], [1, 0]], "shot": 1}, "more stones in play than it can have thrown"),
        ({"red": [], "stones": [None] * 16}, "not both"),
        ({"hammer": "blue"}, "red or yellow"),
        ({"ice": [1, 1]}, "part of a position"),
    ],
)
def test_bad_stones_by_colour(position, problem):
    with pytest.raises(InputError, match=problem):
        initial_state("curling", position=position)


@each_physics
@pytest.mark.parametrize(
    ("asked", "said"),
    [
        ("In turn draw 30cm left of the button.", "in-turn draw, 30 cm left of the tee; draw weight"),
        ("out-turn guard, 1 m left and 3 m in front", "out-turn guard, 1.00 m left and 3.00 m short of the tee"),
        ("in-turn draw, 1 m right, 31 cm short", "in-turn freeze, 1.00 m right and 31 cm short of the tee"),
        ("in-turn take-out, 1 m right", "in-turn hit and stay, the red stone 1.00 m right of the tee; normal weight"),
        ("out-turn peel, 1.2 m right", "out-turn take-out, the red stone 1.00 m right of the tee; peel weight"),
        ("out-turn tap, 1 m right", "out-turn tap, the red stone 1.00 m right"),
        ("out-turn hit on the tee, control weight", "out-turn throw-away; control weight"),
    ],
)
def test_a_curlers_words(physics, asked, said):
    state = initial_state("curling", position={"red": [[1, 0]], "shot": 9}, physics=physics, ice_curl=0.8)
    assert describe_action(state, action_for(state, asked)).startswith(said)


def test_an_in_turn_curls_to_the_right_and_a_foul_is_named():
    state = initial_state("curling", position={"red": [[1, -3]], "shot": 1})
    assert describe_action(state, action_for(state, "in-turn draw")).endswith("broom 1.21 m left")
    assert describe_action(state, action_for(state, "in-turn peel, 1 m right, 3 m short")).startswith("in-turn foul")


@each_physics
def test_the_words_of_a_shot_give_that_shot_again(physics):
    games = random_games(f"curling:physics={physics},ice_speed=1.01", 30, 9)
    actions = np.random.default_rng(0).uniform((-0.5, -0.7, -1), (0.5, 1, 1), (30, 3))
    for row, action in enumerate(actions):
        state = State.of(games, row)
        again = action_for(state, describe_action(state, action))
        assert curling.launch_of(again, physics) == pytest.approx(curling.launch_of(action, physics), abs=0.006)


@pytest.mark.parametrize(
    ("words", "problem"),
    [
        ("draw to the tee", "needs a turn"),
        ("in-turn", "a purpose or a weight"),
        ("in-turn draw, 3 feet left", "cannot read '3 feet left'"),
        ("in-turn draw, -30 cm left", "cannot read"),
        ("in-turn draw, 30 cm left, 20 cm right", "cannot read '20 cm right'"),
        ("in-turn out-turn draw", "cannot read"),
        ("in-turn draw, 9 m left", "too wide"),
        ("in-turn hit at 99 m/s", "not at 99"),
    ],
)
def test_words_that_are_no_shot(words, problem):
    with pytest.raises(InputError, match=problem):
        action_for(initial_state("curling"), words)
