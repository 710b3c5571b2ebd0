"""Each recipe learns each board game, and does not once the sign of its reward is flipped."""

import numpy as np
import pytest

from bonspiel.agents import evaluator
from bonspiel.arena import match
from bonspiel.envs.core import RESULT, Batch, sign_of
from bonspiel.recipes import train
from bonspiel.recipes.sb3.task import TrainingBatch
from bonspiel.recipes.selfplay import rounds

_PPO = dict(envs=256, steps=8, batch_size=512, exploring_starts=0)
_ALPHAZERO = dict(tactics=False, batch_size=128, search=dict(simulations=8, considered=4), evaluation_sims=0)
_SMALL = dict(width=128, depth=1)
_DUEL = dict(games=512, parallel_games=256, reuse=2, opening_undecided=0, opening_candidates=2, traps=0)
LESSONS = {
    ("ppo", "reversi:size=6"): (_PPO | dict(iterations=16, network=_SMALL), 0.75),
    ("ppo", "gomoku:size=7"): (_PPO | dict(iterations=10), 0.9),
    ("ppo", "duel"): (_PPO | dict(iterations=15, network=dict(width=128, depth=2), ladder="alphabeta:depth=1"), 0.75),
    ("alphazero", "reversi:size=6"): (
        _ALPHAZERO | dict(iterations=4, games=128, parallel_games=128, network=_SMALL),
        0.7,
    ),
    ("alphazero", "gomoku:size=7"): (
        _ALPHAZERO | dict(preset="strong", iterations=5, games=64, parallel_games=64, network=dict(width=8, depth=1)),
        0.9,
    ),
    ("alphazero", "gomoku"): (dict(iterations=5, games=32, parallel_games=32, search=dict(simulations=16)), 0.9),
    ("alphazero", "duel"): (_ALPHAZERO | _DUEL | dict(iterations=11, network=_SMALL), 0.75),
}


def flip_rewards(recipe, monkeypatch):
    def negated(function):
        return lambda *arguments: -function(*arguments)

    owner, name = (TrainingBatch, "play") if recipe == "ppo" else (rounds, "_value_targets")
    monkeypatch.setattr(owner, name, negated(getattr(owner, name)))


def agreement(game, agent, records):
    """Of its values with the results. A search that sees the last move teaches a policy even with wrong values."""
    products, evaluate = [], evaluator(game, agent)
    for states in (record.replay().states for record in records):
        games = Batch.holding(evaluate.model.game, states[:-1])
        movers = games.movers(games.rows)
        products += (evaluate(*games.observe(games.rows, movers))[1] * sign_of(movers) * states[-1, RESULT]).tolist()
    return np.mean(products)


@pytest.mark.slow
@pytest.mark.parametrize("is_flipped", [False, True])
@pytest.mark.parametrize(("recipe", "game"), LESSONS)
def test_it_learns_only_from_the_right_sign(recipe, game, is_flipped, tmp_path, monkeypatch):
    settings, least_score = LESSONS[recipe, game]
    if is_flipped:
        flip_rewards(recipe, monkeypatch)
    train(game, recipe, out=tmp_path, quiet=True, workers=1, yardsticks=(), evaluation_games=2, history=0, **settings)
    result = match(game, agent := f"run:sims=0,path={tmp_path}", "random", games=400)
    has_learnt = result.score > least_score and (recipe == "ppo" or agreement(game, agent, result.records[:100]) > 0)
    assert has_learnt != is_flipped
