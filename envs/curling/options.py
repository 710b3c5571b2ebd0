"""The options of curling: the format, the conditions and the engine."""

from typing import Annotated, NamedTuple

from bonspiel.envs.core import Choice, Range
from bonspiel.envs.curling.doubles import GUARD_YS
from bonspiel.envs.curling.sheet import PHYSICS

ENGINES = Choice("auto", "pymunk", "compiled")
_OFFICIAL_OR_NOT = Choice("official", "false", "true")
OFFICIAL, FALSE, TRUE = range(3)
_Noise = Annotated[float, Range(0, 10)]


class Options(NamedTuple):
    physics: Annotated[int, Choice(*PHYSICS)] = 0
    ends: Annotated[int, Range(1, 100)] = 8
    noise: _Noise = 1.0
    reward: Annotated[int, Choice("win", "points")] = 0
    extra_ends: Annotated[int, _OFFICIAL_OR_NOT] = 0
    engine: Annotated[int, ENGINES] = 0
    five_rock_rule: Annotated[int, _OFFICIAL_OR_NOT] = 0
    no_tick: bool = False
    doubles: bool = False
    guard_spot: Annotated[int, Range(0, len(GUARD_YS) - 1)] = 0
    noise_0: _Noise = 1.0
    noise_1: _Noise = 1.0
    weight_noise_0: _Noise = 1.0
    weight_noise_1: _Noise = 1.0
    line_noise_0: _Noise = 1.0
    line_noise_1: _Noise = 1.0
    # On ice that is further from the official one, no action would reach a guard or remove a stone.
    ice_speed: Annotated[float, Range(0.9, 1.1)] = 1.0
    ice_curl: Annotated[float, Range(0, 2)] = 1.0
    speed_spread: Annotated[float, Range(0, 0.1)] = 0.0
    curl_spread: Annotated[float, Range(0, 1)] = 0.0


CONDITIONS = tuple(name for name in Options._fields if any(word in name for word in ("noise", "ice", "spread")))
"""The options that say how well the teams throw, and on what ice."""
