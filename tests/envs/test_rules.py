"""The board games against known counts and independent rules."""

import numpy as np
import pyspiel
import pytest
from helpers import BOARD_GAMES, random_games
from references import PlainDuel, windows

from bonspiel.envs import ENDING, LAST_MOVE, RESULT, Ending, GameEnv, InputError, make_game
from bonspiel.envs.core import Batch, copy_state, replayed
from bonspiel.envs.kernels import i64, kernel, recursive


@recursive
def _count(game, states, moves, chance, ply, depth, finished_counts):
    if states[ply, ENDING]:
        return i64(finished_counts)
    count = game.legal_moves(states[ply], moves[ply])
    if ply == depth - 1:
        return count
    total = 0
    for place in range(count):
        copy_state(states[ply], states[ply + 1])
        game.play(states[ply + 1], moves[ply, place], chance)
        total += _count(game, states, moves, chance, ply + 1, depth, finished_counts)
    return total


@kernel
def _perft(game, states, moves, chance, depth, finished_counts):
    return _count(game, states, moves, chance, i64(0), depth, finished_counts)


def perft(spec, depth, finished_counts):
    game = make_game(spec)
    states, moves = np.tile(game.start(), (depth + 1, 1)), np.empty((depth, game.action_count() + 1), int)
    return _perft(game, states, moves, np.zeros(1, np.uint64), depth, finished_counts)


def test_reversi_move_sequences():
    known = [4, 12, 56, 244, 1396, 8200, 55092, 390216, 3005288, 24571284, 212258800]
    assert [perft("reversi", depth, True) for depth in range(1, 12)] == known
    assert perft("reversi:size=6", 10, False) == 14976684
    assert perft("reversi:size=4", 30, True) == 60060


def test_duel_move_sequences():
    assert [perft("duel", depth, False) for depth in range(1, 7)] == [17, 305, 5511, 99288, 1783439, 31911020]


def test_every_game_of_tictactoe():
    game = make_game("tictactoe")
    states, results, boards = game.start()[None], [], {b"start"}
    while len(states):
        games = Batch.holding(game, states, None)
        parents, actions = np.nonzero(games.observe(games.rows, games.movers(games.rows))[1])
        games = Batch.holding(game, states[parents], None)
        games.play(games.rows, actions.copy())
        boards |= {board.tobytes() for board in np.delete(games.states, LAST_MOVE, axis=1)}
        results += games.states[games.over(games.rows), RESULT].tolist()
        states = games.states[~games.over(games.rows)]
    assert len(boards) == 5478
    assert [results.count(result) for result in (1, -1, 0)] == [131184, 77904, 46080]


@pytest.mark.parametrize(
    ("ours", "theirs", "games"),
    [
        ("tictactoe", "tic_tac_toe", 300),
        ("reversi", "othello", 200),
        ("gomoku", "gomoku(size=10)", 100),
        ("gomoku:size=6,connect=4", "gomoku(size=6,connect=4)", 200),
        ("gomoku:size=5", "gomoku(size=5)", 100),
    ],
)
def test_move_for_move_with_open_spiel(ours, theirs, games):
    env, other, rng = GameEnv(ours), pyspiel.load_game(theirs), np.random.default_rng(0)
    for _ in range(games):
        env.reset()
        state = other.new_initial_state()
        while not state.is_terminal():
            observation, _, terminated, _, _ = env.last()
            assert not terminated
            assert env.agent_selection == f"player_{state.current_player()}"
            assert np.flatnonzero(observation["action_mask"]).tolist() == state.legal_actions()
            if ours == "reversi":
                planes = np.reshape(state.observation_tensor(), (3, 8, 8))
                assert (np.moveaxis(observation["observation"], 2, 0) == planes[1:]).all()
            action = int(rng.choice(state.legal_actions()))
            env.step(action)
            state.apply_action(action)
        assert all(env.terminations.values())
        assert list(env.rewards.values()) == state.returns()


def test_duel_equals_the_plain_rules():
    env, rng, endings = GameEnv("duel", max_plies=25), np.random.default_rng(0), set()
    for _ in range(600):
        pieces = [rng.choice(list("NESW")), rng.choice(list("nesw")), *rng.choice(list("/\\"), 4), *"." * 10]
        position = "".join(rng.permutation(pieces)) + " " + rng.choice(list("XO"))
        env.reset(options={"position": position})
        plain = PlainDuel(position, 25)
        while plain.result is None:
            observation, _, terminated, _, _ = env.last()
            assert not terminated
            assert np.flatnonzero(observation["action_mask"]).tolist() == sorted(plain.moves())
            expected = np.zeros((4, 4, 11), np.float32)
            expected[..., 10] = plain.plies_left / 25
            for place, piece in plain.board.items():
                expected[*place, (plain.own_guns() + plain.own_guns().swapcase() + "/\\").index(piece)] = 1
            assert (observation["observation"] == expected).all()
            action = int(rng.choice(sorted(plain.moves())))
            assert env.game.parse_move(env.game.format_move(action)) == action
            env.step(action)
            plain.play(action)
            assert env.position == plain.position()
        assert all(env.terminations.values())
        assert env.rewards["player_0"] == plain.result
        endings.add(env.infos["player_0"]["ending"])
    assert endings == {Ending.HIT, Ending.OWN_HIT, Ending.PLY_LIMIT}


def test_a_hit_on_the_last_ply_counts():
    games = replayed(make_game("duel:max_plies=1"), "s....//..//.E... X", "a4:n")
    assert games.states[0, RESULT] == 1


def fill_last(size, connect, exact, own):
    """The results of completing `own` stones of X with each of them in turn."""
    game = make_game("gomoku", size=size, connect=connect, exact=exact)
    games = Batch(game, len(own))
    first_cell = len(games.start) - size * size
    for row, last in enumerate(own):
        games.states[row, [first_cell + cell for cell in own if cell != last]] = 1
    games.play(games.rows, np.array(own))
    return games.states[:, RESULT].tolist()


@pytest.mark.parametrize(("size", "connect"), [(5, 3), (5, 5), (6, 4), (9, 6), (10, 5), (15, 5), (20, 5), (20, 20)])
def test_every_gomoku_line_wins_and_none_wraps(size, connect):
    lines = list(windows(size, connect))
    for line in lines:
        assert fill_last(size, connect, False, line) == [1] * connect
    for step in (1, size - 1, size + 1):
        for first in range(min(2 * size, size * size - step * (connect - 1))):
            cells = list(range(first, first + step * connect, step))
            assert fill_last(size, connect, False, cells) == [int(cells in lines)] * connect


def test_overlines():
    six = list(range(6))
    assert fill_last(10, 5, False, six) == [1] * 6
    assert fill_last(10, 5, True, six) == [0] * 6
    assert fill_last(10, 5, True, [*six, 10, 20, 30, 40])[0] == 1  # exactly five downwards


def test_an_equal_reversi_board_is_a_draw():
    env = GameEnv("reversi")
    env.reset(options={"position": "-OX" + "X" * 29 + "O" * 32 + " X"})
    env.step(0)
    assert env.rewards == {"player_0": 0, "player_1": 0}
    assert env.infos["player_0"]["ending"] == Ending.NO_MOVES


@pytest.mark.parametrize(("size", "cells"), [(4, "-----OX--XO-----"), (5, "------OX---XO------------")], ids=["4", "5"])
def test_reversi_starts(size, cells):
    assert make_game("reversi", size=size).cells(make_game("reversi", size=size).start()) == cells


def test_reversi_move_lists_may_run_together_and_leave_out_passes():
    game = make_game("reversi")
    opening = "d3 c3 b3 b2 f5 a3 a1 c1"
    due = replayed(game, moves=opening)
    assert due.legal(due.rows, np.array([64]))[0]
    assert len(due.trails[0].moves) == 8
    spelled = replayed(game, moves=opening + " PASS e3")
    assert (replayed(game, moves=opening.replace(" ", "").upper() + ",e3").states == spelled.states).all()


@pytest.mark.parametrize("spec", [*BOARD_GAMES, "reversi:size=5", "reversi:size=7", "gomoku:size=20"])
def test_all_accounts_of_the_legal_moves_agree(spec):
    games = random_games(spec, 20, 6)
    masks = games.observe(games.rows, games.movers(games.rows))[1]
    for action in range(games.mask_size):
        assert (games.legal(games.rows, np.full(20, action)) == masks[:, action]).all()
    drawn = np.zeros(masks.shape)
    for _ in range(40 * masks.sum(axis=1).max()):
        drawn[games.rows, games.random_actions(games.rows)] += 1
    assert ((drawn > 0) == masks).all()
    expected = drawn.sum(axis=1, keepdims=True) * masks / masks.sum(axis=1, keepdims=True)
    assert np.mean((drawn - expected)[masks > 0] ** 2 / expected[masks > 0]) < 1.5  # uniform gives about 1


@pytest.mark.parametrize("spec", [*BOARD_GAMES, "reversi:size=5"])
def test_turning_then_playing_equals_playing_then_turning(spec):
    plain, turned = random_games(spec, 64, 0), random_games(spec, 64, 0)
    game, which = plain.game, plain.rows % 8
    symmetries = game.symmetries()
    for row in turned.rows:  # read the turned start off its planes
        planes = symmetries.turn_observations(plain.observe(plain.rows[:1], np.array([0]))[0], which[[row]])[0]
        names = "NESWnesw/\\" if spec == "duel" else "XO"
        pieces = planes.reshape(-1, planes.shape[-1])[:, : len(names)]
        turned.states[row] = game.state_from("".join(names[p.argmax()] if p.any() else "." for p in pieces), 0)
    while len(rows := np.flatnonzero(~plain.over(plain.rows))):
        observations, masks = plain.observe(rows, plain.movers(rows))
        seen, seen_masks = turned.observe(rows, plain.movers(rows))
        assert (symmetries.turn_observations(observations, which[rows]) == seen).all()
        assert (symmetries.turn_masks(masks, which[rows]) == seen_masks).all()
        actions = plain.random_actions(rows)
        assert (plain.play(rows, actions) == turned.play(rows, symmetries.turn_actions(actions, which[rows]))).all()
    assert turned.over(turned.rows).all()


@pytest.mark.parametrize("spec", BOARD_GAMES)
def test_a_position_survives_its_text(spec):
    games = random_games(spec, 30, 5)
    for state in games.states:
        again = games.game.parse_position(games.game.format_position(state))
        assert games.game.format_position(again) == games.game.format_position(state)


@pytest.mark.parametrize(
    ("spec", "options", "cause"),
    [
        ("tictactoe", {"position": "XXX-OO--- O"}, "already over"),
        ("tictactoe", {"position": "XOXXOOOXX O"}, "already over"),
        ("tictactoe", {"position": "XX------- O"}, "cannot be to move"),
        ("tictactoe", {"position": "-------- X"}, "9 cells"),
        ("tictactoe", {"position": "--------? X"}, r"not '\?'"),
        ("tictactoe", {"position": 5}, "9 cells"),
        ("tictactoe", {"moves": "a1 a1"}, "move 2, 'a1'"),
        ("tictactoe", {"moves": "a1 d1"}, "move 2, 'd1'"),
        ("tictactoe", {"moves": [0, 9]}, "move 2, 9"),
        ("tictactoe", {"moves": "a1 a2 b1 b2 c1"}, "already over"),
        ("tictactoe", {"moves": "a1 a2 b1 b2 c1 c2"}, "move 6"),
        ("tictactoe", {"opening_plies": 9}, "no opening"),
        ("reversi", {"position": "X" * 63 + "- O"}, "already over"),
        ("reversi", {"moves": "pass"}, "move 1, 'pass'"),
        ("reversi", {"moves": "f5zz"}, "move 2, 'zz'"),
        ("duel", {"position": "...s./\\..\\/.S..N X"}, "one gun"),
        ("duel", {"moves": "a4-a2"}, "next cell"),
        ("duel", {"moves": "d1:w"}, "illegal"),
    ],
)
def test_a_bad_start_is_refused_and_changes_nothing(spec, options, cause):
    env = GameEnv(spec)
    env.reset(seed=0, options={"opening_plies": 2})
    before = env.position
    with pytest.raises(InputError, match=cause):
        env.reset(options=options)
    assert env.position == before


@pytest.mark.parametrize("size", [5, 8])
def test_reversis_mobility_planes_are_each_sides_legal_placements(size):
    games = random_games(f"reversi:size={size}", 30, 9)
    planes = games.game.with_threat_planes(observations := games.observe(games.rows, games.movers(games.rows))[0])
    assert np.array_equal(planes[..., :2], observations)
    assert np.array_equal(planes[..., 2].reshape(30, -1), games.masks(games.rows)[:, :-1])
    assert np.array_equal(planes[..., 3], games.game.with_threat_planes(observations[..., ::-1])[..., 2])
