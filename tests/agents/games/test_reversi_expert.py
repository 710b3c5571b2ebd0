"""Reversi's n-tuple search, against the generic evaluator and plain searches."""

import json
from dataclasses import replace

import numpy as np
import pytest
from helpers import random_games

from bonspiel.agents import make_agent
from bonspiel.agents.games.reversi.endgame import solve_endgame
from bonspiel.agents.games.reversi.stability import stable_discs
from bonspiel.agents.limits import Limits
from bonspiel.agents.loading import expert_for
from bonspiel.agents.networks.tuples import TupleModel
from bonspiel.agents.profile import AgentProfile
from bonspiel.agents.search.solver import Solver
from bonspiel.agents.trained import weights_for
from bonspiel.arena import analyse, match, read_records
from bonspiel.cli import main
from bonspiel.envs import InputError, make_game
from bonspiel.envs.core import ENDING, MOVER, Batch, children_of, sign_of
from bonspiel.envs.kernels import kernel
from bonspiel.envs.reversi.bitboards import BOARDS

GAME = make_game("reversi")


@pytest.fixture(scope="module")
def weights():
    return weights_for(GAME, AgentProfile.of(GAME).expert_weights())


def searched(weights, states, **limits):
    return expert_for(weights).new_search(Limits(**limits)).run(states, Limits(**limits), in_full=True)


def negamax(model, states, depth):
    """Passes cost no depth. Without a depth it goes to the end of the game."""
    games = Batch.holding(model.game, states)
    masks, values = games.masks(games.rows), np.zeros(len(states))
    is_over, passes = states[:, ENDING] != 0, masks[:, -1] != 0
    values[is_over] = [model.game.black_margin(state) * sign_of(state[MOVER]) for state in states[is_over]]
    if depth == 0:
        values[~is_over & ~passes] = (64 * model.values(states[~is_over & ~passes])).clip(-63, 63)
    for rows, left in ((passes, depth), (~is_over & ~passes & (depth > 0), depth - 1)):
        if rows.any():
            children, parents, _ = children_of(model.game, states, masks * rows[:, None])
            values[rows] = -np.inf
            np.maximum.at(values, parents, -negamax(model, children.states, left))
    return values


@pytest.mark.parametrize("plies", [3, 20, 44])
@pytest.mark.parametrize("depth", [1, 2, 3])
def test_a_short_search_is_negamax_over_the_generic_evaluator(weights, plies, depth):
    """The search rounds each of its fifty entries to a 128th of a disc."""
    states = random_games("reversi", 40, plies).states
    assert searched(weights, states, depth=depth).values == pytest.approx(
        negamax(TupleModel(weights), states, depth), abs=0.15
    )


def test_every_image_of_a_position_has_one_value(weights):
    state = random_games("reversi", 1, 25).states[0]
    cells = np.array(list(GAME.cells(state)))
    images = np.array([GAME.state_from("".join(cells[turn]), state[MOVER]) for turn in GAME.symmetries().cells])
    assert np.ptp(TupleModel(weights).values(images)) < 1e-5
    assert np.ptp(searched(weights, images, depth=1).values) == 0


def test_its_solves_are_the_whole_trees_value(weights):
    states = random_games("reversi", 12, 52).states
    found = searched(weights, states)
    assert found.values.tolist() == negamax(TupleModel(weights), states, 64).tolist()
    assert (np.sign(found.proofs) == np.sign(found.values)).all()


@pytest.mark.parametrize(("spec", "plies"), [("reversi:size=5", 7), ("reversi:size=7", 31), ("reversi", 45)])
def test_the_solver_agrees_with_the_generic_one_on_who_wins(spec, plies):
    games = random_games(spec, 12, plies)
    margins = [solve_endgame(games.game, state).values[0] for state in games.states]
    assert np.sign(margins).tolist() == Solver(games.game).solve(games.states).values.tolist()


@kernel
def _stable(game, state):
    black, white = game.discs(state, 0)
    return stable_discs(black, BOARDS[game.size] & ~(black | white))


@pytest.mark.parametrize("spec", ["reversi:size=6", "reversi"])
def test_stable_discs_never_turn(spec):
    games = random_games(spec, 300, make_game(spec).size ** 2 - 18)
    stable = np.array([_stable(games.game, state) for state in games.states], np.uint64)
    games.play_randomly(np.full(len(games), 40))
    assert np.bitwise_count(stable).sum() > 100
    assert not (stable & ~games.states[:, 4].astype(np.uint64)).any()


def test_a_count_of_nodes_is_kept_to_and_repeats_in_any_batch(weights):
    states = random_games("reversi", 20, 20).states
    together, alone = searched(weights, states, nodes=5000), searched(weights, states[-1:], nodes=5000)
    assert (together.actions[-1], together.values[-1]) == (alone.actions[0], alone.values[0])
    search = expert_for(weights).new_search(Limits(nodes=5000))
    for state in states:
        before = search.nodes
        search.run(state[None], Limits(nodes=5000), in_full=True)
        assert 5000 <= search.nodes - before < 5500


def test_a_kept_table_saves_work_on_the_next_move(weights):
    games = random_games("reversi", 1, 20)
    search = expert_for(weights).new_search(Limits(depth=10))
    games.play(games.rows, search.run(games.states, Limits(depth=10), reuse=True).actions)
    nodes = {}
    for reuse in (True, False):
        before = search.nodes
        search.run(games.states, Limits(depth=9), reuse, in_full=True)
        nodes[reuse] = search.nodes - before
    assert nodes[True] < 0.8 * nodes[False]


def test_a_kept_table_never_traps_the_search_between_two_windows(weights):
    """Its entries can contradict each other. A trapped search would use all its nodes and never reach the depth."""
    limits = Limits(nodes=300_000, depth=7)
    for state in random_games("reversi", 10, 8).states:
        search = expert_for(weights).new_search(limits)
        games = Batch.holding(weights.game, state[None])
        for _ in range(25):
            before = search.nodes
            games.play(games.rows, search.run(games.states, limits, reuse=True).actions)
            assert search.nodes - before < limits.nodes / 3


def test_an_analysis_rates_every_move_in_discs():
    games = random_games("reversi", 1, 20)
    found = make_agent("expert:nodes=20000", GAME).analyse(games, 0)
    assert (np.isfinite(found.move_values) == games.masks(games.rows)[0]).all()
    assert found.value == found.move_values[found.best] == np.nanmax(found.move_values)
    verdict = next(analyse("reversi", moves="e6f4e3f6g5d6e7f5"))
    assert (verdict.agent, verdict.best, verdict.value) == ("expert", "c5", 64)


@pytest.mark.parametrize("agent", ["expert", "perfect"])
def test_every_move_of_a_solved_position_has_its_exact_value(weights, agent):
    games = random_games("reversi", 10, 52)
    analyst = make_agent(agent, GAME)
    children, parents, actions = children_of(GAME, games.states, games.masks(games.rows))
    expected = -negamax(TupleModel(weights), children.states, 64)
    found = np.array([analyst.analyse(games, row).move_values for row in games.rows])
    assert found[parents, actions].tolist() == expected.tolist()


def test_every_move_is_searched_to_the_same_depth(weights):
    games = random_games("reversi", 1, 20)
    children, _, actions = children_of(GAME, games.states, games.masks(games.rows))
    rated = expert_for(weights, Limits(depth=3)).analyse(games, 0)
    assert rated.move_values[actions] == pytest.approx(-negamax(TupleModel(weights), children.states, 2), abs=0.15)
    assert rated.plies is None


@pytest.mark.parametrize("agent", ["expert", "expert:nodes=20000", "perfect"])
def test_a_bad_move_of_a_tournament_game_is_not_level_with_the_best(agent, public_data, capsys):
    moves = read_records(public_data / "reversi" / "WTH_2025.wtb")[1].moves
    played = [move for move in moves if move != "pass"][:50]
    main(["analyse", "reversi", "--moves", " ".join(played), "--agent", agent, "--json"])
    verdict = json.loads(capsys.readouterr().out)
    assert verdict["position"].count("-") == 10
    assert (verdict["value"], verdict["moves"][verdict["best"]], verdict["moves"]["a2"]) == (-4, -4, -14)


def test_it_beats_the_studys_search_and_a_shorter_search_of_its_own():
    assert match(GAME, "expert:nodes=500", "alphabeta:depth=4", games=40).score > 0.95
    assert match(GAME, "expert:nodes=5000", "expert:nodes=100", games=40).score > 0.7


@pytest.mark.parametrize(
    "damage",
    [
        lambda model, arrays: model["shapes"].pop(),
        lambda model, arrays: model["shapes"][0].__setitem__(0, 64),
        lambda model, arrays: model["shapes"][0].__setitem__(0, -1),
        lambda model, arrays: model.update(shapes="edges"),
        lambda model, arrays: arrays.pop("mobility"),
        lambda model, arrays: arrays.update(tables=arrays["tables"][:0]),
        lambda model, arrays: arrays.update(mobility=arrays["mobility"] * np.nan),
    ],
)
@pytest.mark.parametrize("options", ["", "sims=0,"])
def test_damaged_weights_are_refused(weights, damage, options, tmp_path):
    model, arrays = weights.model | {"shapes": list(map(list, weights.model["shapes"]))}, dict(weights.arrays)
    damage(model, arrays)
    replace(weights, model=model, arrays=arrays).save(tmp_path / "bad.safetensors")
    with pytest.raises(InputError, match="weights"):
        make_agent(f"run:{options}path={tmp_path / 'bad.safetensors'}", GAME)


def test_it_says_what_it_cannot_play():
    with pytest.raises(InputError, match="expert does not play reversi:size=6"):
        make_agent("expert", "reversi:size=6")
    with pytest.raises(InputError, match="no expert search for weights of the kind symmetric"):
        make_agent(f"expert:path={AgentProfile.of(GAME).pretrained()}", GAME)
