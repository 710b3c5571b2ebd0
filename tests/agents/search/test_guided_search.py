"""The search that a network guides, and the short proofs that come before the network."""

import numpy as np
import pytest
from helpers import random_games, tactics
from references import windows

from bonspiel.agents import Search, make_agent
from bonspiel.agents.baselines.alphabeta import WIN, is_decided
from bonspiel.agents.models import Model
from bonspiel.agents.search.puct.gumbel import halving_schedule
from bonspiel.arena import analyse
from bonspiel.envs import make_game
from bonspiel.envs.core import Batch, replayed
from bonspiel.envs.gomoku.threats import with_threat_planes

each_root = pytest.mark.parametrize("root", ["puct", "gumbel"])


def clueless(observations, masks):
    return np.zeros(masks.shape), np.zeros(len(masks))


class Exact(Model):
    """True values and a policy of the moves that keep them, but no proofs: the search must get the signs right."""

    def __init__(self, solver):
        self.game, self.solver = solver.game, solver

    def judge(self, games, rows):
        moves = self.solver.move_values(games.states[rows])
        outcomes = np.where(moves.legal, np.sign(moves.values), -2)
        values = outcomes.max(axis=1)
        return 2 * (outcomes == values[:, None]), values


def assert_perfect(solver, states, actions):
    moves = solver.move_values(states)
    best = np.where(moves.legal, np.sign(moves.values), -2).max(axis=1)
    assert moves.legal[np.arange(len(states)), actions].all()
    assert (np.sign(moves.values[np.arange(len(states)), actions]) == best).all()
    return best


@pytest.mark.slow
@each_root
@pytest.mark.parametrize("leaves", [1, 4])
@pytest.mark.parametrize(("spec", "plies"), [("tictactoe", 1), ("reversi:size=4", 4), ("duel:max_plies=30", 12)])
def test_with_an_exact_evaluator_it_plays_perfectly(spec, plies, root, leaves, monkeypatch):
    games, solver = random_games(spec, 12, plies), make_agent("perfect", spec)
    five_trees = 5 * 41 * 12 * games.mask_size
    monkeypatch.setattr("bonspiel.agents.search.puct.batched._MOST_FOREST_BYTES", five_trees)
    search = Search(spec, Exact(solver), 40, root=root, considered=20, leaves_per_step=leaves)
    while len(rows := np.flatnonzero(~games.over(games.rows))):
        actions = search.run_arrays(games.states[rows]).actions
        assert_perfect(solver, games.states[rows], actions)
        games.play(rows, actions)
    if spec.startswith("reversi"):
        assert any(games.game.pass_action() in trail.moves for trail in games.trails)


@pytest.mark.parametrize(("spec", "plies"), [("tictactoe", 4), ("reversi:size=4", 7)])
def test_small_trees_are_proved_with_no_knowledge_at_all(spec, plies):
    games, solver = random_games(spec, 40, plies), make_agent("perfect", spec)
    found = Search(spec, clueless, 4000, exploration=8, leaves_per_step=1).run_arrays(games.states)
    best = assert_perfect(solver, games.states, found.actions)
    assert (found.values == best).all()
    assert set(best) == {-1, 0, 1}


@each_root
def test_exploring_varies_the_move_and_keeps_the_policy_legal(root):
    games = Batch(make_game("reversi"), 64)
    search = Search("reversi", clueless, 16, seed=0, root=root)
    found, masks = search.run_arrays(games.states, explore=True), games.masks(games.rows)
    assert set(found.actions) == set(np.flatnonzero(masks[0]))
    assert np.allclose((found.policy * masks).sum(axis=1), 1)
    assert len(set(search.run_arrays(games.states).actions)) == 1


def test_the_cache_changes_no_result_and_spares_evaluations():
    games, found = random_games("reversi", 8, 20), []

    def varied(observations, masks):
        return masks, np.sin(observations.reshape(len(masks), -1) @ np.arange(128))

    for cache in (0, 64, 2**16):
        search = Search(games.game, varied, 30, cache=cache)
        found.append(([search.run_arrays(games.states).policy for _ in range(2)], search.evaluations))
    assert all(np.array_equal(policies, found[0][0]) for policies, _ in found)
    assert found[2][1] < 0.51 * found[0][1]
    search.clear_cache()
    search.run_arrays(games.states)
    assert search.evaluations == 2 * found[2][1]


def test_sequential_halving_by_hand():
    assert halving_schedule(4, 16)[4].tolist() == [0, 0, 0, 0, 1, 1, 1, 1, 2, 2, 3, 3, 4, 4, 5, 5]


def after_tactics(games):
    masks = games.observe(games.rows, games.movers(games.rows))[1]
    return tactics(games, masks), masks


@pytest.mark.parametrize(("spec", "plies"), [("duel", 15), ("tictactoe", 5)])
def test_two_ply_proofs_equal_the_solution(spec, plies):
    games = random_games(spec, 2000, plies)
    (proofs, masks), moves = after_tactics(games), make_agent("perfect", spec).move_values(games.states)
    soon = np.where(moves.plies <= 2, moves.values * moves.plies, 0)
    ranks = np.where(moves.legal, np.sign(soon) * 10 - soon, -99)
    assert (masks == (ranks == ranks.max(axis=1, keepdims=True))).all()
    assert (proofs == soon[games.rows, ranks.argmax(axis=1)]).all()
    assert set(proofs) == {-2, 0, 1}


@pytest.mark.parametrize("spec", ["gomoku:size=6,connect=4", "gomoku:size=7,connect=4,exact=true"])
def test_gomoku_proofs_are_sound_and_miss_no_short_win(spec):
    games = random_games(spec, 150, 13)
    proofs, masks = after_tactics(games)
    _, values = make_agent("alphabeta:depth=3", spec).search(games, games.rows)
    short = np.where(is_decided(values), np.sign(values) * (WIN - abs(values)), 0)
    assert (proofs[short != 0] == short[short != 0]).all()
    assert {-2, 1, 3, 5} <= set(proofs)

    # Against the best defence, the proved move must win in time.
    rows, defender = np.flatnonzero(proofs > 0), make_agent("alphabeta:depth=2", spec)
    winners, plies = games.movers(rows), np.zeros(len(games), int)
    while len(playing := rows[~games.over(rows)]):
        attacking = games.movers(playing) == winners[~games.over(rows)]
        games.play(
            playing, np.where(attacking, after_tactics(games)[1][playing].argmax(axis=1), defender.act(games, playing))
        )
        plies[playing] += 1
    assert (games.states[rows, 2] == 1 - 2 * winners).all()
    assert (plies[rows] <= proofs[rows]).all()
    assert (masks[rows].sum(axis=1) == 1).all()


def test_a_forced_block_is_the_only_move_left():
    games = replayed(make_game("gomoku"), moves="a1 j10 b1 j8 c1 h10 d1")
    proofs, masks = after_tactics(games)
    assert (proofs.tolist(), np.flatnonzero(masks).tolist()) == ([0], [4])


@pytest.mark.slow
def test_every_wipeout_is_a_win_by_alpha_beta_and_none_in_one_is_missed():
    games = random_games("reversi:size=6", 20_000, 12)
    masks = games.masks(games.rows)
    proved = np.flatnonzero(tactics(games, masks))
    after = Batch.holding(games.game, games.states.copy())
    after.play(after.rows, make_agent("alphabeta:depth=1", games.game).act(after, after.rows))
    in_one = np.flatnonzero(~after.observe(after.rows, games.movers(games.rows))[0][..., 1].any(axis=(1, 2)))
    assert set() < set(in_one) < set(proved)
    games.play(proved, masks[proved].argmax(axis=1))
    going_on = proved[~games.over(proved)]
    assert (make_agent("alphabeta:depth=8", games.game).search(games, going_on)[1] <= 8 - WIN).all()


def test_a_wipeout_is_proved_with_its_true_length():
    games = random_games("reversi:size=6", 20_000, 12)
    proofs = after_tactics(games)[0]
    proved = np.flatnonzero(proofs)
    true_plies = WIN - make_agent("alphabeta:depth=9", games.game).search(games, proved)[1]
    assert {1, 3, 5} <= set(true_plies)
    assert (proofs[proved] >= true_plies).all()
    assert (proofs[proved] == true_plies).mean() > 0.98  # a game can also end sooner with both sides blocked
    verdict = next(analyse("reversi", "pretrained", moves="e6f4e3f6g5d6e7f5"))
    assert (verdict.best, verdict.value, verdict.plies) == ("c5", 1, 1)


def test_a_chain_of_fours_is_the_shortest_that_there_is():
    games = random_games("gomoku:size=6,connect=4", 1000, 11)
    proofs = after_tactics(games)[0]
    longer = np.flatnonzero(proofs >= 5)
    _, values = make_agent("alphabeta:depth=5", games.game).search(games, longer)
    assert len(longer) > 30
    assert ((proofs[longer] == 5) == (values == WIN - 5)).mean() > 0.95  # the rest win sooner by a quiet move


@pytest.mark.slow
def test_a_network_analyses_a_forced_move_by_its_whole_search():
    games = random_games("reversi", 3000, 54)
    forced = np.flatnonzero(games.masks(games.rows).sum(axis=1) == 1)[:60]
    network, solver = make_agent("pretrained", "reversi"), make_agent("perfect", "reversi")
    found = [network.analyse(games, row) for row in forced]
    assert {each.best == 64 for each in found} == {True, False}  # passes and placements
    results = [np.sign(solver.analyse(games, row).value) for row in forced]
    assert [round(each.value) for each in found] == results  # a draw may go unproved, and be near 0


def test_threat_planes_equal_a_plain_count():
    games = random_games("gomoku:size=7", 3, 15)
    observations = games.observe(games.rows, games.movers(games.rows))[0]
    for stones, planes in zip(
        observations.reshape(3, 49, 2), with_threat_planes(games.game, observations), strict=True
    ):
        counts = np.zeros((49, 2, 6, 9))  # cell, side, stones lacking, step
        for line in windows(7, 5):
            for side in (0, 1):
                if not stones[line, 1 - side].any():
                    counts[line, side, 5 - stones[line, side].sum(), abs(line[1] - line[0])] += 1 - stones[line, side]
        kinds = (1, 1), (2, 1), (2, 2), (3, 1), (3, 2), (3, 3), (4, 2)
        expected = np.stack([(counts[:, :, lacking] >= least).sum(axis=2) / 2 for lacking, least in kinds], axis=2)
        assert (planes.reshape(49, 16) == np.hstack([stones, expected.reshape(49, 14)])).all()
