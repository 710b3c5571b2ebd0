"""The entries of a curling state and of its observation, and the facts that follow from them alone."""

from bonspiel.envs.core import HEADER, MOVER
from bonspiel.envs.curling.sheet import STONES
from bonspiel.envs.kernels import Array, jit

SHOT = HEADER  # the number of the stone to throw; the even stones belong to the team that throws first in this end
END = HEADER + 1
SCORES = HEADER + 2  # player 0's, then player 1's
SHEET = HEADER + 4  # x and y of each stone
ICE = SHEET + 2 * STONES  # the speed and the curl that were drawn for this game, or zeros if none were
POWER_PLAYS_USED = ICE + 2  # in doubles: by player 0, then by player 1
TOOK_GUARD = ICE + 4  # in doubles: whether the team that placed this end's stones chose to throw first
# The last shot is kept for drawing.
LAST_SHOT = TOOK_GUARD + 1  # the number of its stone, or -1 if there is none to draw
LAST_THROWER = LAST_SHOT + 1
LAST_VELOCITY = LAST_SHOT + 2  # x and y, after noise
LAST_SPIN = LAST_SHOT + 4
LAST_SHEET = LAST_SHOT + 5  # the stones before it
ENTRIES = LAST_SHEET + 2 * STONES

# The observation has x, y and presence of the observer's eight stones, then of the other eight, and then these.
SEEN_SHOT = 48
SEEN_ENDS_LEFT = 49
SEEN_LEAD = 50
SEEN_HAMMER = 51
SEEN = 52  # its length, to which doubles adds
LEAD_SCALE = 8
"""The observation gives the lead in units of this many points."""


def sheet_of(state: Array, at: int = SHEET) -> Array:
    """A view of the stones of a state, or of each of many, for Python code."""
    return state[..., at : at + 2 * STONES].reshape(*state.shape[:-1], STONES, 2)


@jit
def first_thrower(state: Array) -> int:
    """The player whose stones are the even ones in this end."""
    return int(state[MOVER] + state[SHOT]) % 2


def last_first_thrower(state: Array) -> int:
    """The player who threw first in the end of the last shot, or in this end if there has been no shot."""
    if state[LAST_SHOT] < 0:
        return first_thrower(state)
    return int(state[LAST_THROWER] + state[LAST_SHOT]) % 2


@jit
def lead_of(state: Array, player: int) -> int:
    return int(state[SCORES + player] - state[SCORES + 1 - player])


@jit
def score_between(before: Array, after: Array) -> int:
    """The score of the end that lies between two states, for the team that threw first in it."""
    first = first_thrower(before)
    return lead_of(after, first) - lead_of(before, first)
