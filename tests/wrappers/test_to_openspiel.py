"""Our games under OpenSpiel's own checks and algorithms."""

import pickle

import breakthrough  # noqa: F401
import numpy as np
import pig  # noqa: F401
import pytest
from helpers import BOARD_GAMES, run_python

from bonspiel.agents import from_state
from bonspiel.arena import match
from bonspiel.envs import InputError, initial_state
from bonspiel.wrappers import to_openspiel

pyspiel = pytest.importorskip("pyspiel")


@pytest.mark.parametrize("spec", [*BOARD_GAMES, "gomoku:size=6,swap2=true", "duel:max_plies=2", "breakthrough"])
def test_openspiels_own_check(spec):
    game = to_openspiel(spec)
    assert isinstance(game, pyspiel.Game)
    pyspiel.random_sim_test(game, num_sims=3, serialize=True, verbose=False)


def test_a_game_with_luck_has_other_luck_in_each_clone():
    def rolls(seed):
        start = to_openspiel("pig", seed=seed).new_initial_state()
        return [str(start.child(0).child(0)) for _ in range(60)]

    assert len(set(rolls(0))) == 6
    assert rolls(0) == rolls(0) != rolls(1)
    pyspiel.random_sim_test(to_openspiel("pig:goal=10"), num_sims=3, serialize=False, verbose=False)


@pytest.mark.parametrize(("ours", "theirs"), [("tictactoe", "tic_tac_toe"), ("reversi", "othello")])
def test_it_plays_as_openspiels_own_game_does(ours, theirs):
    rng = np.random.default_rng(0)
    for _ in range(10):
        states = to_openspiel(ours).new_initial_state(), pyspiel.load_game(theirs).new_initial_state()
        while not states[1].is_terminal():
            assert len({(state.current_player(), tuple(state.legal_actions())) for state in states}) == 1
            planes = np.reshape(states[0].observation_tensor(), states[0].get_game().observation_tensor_shape())
            assert np.array_equal(planes, states[0].state.observation().transpose(2, 0, 1))
            action = rng.choice(states[1].legal_actions())
            for state in states:
                state.apply_action(action)
        assert states[0].returns() == states[1].returns()


def test_shimmy_keeps_the_options():
    """It loads the game again at each reset, by its name alone."""
    shimmy = pytest.importorskip("shimmy")
    to_openspiel("gomoku")
    env = shimmy.OpenSpielCompatibilityV0(to_openspiel("gomoku:size=7"))
    env.reset(seed=0)
    assert env.action_space("player_0").n == 49
    rewards = []
    for agent in env.agent_iter():
        _, reward, ended, truncated, info = env.last()
        rewards.append(reward)
        env.step(None if ended or truncated else env.action_space(agent).sample(info["action_mask"]))
    assert env.game_state.is_terminal()
    # Shimmy counts the last reward twice for the player who is stepped second, in OpenSpiel's own games too.
    assert np.sign(rewards[-2:]).tolist() == env.game_state.returns()


@pytest.mark.slow
def test_exploitability():
    game = to_openspiel("tictactoe")
    from open_spiel.python.algorithms import best_response

    def loss_as_first_mover(agent):
        """The whole exploitability takes minutes, so this begins after three moves that keep the draw."""
        root = game.state_from(initial_state("tictactoe", moves="a1 b2 c3"))
        return best_response.BestResponsePolicy(game, 0, game.policy_of(agent), root_state=root).value(root)

    assert loss_as_first_mover("perfect") == 0
    assert loss_as_first_mover(lambda _, mask: mask.nonzero()[0][-1]) == 1


def test_openspiels_bots_are_agents():
    from open_spiel.python.algorithms import mcts

    game = to_openspiel("tictactoe")
    rng = np.random.RandomState(0)
    in_python = mcts.MCTSBot(game, 2, 50, mcts.RandomRolloutEvaluator(1, rng), random_state=rng)
    compiled = pyspiel.MCTSBot(game, pyspiel.RandomRolloutEvaluator(1, 0), 2, 50, 10, True, 0, False)
    for choose in (in_python.step, lambda state: compiled.mcts_search(game.state_from(state)).best_child().action):
        assert match("tictactoe", from_state(choose), "random", games=30).score > 0.75


def test_a_state_keeps_its_history_or_its_position():
    game = to_openspiel("tictactoe")
    assert game.state_from(initial_state("tictactoe", moves="b2 a1")).history() == [4, 0]
    assert game.state_from(initial_state("tictactoe", position="XOXOXO--- X")).legal_actions() == [6, 7, 8]
    with pytest.raises(InputError, match="is of reversi"):
        game.state_from(initial_state("reversi"))
    with pytest.raises(InputError, match="continuous"):
        to_openspiel("curling")


@pytest.mark.slow
def test_a_game_opens_in_another_process(tmp_path):
    (tmp_path / "game").write_bytes(pickle.dumps(to_openspiel("gomoku:size=7")))
    script = "import pickle; print(len(pickle.load(open('game', 'rb')).new_initial_state().legal_actions()))"
    assert run_python("-c", script, cwd=tmp_path).stdout == "49\n"
