"""The duel's exact search, and the agent that plays by it, judged by the tablebase."""

import numpy as np
import pytest
from helpers import random_games, read_json_lines

from bonspiel.agents import make_agent
from bonspiel.agents.games.duel import tablebase
from bonspiel.agents.games.duel.prover import Prover
from bonspiel.agents.models import Model
from bonspiel.agents.proving import ProvingAgent
from bonspiel.agents.searching import SearchAgent
from bonspiel.arena import match
from bonspiel.envs import InputError, make_game
from bonspiel.envs.core import Batch
from bonspiel.envs.kernels import cached
from bonspiel.recipes import train


class Clueless(Model):
    def __init__(self, game):
        self.game = game

    def judge(self, games, rows):
        return np.zeros((len(rows), games.mask_size), np.float32), np.zeros(len(rows), np.float32)


def test_it_finds_the_published_solutions():
    game, rows = make_game("duel"), read_json_lines("duel_positions.jsonl")
    values, plies = Prover(game).solve(np.array([game.parse_position(row["position"]) for row in rows]))
    assert [(row["value"], row["plies"] or 0) for row in rows] == list(zip(values, plies, strict=True))


@cached
def _set_up(index, place, state):
    return tablebase._set_up(index, place, state)


def test_it_agrees_with_the_tablebase_at_every_depth():
    """These are set-up positions, so in some the waiting gun points at itself and a mirror cannot be moved back."""
    game, entries, rng, states = make_game("duel"), tablebase.tablebase(), np.random.default_rng(0), []
    for plies in range(17):
        places = np.flatnonzero(entries == plies)
        wanted = 2000 if 0 < plies < 6 else 25
        for place in rng.choice(places, min(wanted, len(places)), replace=False):
            if _set_up(tablebase._index(), place, state := game.start()):
                states.append(state)
    expected = make_agent("perfect", game).plies_to_end(np.array(states))
    assert set(expected) == set(range(17))
    assert (Prover(game).plies_to_end(np.array(states)) == expected).all()


@pytest.mark.parametrize("traps", [0, 4])
def test_a_model_that_knows_nothing_still_makes_no_mistake(traps):
    games = random_games("duel:max_plies=14", 150, 8)
    ranks = make_agent("perfect", games.game).move_values(games.states).ranks()
    actions = ProvingAgent(Clueless(games.game), traps).act(games, games.rows)
    assert set(np.sign(ranks.max(axis=1))) == {-1, 0, 1}
    assert (ranks[games.rows, actions] == ranks.max(axis=1)).all()


def test_the_shipped_agent_reads_no_table(monkeypatch):
    monkeypatch.delattr(tablebase, "tablebase")
    agent = make_agent("pretrained", "duel")
    assert match("duel", agent, "alphabeta:depth=4", games=10, workers=1).score > 0.8
    (games := Batch(agent.game)).seed(0)
    verdict = agent.analyse(games, 0)
    assert (verdict.value, verdict.best) == (0, agent.act(games, games.rows)[0])


@pytest.mark.parametrize("spec", ["pretrained:sims=200", "pretrained:ms=5"])
def test_a_budget_asks_for_the_tree_search(spec):
    assert isinstance(make_agent(spec, "duel"), SearchAgent)


@pytest.mark.slow
@pytest.mark.usefixtures("quick_reports")
def test_a_run_can_ask_for_it_where_the_game_has_one(tmp_path):
    short = dict(preset="smoke", iterations=1, yardsticks=(), evaluation_games=2, history=0, workers=1)
    train("duel", "alphazero", prove=True, **short, out=tmp_path / "duel")
    assert isinstance(make_agent(tmp_path / "duel", "duel"), ProvingAgent)
    with pytest.raises(InputError, match="prove needs an exact search"):
        train("tictactoe", "alphazero", prove=True, **short, out=tmp_path / "other")
