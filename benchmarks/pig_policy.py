"""The exact best play of Pig, as an opponent that no agent can beat."""

import numpy as np

from bonspiel.envs.core import Array


def best_pig_moves(goal: int) -> Array:
    """[the mover's points, the other's, those at risk] -> 1 to hold. It is found by value iteration."""
    mine, theirs, at_risk = np.ogrid[:goal, :goal, :goal]
    has_won = np.broadcast_to(mine + np.arange(goal + 6) >= goal, (goal, goal, goal + 6))
    chances = has_won.astype(float)
    while True:
        rolling = (1 - chances[theirs, mine, 0] + sum(chances[:, :, die : die + goal] for die in range(2, 7))) / 6
        holding = np.where(at_risk > 0, 1 - chances[theirs, np.minimum(mine + at_risk, goal - 1), 0], 0)
        updated = np.where(has_won[:, :, :goal], 1, np.maximum(rolling, holding))
        if abs(updated - chances[:, :, :goal]).max() < 1e-9:
            return (holding > rolling).astype(int)
        chances[:, :, :goal] = updated
