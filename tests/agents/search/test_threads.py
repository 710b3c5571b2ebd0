"""Several threads at one search."""

import numpy as np
import pytest
from helpers import random_games

from bonspiel.agents import Limits, make_agent
from bonspiel.agents.search.pvs.table import new_table, probe, store
from bonspiel.envs import InputError
from bonspiel.envs.core import replayed
from bonspiel.envs.kernels import cached, i64, u64


@pytest.fixture(autouse=True)
def enough_cores(monkeypatch):
    monkeypatch.setattr("bonspiel.agents.search.crew.usable_cores", lambda: 4)


def test_threads_find_the_same_margins():
    games = random_games("reversi", 12, 43)
    alone, together = (make_agent(f"perfect:threads={n}", games.game).solve(games.states).values for n in (1, 3))
    assert alone.tolist() == together.tolist()
    assert len(set(alone)) > 5


def test_threads_solve_any_small_game_alike():
    games = random_games("tictactoe", 200, 2)
    alone, together = (make_agent(f"perfect:threads={n}", games.game).solve(games.states) for n in (1, 3))
    assert np.array_equal(alone, together)


def test_threads_share_out_one_search_of_pvs():
    games = random_games("reversi", 6, 42)
    nodes = []
    for threads in (1, 2):
        search = make_agent(f"expert:threads={threads}", games.game).new_search(Limits(nodes=10**7))
        assert search.run(games.states, Limits(), in_full=True).proofs.any()
        nodes.append(search.nodes)
    assert nodes[0] != nodes[1] < 1.8 * nodes[0]


def test_threads_grow_one_tree():
    games = replayed(make_agent("expert", "gomoku:size=15").game, moves="f11 i15 j15 i13 k13 j10")
    limits = Limits(nodes=6000)
    search = make_agent("expert:threads=3", games.game).new_search(limits)
    found = search.run(games.states, limits)
    assert search.nodes >= 2000
    assert found.visits.sum() == pytest.approx(search.nodes, rel=0.05)
    assert not search.tree.nodes["pending"][: search.tree.used[0]].any()
    assert abs(found.values[0]) < 1


def test_one_thread_repeats_and_several_do_not_claim_to():
    assert make_agent("expert:nodes=9", "reversi").deterministic
    assert not make_agent("expert:nodes=9,threads=2", "reversi").deterministic


def test_a_run_without_an_experts_search_refuses_threads(stored):
    with pytest.raises(InputError, match="threads needs an expert's search"):
        make_agent(f"run:threads=2,path={stored / 'monte-carlo'}", "tictactoe")


@cached
def _store(table, score):
    store(table, (u64(1), u64(0)), i64(5), i64(0), i64(0), score, score, i64(3))


@cached
def _probe(table):
    return probe(table, (u64(1), u64(0)), i64(5), i64(0), i64(0))


def test_an_entry_that_two_threads_wrote_at_once_matches_nothing():
    one, other = new_table(1), new_table(1)
    _store(one, -7)
    _store(other, 9)
    assert _probe(one) == (-7, -7, 3)
    one.words[3] = other.words[3]
    assert _probe(one)[2] == -1
