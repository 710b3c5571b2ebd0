"""Alpha-beta, minimax and pure MCTS."""

from collections import Counter

import numpy as np
import pytest
from helpers import random_games
from references import PlainNode, windows

from bonspiel.agents import make_agent
from bonspiel.arena import analyse, match
from bonspiel.envs import RESULT, InputError, make_game
from bonspiel.envs.core import Batch, replayed
from bonspiel.envs.kernels import kernel


@pytest.mark.slow
@pytest.mark.parametrize(
    ("spec", "plies", "depths"),
    [
        ("tictactoe", 2, (1, 4, 9)),
        ("reversi", 30, (1, 2, 5)),
        ("reversi", 54, (10,)),
        ("reversi:size=4", 3, (20,)),
        ("gomoku:size=6,connect=4", 12, (1, 2, 4)),
        ("duel", 20, (1, 2, 3, 4)),
        ("duel:max_plies=13", 10, (5,)),
    ],
)
def test_alphabeta_finds_the_value_of_minimax(spec, plies, depths):
    games = random_games(spec, 25, plies)
    for depth in depths:
        values = [
            make_agent(f"{name}:depth={depth}", spec).search(games, games.rows)[1] for name in ("alphabeta", "minimax")
        ]
        assert values[0].tolist() == values[1].tolist()


def test_ties_are_broken_uniformly_among_the_best_moves():
    games = Batch(make_game("tictactoe"), 2000)
    games.seed(0)
    games.play(games.rows, np.full(2000, 4))
    replies = Counter(make_agent("alphabeta:depth=9", "tictactoe").act(games, games.rows).tolist())
    assert sorted(replies) == [0, 2, 6, 8]
    assert min(replies.values()) > 430


@kernel
def _evaluate(game, state):
    return game.evaluate(state)


def test_the_studys_reversi_evaluation():
    games = random_games("reversi", 50, 50)
    near = [1, 8, 9, 6, 14, 15, 48, 49, 57, 54, 55, 62]
    for state in games.states:
        position = games.game.format_position(state)
        lead = [0 if cell == "-" else 1 if cell == position[-1] else -1 for cell in position[:64]]
        expected = 800 * 30 * sum(lead[i] for i in (0, 7, 56, 63)) + 350 * -15 * sum(lead[i] for i in near)
        assert _evaluate(games.game, state) == expected


@pytest.mark.parametrize(("size", "connect"), [(10, 5), (6, 6), (7, 3)])
def test_the_gomoku_evaluation(size, connect):
    games = random_games(f"gomoku:size={size},connect={connect}", 10, 13)
    for state in games.states:
        position, expected = games.game.format_position(state), 0
        for line in windows(size, connect):
            stones = [position[cell] for cell in line if position[cell] != "-"]
            if len(set(stones)) == 1:
                expected += 4 ** (len(stones) - 1) * (1 if stones[0] == position[-1] else -1)
        assert _evaluate(games.game, state) == expected


@pytest.mark.slow
@pytest.mark.parametrize(("depth", "low", "high"), [(1, 0.90, 0.92), (2, 0.993, 0.999), (4, 0.999, 1)])
def test_the_duels_yardsticks_keep_their_strength(depth, low, high):
    result = match("duel", f"alphabeta:depth={depth}", "random", games=10_000)
    assert low <= result.wins / result.games <= high


def test_minimax_refuses_a_tree_without_end():
    with pytest.raises(InputError, match="give a depth"):
        make_agent("minimax", "reversi")


class Rollouts:
    """One game for the plain search, drawing from the same stream as the compiled one."""

    def __init__(self, games):
        self.games, self.rows = games, games.rows

    def legal(self):
        return np.flatnonzero(self.games.observe(self.rows, self.games.movers(self.rows))[1]).tolist()

    def mover(self):
        return int(self.games.movers(self.rows)[0])

    def play(self, action):
        self.games.play(self.rows, np.array([action]))

    def result(self):
        return int(self.games.states[0, RESULT]) if self.games.over(self.rows)[0] else None

    def rollout(self):
        while self.result() is None:
            self.play(self.games.random_actions(self.rows)[0])
        return self.result()


@pytest.mark.parametrize(
    ("spec", "moves"),
    [("tictactoe", "a1"), ("gomoku:size=5,connect=4", "c3 a1"), ("reversi:size=4", ""), ("duel", "")],
)
@pytest.mark.parametrize("playouts", [1, 2, 400])
def test_mcts_is_exactly_the_studys_baseline(spec, moves, playouts):
    games, root = replayed(make_game(spec), moves=moves, seed=5), PlainNode(1)
    start = games.states.copy()
    for _ in range(playouts):
        games.states[:] = start
        root.playout(Rollouts(games))
    best = max(root.children, key=lambda action: root.children[action].visits)
    (verdict,) = analyse(spec, f"mcts:playouts={playouts}", moves=moves, seed=5)
    assert (verdict.best, verdict.value) == (games.game.format_move(best), root.children[best].mean)
