"""Setting traps in drawn positions, judged by the duel's exact solution."""

import numpy as np
import pytest

from bonspiel.agents import make_agent
from bonspiel.agents.models import Model
from bonspiel.agents.searching import agent_for
from bonspiel.agents.style import PlayStyle
from bonspiel.arena import match
from bonspiel.envs import make_game


class Exact(Model):
    def __init__(self, game):
        self.game, self.solver = game, make_agent("perfect", game)

    def judge(self, games, rows):
        values = np.sign(self.solver.solve(games.states[rows]).values).astype(np.float32)
        return np.zeros((len(rows), games.mask_size), np.float32), values


def searching(spec, traps):
    return agent_for(Exact(make_game(spec)), PlayStyle(sims=40, tactics=True, traps=traps))


@pytest.mark.slow
def test_traps_beat_a_short_search_sooner_than_any_drawing_move_does():
    def score(agent):
        return match("duel:max_plies=50", agent, "alphabeta:depth=4", games=100, workers=1).score

    assert score(searching("duel:max_plies=50", 4)) > 0.9
    assert max(score(searching("duel:max_plies=50", 0)), score("perfect")) < 0.8


@pytest.mark.slow
@pytest.mark.parametrize("spec", ["duel:max_plies=40", "tictactoe"])
def test_traps_cost_nothing_against_perfect_play(spec):
    assert match(spec, searching(spec, 2), "perfect", games=40, workers=1).draws == 40


def test_they_work_where_a_player_may_have_to_pass():
    assert match("reversi:size=4", searching("reversi:size=4", 2), "perfect", games=20, opening_plies=0).score == 0.5
