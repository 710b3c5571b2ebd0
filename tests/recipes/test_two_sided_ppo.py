"""PPO's rollouts in which the learner moves for both players."""

import numpy as np
import pytest

from bonspiel.envs import make_game
from bonspiel.recipes.ppo import PPO
from bonspiel.recipes.run.trainer import preset_for

SMALL = dict(opponent="self", envs=16, epochs=1, batch_size=200, workers=1, exploring_starts=0)


def rollout(spec, **settings):
    """SB3's buffer by env and step, with who really made each move and what that paid player 0."""
    game = make_game(spec)
    trainer = PPO(game, preset_for("ppo", "quick", game).changed(**SMALL, **settings))
    games, step, moves = trainer.learner.games, trainer.learner.games.step_checked, []

    def watched(actions, rows):
        movers = games.games.movers(games.rows)
        rewards = step(actions, rows)
        moves.append((movers, rewards * (1 - 2 * movers), games.latest.endings != 0))
        return rewards

    games.step_checked = watched
    trainer.iterate(0)
    buffer = trainer.learner.model.rollout_buffer
    by_env = (array.reshape(16, -1) for array in (buffer.returns, buffer.values))
    return *by_env, *(np.array(part).T for part in zip(*moves, strict=True))


@pytest.mark.parametrize("spec", ["reversi:size=4", "curling:ends=3"])
@pytest.mark.parametrize("both_sides", [0.5, 1])
def test_a_return_is_what_the_rest_of_the_game_paid_its_mover(spec, both_sides):
    returns, _, movers, paid, ended = rollout(spec, both_sides=both_sides, steps=100, gamma=1, gae_lambda=1)
    for env in range(16):
        ends = np.flatnonzero(ended[env])
        for at in range(ends[-1] + 1):
            rest = paid[env, at : ends[ends >= at][0] + 1].sum()
            assert returns[env, at] == pytest.approx(rest * (1 - 2 * movers[env, at]), abs=1e-4)
    changes = (movers[:, 1:] != movers[:, :-1]) & ~ended[:, :-1]
    assert changes.any(axis=1).sum() == 16 * both_sides
    assert returns.std() > 0.3


def test_a_value_keeps_its_sign_when_one_player_moves_twice():
    returns, values, movers, paid, ended = rollout("curling:ends=3", both_sides=1, steps=100, gamma=0.9, gae_lambda=0)
    again, going_on = movers[:, 1:] == movers[:, :-1], ~ended[:, :-1]
    expected = (paid * (1 - 2 * movers))[:, :-1] + 0.9 * going_on * np.where(again, values[:, 1:], -values[:, 1:])
    assert np.allclose(returns[:, :-1], expected, atol=1e-5)
    assert (again & going_on).sum() > 5
