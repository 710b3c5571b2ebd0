"""An agent plays only by the rules that it was made for, and an env's opponent only by the rules."""

import gymnasium
import pytest

from bonspiel.agents import Search, evaluator, make_agent
from bonspiel.arena import match
from bonspiel.envs import InputError
from bonspiel.wrappers import OpponentEnv, OpponentVectorEnv


@pytest.mark.parametrize(
    ("made_for", "asked_for"),
    [
        ("gomoku:size=15", "gomoku:size=15,renju=true"),
        ("gomoku:size=15", "gomoku:size=15,exact=true"),
        ("gomoku:size=15", "gomoku:size=15,connect=4"),
        ("duel", "duel:max_plies=6"),
        ("curling", "curling:physics=fcv1"),
        ("curling", "curling:ends=2"),
        ("curling", "curling:five_rock_rule=true"),
    ],
)
def test_an_agent_is_refused_under_other_rules(made_for, asked_for):
    agent = make_agent("random", made_for)
    with pytest.raises(InputError, match=f"plays {made_for}, not {asked_for}"):
        match(asked_for, agent, "random")
    with pytest.raises(InputError, match=f"plays {made_for}, not {asked_for}"):
        OpponentEnv(asked_for, opponent=agent)


@pytest.mark.parametrize("options", ["reward=points", "engine=compiled", "extra_ends=false,five_rock_rule=false"])
def test_options_that_leave_the_rules_alone_are_no_obstacle(options):
    agent = make_agent("random", "curling")
    assert make_agent(agent, f"curling:{options}") is agent


def test_a_search_refuses_an_evaluator_of_other_rules():
    with pytest.raises(InputError, match="is for gomoku, not gomoku:exact=true"):
        Search("gomoku:exact=true", evaluator("gomoku"))


def always_the_centre(observation, mask):
    return 4


def test_an_opponents_illegal_move_is_an_error_and_no_win():
    env = gymnasium.make("bonspiel/TicTacToe-v0", opponent=always_the_centre)
    env.reset(seed=0)
    with pytest.raises(InputError, match=r"opponent always_the_centre made no legal move .* action was 4"):
        env.step(4)
    with pytest.raises(InputError, match="reset"):
        env.step(0)
    env.reset()
    assert env.step(0)[1:3] == (0, False)

    envs = OpponentVectorEnv("tictactoe", 2, opponent=always_the_centre)
    envs.reset(seed=0)
    with pytest.raises(InputError, match="opponent always_the_centre"):
        envs.step([0, 4])


def test_a_folder_may_have_the_name_of_an_agent_that_needs_options(stored, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("run", "random"):
        (tmp_path / name).symlink_to(stored / "monte-carlo")
    assert make_agent("run", "tictactoe").deterministic
    assert not make_agent("random", "tictactoe").deterministic
