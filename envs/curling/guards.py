"""The two rules that protect guards in the four-player game. Each compares the stones before and after a shot."""

import math

from bonspiel.envs.curling.sheet import RADIUS, STONES, Physics, distance_to_tee
from bonspiel.envs.kernels import Array, jit

_NO_TICK_STONES = 5
"""The no-tick rule holds for this many first stones of an end."""


@jit
def _is_guard(physics: Physics, stones: Array, stone: int) -> bool:
    """Whether a stone lies wholly before the tee line, and outside the house."""
    return stones[stone, 1] < -RADIUS and distance_to_tee(stones, stone) >= physics.house + RADIUS


@jit
def _touches_centre_line(stones: Array, stone: int) -> bool:
    return abs(stones[stone, 0]) < RADIUS


@jit
def breaks_guard_rule(physics: Physics, before: Array, after: Array, thrown: int) -> bool:
    if thrown < physics.guarded_stones:
        for stone in range(1 - thrown % 2, STONES, 2):
            if _is_guard(physics, before, stone) and math.isnan(after[stone, 0]):
                return True
    return False


@jit
def breaks_no_tick_rule(physics: Physics, before: Array, after: Array, thrown: int) -> bool:
    if thrown < _NO_TICK_STONES:
        for stone in range(1 - thrown % 2, STONES, 2):
            is_centre_guard = _is_guard(physics, before, stone) and _touches_centre_line(before, stone)
            if is_centre_guard and not _touches_centre_line(after, stone):
                return True
    return False
