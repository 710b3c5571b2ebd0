"""States, beside OpenSpiel's and beside our own envs."""

import copy
import pickle

import connect_four  # noqa: F401
import gymnasium
import numpy as np
import pyspiel
import pytest
from helpers import SHORT_GAMES, aec_pick
from open_spiel.python.algorithms import minimax

from bonspiel import wrappers
from bonspiel.envs import GameEnv, InputError, initial_state

SHOT = [0.0, 0.0, 1.0]


@pytest.mark.parametrize(
    ("ours", "theirs"), [("tictactoe", "tic_tac_toe"), ("reversi", "othello"), ("connect4", "connect_four")]
)
def test_every_method_answers_as_openspiels_does(ours, theirs):
    rng, game = np.random.default_rng(0), pyspiel.load_game(theirs)
    methods = "current_player legal_actions is_terminal is_chance_node returns rewards history move_number"
    for _ in range(20):
        state, oracle = initial_state(ours), game.new_initial_state()
        while not oracle.is_terminal():
            assert state.legal_actions_mask() == oracle.legal_actions_mask()
            assert state.legal_actions(1) == oracle.legal_actions(1)
            action = rng.choice(oracle.legal_actions())
            assert state.string_to_action(state.action_to_string(0, action)) == action
            state, oracle = state.child(action), oracle.child(action)
            for method in [*methods.split(), "num_players", "num_distinct_actions"]:
                assert getattr(state, method)() == getattr(oracle, method)(), method


def test_openspiels_own_alpha_beta_searches_our_states():
    def value(moves):
        return minimax._alpha_beta(initial_state("tictactoe", moves=moves), 9, -2, 2, None, 0)[0]

    assert (value("b2 a1"), value("b2 b1")) == (0, 1)


@pytest.mark.parametrize(
    "spec",
    [
        *SHORT_GAMES[:-1],
        "connect4",
        "curling:ends=2,noise=0,engine=compiled,reward=points",
        "curling:ends=1,noise=0,engine=pymunk",
    ],
)
def test_a_state_follows_its_env_and_another_env_starts_from_it(spec):
    env, other, rng, total = GameEnv(spec), GameEnv(spec), np.random.default_rng(0), 0
    env.reset(seed=0)
    state, first = initial_state(spec), env.snapshot()
    while not state.is_terminal():
        seen = env.last()[0]
        assert np.array_equal(state.observation(), seen["observation"] if isinstance(seen, dict) else seen)
        assert np.array_equal(state.action_mask(), seen["action_mask"] if isinstance(seen, dict) else None)
        assert env.agent_selection == f"player_{state.current_player()}"
        assert (env.snapshot(), env.snapshot().history()) == (state, state.history())
        if spec != "connect4":  # which takes no positions
            assert initial_state(spec, position=str(state)).current_player() == state.current_player()
        other.reset(options={"state": state})
        assert (other.snapshot(), other.snapshot().history()) == (state, state.history())
        env.step(action := aec_pick(rng, env))
        state.apply_action(action)
        total += env.rewards["player_0"]
        assert state.rewards() == list(env.rewards.values())
    assert all(env.terminations.values())
    assert state.returns() == [total, -total]
    assert first == initial_state(spec) != state


@pytest.mark.parametrize(
    "duplicate",
    [lambda state: state.clone(), copy.copy, copy.deepcopy, lambda state: pickle.loads(pickle.dumps(state))],
)
def test_a_copy_is_independent_and_has_the_same_luck(duplicate):
    state = initial_state("curling", moves=[SHOT], seed=1)
    before, twin = str(state), duplicate(state)
    twin.apply_action(SHOT)
    twin.game_state[:] = 0
    assert (str(state), state.move_number(), twin.history()) == (before, 1, [SHOT, SHOT])
    assert twin == state.child(SHOT) != state.clone().reseed(2).child(SHOT)
    assert twin == initial_state("curling", seed=1).child(SHOT).child(SHOT)


def test_a_snapshot_repeats_with_the_seed_but_does_not_foretell_the_envs_luck():
    env, children = GameEnv("curling:engine=compiled"), []
    for _ in range(2):
        env.reset(seed=3)
        children.append(env.snapshot().child(SHOT))
    env.step(SHOT)
    assert children[0] == children[1] != env.snapshot()


def test_a_long_game_pickles():
    state = initial_state("curling:ends=100", seed=0)
    for _ in range(1500):
        state.apply_action([1, 1, 1])
    assert pickle.loads(pickle.dumps(state)).move_number() == 1500


@pytest.mark.parametrize(
    ("action", "cause"),
    [
        (4, "illegal in the position"),
        (9, "0 to 8"),
        (-1, "0 to 8"),
        (2**70, "0 to 8"),
        (True, "0 to 8"),
        (1.0, "0 to 8"),
        ("a1", "0 to 8"),
        ([1], "shape"),
    ],
)
def test_a_wrong_action_raises_and_changes_nothing(action, cause):
    state = initial_state("tictactoe", moves="b2")
    with pytest.raises(InputError, match=cause):
        state.apply_action(action)
    assert (str(state), state.history()) == ("----X---- O", [4])


def test_other_misuse_is_named():
    over, env = initial_state("tictactoe", moves="a1 a2 b1 b2 c1"), GameEnv("tictactoe")
    for misuse, cause in [
        (lambda: over.apply_action(8), "already over"),
        (lambda: over.observation(2), "0 or 1"),
        (lambda: initial_state("curling").legal_actions(), "continuous"),
        (lambda: initial_state("curling").apply_action([0, np.nan, 0]), "finite"),
        (lambda: env.reset(options={"state": over}), "already over"),
        (lambda: env.reset(options={"state": initial_state("gomoku")}), "of gomoku, not tictactoe"),
        (lambda: env.reset(options={"state": "--------- X"}), "expected a State"),
        (lambda: env.reset(options={"state": initial_state("tictactoe"), "moves": "a1"}), "not both"),
        (lambda: env.reset(options={"states": []}), "unknown option"),
        (lambda: wrappers.TwoSidedBatch("tictactoe", 3).reset(options={"state": [over] * 2}), "2 starts for 3 games"),
    ]:
        with pytest.raises(InputError, match=cause):
            misuse()


def test_each_game_of_every_kind_of_batch_starts_from_its_own_state():
    states = [initial_state("reversi", moves=moves) for moves in ("", "f5 d6", "d3 c5 f6 f5")]
    two_sided, vector = wrappers.TwoSidedBatch("reversi", 3), gymnasium.make_vec("bonspiel/Reversi-v0", 3)
    planes = np.array([each.observation() for each in states])
    assert np.array_equal(two_sided.reset(options={"state": states}).observation, planes)
    assert np.array_equal(two_sided.reset(options={"position": [str(each) for each in states]}).observation, planes)
    assert np.array_equal(vector.reset(options={"state": states})[0], planes)
    assert vector.snapshots() == list(vector.call("snapshot")) == states
    sb3 = wrappers.sb3_vec_env("reversi", 3)
    sb3.set_options([{"state": each} for each in states])
    assert np.array_equal(sb3.reset(), planes)
    assert sb3.env_method("snapshot") == states
    single = gymnasium.make("bonspiel/Reversi-v0", seat=1)
    single.reset(options={"state": states[1]})
    assert single.unwrapped.snapshot().history()[:-1] == states[1].history()
