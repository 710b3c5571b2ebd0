"""`Search` as a user meets it: their evaluator, and our states."""

import copy
import functools
import itertools
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyspiel
import pytest
import torch
from helpers import random_games

from bonspiel.agents import Search, evaluator, make_agent
from bonspiel.arena import analyse
from bonspiel.envs import InputError, State, initial_state

START = [initial_state("tictactoe")]


def uniform(observations, masks):
    return np.zeros(masks.shape), np.zeros(len(masks))


@functools.cache
def solved_by_openspiel():
    """Each unfinished position of tic-tac-toe, by its observation: its state, and the mover's value of each move."""
    table = {}

    def value(state, oracle):
        if oracle.is_terminal():
            return -abs(oracle.returns()[0])
        if (key := state.observation().tobytes()) not in table:
            moves = np.full(9, -2.0)
            for each in oracle.legal_actions():
                moves[each] = -value(state.child(each), oracle.child(each))
            table[key] = state, moves
        return table[key][1].max()

    value(START[0], pyspiel.load_game("tic_tac_toe").new_initial_state())
    return table


@pytest.mark.parametrize("root", ["puct", "gumbel"])
@pytest.mark.parametrize(("sims", "knows_moves"), [(200, False), (1, True), (20, True), (200, True)])
def test_an_exact_evaluator_makes_no_mistake_in_any_position(root, sims, knows_moves):
    table = solved_by_openspiel()

    def exact(observations, masks):
        moves = np.array([table[each.tobytes()][1] for each in observations])
        values = moves.max(axis=1)
        return np.where(knows_moves & (moves < values[:, None]), -np.inf, 0), values

    states, values = zip(*table.values(), strict=True)
    found = Search("tictactoe", exact, sims, root=root).run(states)
    assert len(states) == 4520
    assert np.array_equal(np.array(values)[range(4520), found.actions], np.max(values, axis=1))


def test_the_parts_of_a_result_agree():
    priors, state = np.array([4, 3, 2, 1]) / 10, initial_state("reversi")

    def evaluate(observations, masks):
        logits = torch.zeros(masks.shape, requires_grad=True).masked_fill(torch.tensor(masks) == 0, torch.nan)
        logits[:, state.legal_actions()] = torch.tensor(priors).log().float()
        masks[:] = 0
        return logits, torch.full((len(masks), 1), 0.25)

    found = Search("reversi", evaluate, 3, seed=0).run([state, state.child(19)])
    assert found.priors[0, state.legal_actions()] == pytest.approx(priors)
    assert found.visits.sum(axis=1).tolist() == [3, 3]
    assert found.policy == pytest.approx(found.visits / 3, abs=1e-3)
    assert np.array_equal(np.isnan(found.action_values), found.visits == 0)
    assert (found.action_values[found.visits == 1] == -0.25).all()
    assert Search("reversi", evaluate, 3, seed=0).run([state], explore=True).priors[0] == pytest.approx(found.priors[0])
    assert Search("reversi", evaluate).run([]).policy.shape == (0, 65)


def test_a_seed_repeats_the_exploring():
    first, again, other = (
        Search("tictactoe", uniform, 8, seed=seed).run(START * 20, explore=True).actions for seed in (1, 1, 2)
    )
    assert first.tolist() == again.tolist() != other.tolist()


@pytest.mark.parametrize("spec", ["reversi", "gomoku:size=7"])
def test_with_the_shipped_network_it_is_the_shipped_agent(spec):
    games, network = random_games(spec, 6, 10), evaluator(spec)
    states, agent = [State.of(games, row) for row in games.rows], make_agent("pretrained:sims=100", spec)
    for evaluate in (network, lambda observations, masks: network(observations, masks)):
        search = Search(spec, evaluate, 100, tactics=True)
        assert search.run(states).actions.tolist() == agent.act(games, games.rows).tolist()
        ours, theirs = (next(analyse(spec, each, moves=states[0].history())) for each in (search.agent("mine"), agent))
        assert (ours.agent, ours.best, ours.value) == ("mine", theirs.best, theirs.value)


def test_a_failed_evaluation_leaves_the_search_and_its_cache_sound():
    calls = itertools.count()

    def fails_once(observations, masks):
        if next(calls) == 2:
            raise ZeroDivisionError
        return uniform(observations, masks)

    search = Search("tictactoe", fails_once, 30, cache=64)
    with pytest.raises(ZeroDivisionError):
        search.run(START)
    assert np.array_equal(search.run(START).visits, Search("tictactoe", uniform, 30).run(START).visits)


@pytest.mark.parametrize(
    ("misuse", "cause"),
    [
        (lambda: Search("curling", uniform), "needs a board game"),
        (lambda: Search("tictactoe", "pretrained"), "a function of observations"),
        (lambda: Search("tictactoe", uniform, 0), "sims must be"),
        (lambda: Search("tictactoe", uniform, c_puct=1), "unknown setting 'c_puct'"),
        (lambda: Search("tictactoe", evaluator("reversi")), "is for reversi"),
        (lambda: Search("tictactoe", uniform).run(START[0]), "a list of states"),
        (lambda: Search("reversi", uniform).run(START), "of tictactoe, not reversi"),
        (lambda: Search("tictactoe", lambda seen, masks: masks).run(START), "logits and values"),
        (lambda: Search("tictactoe", lambda seen, masks: (masks[:, 1:], [0])).run(START), r"logits of shape \(1, 9\)"),
        (lambda: Search("tictactoe", lambda seen, masks: (masks, masks)).run(START), "values of shape"),
        (lambda: Search("tictactoe", lambda seen, masks: (masks * np.nan, [0])).run(START), "NaN"),
        (lambda: Search("tictactoe", lambda seen, masks: (masks, [np.nan])).run(START), "NaN"),
        (lambda: evaluator("reversi", "alphabeta"), "has no network"),
        (lambda: evaluator("reversi")(np.zeros((2, 6, 6, 2)), np.ones((2, 65))), "shapes"),
    ],
)
def test_misuse_is_named(misuse, cause):
    with pytest.raises(InputError, match=cause):
        misuse()


def test_threads_may_share_a_search():
    def slowly_uniform(observations, masks):
        time.sleep(0.0001)  # which lets another thread in
        return np.zeros(masks.shape), np.zeros(len(masks))

    states = [initial_state("reversi", moves=moves) for moves in ("f5", "f5 d6", "c4 e3 f4", "d3 c5 f6 f5")] * 5
    search = Search("reversi", slowly_uniform, sims=30, cache=64)
    alone = [search.run([state]).visits for state in states]
    with ThreadPoolExecutor(4) as threads:
        together = list(threads.map(lambda state: search.run([state]).visits, states))
    assert np.array_equal(together, alone)
    assert np.array_equal(copy.deepcopy(search).run(states[:1]).visits, alone[0])
