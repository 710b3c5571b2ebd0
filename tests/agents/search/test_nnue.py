"""The evaluator that any board game can learn, against the network that it is compiled from."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from breakthrough import Breakthrough
from connect_four.rules import ConnectFour
from helpers import random_games
from pig import Pig

from bonspiel.agents import Architecture, Limits, Network, make_agent
from bonspiel.agents.loading import expert_for
from bonspiel.agents.search.evaluators.nnue import NnueEvaluator, layers_of
from bonspiel.envs import InputError
from bonspiel.envs.core import LAST_MOVE, reads_last_move
from bonspiel.envs.kernels import search_kernel

pytestmark = pytest.mark.xdist_group("nnue")


def random_network(game, width=24):
    torch.manual_seed(0)
    network = Network(game, Architecture("nnue", width))
    for weights in network.parameters():
        torch.nn.init.normal_(weights, std=0.25)
    return network


def random_expert(game):
    return expert_for(replace(random_network(game).weights(), expert=True, pvs=True))


@search_kernel
def rate_along(evaluator, states, values, logits):
    """Only the first position starts the accumulators, which then follow the changes."""
    evaluator.reset(states[0])
    for row in range(len(states)):
        evaluator.stack.reset(states[row])
        evaluator.scratch.is_up_to_date = False
        values[row] = evaluator.value()
        for action in range(logits.shape[1]):
            logits[row, action] = evaluator.output(action)


@pytest.mark.parametrize("game", [ConnectFour(), Breakthrough(), Pig(), "duel", "openspiel:game=mancala"])
def test_the_compiled_evaluator_is_the_network(game):
    games = random_games(game, 30, 7)
    network = random_network(games.game)
    wanted_logits, wanted_values = network.predict(network.encode(games, games.rows)[0])
    values = np.empty_like(wanted_values)
    logits = np.empty_like(wanted_logits)
    rate_along(NnueEvaluator.new(games.game, layers_of(network.weights())), games.states, values, logits)
    assert values == pytest.approx(wanted_values, abs=1e-4)
    assert logits == pytest.approx(wanted_logits, rel=1e-5, abs=1e-4)
    assert values.std() > 0.01


@pytest.mark.slow
def test_its_pruning_never_proves_what_is_not_so():
    games = random_games(ConnectFour(4, 5), 150, 9)
    limits = Limits(nodes=3000)
    found = random_expert(games.game).new_search(limits).run(games.states, limits, in_full=True)
    exact = make_agent("perfect", games.game).move_values(games.states).values
    proved = found.proofs != 0
    assert proved.sum() > 20
    assert (np.sign(found.proofs) == exact[games.rows, found.actions])[proved].all()


@pytest.mark.slow
def test_a_search_by_nodes_depends_on_the_position_alone():
    games = random_games(ConnectFour(), 8, 6)
    limits = Limits(nodes=2000)
    search = random_expert(games.game).new_search(limits)
    forwards = search.run(games.states, limits)
    backwards = search.run(games.states[::-1].copy(), limits)
    assert forwards.values.tolist() == backwards.values[::-1].tolist()


def test_weights_of_the_wrong_size_never_reach_compiled_code():
    weights = replace(random_network(ConnectFour()).weights(), expert=True)
    with pytest.raises(InputError, match="evaluator"):
        expert_for(replace(weights, game=ConnectFour(rows=7)))


class NoAnswerInTheSameColumn(ConnectFour):
    def is_legal(self, state, action):
        return self.disc_at(state, 0, action) == 0 and action != state[LAST_MOVE]


def test_the_last_move_tells_positions_apart_only_where_the_rules_read_it():
    assert not reads_last_move(ConnectFour())
    assert reads_last_move(NoAnswerInTheSameColumn())
