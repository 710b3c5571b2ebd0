"""Shots in a curler's words: the turn, the purpose, the weight and the broom. Lengths are metres from the tee."""

import math
import re
from typing import NamedTuple

import numpy as np

from bonspiel.envs.core import Array, InputError, unknown
from bonspiel.envs.curling import aiming
from bonspiel.envs.curling.doubles import PLACEMENTS, placement_of
from bonspiel.envs.curling.entries import SHOT, first_thrower, sheet_of
from bonspiel.envs.curling.playback import Throw, film
from bonspiel.envs.curling.rules import CurlingRules
from bonspiel.envs.curling.sheet import RADIUS, Physics, with_ice

TURNS = {"in-turn": -1.0, "out-turn": 1.0}
"""Their spins. They are named as for a right-hander, whose in-turn curls to the right."""
WEIGHTS = {"guard": -0.55, "draw": 0.0, "back-line": 0.29, "hack": 0.5, "control": 0.62, "normal": 0.8, "peel": 1.0}
"""The `along` of each."""
_STOPPING = ("draw", "guard", "freeze")
_TAPPING = ("tap", "raise")
_HITS_BY_STONES_REMOVED = {2: "double take-out", 3: "triple take-out"}
_HITTING = (*_HITS_BY_STONES_REMOVED.values(), "take-out", "hit and stay", "hit and roll", "hit", "runback", "peel")
_WASTING = ("throw-away", "foul")
_NUDGE = 0.1
"""A stone that ends this near another is frozen to it, if it moves that one no further."""
_STAY = 0.6
"""A shooter that ends further than this from the stone that it hit has rolled."""
_FPS = 200


class Call(NamedTuple):
    """What a shot would do if it were thrown exactly."""

    turn: str
    purpose: str
    place: tuple[float, float] | None
    """Right of and beyond the tee: where the stone stops, or else where the stone that it hits lies."""
    target: str
    """The colour of the stone that it hits, if any."""
    weight: str
    speed: float
    """At the release, in metres a second."""
    broom: float
    """How far right of the centre line the stone's first direction crosses the tee line."""

    def __str__(self) -> str:
        what = f"{self.turn} {self.purpose}"
        if self.place is not None:
            what += f", the {self.target} stone " if self.target else ", "
            what += words_for_place(*self.place)
        side = "right" if self.broom > 0 else "left"
        return f"{what}; {self.weight} weight ({self.speed:.3f} m/s), broom {_length(self.broom)} {side}"


def _length(metres: float) -> str:
    centimetres = round(100 * abs(metres))
    return f"{centimetres} cm" if centimetres < 100 else f"{centimetres / 100:.2f} m"


def words_for_place(x: float, y: float) -> str:
    across = [f"{_length(x)} {'right' if x > 0 else 'left'}"] if round(x, 2) else []
    along = [f"{_length(y)} {'back' if y > 0 else 'short'}"] if round(y, 2) else []
    return f"{' and '.join(across + along)} of the tee" if across or along else "on the tee"


def words_for(game: CurlingRules, state: Array, action: Array) -> str:
    """Of a shot, or of a placement in doubles."""
    return placement_of(state, action, game.ends) if game.is_placing(state) else str(call_of(game, state, action))


def call_of(game: CurlingRules, state: Array, action: Array) -> Call:
    game = game.on_ice_of(state)
    physics = game.ice()
    spin = aiming.spin_of(action[2])
    velocity = complex(aiming.velocity_of(physics, action))
    _, along = aiming.aim_at_stop(physics, aiming.stop_of_throw(physics, velocity, spin))
    before = sheet_of(state)
    thrown = int(state[SHOT])
    frames = film(game, "compiled", before, Throw(thrown, velocity, spin), _FPS).positions
    struck = _first_struck(before, frames, thrown)
    purpose = _purpose(physics, before, frames[-1], thrown, struck)
    x, y = frames[-1, thrown].tolist()
    target = ""
    if struck is not None and purpose not in _STOPPING:
        x, y = before[struck].tolist()
        target = game.side_names[(struck + first_thrower(state)) % 2].lower()
    return Call(
        turn=next(name for name, each in TURNS.items() if each == spin),
        purpose=purpose,
        place=None if math.isnan(x) else (x, y),
        target=target,
        weight=min(WEIGHTS, key=lambda name: abs(WEIGHTS[name] - along)),
        speed=abs(velocity),
        broom=physics.release * velocity.real / velocity.imag,
    )


def _first_struck(before: Array, frames: Array, thrown: int) -> int | None:
    has_moved = (frames != before).any(axis=2) & ~np.isnan(before[:, 0])
    if not has_moved.any():
        return None
    frame = has_moved.any(axis=1).argmax()
    gaps = np.linalg.norm(before - frames[frame - 1, thrown], axis=1)
    return int(np.where(has_moved[frame], gaps, np.inf).argmin())


def _purpose(physics: Physics, before: Array, after: Array, thrown: int, struck: int | None) -> str:
    shooter = after[thrown]
    if struck is None:
        return "throw-away" if np.isnan(shooter[0]) else _purpose_of_a_stop(physics, before, shooter)
    if np.array_equal(before, after, equal_nan=True):
        return "foul"
    is_removed = np.isnan(after[:, 0]) & ~np.isnan(before[:, 0])
    removed = int(is_removed[1 - thrown % 2 :: 2].sum())
    if removed > 1:
        return _HITS_BY_STONES_REMOVED[min(removed, 3)]
    if removed and not (is_removed[struck] and struck % 2 != thrown % 2):
        return "runback"
    if is_removed[struck]:
        if np.isnan(shooter[0]):
            return "take-out"
        return "hit and stay" if math.dist(shooter, before[struck]) < _STAY else "hit and roll"
    if math.dist(before[struck], after[struck]) < _NUDGE and not np.isnan(shooter[0]):
        return _purpose_of_a_stop(physics, before, shooter)
    return "raise" if struck % 2 == thrown % 2 else "tap"


def _purpose_of_a_stop(physics: Physics, stones: Array, stop: Array) -> str:
    if stop[1] < 0 and math.hypot(*stop) >= physics.house + RADIUS:
        return "guard"
    is_close = np.linalg.norm(stones - stop, axis=1) < 2 * RADIUS + _NUDGE
    is_behind = stones[:, 1] - stop[1] > RADIUS
    return "freeze" if (is_close & is_behind).any() else "draw"


_NUMBER = r"(\d{1,6}(?:\.\d{1,9})?|\.\d{1,9}) ?"
_LENGTH = _NUMBER + r"(cm|m) "
_BROOM = rf"broom (?:at )?{_LENGTH}(?:to the )?(left|right)"
_ACROSS = _LENGTH + r"(?:to the )?(left|right)"
_ALONG = _LENGTH + r"(short|in front|back|behind|past|beyond)"
_TOWARDS_MINUS = ("left", "short", "in front")
_FILLERS = {"a", "and", "at", "button", "center", "centre", "line", "of", "on", "red", "stone", "tee", "the", "to"}
_FILLERS |= {"with", "yellow"}
_EXAMPLE = "as in 'in-turn draw, 30 cm left of the tee'"


class _Words:
    """The text of a call, from which each part is cut out as it is read."""

    def __init__(self, text: str) -> None:
        self.rest = " ".join(text.lower().split())

    def take(self, pattern: str) -> tuple[str, ...]:
        found = re.search(rf"(?<![\w.-]){pattern}(?!\w)", self.rest)
        if not found:
            return ()
        self.rest = f"{self.rest[: found.start()]} {self.rest[found.end() :]}"
        return found.groups() or (found[0],)

    def take_name(self, names: tuple[str, ...], suffix: str = "") -> str | None:
        """A hyphen in a name may also be a space, or be left out."""
        return next((name for name in names if self.take(name.replace("-", "[- ]?") + suffix)), None)

    def take_metres(self, pattern: str) -> float | None:
        if not (parts := self.take(pattern)):
            return None
        number, unit, direction = parts
        return float(number) / (100 if unit == "cm" else 1) * (-1 if direction in _TOWARDS_MINUS else 1)

    def check_all_is_read(self) -> None:
        if unread := [word for word in re.split(r"[\s,;()]+|\.$", self.rest) if word and word not in _FILLERS]:
            raise InputError(f"cannot read {' '.join(unread)!r:.60} in a shot; write it {_EXAMPLE}")


def action_of_words(game: CurlingRules, state: Array, text: str) -> Array:
    """The inverse of `words_for`. A speed overrides the weight, and a broom overrides the place as the line."""
    words = _Words(text)
    if game.is_placing(state):
        if words.rest not in PLACEMENTS:
            raise unknown("placement", text[:60], PLACEMENTS)
        return np.array(PLACEMENTS[words.rest])
    turn = words.take_name(tuple(TURNS))
    weight = words.take_name(tuple(WEIGHTS), " weight")
    purpose = words.take_name((*_HITTING, *_TAPPING, *_STOPPING, *_WASTING))
    speed = words.take(_NUMBER + "m/s")
    broom = words.take_metres(_BROOM)
    place = complex(words.take_metres(_ACROSS) or 0, words.take_metres(_ALONG) or 0)
    words.check_all_is_read()
    if turn is None or not (purpose or weight or speed):
        raise InputError(f"a shot needs a turn, and a purpose or a weight, {_EXAMPLE}")

    physics = game.ice_in(state)
    spin = TURNS[turn]
    if speed:
        _, along = aiming.aim_at_stop(physics, aiming.stop_of_throw(physics, 1j * _launchable(physics, speed[0]), spin))
    else:
        along = _along_for(physics, purpose, weight, place)
    if purpose in _STOPPING and not speed:
        across, along = aiming.aim_at_stop(physics, place)
    else:
        across, along = aiming.aim_through(physics, place, spin, along)
    velocity = aiming.velocity_to(physics, aiming.stop_of(physics, across, along), spin)
    if broom is not None:
        line = complex(broom, physics.release)
        velocity = line / abs(line) * (float(speed[0]) if speed else abs(velocity))
    across, along = aiming.aim_at_stop(physics, aiming.stop_of_throw(with_ice(physics, 1.0, 1.0), velocity, spin))
    if abs(across) > 1.01 or along < -1.01 or abs(place.imag) > physics.hog_line:
        raise InputError(f"no shot is {text!r:.80}: it would be too wide, too short or too long")
    return np.clip([across, along, spin], -1, 1)


def _launchable(physics: Physics, speed: str) -> float:
    if not physics.top_speed / 2 <= float(speed) <= round(physics.top_speed, 3):
        raise InputError(f"a stone is thrown at {physics.top_speed / 2:g} to {physics.top_speed} m/s, not at {speed}")
    return float(speed)


def _along_for(physics: Physics, purpose: str | None, weight: str | None, place: complex) -> float:
    if weight:
        return WEIGHTS[weight]
    if purpose in _TAPPING:
        return aiming.tap_weight(physics, place)
    return WEIGHTS["peel" if purpose == "peel" else "normal"]
