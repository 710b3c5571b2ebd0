"""Gomoku's proving search, against torch's network and alpha-beta."""

import numpy as np
import pytest
import torch
from helpers import random_games, run_python, tactics

from bonspiel.agents import Architecture, Network, make_agent
from bonspiel.agents.baselines.alphabeta import WIN
from bonspiel.agents.games.gomoku.evaluator import GomokuEvaluator
from bonspiel.agents.games.gomoku.line_board import new_line_board, set_up
from bonspiel.agents.games.gomoku.line_tables import evaluate, line_tables, new_activations
from bonspiel.agents.limits import Limits
from bonspiel.agents.loading import expert_for
from bonspiel.agents.search.puct.compiled import CompiledPuct
from bonspiel.agents.search.puct.steps import Selection
from bonspiel.agents.search.puct.tree import NODES
from bonspiel.arena import match
from bonspiel.envs import InputError, make_game
from bonspiel.envs.core import MOVER, RESULT, Batch, replayed, sign_of
from bonspiel.envs.kernels import i64, kernel


def untrained(spec, width=32, depth=1, kind="lines"):
    torch.manual_seed(0)
    network = Network(make_game(spec), Architecture(kind, width=width, depth=depth, bounded_value=False))
    for head in (network.body.policy, network.body.value):
        torch.nn.init.normal_(head.weight, std=0.05)
    for name, weights in network.named_parameters():
        if name.endswith("biases"):
            torch.nn.init.normal_(weights, std=0.1)
    return network


def searched(expert, states, nodes):
    return expert.new_search(Limits(nodes=nodes), for_analysis=True).run(states, Limits(nodes=nodes), in_full=True)


def crowded_games(spec, count, plies):
    """Random stones in the middle of the board, where they make threats."""
    games, rng = Batch(game := make_game(spec), count), np.random.default_rng(0)
    middle = np.pad(np.ones((7, 7)), (1, game.size - 8)).ravel()
    for _ in range(plies):
        rows = games.unfinished()
        games.play(rows, (games.masks(rows) * middle * rng.random((len(rows), game.size**2))).argmax(axis=1))
    return Batch.holding(game, games.states[games.unfinished()])


@kernel
def _evaluate_in_turn(game, tables, board, seen, states, values, logits):
    for row in range(len(states)):
        set_up(board, states[row])
        values[row] = evaluate(tables, board, seen, i64(states[row, MOVER]))
        for cell in range(game.action_count()):
            logits[row, cell] = seen.logits[cell]


@pytest.mark.parametrize("kind", ["lines", "windows"])
@pytest.mark.parametrize(("options", "width", "depth"), [("10,renju=true", 32, 2), ("20", 40, 1), ("5", 8, 3)])
def test_the_tables_give_the_networks_outputs_as_stones_come_and_go(kind, options, width, depth):
    network = untrained(f"gomoku:size={options}", width, depth, kind)
    game = network.game
    games = Batch(game, 20)
    games.seed(0)
    games.play_randomly(np.arange(20) * game.size**2 // 35)
    games = Batch.holding(game, games.states[games.unfinished()])
    tables, values, logits = line_tables(network.weights()), np.zeros(len(games)), np.zeros((len(games), game.size**2))
    seen = new_activations(tables, game.size)
    _evaluate_in_turn(game, tables, new_line_board(game), seen, games.states, values, logits)
    planes, masks = network.encode(games, games.rows)
    wanted = network.outputs(planes)
    assert logits * masks == pytest.approx(wanted[0] * masks, abs=2e-3)
    assert values == pytest.approx(wanted[1], abs=2e-3)
    assert np.ptp(values) > 0.05 < np.ptp(logits)


@pytest.mark.parametrize(
    ("spec", "plies"),
    [
        ("gomoku:size=6,connect=4", 7),
        ("gomoku:size=6,connect=4,exact=true", 9),
        ("gomoku:size=6,connect=4,caro=true", 9),
        ("gomoku:size=6,connect=4,max_plies=15", 9),
    ],
)
def test_its_proofs_hold_by_alpha_beta_and_go_beyond_chains_of_fours(spec, plies):
    games = random_games(spec, 150, plies)
    proofs = searched(expert_for(untrained(spec).weights()), games.states, 2000).proofs
    short = np.flatnonzero((proofs != 0) & (abs(proofs) <= 7))
    values = make_agent("alphabeta:depth=7", spec).search(games, short).values
    assert (np.sign(values) == np.sign(proofs[short])).all()
    assert (WIN - abs(values) <= abs(proofs[short])).all()
    by_fours = tactics(games, games.masks(games.rows))[short] != 0
    assert {1, -1} <= set(np.sign(proofs[short][~by_fours]))


@pytest.mark.parametrize("rule", ["", ",exact=true", ",renju=true", ",caro=true"])
def test_a_proved_win_is_won_against_a_longer_search(rule):
    games = crowded_games(spec := f"gomoku:size=10{rule}", 100, 17)
    attacker, defender = make_agent("expert:nodes=3000", spec), make_agent("expert:nodes=6000", spec)
    proofs = searched(attacker, games.states, 1500).proofs
    rows = np.flatnonzero(proofs)
    winners = sign_of(games.movers(rows)) * np.sign(proofs[rows])
    assert abs(proofs).max() > 9
    while len(playing := np.flatnonzero(~games.over(rows))):
        is_winning = sign_of(games.movers(rows[playing])) == winners[playing]
        for agent, due in ((attacker, rows[playing[is_winning]]), (defender, rows[playing[~is_winning]])):
            games.play(due, agent.act(games, due))
    assert (games.states[rows, RESULT] == winners).all()


def test_it_proves_a_double_three():
    games = replayed(make_game("gomoku:size=15"), moves="g8 a1 f8 o1 h7 a15 h6 o15")
    found = make_agent("expert:nodes=2000", games.game).analyse(games, 0)
    assert tactics(games, games.masks(games.rows))[0] == 0
    assert (found.value, found.plies >= 5) == (1, True)


def share_of_the_favourite_reply(expert, state, contempt):
    search = CompiledPuct(
        [GomokuEvaluator.new(expert.game, expert.tables, contempt)], Limits(nodes=1000), Selection(1.2, 1.2, 0.15), 40
    )
    search.run(state[None], Limits(nodes=1000), in_full=True)
    nodes = search.tree.nodes[: search.tree.used[NODES]]
    replies = nodes["visits"][nodes["parent"] == np.where(nodes["parent"] == 0, nodes["visits"], 0).argmax()]
    return replies.max(initial=0) / max(replies.sum(), 1)


@pytest.mark.parametrize(("spec", "ply", "is_cramped"), [("gomoku", 30, True), ("gomoku:size=15", 8, False)])
def test_contempt_explores_replies_more_widely_only_where_there_is_little_room(spec, ply, is_cramped):
    records = match(spec, "expert:nodes=300", "expert:nodes=300", games=40, openings="balanced").records
    positions = np.concatenate([record.replay().states[:-1][ply : ply + 6] for record in records[::2]])
    expert, too_little_to_change_a_value = make_agent("expert", spec), 1e-30
    plain, contemptuous = (
        np.mean([share_of_the_favourite_reply(expert, state, contempt) for state in positions])
        for contempt in (0.0, too_little_to_change_a_value)
    )
    assert contemptuous < plain if is_cramped else contemptuous == plain > 0


def test_a_first_search_that_begins_with_a_forced_block_has_a_finite_value():
    games = replayed(make_game("gomoku:size=15"), moves="e8 d8 f8 a1 g8 o1 h8")
    search = make_agent("expert", games.game).new_search(Limits(nodes=100))
    found = search.run(games.states, Limits(nodes=100))
    assert games.game.format_move(found.actions[0]) == "i8"
    assert np.isfinite(search.tree.nodes["total"][: search.tree.used[NODES]]).all()


def test_it_goes_on_from_its_last_tree():
    limits = Limits(nodes=500)
    visits = {}
    for reuse in (False, True):
        games = replayed(make_game("gomoku:size=15"), moves="a1 h8 o1")
        search = make_agent("expert", games.game).new_search(limits)
        first = search.run(games.states, limits, reuse)
        games.play(games.rows, first.actions)
        visits[reuse] = search.run(games.states, limits, reuse).visits.sum()
    kept = first.visits.max()
    assert kept > 20
    assert (visits[False], visits[True]) == (499, 499 + kept)


@pytest.mark.parametrize(
    "spec", ["gomoku:size=5", "gomoku:size=20", "gomoku:size=15,renju=true", "gomoku:size=14,exact=true"]
)
def test_one_set_of_weights_plays_every_board_and_rule(spec):
    result = match(spec, "expert:nodes=200", "alphabeta:depth=2", games=20)
    assert (result.forfeits, result.losses <= 1) == (0, True)
    assert result.score > 0.8 or spec == "gomoku:size=5"


def test_it_needs_five_in_a_row_and_no_torch():
    with pytest.raises(InputError, match="expert does not play"):
        make_agent("expert", "gomoku:connect=4")
    script = "[bonspiel.arena.match(game, 'expert:nodes=9', 'random', games=2) for game in ('gomoku', 'reversi')]"
    run_python("-c", f"import sys, bonspiel.arena; {script}; assert 'torch' not in sys.modules")
