"""One shot on either engine, and the frames that show it. All in the package's frame."""

from typing import NamedTuple

import numpy as np

from bonspiel.envs.core import Option, Range, unknown
from bonspiel.envs.curling.entries import LAST_SHEET, LAST_SHOT, LAST_SPIN, LAST_VELOCITY, sheet_of
from bonspiel.envs.curling.motion import BODY, frames_before, launch, run_compiled
from bonspiel.envs.curling.rules import CurlingRules, run_pymunk
from bonspiel.envs.curling.sheet import STEP, STONES
from bonspiel.envs.kernels import Array, kernel, stack_matrix

_LONGEST_FILM = 120_000
"""At most this many steps of a shot are filmed."""
_FPS = Option("fps", float, 50, Range(1, 1000))


class Throw(NamedTuple):
    stone: int
    velocity: complex
    spin: float


class Trajectories(NamedTuple):
    """Where every stone is during a shot."""

    times: Array
    """Seconds since the release."""
    positions: Array
    """Frame, stone, x and y; NaN when out of play. The last frame is the result, after hog line and guard rule."""


def film_last_shot(game: CurlingRules, state: Array, engine: str, fps: float) -> Trajectories | None:
    if state[LAST_SHOT] < 0:
        return None
    velocity = complex(state[LAST_VELOCITY], state[LAST_VELOCITY + 1])
    throw = Throw(int(state[LAST_SHOT]), velocity, float(state[LAST_SPIN]))
    return film(game.on_ice_of(state), engine, sheet_of(state, LAST_SHEET), throw, fps)


def film(game: CurlingRules, engine: str, stones: Array, throw: Throw, fps: float) -> Trajectories:
    frame_steps = round(1 / (STEP * _FPS.parse(fps)))
    after = stones.copy()
    frames = np.empty((_LONGEST_FILM // frame_steps, 2 * STONES))
    steps = run_shot(game, engine, after, throw, frames, frame_steps)
    frames = _until_rest(frames[: frames_before(steps, frame_steps)])
    positions = np.concatenate([frames.reshape(-1, STONES, 2), after[None]])
    times = np.arange(len(positions)) * frame_steps * STEP
    return Trajectories(times, positions)


def _until_rest(frames: Array) -> Array:
    """Drop the repeated frames at the end, since the engine's last jump may outlast the stones' motion."""
    changes = np.diff(np.nan_to_num(frames), axis=0)
    moves_on = (changes != 0).any(axis=1)
    last_change = max(np.flatnonzero(moves_on), default=-1)
    return frames[: last_change + 2]


def run_shot(game: CurlingRules, engine: str, stones: Array, throw: Throw, frames: Array, every: int) -> int:
    """Play a shot on `stones` in place, and return its length in steps."""
    if engine == "compiled":
        return _run_compiled(game, stones, *throw, frames, every)
    if engine != "pymunk":
        raise unknown("engine", engine, ("pymunk", "compiled"))
    bodies = np.empty((STONES, BODY))
    _launch(game, stones, *throw, bodies)
    steps = run_pymunk(game, bodies, frames, every)
    _settle(game, stones, bodies, throw.stone)
    return steps


@kernel
def _run_compiled(
    game: CurlingRules, stones: Array, stone: int, velocity: complex, spin: float, frames: Array, every: int
) -> int:
    bodies = stack_matrix(STONES, BODY)
    launch(game.ice(), stones, stone, velocity, spin, bodies)
    steps = run_compiled(game.ice(), bodies, frames, every)
    game.settle(stones, bodies, stone)
    return steps


@kernel
def _launch(game: CurlingRules, stones: Array, stone: int, velocity: complex, spin: float, bodies: Array) -> None:
    launch(game.ice(), stones, stone, velocity, spin, bodies)


@kernel
def _settle(game: CurlingRules, stones: Array, bodies: Array, stone: int) -> None:
    game.settle(stones, bodies, stone)
