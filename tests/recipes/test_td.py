"""The recipe `td`, and self-play that an expert searches or teaches."""

import numpy as np
import pytest
from helpers import BOARD_GAMES, random_games, same_weights

from bonspiel.agents import Weights, make_agent
from bonspiel.agents.networks.tuples import TupleModel, default_shapes, new_weights
from bonspiel.arena import exam, match
from bonspiel.envs import InputError, make_game
from bonspiel.envs.core import Batch
from bonspiel.recipes import train

_BARE = dict(quiet=True, yardsticks=(), evaluation_games=2, history=0)


@pytest.mark.parametrize("spec", BOARD_GAMES)
def test_default_tuples_read_the_observation_alike_under_every_symmetry(spec):
    game, games = make_game(spec), random_games(spec, 5, 4)
    weights, symmetries = new_weights(game, shapes := default_shapes(game), 1), game.symmetries()
    weights.arrays["tables"][:] = np.random.default_rng(0).normal(size=weights.arrays["tables"].shape)
    planes, wanted = games.observe(games.rows, games.movers(games.rows))[0], np.zeros(5)
    for which in range(len(symmetries)):
        turned = symmetries.turn_observations(planes, np.full(5, which)).reshape(5, -1, planes.shape[-1]) >= 1
        symbols, base, start = turned.any(axis=2) * (turned.argmax(axis=2) + 1), planes.shape[-1] + 1, 0
        for shape in shapes:
            wanted += weights.arrays["tables"][0, start + symbols[:, shape] @ base ** np.arange(len(shape))[::-1]]
            start += base ** len(shape)
    assert TupleModel(weights).values(games.states) == pytest.approx(wanted, abs=1e-3)


@pytest.mark.slow
@pytest.mark.parametrize("is_flipped", [False, True])
@pytest.mark.parametrize(
    ("game", "opponent", "least_score", "settings"),
    [
        ("reversi", "random", 0.7, dict(iterations=7, games=300, depth=1)),
        ("reversi:size=6", "alphabeta:depth=1", 0.6, dict(iterations=15, games=300)),
        ("gomoku:size=7,connect=4", "random", 0.95, dict(iterations=10, games=150)),
        ("duel:max_plies=30", "alphabeta:depth=1", 0.6, dict(iterations=20, games=300)),
    ],
)
def test_it_learns_only_from_the_right_sign(game, opponent, least_score, settings, is_flipped, tmp_path, monkeypatch):
    if is_flipped:
        learn = TupleModel.learn
        monkeypatch.setattr(
            TupleModel, "learn", lambda self, states, targets, rate: learn(self, states, -targets, rate)
        )
    train(game, "td", out=tmp_path, evaluator="tuples", workers=1, **_BARE, **settings)
    score = match(game, f"run:sims=0,path={tmp_path}", opponent, games=200, opening_plies=2).score
    assert (score > least_score) != is_flipped


@pytest.mark.slow
@pytest.mark.parametrize("settings", [dict(evaluator="tuples", iterations=60, games=200, sims=50), dict(iterations=20)])
def test_it_solves_tictactoe_and_reports(settings, tmp_path, with_reports):
    result = train("tictactoe", "td", out=tmp_path, quiet=True, workers=2, random_moves=0.3, history=2, **settings)
    assert "plots.png" in result.report.read_text()
    assert exam("tictactoe", tmp_path).beatable is False


@pytest.mark.slow
@pytest.mark.parametrize("game", ["reversi", "tictactoe"])
def test_a_stopped_run_resumes_exactly(game, tmp_path):
    options = dict(evaluator="tuples", workers=2, preset="smoke", iterations=3, **_BARE)
    train(game, "td", out=tmp_path / "whole", **options)
    assert (
        train(game, "td", out=tmp_path / "parts", callbacks=lambda each: each.stop(), **options).metrics["games"] == 16
    )
    train(game, "td", out=tmp_path / "parts", **options)
    assert same_weights(tmp_path / "whole", tmp_path / "parts")


@pytest.mark.slow
def test_a_run_can_start_from_the_expert_and_be_searched_by_it(tmp_path):
    train("reversi", "td", out=tmp_path / "run", preset="smoke", init="expert", **_BARE)
    for spec in ("run:ms=1,", "expert:nodes=300,"):
        assert match("reversi", f"{spec}path={tmp_path / 'run'}", "alphabeta:depth=2", games=10).score == 1
    with pytest.raises(InputError, match="this run's shapes"):
        train("reversi", "td", out=tmp_path / "other", preset="smoke", init="pretrained", **_BARE)


@pytest.mark.slow
def test_alphazero_learns_by_the_experts_search(tmp_path):
    settings = dict(iterations=4, workers=1, games=64, batch_size=128, search=dict(simulations=40), **_BARE)
    train("gomoku:size=9", "alphazero", preset="expert", out=tmp_path, **settings)
    assert Weights.load(tmp_path).expert
    assert type(make_agent(tmp_path, "gomoku:size=12")) is type(make_agent("expert", "gomoku"))
    assert match("gomoku:size=9", f"run:sims=0,path={tmp_path}", "random", games=100).score > 0.95
    with pytest.raises(InputError, match="no expert search for a network of the kind symmetric"):
        train("reversi", "alphazero", out=tmp_path / "other", expert=True)


@pytest.mark.slow
def test_a_teacher_passes_its_moves_on(tmp_path):
    liking = np.array([2, 3, 2, 3, 1, 3, 2, 3, 2])

    def perverse(observation, mask):
        return (mask * liking).argmax()

    settings = dict(iterations=4, workers=1, teacher_games=400, opening_plies=3, batch_size=64, **_BARE)
    train(
        "tictactoe",
        "alphazero",
        out=tmp_path,
        teacher=perverse,
        network=dict(kind="mlp", width=64, planes=()),
        **settings,
    )
    games = Batch.holding(make_game("tictactoe"), random_games("tictactoe", 200, 3).states)
    moves = make_agent(f"run:sims=0,path={tmp_path}", "tictactoe").act(games, games.rows)
    assert (liking[moves] == (games.masks(games.rows) * liking).max(axis=1)).all()
