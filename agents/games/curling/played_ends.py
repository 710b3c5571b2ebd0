"""The ends that `kr-uct`'s win probabilities rest on, and that those of a new network start from."""

import numpy as np

from bonspiel.agents.games.curling.win_probability import TALLY
from bonspiel.envs.core import Array
from bonspiel.envs.curling.game import Curling

PLAYED_ENDS = np.array([0, 0, 1, 10, 29, 66, 148, 234, 5, 83, 21, 2, 1, 0, 0, 0, 0])
"""How often the first thrower scored -8 to 8 in 600 ends of `kr-uct` against itself, with 50 simulations."""
_PLAYED_IN_DOUBLES = np.array(
    [
        [0, 0, 0, 11, 40, 92, 153, 184, 1, 91, 22, 4, 2, 0, 0, 0, 0],
        [0, 0, 2, 15, 75, 104, 148, 160, 0, 80, 12, 4, 0, 0, 0, 0, 0],
    ]
)
"""The same in doubles, for ends without a power play and with one."""


def played_ends(game: Curling) -> Array:
    """A tally for the win probabilities, which is the same for every lead and end."""
    return np.broadcast_to(_PLAYED_IN_DOUBLES[:, None, None] if game.doubles else PLAYED_ENDS, TALLY)
