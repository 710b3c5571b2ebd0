"""One network for several sets of a game's options."""

import numpy as np
import pytest

from bonspiel.envs import InputError, make_game
from bonspiel.envs.core.lines import CELLS
from bonspiel.recipes import train
from bonspiel.recipes.alphazero import AlphaZero
from bonspiel.recipes.run.starts import random_positions
from bonspiel.recipes.run.trainer import preset_for

GAME = make_game("gomoku:size=7")


@pytest.mark.slow
def test_each_variant_plays_its_own_games_and_trains_the_same_weights():
    small = dict(games=2, parallel_games=2, workers=2, batch_size=16, search={"simulations": 8})
    trainer = AlphaZero(
        GAME, preset_for("alphazero", "expert", GAME).changed(variants=("gomoku:size=8,renju=true",), **small)
    )
    before = trainer.weights().arrays["body.rule_biases"]
    assert trainer.iterate(0)["games"] >= 8
    trainer.close()

    lengths = [variant.buffer.sample(1, 1, trainer.rng)[1].shape[1] for variant in trainer.variants]
    assert lengths == [49, 64]
    has_learnt = (trainer.weights().arrays["body.rule_biases"] != before).any(axis=1)
    assert has_learnt.tolist() == [True, False, True, True]  # freestyle, exact, and renju's two sides


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"variants": ["reversi"]}, "must be gomoku"),
        ({"variants": ["gomoku:size=8"], "network": {"kind": "mlp"}}, "does not fit the variant"),
    ],
)
def test_a_variant_that_the_network_cannot_play_is_refused(settings, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        train(GAME, "alphazero", preset="smoke", out=tmp_path, quiet=True, **settings)


def test_an_opening_keeps_to_a_square_that_lies_anywhere():
    stones = (
        random_positions(make_game("gomoku:size=15"), 300, 8, 0, seed=0, area=4)[:, CELLS:].reshape(-1, 15, 15) != 0
    )
    assert max(np.ptp(np.argwhere(board), axis=0).max() for board in stones if board.any()) == 3
    assert stones.any(axis=0).mean() > 0.8
