"""A batch on several cores equals the same batch on one."""

import copy

import numpy as np
import pytest
from helpers import BOARD_GAMES

from bonspiel.envs import InputError, make_game
from bonspiel.envs.core import Batch
from bonspiel.envs.kernels import random_below
from bonspiel.envs.kernels.threads import Threads
from bonspiel.wrappers import OpponentVectorEnv, TwoSidedBatch


@pytest.fixture(autouse=True)
def shares(monkeypatch):
    """Even these small batches are shared, on any machine. It gives the number of parts of each call."""
    monkeypatch.setattr("bonspiel.envs.kernels.threads._LEAST_SECONDS_TO_SHARE", -1)
    monkeypatch.setattr("bonspiel.agents.search.crew.usable_cores", lambda: 4)
    parts, share = [], Threads.share
    monkeypatch.setattr(Threads, "share", lambda self, job, jobs: parts.append(len(jobs)) or share(self, job, jobs))
    return parts


def assert_alike(batches, steps, illegal_every=0):
    for batch in batches:
        batch.reset(seed=3)
    endings = set()
    for number in range(1, steps + 1):
        actions = [batch.random_actions() for batch in batches]
        if illegal_every and number % illegal_every == 0:
            for each, batch in zip(actions, batches, strict=True):
                each[-1] = batch.action_masks()[-1].argmin()
        first, second = (batch.step(each) for batch, each in zip(batches, actions, strict=True))
        for ours, theirs in zip(first, second, strict=True):
            assert ours.dtype == theirs.dtype and ours.tobytes() == theirs.tobytes()
        endings |= set(first.ending)
    return endings


@pytest.mark.parametrize("game", [*BOARD_GAMES, "curling:ends=1"])
@pytest.mark.parametrize("options", [{}, {"opening_plies": 2}, {"opponent": "random"}])
def test_threads_change_nothing(game, options, shares):
    endings = assert_alike([TwoSidedBatch(game, 7, threads=threads, **options) for threads in (1, 3)], 70)
    assert len(endings) > 1 and 3 in shares


@pytest.mark.parametrize("game", BOARD_GAMES)
def test_a_step_in_one_pass_equals_one_in_several(game, monkeypatch):
    batches = [TwoSidedBatch(game, 70) for _ in range(2)]
    monkeypatch.setattr(batches[1], "_steps_in_one_pass", lambda: False)
    with pytest.warns(UserWarning, match="forfeited") as warned:
        endings = assert_alike(batches, 80, illegal_every=5)
    assert len(warned) == 2 and len(endings) > 2


def test_an_opponents_search_is_shared_and_a_copy_goes_on_alike():
    one, three = (OpponentVectorEnv("reversi:size=6", 5, opponent="mcts:playouts=20", threads=each) for each in (1, 3))
    assert type(one.batch.opponent) is not type(three.batch.opponent)
    _, info = one.reset(seed=0)
    three.reset(seed=0)
    for _ in range(20):
        three = copy.deepcopy(three)
        actions = info["action_mask"].argmax(axis=1)
        *ours, info = one.step(actions)
        assert all(map(np.array_equal, ours, three.step(actions)))


def test_a_wrong_number_of_threads_is_refused():
    with pytest.raises(InputError, match="threads"):
        TwoSidedBatch("reversi", 4, threads=0)


def test_tictactoes_random_move_is_the_first_legal_one_that_its_stream_draws():
    games = Batch(make_game("tictactoe"), 300)
    games.seed(0)
    while len(rows := games.unfinished()):
        streams = games.choice.copy()
        actions = games.random_actions(rows)
        for row, mask, action in zip(rows, games.masks(rows), actions, strict=True):
            with np.errstate(over="ignore"):
                while not mask[drawn := random_below(streams[row], 9)]:
                    pass
            assert drawn == action
        assert np.array_equal(streams, games.choice)
        games.play(rows, actions)
