"""Single shots without a game around them, in the official frame of their physics."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bonspiel.envs.core import Batch, InputError, Option, Range, checked_actions, sign_of, unknown
from bonspiel.envs.curling import aiming
from bonspiel.envs.curling.entries import SHEET, SHOT, first_thrower, sheet_of
from bonspiel.envs.curling.game import Curling
from bonspiel.envs.curling.motion import BODY
from bonspiel.envs.curling.playback import Throw, Trajectories, film, film_last_shot, run_shot
from bonspiel.envs.curling.positions import parse_shot, parse_stones, reported_stones
from bonspiel.envs.curling.rules import NO_FRAMES
from bonspiel.envs.curling.sheet import PHYSICS, STONES, TEAM_STONES, end_score, from_official, to_official
from bonspiel.envs.kernels import Array, kernel, stack_matrix

_GAMES = {name: Curling(physics=physics.number) for name, physics in PHYSICS.items()}
_REAL = (float, int, np.floating, np.integer)
_AIM_LIMIT = 1 + 1e-6
"""The largest `across` or `along` that counts as inside the action space, allowing for rounding."""

Stones = Array | Sequence[Sequence[float] | None]
"""16 points of x and y, with NaN or None for a stone that is out of play."""


def simulate(
    stones: Stones, shot: int, vx: float, vy: float, spin: int, physics: str = "dc1", engine: str = "pymunk"
) -> Array:
    """The 16x2 stones after stone `shot` is thrown. Applies the guard rule, adds no noise and caps no speed."""
    game = _game(physics)
    official, before = parse_stones(game, stones)
    after = before.copy()
    throw = _throw(game, before, shot, vx, vy, spin)
    run_shot(game, engine, after, throw, NO_FRAMES, 1)
    _update_moved(game, before, after, official)
    return official


def trajectories(
    stones: Stones,
    shot: int,
    vx: float,
    vy: float,
    spin: int,
    physics: str = "dc1",
    engine: str = "pymunk",
    fps: float = 50,
) -> Trajectories:
    """Where every stone is during the shot that `simulate` plays."""
    game = _game(physics)
    _, before = parse_stones(game, stones)
    times, frames = film(game, engine, before, _throw(game, before, shot, vx, vy, spin), fps)
    return Trajectories(times, to_official(game.ice(), frames))


def last_trajectories(env: Any, fps: float = 50) -> Trajectories | None:
    """The last shot of an AEC or Gymnasium env as it was thrown, noise included. None before the first."""
    game = env.unwrapped.game
    state = env.unwrapped.game_state
    if not isinstance(game, Curling):
        raise InputError("only curling has trajectories")
    engine = "pymunk" if game.python_rules(batched=False) else "compiled"
    shot = film_last_shot(game, state, engine, fps)
    if shot is None:
        return None
    return Trajectories(shot.times, to_official(game.ice(), shot.positions))


def score(stones: Stones, physics: str = "dc1") -> int:
    """What the stones would score, positive for the team that threw first (the even stones)."""
    game = _game(physics)
    _, checked = parse_stones(game, stones)
    return int(end_score(game.ice(), checked))


def launch_of(action: ArrayLike, physics: str = "dc1") -> tuple[float, float, int]:
    """The `vx`, `vy` and `spin` of an action, before noise."""
    game = _game(physics)
    ice = game.ice()
    numbers = checked_actions(game.action_space(), action, ()).tolist()
    velocity = aiming.velocity_of(ice, numbers) * ice.forward
    return float(velocity.real), float(velocity.imag), int(aiming.spin_of(numbers[2]))


def action_of(vx: float, vy: float, spin: int, physics: str = "dc1") -> Array:
    """The action nearest to a launch: the inverse of `launch_of`."""
    ice = _game(physics).ice()
    velocity = complex(_finite("vx", vx), _finite("vy", vy)) * ice.forward
    if velocity.imag < ice.top_speed / 100:
        return np.array([1.0, -1.0, _spin(spin)])  # far too short, and wide
    velocity *= min(1.0, ice.top_speed / abs(velocity))
    stop = aiming.stop_of_throw(ice, velocity, _spin(spin))
    across, along = aiming.aim_at_stop(ice, stop)
    return np.clip([across, along, spin], -1, 1)


def play_as_logged(game: Curling, state: Array, throw: object, stones: object, score: object) -> None:
    """Play `throw`, a `vx`, `vy` and `spin`, but take another simulator's word for the stones and player 0's score.

    Where `stones` or `score` is None, our own simulator supplies it.
    """
    if not isinstance(throw, list | tuple) or len(throw) != 3:
        raise InputError(f"a throw is vx, vy and spin, not {throw!r:.60}")
    if game.is_placing(state):
        raise InputError("this move places the stones of doubles, so it cannot be a logged throw")
    thrown = _throw(game, sheet_of(state), int(state[SHOT]), *throw)
    if stones is None:
        after = sheet_of(state).copy()
        run_shot(game.on_ice_of(state), "compiled", after, thrown, NO_FRAMES, 1)
    else:
        _, after = parse_stones(game, reported_stones(game, stones))
    if not np.isnan(after[thrown.stone + 1 :]).all():
        raise InputError(f"after stone {thrown.stone} the sheet holds one that is still to be thrown")
    if score is None:
        points = end_score(game.ice(), after)
    else:
        points = _logged_score(state, score)
        if stones is not None:
            _check_stones_can_score(after, points)
    _record_shot(game, state, thrown.velocity, thrown.spin, after, int(points))


def _logged_score(state: Array, score: object) -> int:
    """Turn player 0's score into that of the team that threw first."""
    points = Option("a score", int, 0, Range(-TEAM_STONES, TEAM_STONES)).parse(score)
    shot = int(state[SHOT])
    if points and shot < STONES - 1:
        raise InputError(f"a score comes after the last stone of an end, and this is stone {shot}")
    return points * sign_of(first_thrower(state))


def _check_stones_can_score(stones: Array, points: int) -> None:
    team = 1 if points < 0 else 0
    stones_in_play = np.isfinite(stones[team::2, 0]).sum()
    if abs(points) > stones_in_play:
        raise InputError(f"a score of {abs(points)} is impossible: that team has fewer stones in play")


def aim_draw(x: float, y: float, spin: int = 1, physics: str = "dc1") -> Array:
    """The action of a stone that stops at a point, if nothing is in its way."""
    game = _game(physics)
    aim = aiming.aim_at_stop(game.ice(), _point(game, x, y))
    return _action(aim, spin, x, y)


def aim_hit(x: float, y: float, spin: int = 1, physics: str = "dc1", weight: float = 1.0) -> Array:
    """The action of a stone whose path crosses a point. `weight` is as an action's `along`, from 0.5 to 1."""
    game = _game(physics)
    weight = Option("weight", float, 1, Range(0.5, 1)).parse(weight)
    aim = aiming.aim_through(game.ice(), _point(game, x, y), _spin(spin), weight)
    return _action(aim, spin, x, y)


def without_noise(game: Curling, state: Array, actions: Array) -> Array:
    """The state that each action would lead to, were it thrown exactly."""
    copies = np.tile(state, (len(actions), 1))
    games = Batch.holding(game.on_ice_of(state)._replace(noise=0.0), copies)
    games.play(games.rows, actions)
    return games.states


def _game(physics: str) -> Curling:
    if physics not in _GAMES:
        raise unknown("physics", physics, _GAMES)
    return _GAMES[physics]


def _finite(name: str, number: object) -> float:
    if not isinstance(number, _REAL) or not -1e100 < number < 1e100:
        raise InputError(f"{name} must be a finite number, not {number!r:.40}")
    return float(number)


def _spin(spin: object) -> float:
    if not isinstance(spin, _REAL) or spin not in (1, -1):
        raise InputError(f"spin is +1 or -1, not {spin!r:.40}")
    return float(spin)


def _point(game: Curling, x: float, y: float) -> complex:
    official = np.array([_finite("x", x), _finite("y", y)])
    return complex(*from_official(game.ice(), official))


def _action(aim: tuple[float, float], spin: int, x: float, y: float) -> Array:
    across, along = aim
    if not (abs(across) <= _AIM_LIMIT and abs(along) <= _AIM_LIMIT):
        raise InputError(f"no such shot reaches ({x}, {y}); is the point in this physics' own frame?")
    return np.array([across, along, _spin(spin)], np.float32).clip(-1, 1)


def _throw(game: Curling, stones: Array, shot: object, vx: object, vy: object, spin: object) -> Throw:
    stone = parse_shot(shot)
    if not math.isnan(stones[stone, 0]):
        raise InputError(f"stone {stone} is already on the sheet")
    velocity = complex(_finite("vx", vx), _finite("vy", vy)) * game.ice().forward
    return Throw(stone, velocity, _spin(spin))


@kernel
def _record_shot(game: Curling, state: Array, velocity: complex, spin: float, stones: Array, score: int) -> None:
    """Advance the state by a shot whose outcome is already known."""
    game.throw(state, velocity, spin, stack_matrix(STONES, BODY))
    for stone in range(STONES):
        state[SHEET + 2 * stone] = stones[stone, 0]
        state[SHEET + 2 * stone + 1] = stones[stone, 1]
    game.hand_over(state, score)


@kernel
def _update_moved(game: Curling, before: Array, after: Array, official: Array) -> None:
    """A stone that did not move keeps its coordinates to the last bit."""
    physics = game.ice()
    for stone in range(STONES):
        if before[stone, 0] != after[stone, 0] or before[stone, 1] != after[stone, 1]:
            official[stone, 0] = after[stone, 0] * physics.forward + physics.tee_x
            official[stone, 1] = after[stone, 1] * physics.forward + physics.tee_y
