"""The reference for the one-shot tasks: successive halving over shots on the true, noisy simulator.

It is a yardstick: its play stays as it is.
"""

import numpy as np

from bonspiel.envs.core import Array, Batch
from bonspiel.envs.curling.game import Curling
from bonspiel.envs.curling.rules import sheet_of
from bonspiel.envs.curling.tasks import Task

_FIRST_SHOTS, _LOWEST, _HIGHEST = 1024, (-0.75, -0.5, -1), (0.75, 1, 1)
_ROUNDS = ((1, 48), (4, 16), (16, 4), (64, 1))
"""The throws of each shot, and the shots that then stay in. Each of those also gets new neighbours."""
_NEIGHBOURS, _SPREAD = 3, (0.02, 0.05, 0)


def best_shot(game: Curling, task: Task, state: Array, target: Array, rng: np.random.Generator) -> Array:
    shots = rng.uniform(_LOWEST, _HIGHEST, (_FIRST_SHOTS, 3))
    for throws, kept in _ROUNDS:
        games = Batch.holding(game, np.tile(state, (len(shots) * throws, 1)), int(rng.integers(2**53)))
        games.play(games.rows, shots.repeat(throws, axis=0))
        means = task.rewards(game, sheet_of(games.states), target).reshape(-1, throws).mean(axis=1)
        best = shots[np.argsort(-means, kind="stable")[:kept]]
        shots = np.vstack([best, rng.normal(best.repeat(_NEIGHBOURS, axis=0), _SPREAD).clip(-1, 1)])
    return shots[0]
