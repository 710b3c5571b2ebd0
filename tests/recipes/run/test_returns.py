import numpy as np
import pytest

from bonspiel.recipes.run.returns import lambda_returns


@pytest.mark.parametrize("weight", [0, 0.6, 1])
@pytest.mark.parametrize("shape", [(), (3,)])
def test_lambda_returns_equal_their_definition(weight, shape):
    rng = np.random.default_rng(0)
    games = rng.choice([0, 1, 3], 40)  # games 2 and 4 have no moves
    values = rng.normal(size=(40, *shape))
    results = rng.normal(size=(5, *shape))
    cuts = rng.random(40) < 0.2

    later = dict(enumerate(results))
    expected = np.zeros_like(values)
    for move in reversed(range(40)):
        mixed = (1 - weight) * values[move] + weight * later[games[move]]
        later[games[move]] = values[move] if cuts[move] else mixed
        expected[move] = later[games[move]]
    assert np.array_equal(lambda_returns(games, values, results, weight, cuts), expected)
