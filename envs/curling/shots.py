"""Single shots without a game around them, in the official frame of their physics."""

import math
from typing import Any

import numpy as np

from bonspiel.envs.core import Batch, InputError, Option, Range, checked_actions, sign_of, unknown
from bonspiel.envs.curling import aiming
from bonspiel.envs.curling.game import Curling
from bonspiel.envs.curling.motion import BODY
from bonspiel.envs.curling.playback import Throw, Trajectories, film, film_last_shot, run_shot
from bonspiel.envs.curling.positions import parse_shot, parse_stones, reported_stones
from bonspiel.envs.curling.rules import NO_FRAMES, SHEET, SHOT, first_thrower, sheet_of
from bonspiel.envs.curling.sheet import PHYSICS, STONES, end_score, from_official, to_official
from bonspiel.envs.kernels import Array, kernel, stack_matrix

_GAMES = {name: Curling(physics=physics.number) for name, physics in PHYSICS.items()}
_REAL = (float, int, np.floating, np.integer)


def simulate(
    stones: Any, shot: int, vx: float, vy: float, spin: int, physics: str = "dc1", engine: str = "pymunk"
) -> Array:
    """The 16x2 stones after stone `shot` is thrown. Applies the guard rule, adds no noise and caps no speed."""
    game = _game(physics)
    official, before = parse_stones(game, stones)
    after = before.copy()
    run_shot(game, engine, after, _throw(game, before, shot, vx, vy, spin), NO_FRAMES, 1)
    _update_moved(game, before, after, official)
    return official


def trajectories(
    stones: Any,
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
    game, state = env.unwrapped.game, env.unwrapped.game_state
    if not isinstance(game, Curling):
        raise InputError("only curling has trajectories")
    found = film_last_shot(game, state, "pymunk" if game.python_rules(batched=False) else "compiled", fps)
    return found and Trajectories(found.times, to_official(game.ice(), found.positions))


def score(stones: Any, physics: str = "dc1") -> int:
    """What the stones would score, positive for the team that threw first (the even stones)."""
    game = _game(physics)
    return int(end_score(game.ice(), parse_stones(game, stones)[1]))


def launch_of(action: Any, physics: str = "dc1") -> tuple[float, float, int]:
    """The `vx`, `vy` and `spin` of an action, before noise."""
    game = _game(physics)
    ice, (across, along, turn) = game.ice(), checked_actions(game.action_space(), action, ()).tolist()
    velocity = aiming.velocity_to(ice, aiming.stop_of(ice, across, along), aiming.spin_of(turn)) * ice.forward
    return float(velocity.real), float(velocity.imag), int(aiming.spin_of(turn))


def action_of(vx: float, vy: float, spin: int, physics: str = "dc1") -> Array:
    """The action nearest to a launch: the inverse of `launch_of`."""
    ice = _game(physics).ice()
    velocity = complex(_finite("vx", vx), _finite("vy", vy)) * ice.forward
    if velocity.imag < ice.top_speed / 100:
        return np.array([1.0, -1.0, _spin(spin)])  # far too short, and wide
    velocity *= min(1.0, ice.top_speed / abs(velocity))
    return np.clip([*aiming.aim_at_stop(ice, aiming.stop_of_throw(ice, velocity, _spin(spin))), spin], -1, 1)


def play_as_logged(game: Curling, state: Array, throw: Any, stones: Any, score: Any) -> None:
    """Play `throw`, a `vx`, `vy` and `spin`, but take another simulator's word for the stones and player 0's score."""
    if not isinstance(throw, list | tuple) or len(throw) != 3:
        raise InputError(f"a throw is vx, vy and spin, not {throw!r:.60}")
    shot, velocity, spin = thrown = _throw(game, sheet_of(state), int(state[SHOT]), *throw)
    after = sheet_of(state).copy()
    if stones is None:
        run_shot(game, "compiled", after, thrown, NO_FRAMES, 1)
    else:
        after = parse_stones(game, reported_stones(game, stones))[1]
    if not np.isnan(after[shot + 1 :]).all():
        raise InputError(f"after stone {shot} the sheet holds one that is still to be thrown")
    if score is None:
        score = end_score(game.ice(), after)
    else:
        score = Option("a score", int, 0, Range(-8, 8)).parse(score) * sign_of(first_thrower(state))
        if score and shot < STONES - 1:
            raise InputError(f"a score comes after the last stone of an end, and this is stone {shot}")
        if stones is not None and abs(score) > np.isfinite(after[int(score < 0) :: 2, 0]).sum():
            raise InputError(f"a score of {abs(score)} is impossible: that team has fewer stones in play")
    _take_in(game, state, velocity, spin, after, int(score))


def aim_draw(x: float, y: float, spin: int = 1, physics: str = "dc1") -> Array:
    """The action of a stone that stops at a point, if nothing is in its way."""
    game = _game(physics)
    return _action(aiming.aim_at_stop(game.ice(), _point(game, x, y)), spin, x, y)


def aim_hit(x: float, y: float, spin: int = 1, physics: str = "dc1", weight: float = 1.0) -> Array:
    """The action of a stone whose path crosses a point. `weight` is as an action's `along`, from 0.5 to 1."""
    game, weight = _game(physics), Option("weight", float, 1, Range(0.5, 1)).parse(weight)
    return _action(aiming.aim_through(game.ice(), _point(game, x, y), _spin(spin), weight), spin, x, y)


def without_noise(game: Curling, state: Array, actions: Array) -> Array:
    """The state that each action would lead to, were it thrown exactly."""
    games = Batch.holding(game._replace(noise=0.0), np.tile(state, (len(actions), 1)))
    games.play(games.rows, actions)
    return games.states


def _game(physics: str) -> Curling:
    if physics not in _GAMES:
        raise unknown("physics", physics, _GAMES)
    return _GAMES[physics]


def _finite(name: str, number: Any) -> float:
    if not isinstance(number, _REAL) or not -1e100 < number < 1e100:
        raise InputError(f"{name} must be a finite number, not {number!r:.40}")
    return float(number)


def _spin(spin: Any) -> float:
    if not isinstance(spin, _REAL) or spin not in (1, -1):
        raise InputError(f"spin is +1 or -1, not {spin!r:.40}")
    return float(spin)


def _point(game: Curling, x: float, y: float) -> complex:
    return complex(*from_official(game.ice(), np.array([_finite("x", x), _finite("y", y)])))


def _action(aim: tuple[float, float], spin: int, x: float, y: float) -> Array:
    if not (abs(aim[0]) <= 1 + 1e-6 and abs(aim[1]) <= 1 + 1e-6):
        raise InputError(f"no such shot reaches ({x}, {y}); is the point in this physics' own frame?")
    return np.array([*aim, _spin(spin)], np.float32).clip(-1, 1)


def _throw(game: Curling, stones: Array, shot: Any, vx: Any, vy: Any, spin: Any) -> Throw:
    shot = parse_shot(shot)
    if not math.isnan(stones[shot, 0]):
        raise InputError(f"stone {shot} is already on the sheet")
    return Throw(shot, complex(_finite("vx", vx), _finite("vy", vy)) * game.ice().forward, _spin(spin))


@kernel
def _take_in(game: Curling, state: Array, velocity: complex, spin: float, stones: Array, score: int) -> None:
    game.throw(state, velocity, spin, stack_matrix(STONES, BODY))
    for stone in range(STONES):
        state[SHEET + 2 * stone], state[SHEET + 2 * stone + 1] = stones[stone, 0], stones[stone, 1]
    game.hand_over(state, score)


@kernel
def _update_moved(game: Curling, before: Array, after: Array, official: Array) -> None:
    """A stone that did not move keeps its coordinates to the last bit."""
    physics = game.ice()
    for stone in range(STONES):
        if before[stone, 0] != after[stone, 0] or before[stone, 1] != after[stone, 1]:
            official[stone, 0] = after[stone, 0] * physics.forward + physics.tee_x
            official[stone, 1] = after[stone, 1] * physics.forward + physics.tee_y
