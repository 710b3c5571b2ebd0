"""Limits and sessions. A generous clock or none at all stands in for any measuring of time."""

import copy
import pickle
import time
from types import SimpleNamespace

import numpy as np
import pytest
from helpers import random_games

from bonspiel.agents import Limits, Search, make_agent
from bonspiel.agents.baselines.alphabeta import MAX_DEPTH
from bonspiel.agents.limits import UNLIMITED
from bonspiel.agents.search.reuse import subtree, subtree_at
from bonspiel.envs import InputError, make_game
from bonspiel.envs.core import Batch
from bonspiel.envs.kernels import kernel, now

SEARCHES = [
    *(("reversi", name) for name in ("alphabeta", "minimax", "mcts", "pretrained", "expert")),
    *(("gomoku", "expert"), ("duel", "pretrained"), ("curling", "kr-uct"), ("curling", "pretrained")),
]


@kernel
def _read_clock(game):
    return now()


def test_compiled_code_reads_pythons_clock():
    assert time.perf_counter() <= _read_clock(make_game("tictactoe")) <= time.perf_counter()


@pytest.mark.parametrize(("game", "name"), SEARCHES)
def test_a_search_with_no_time_still_finds_legal_moves(game, name):
    """Without its clock, each of these would search for hours."""
    games, agent = random_games(game, 3, 5), make_agent(f"{name}:ms=3600000", game)
    assert (agent.deterministic, agent.plays_one_game) == (False, True)
    agent = agent.within(Limits(ms=0))
    assert games.legal(games.rows, agent.act(games, games.rows)).all()
    assert games.legal(games.rows[:1], games.new_actions(1) + agent.analyse(games, 0).best)[0]


@pytest.mark.parametrize("spec", ["expert:nodes=1000000000000", "hard", "pretrained:sims=100000,solve=4"])
def test_limit_time_reaches_the_search_of_any_agent(spec):
    games = random_games("reversi", 1, 5)
    agent = make_agent(spec, "reversi")
    expected = agent.within(Limits(ms=0)).act(games, games.rows)
    agent.limit_time(0)
    assert agent.act(games, games.rows) == expected


def test_limits_from_outside_tighten_a_copy_and_leave_the_agent_as_it_was():
    agent = make_agent("alphabeta:depth=6", "reversi")
    assert agent.within(Limits(ms=9, depth=8)).search_limits == Limits(ms=9, depth=6)
    assert agent.with_limits(Limits(depth=8)).search_limits == Limits(depth=8)
    assert (agent.search_limits, agent.plays_one_game) == (Limits(depth=6), False)


def test_a_public_search_stops_at_its_limits():
    games = random_games("reversi", 3, 10)
    search = Search("reversi", lambda _, masks: (np.zeros(masks.shape), np.zeros(len(masks))), sims=40)
    for limits, visits in ((Limits(), 40), (Limits(nodes=7), 7), (Limits(nodes=99), 40), (Limits(ms=0), 1)):
        assert search.run_arrays(games.states, limits=limits).visits.sum(axis=1).tolist() == [visits] * 3


def test_time_lifts_a_usual_count_but_not_one_that_is_given():
    expected = {
        "alphabeta": Limits(depth=4),
        "alphabeta:ms=5": Limits(5, depth=MAX_DEPTH),
        "alphabeta:nodes=9": Limits(nodes=9, depth=MAX_DEPTH),
        "alphabeta:ms=5,depth=4": Limits(5, depth=4),
        "mcts": Limits(nodes=2000),
        "mcts:ms=5": Limits(5, UNLIMITED),
        "mcts:ms=5,playouts=2000": Limits(5, 2000),
        "pretrained:ms=5": Limits(5, UNLIMITED),
        "pretrained:ms=5,sims=400": Limits(5, 400),
    }
    assert {spec: make_agent(spec, "reversi").search_limits for spec in expected} == expected
    assert make_agent("pretrained:ms=5", "curling").search_limits == Limits(5, UNLIMITED)


def test_an_agent_that_makes_no_search_refuses_a_time():
    with pytest.raises(InputError, match="this agent makes none"):
        make_agent("pretrained:sims=0,ms=5", "reversi")


def test_deepening_ends_with_the_fixed_depths_value_or_when_its_nodes_are_spent():
    games = random_games("reversi", 30, 20)
    by_depth = [
        make_agent(f"alphabeta:depth={each}", "reversi").search(games, games.rows).values for each in range(1, 7)
    ]
    assert (make_agent("alphabeta:depth=6,ms=3600000", "reversi").search(games, games.rows).values == by_depth[5]).all()
    first, again = (make_agent("alphabeta:nodes=500", "reversi").search(games.copy(), games.rows) for _ in range(2))
    assert (first.actions == again.actions).all()
    assert (first.values == by_depth[1:]).any(axis=0).all()
    assert (first.values != by_depth[5]).any()


@pytest.mark.parametrize(("game", "first", "debt"), [("reversi", 25, 3), ("gomoku", 30, 6)])
def test_a_session_spends_what_its_earlier_moves_have_saved(game, first, debt, monkeypatch):
    """On this clock the first two moves take 1 ms each, and the others take all that they are given."""
    clock = SimpleNamespace(seconds=0.0)
    given = []

    def run(states, limits, **_):
        given.append(limits.usual_ms)
        clock.seconds += (1 if len(given) <= 2 else limits.usual_ms) / 1000
        return SimpleNamespace(actions=np.zeros(1, int))

    monkeypatch.setattr("bonspiel.agents.search.savings.time", SimpleNamespace(perf_counter=lambda: clock.seconds))
    expert, games = make_agent("expert:mean_ms=10,ms=30", game), random_games(game, 1, 5)
    monkeypatch.setattr(expert, "new_search", lambda _: SimpleNamespace(run=run))
    session = expert.new_session()
    for _ in range(40):
        session.act(games, games.rows)
    assert (given[0], max(given), given[-1]) == pytest.approx((first, 30, 10))
    assert clock.seconds == pytest.approx((40 + debt) * 0.010)
    expert.act(games, games.rows)
    assert given[-1] == 10


def test_a_subtree_keeps_its_order():
    kept, places = subtree(np.array([-1, 0, 0, 1, 2, 3, 1], np.int32), 1)
    assert (kept.tolist(), places.tolist()) == ([1, 3, 5, 6], [0, 0, 0, 1, 0, 2, 3])


def test_a_position_is_found_in_a_tree_up_to_the_movers_next_turn():
    games = Batch(make_game("tictactoe"))
    line = [(-1, 0), (0, 8), (0, 4), (2, 1), (2, 0), (4, 2)]
    nodes = np.array(line, [("parent", np.int32), ("action", np.int32)])
    found = []
    for action in (4, 0, 2):
        games.play(games.rows, np.array([action]))
        below = subtree_at(games.game, nodes, games.start, games.states[0])
        found.append(below and below.kept.tolist())
    assert found == [[2, 3, 4, 5], [4, 5], None]


@pytest.mark.parametrize("plies", [1, 2])
def test_mcts_on_a_clock_keeps_what_it_knows_of_the_next_position(plies):
    games = random_games("reversi", 1, 6)
    agent = make_agent("mcts:playouts=3000,ms=3600000", "reversi").new_session()
    tree, node = agent.search(games, games.rows)[1].copy(), 0
    for _ in range(plies):
        node = np.where(tree["parent"] == node, tree["visits"], 0).argmax()
        games.play(games.rows, np.array([tree["action"][node]], np.int64))
    _, kept = agent.within(Limits(ms=0)).search(games, games.rows)
    columns = ["action", "visits", "mean"]
    assert kept[kept["parent"] == 0][columns].tolist() == tree[tree["parent"] == node][columns].tolist() != []
    _, grown = agent.search(games, games.rows)
    assert grown["visits"][0] == 3000 == 1 + grown["visits"][grown["parent"] == 0].sum()


def test_a_guided_search_on_a_clock_asks_only_about_new_positions():
    asked = []

    def evaluate(observations, masks):
        asked.append(len(masks))
        return np.tile(-np.arange(65.0), (len(masks), 1)), np.zeros(len(masks))

    counts = {}
    unclocked = Search("reversi", evaluate, 200).agent()
    clocked = unclocked.within(Limits(ms=3_600_000))
    agents = {"no clock": unclocked.new_session(), "no session": clocked, "both": clocked.new_session()}
    for name, agent in agents.items():
        games = Batch(make_game("reversi"))
        for _ in range(12):
            games.play(games.rows, agent.act(games, games.rows))
        counts[name], asked[:] = (sum(asked), games.states.tolist()), []
    assert counts["no clock"] == counts["no session"]
    assert counts["both"][0] < counts["no clock"][0] / 2
    assert counts["both"][1] == counts["no clock"][1]


@pytest.mark.parametrize("game", ["reversi", "gomoku"])
def test_an_expert_that_has_played_can_be_copied_and_sent(game):
    games, agent = random_games(game, 1, 4), make_agent("expert:nodes=300,ms=3600000", game).new_session()
    move = agent.act(games, games.rows)
    for twin in (copy.deepcopy(agent), pickle.loads(pickle.dumps(agent))):
        assert twin.act(games, games.rows) == move
