"""What an agent says that it can do holds through the registry, and through every agent that wraps it."""

import threading

import pytest
from connect_four.rules import ConnectFour

import bonspiel
from bonspiel.agents import Agent, AgentProfile, Delegate, Level, Limits, evaluator, make_agent, weights
from bonspiel.agents.registry import agent_names, runs_code
from bonspiel.arena import match
from bonspiel.envs import InputError, make_game


class Recorder(Agent):
    """A user's agent that knows only what the manual says of time."""

    seconds = None

    def limit_time(self, seconds):
        self.seconds = seconds


def test_a_delegate_has_every_trait_of_its_player():
    traits = [name for name, value in vars(Agent).items() if isinstance(value, bool | int | Limits)]
    player = Agent(make_game("tictactoe"))
    vars(player).update({name: object() for name in traits})
    assert len(traits) > 5
    assert [getattr(Delegate(player), name) for name in traits] == [getattr(player, name) for name in traits]


def test_a_users_agent_is_told_its_time_through_any_wrapper():
    player = Recorder(make_game("tictactoe"))
    Delegate(Delegate(player)).new_session().within(Limits(ms=250))
    assert player.seconds == 0.25


def test_a_users_function_behind_a_level_runs_on_one_thread(passing_registrations, monkeypatch):
    threads = set()

    def first_legal(observation, mask):
        threads.add(threading.get_ident())
        return mask.argmax()

    bonspiel.register_agent("first-legal", lambda game: first_legal)
    monkeypatch.setattr(type(AgentProfile.own(ConnectFour())), "hard", Level("first-legal", slip_rate=0.1))
    match(ConnectFour(), "hard", "random", games=40, workers=2)
    assert threads == {threading.get_ident()}


def test_a_level_is_deterministic_unless_it_slips():
    assert make_agent("hard", "reversi").deterministic
    assert not make_agent("medium", "tictactoe").deterministic
    assert not make_agent("easy", "curling").deterministic
    assert make_agent("medium", "curling").deterministic


def test_a_network_is_found_behind_an_endgame_solver():
    assert evaluator("reversi", "pretrained:solve=8").model.architecture.kind == "symmetric"
    with pytest.raises(InputError, match="has no network"):
        evaluator("reversi", "hard")


def test_an_entry_says_what_its_factory_plays_and_which_options_run_code(passing_registrations):
    def mine(game, *, script: str = "", depth: int = 1):
        return "random"

    bonspiel.register_agent("mine", mine, plays=lambda game: game == make_game("duel"), code_options=["script"])
    assert "mine" in agent_names(make_game("duel"))
    assert "mine" not in agent_names(make_game("reversi"))
    assert [runs_code(spec) for spec in ("mine", "mine:depth=2", "mine:script=x")] == [False, False, True]


def test_the_options_of_perfect_are_its_games_own():
    assert make_agent("perfect:empties=9", "reversi").empties == 9
    with pytest.raises(InputError, match="empties"):
        make_agent("perfect:empties=9", "tictactoe")


@pytest.mark.parametrize("spec", ["pretrained", "expert", "hard"])
def test_an_agents_arrays_are_read_once(spec, monkeypatch):
    sizes = []
    read_arrays = weights.read_arrays

    def counting(*arguments):
        arrays, facts = read_arrays(*arguments)
        sizes.append(len(arrays))
        return arrays, facts

    monkeypatch.setattr(weights, "read_arrays", counting)
    make_agent(spec, "reversi")
    assert sum(size > 0 for size in sizes) == 1
