"""The expert misses no win by a chain of fours. A plain solver is the oracle."""

import numpy as np
import pytest
from chain_puzzles import GAMES, PlainSolver, puzzles, verdict

from bonspiel.agents import make_agent
from bonspiel.agents.games.gomoku.line_board import new_line_board, set_up
from bonspiel.agents.games.gomoku.threats import is_forbidden
from bonspiel.envs import make_game
from bonspiel.envs.core import replayed
from bonspiel.envs.core.lines import CELLS
from bonspiel.envs.kernels import i64, kernel

BLACK = "l3 f4 h4 i5 f6 g6 i6 f7 l7 h8 j8 g9 g10 k10 j14"
WHITE = "f5 g5 h5 h6 e7 i7 j7 k7 g8 i8 h9 i9 k9 a12"


@pytest.mark.slow
@pytest.mark.parametrize("spec", GAMES)
def test_it_proves_the_chains_that_a_plain_solver_finds(spec):
    found = puzzles(spec, games=4, count=10)
    assert len(found) == 10
    assert found[0].fours > 3
    assert all(verdict(spec, puzzle).startswith("proved") for puzzle in found)


def test_it_proves_a_chain_whose_fours_do_not_follow_each_other():
    expert = make_agent("expert", "gomoku:size=15,renju=true")
    game = expert.game
    cells = ["-"] * game.cell_count()
    for stones, symbol in ((BLACK, "X"), (WHITE, "O")):
        for stone in stones.split():
            cells[game.parse_move(stone)] = symbol
    games = replayed(game, "".join(cells) + " O")
    analysis = expert.analyse(games, 0)
    assert analysis.value == 1
    assert PlainSolver(game, games.states[0]).begins_chain(analysis.best, fours=analysis.plies // 2)


@kernel
def _find_forbidden(game, board, states, by_lines, by_rules):
    for row in range(len(states)):
        set_up(board, states[row])
        for cell in range(game.cell_count()):
            if states[row, CELLS + cell] == 0:
                by_lines[row, cell] = is_forbidden(game, board, cell, i64(0))
                by_rules[row, cell] = game.forbids(states[row], cell, i64(0))


def test_the_quick_test_for_renju_lets_no_forbidden_cell_through():
    game = make_game("gomoku:size=10,renju=true")
    states = np.tile(game.start(), (3000, 1))
    states[:, CELLS:] = np.random.default_rng(0).choice(3, (3000, 100), p=(0.65, 0.3, 0.05))
    by_lines, by_rules = np.zeros((2, 3000, 100), bool)
    _find_forbidden(game, new_line_board(game), states, by_lines, by_rules)
    assert by_rules.sum() > 10_000
    assert np.array_equal(by_lines, by_rules)
