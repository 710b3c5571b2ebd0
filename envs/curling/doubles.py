"""All that is particular to mixed doubles, as the Digital Curling 4 server plays it.

An end of doubles is the tail of an ordinary one, so the last stone is still number 15. The turn of stone 5 places
stones 4 and 5, and the ten throws are stones 6 to 15.
"""

import math

import numpy as np

from bonspiel.envs.core import MOVER
from bonspiel.envs.curling.entries import END, LAST_SHOT, POWER_PLAYS_USED, SEEN, SHEET, TOOK_GUARD
from bonspiel.envs.curling.sheet import FCV1, STONES
from bonspiel.envs.kernels import Array, jit, matrix_at

GUARD_STONE = 4
HOUSE_STONE = 5
PLACING = HOUSE_STONE
"""The turn in which the stones are placed."""
FIRST_THROW = PLACING + 1
FIRST_TAKE_OUT = FIRST_THROW + 3
"""No earlier stone may put another out of play."""
SEEN_IN_DOUBLES = SEEN + 3

PLACEMENTS = {
    "house": (0.0, 0.0, 1.0),
    "guard": (0.0, -0.5, 1.0),
    "power play left": (-0.4, 0.0, 1.0),
    "power play right": (0.4, 0.0, 1.0),
}
"""An action for each choice. It is a draw to about where the chooser's own stone will lie."""
_GUARD_BELOW = -0.25  # an action's `along`
_POWER_PLAY_BEYOND = 0.2  # an action's `across`

# The server's spots, in the official frame of `fcv1`. Those of a power play are for one on the right.
_HOUSE_Y = 38.870
_POWER_PLAY_X = 1.219
_POWER_PLAY_Y = 38.260
GUARD_YS = (35.350, 35.060, 34.435, 34.145, 33.520, 33.230)
_POWER_PLAY_GUARD_XS = (1.093, 1.087, 1.073, 1.067, 1.053, 1.047)


@jit
def has_power_play(state: Array, player: int, ends: int) -> bool:
    """Each team has one a game, and none in an extra end."""
    return state[POWER_PLAYS_USED + player] == 0 and state[END] < ends


def open_placements(state: Array, ends: int) -> list[Array]:
    """An action for each choice that the mover has."""
    may_use_power_play = has_power_play(state, int(state[MOVER]), ends)
    return [np.array(action) for action in PLACEMENTS.values() if may_use_power_play or not action[0]]


@jit
def choice_of(state: Array, action: Array, ends: int) -> tuple[bool, float]:
    """Whether the mover takes the guard, and the side of its power play: -1, +1, or 0 for none."""
    if action[1] < _GUARD_BELOW:
        return True, 0.0
    if abs(action[0]) > _POWER_PLAY_BEYOND and has_power_play(state, int(state[MOVER]), ends):
        return False, math.copysign(1.0, action[0])
    return False, 0.0


def placement_of(state: Array, action: Array, ends: int) -> str:
    """The name of the choice that an action makes."""
    takes_guard, side = choice_of(state, action, ends)
    return "guard" if takes_guard else {0: "house", -1: "power play left", 1: "power play right"}[int(side)]


@jit
def place_stones(state: Array, action: Array, ends: int, guard_spot: int) -> None:
    takes_guard, side = choice_of(state, action, ends)
    stones = matrix_at(state, SHEET, STONES, 2)
    stones[GUARD_STONE, 0] = side * _POWER_PLAY_GUARD_XS[guard_spot]
    stones[GUARD_STONE, 1] = GUARD_YS[guard_spot] - FCV1.tee_y
    stones[HOUSE_STONE, 0] = side * _POWER_PLAY_X
    stones[HOUSE_STONE, 1] = (_POWER_PLAY_Y if side else _HOUSE_Y) - FCV1.tee_y
    state[POWER_PLAYS_USED + int(state[MOVER])] += abs(side)
    state[TOOK_GUARD] = takes_guard
    state[LAST_SHOT] = -1
    if takes_guard:  # this turn then counts as the other team's, which has the house stone and the hammer
        state[MOVER] = 1 - state[MOVER]


@jit
def removes_too_early(before: Array, after: Array, thrown: int) -> bool:
    """The first throws may remove no stone, of either team and from anywhere."""
    if thrown < FIRST_TAKE_OUT:
        for stone in range(STONES):
            if math.isnan(after[stone, 0]) and not math.isnan(before[stone, 0]):
                return True
    return False


@jit
def first_team_chooses_next(score: int, took_guard: float) -> bool:
    """The team that was scored on places the next stones. After a blank end, the team that did not place these does."""
    return score < 0 or (score == 0 and took_guard == 0)


@jit
def observe_choices(state: Array, player: int, ends: int, observation: Array) -> None:
    observation[SEEN] = has_power_play(state, player, ends)
    observation[SEEN + 1] = has_power_play(state, 1 - player, ends)
    observation[SEEN + 2] = state[TOOK_GUARD]
