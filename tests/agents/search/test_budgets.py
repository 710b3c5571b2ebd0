"""Budgets of time and nodes. A generous clock or none at all stands in for any measuring of time."""

import copy
import pickle
import time

import numpy as np
import pytest
from helpers import random_games

from bonspiel.agents import Search, make_agent
from bonspiel.agents.search.alphabeta import MAX_DEPTH
from bonspiel.agents.search.subtrees import subtree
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
    agent.limit_time(0)
    assert games.legal(games.rows, agent.act(games, games.rows)).all()
    assert games.legal(games.rows[:1], games.new_actions(1) + agent.analyse(games, 0).best)[0]
    assert (agent.deterministic, agent.core().plays_one_game) == (False, True)


def test_time_lifts_a_usual_count_but_not_one_that_is_given():
    specs = "alphabeta", "alphabeta:ms=5", "alphabeta:nodes=9", "alphabeta:ms=5,depth=4"
    assert [make_agent(spec, "reversi").depth for spec in specs] == [4, MAX_DEPTH, MAX_DEPTH, 4]
    assert [make_agent(spec, "reversi").playouts for spec in ("mcts:ms=5", "mcts:ms=5,playouts=2000")] == [10**7, 2000]
    cores = [make_agent(f"pretrained:ms=5{rest}", "reversi").core() for rest in ("", ",sims=400")]
    assert [core.is_uncounted for core in cores] == [True, False]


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


def test_a_subtree_keeps_its_order():
    kept, places = subtree(np.array([-1, 0, 0, 1, 2, 3, 1], np.int32), 1)
    assert (kept.tolist(), places.tolist()) == ([1, 3, 5, 6], [0, 0, 0, 1, 0, 2, 3])


@pytest.mark.parametrize("plies", [1, 2])
def test_mcts_on_a_clock_keeps_what_it_knows_of_the_next_position(plies):
    games, agent = random_games("reversi", 1, 6), make_agent("mcts:playouts=3000,ms=3600000", "reversi")
    tree, node = agent.search(games, games.rows).tree.copy(), 0
    for _ in range(plies):
        node = np.where(tree["parent"] == node, tree["visits"], 0).argmax()
        games.play(games.rows, np.array([tree["action"][node]], np.int64))
    agent.limit_time(0)
    kept = agent.search(games, games.rows).tree
    columns = ["action", "visits", "mean"]
    assert kept[kept["parent"] == 0][columns].tolist() == tree[tree["parent"] == node][columns].tolist() != []
    agent.limit_time(3600)
    grown = agent.search(games, games.rows).tree
    assert grown["visits"][0] == 3000 == 1 + grown["visits"][grown["parent"] == 0].sum()


def test_a_guided_search_on_a_clock_asks_only_about_new_positions():
    asked = []

    def evaluate(observations, masks):
        asked.append(len(masks))
        return np.tile(-np.arange(65.0), (len(masks), 1)), np.zeros(len(masks))

    counts = {}
    for seconds in (np.inf, 3600):
        games, agent = Batch(make_game("reversi")), Search("reversi", evaluate, 200).agent()
        agent.limit_time(seconds)
        for _ in range(12):
            games.play(games.rows, agent.act(games, games.rows))
        counts[seconds], asked[:] = (sum(asked), games.states.tolist()), []
    assert counts[3600][0] < counts[np.inf][0] / 2
    assert counts[3600][1] == counts[np.inf][1]


@pytest.mark.parametrize("game", ["reversi", "gomoku"])
def test_an_expert_that_has_played_can_be_copied_and_sent(game):
    games, agent = random_games(game, 1, 4), make_agent("expert:nodes=300,ms=3600000", game)
    move = agent.act(games, games.rows)
    for twin in (copy.deepcopy(agent), pickle.loads(pickle.dumps(agent))):
        assert twin.act(games, games.rows) == move
