"""The reference for the one-shot tasks: successive halving over shots on the true, noisy simulator.

It is a yardstick: its play stays as it is.
"""

import numpy as np

from bonspiel.envs.core import Array, Batch
from bonspiel.envs.curling.entries import sheet_of
from bonspiel.envs.curling.game import Curling
from bonspiel.envs.curling.tasks import Task

_FIRST_SHOTS = 1024
"""The search starts with this many random actions, drawn evenly between the two bounds below."""
_LOWEST = (-0.75, -0.5, -1)
_HIGHEST = (0.75, 1, 1)
_ROUNDS = ((1, 48), (4, 16), (16, 4), (64, 1))
"""For each round, how often each shot is thrown, and how many shots then stay in."""
_NEIGHBOURS = 3
"""Each shot that stays in is joined by this many new ones near it."""
_SPREAD = (0.02, 0.05, 0)
"""The standard deviation of each part of a neighbour's action."""


def best_shot(game: Curling, task: Task, state: Array, target: Array, rng: np.random.Generator) -> Array:
    shots = rng.uniform(_LOWEST, _HIGHEST, (_FIRST_SHOTS, 3))
    for throws, kept in _ROUNDS:
        copies = np.tile(state, (len(shots) * throws, 1))
        games = Batch.holding(game, copies, seed=int(rng.integers(2**53)))
        games.play(games.rows, shots.repeat(throws, axis=0))
        rewards = task.rewards(game, sheet_of(games.states), target)
        means = rewards.reshape(-1, throws).mean(axis=1)
        best = shots[np.argsort(-means, kind="stable")[:kept]]
        neighbours = rng.normal(best.repeat(_NEIGHBOURS, axis=0), _SPREAD)
        shots = np.vstack([best, neighbours.clip(-1, 1)])
    return shots[0]
