"""The rules of curling: ends, the hammer and the score, on either physics and either engine."""

import math
from collections.abc import Callable, Hashable
from typing import Annotated, NamedTuple

import numpy as np
from gymnasium import spaces

from bonspiel.envs.core import HEADER, MOVER, RESULT, Choice, Ending, Game, InputError, Range, finish, new_state
from bonspiel.envs.curling import sheet
from bonspiel.envs.curling.aiming import spin_of, stop_of, velocity_to, with_noise
from bonspiel.envs.curling.motion import BODY, VX, VY, clear_hogged, ease_apart, glide, launch, run_compiled, touches
from bonspiel.envs.curling.sheet import HALF_WIDTH, PHYSICS, STONES, TEAM_STONES, Physics, breaks_guard_rule, end_score
from bonspiel.envs.kernels import Array, jit, kernel, matrix_at, random_uniform, stack_matrix

# The entries of a state.
SHOT = HEADER  # the number of the stone to throw; the even stones belong to the team that throws first in this end
END = HEADER + 1
SCORES = HEADER + 2  # player 0's, then player 1's
SHEET = HEADER + 4  # x and y of each stone
# The last shot is kept for drawing.
LAST_SHOT = SHEET + 2 * STONES  # the number of its stone, or -1 before the first shot
LAST_THROWER = LAST_SHOT + 1
LAST_VELOCITY = LAST_SHOT + 2  # x and y, after noise
LAST_SPIN = LAST_SHOT + 4
LAST_SHEET = LAST_SHOT + 5  # the stones before it

MOST_ENDS = 255
"""A game with extra ends is drawn after this many, as the official one is."""

# The observation has x, y and presence of the observer's eight stones, then of the other eight, and then these.
SEEN_SHOT = 48
SEEN_ENDS_LEFT = 49
SEEN_LEAD = 50
SEEN_HAMMER = 51
SEEN = 52  # its length
LEAD_SCALE = 8
"""The observation gives the lead in units of this many points."""

ENGINES = Choice("auto", "pymunk", "compiled")
_OFFICIAL_OR_NOT = Choice("official", "false", "true")
_OFFICIAL, _FALSE, _TRUE = range(3)
NO_FRAMES = np.empty((0, 0))
"""Pass this as `frames` for a shot that is not filmed."""


class Options(NamedTuple):
    physics: Annotated[int, Choice(*PHYSICS)] = 0
    ends: Annotated[int, Range(1, 100)] = 8
    noise: Annotated[float, Range(0, 10)] = 1.0
    reward: Annotated[int, Choice("win", "points")] = 0
    extra_ends: Annotated[int, _OFFICIAL_OR_NOT] = 0
    engine: Annotated[int, ENGINES] = 0
    five_rock_rule: Annotated[int, _OFFICIAL_OR_NOT] = 0


class CurlingRules(Game, Options):
    has_chance = True
    side_names = ("Red", "Yellow")

    def rules_key(self) -> Hashable:
        """The reward and the engine leave the game as it is, and `official` stands for one of the other choices."""
        key: tuple[object, ...] = type(self), self.ice(), self.ends, self.noise, self.plays_extra_ends()
        return key

    def ice(self) -> Physics:
        if self.physics:
            return sheet.FCV1_FOUR_ROCKS if self.five_rock_rule == _FALSE else sheet.FCV1
        return sheet.DC1_FIVE_ROCKS if self.five_rock_rule == _TRUE else sheet.DC1

    def plays_extra_ends(self) -> bool:
        return self.extra_ends == _TRUE or (self.extra_ends == _OFFICIAL and self.physics == sheet.FCV1.number)

    def in_action_space(self, action: Array) -> bool:
        return abs(action[0]) <= 1 and abs(action[1]) <= 1 and abs(action[2]) <= 1

    def is_legal(self, state: Array, action: Array) -> bool:
        return True

    def random_move(self, state: Array, stream: Array, actions: Array, index: int) -> None:
        for part in range(3):
            actions[index, part] = 2 * random_uniform(stream) - 1

    def play(self, state: Array, action: Array, chance: Array) -> None:
        bodies = stack_matrix(STONES, BODY)
        self.deliver(state, action, chance, bodies)
        run_compiled(self.ice(), bodies, stack_matrix(0, 0), 1)
        self.conclude(state, bodies)

    def deliver(self, state: Array, action: Array, chance: Array, bodies: Array) -> None:
        """Throw the stone that an action asks for, with the game's noise."""
        physics = self.ice()
        spin = spin_of(action[2])
        velocity = velocity_to(physics, stop_of(physics, action[0], action[1]), spin)
        if self.noise:
            velocity = with_noise(physics, velocity, spin, self.noise, chance)
        self.throw(state, velocity, spin, bodies)

    def throw(self, state: Array, velocity: complex, spin: float, bodies: Array) -> None:
        """Note the shot in the state, and set up `bodies` for it."""
        state[LAST_SHOT] = state[SHOT]
        state[LAST_THROWER] = state[MOVER]
        state[LAST_VELOCITY] = velocity.real
        state[LAST_VELOCITY + 1] = velocity.imag
        state[LAST_SPIN] = spin
        for entry in range(2 * STONES):
            state[LAST_SHEET + entry] = state[SHEET + entry]
        launch(self.ice(), matrix_at(state, SHEET, STONES, 2), int(state[SHOT]), velocity, spin, bodies)

    def conclude(self, state: Array, bodies: Array) -> None:
        """Finish a shot whose `bodies` have come to rest."""
        stones = matrix_at(state, SHEET, STONES, 2)
        settle(self.ice(), stones, bodies, int(state[SHOT]))
        score = end_score(self.ice(), stones) if state[SHOT] == STONES - 1 else 0
        self.hand_over(state, score)

    def hand_over(self, state: Array, score: int) -> None:
        """Pass the turn on. After the last stone, `score` is that of the end, for the team that threw first."""
        state[SHOT] += 1
        if state[SHOT] < STONES:
            state[MOVER] = 1 - state[MOVER]
            return

        first = 1 - int(state[MOVER])
        state[MOVER] = first if score >= 0 else 1 - first
        state[SCORES + int(state[MOVER])] += abs(score)
        state[SHOT] = 0
        state[END] += 1
        lead = state[SCORES] - state[SCORES + 1]
        needs_extra_end = lead == 0 and self.plays_extra_ends() and state[END] < MOST_ENDS
        if state[END] >= self.ends and not needs_extra_end:
            finish(state, int(np.sign(lead)), Ending.LAST_END)
        for entry in range(2 * STONES):
            state[SHEET + entry] = math.nan

    def payoff(self, state: Array) -> float:
        return state[SCORES] - state[SCORES + 1] if self.reward else state[RESULT]

    def observe(self, state: Array, player: int, observation: Array) -> None:
        has_hammer = (int(state[SHOT]) + int(state[MOVER]) + player) % 2
        for slot in range(STONES):
            team = (has_hammer + slot // TEAM_STONES) % 2
            stone = 2 * (slot % TEAM_STONES) + team
            x, y = state[SHEET + 2 * stone], state[SHEET + 2 * stone + 1]
            present = not math.isnan(x)
            observation[3 * slot] = x / HALF_WIDTH if present else 0.0
            observation[3 * slot + 1] = y / self.ice().hog_line if present else 0.0
            observation[3 * slot + 2] = present
        observation[SEEN_SHOT] = state[SHOT] / (STONES - 1)
        observation[SEEN_ENDS_LEFT] = max(self.ends - state[END], 0) / self.ends
        observation[SEEN_LEAD] = lead_of(state, player) / LEAD_SCALE
        observation[SEEN_HAMMER] = has_hammer

    def check_start(self, state: Array) -> None:
        first, second = state[SCORES : SCORES + 2].astype(int)
        needed = math.ceil(first / TEAM_STONES) + math.ceil(second / TEAM_STONES)
        if needed > min(state[END], self.ends):
            raise InputError(
                f"a score of {first} to {second} is impossible in end {state[END]:.0f}, counting from 0: it takes "
                f"{needed}, since only one team scores in an end, and at most 8"
            )

    def python_rules(self, batched: bool) -> Callable[[Array, Array, Array], None] | None:
        engine = ENGINES.names[self.engine]
        if engine == "pymunk" or (engine == "auto" and not batched):
            return self.play_with_pymunk
        return None

    def play_with_pymunk(self, state: Array, action: Array, chance: Array) -> None:
        bodies = np.empty((STONES, BODY))
        _deliver(self, state, action, chance, bodies)
        run_pymunk(self, bodies, NO_FRAMES, 1)
        _conclude(self, state, bodies)

    def start(self) -> Array:
        state = new_state(LAST_SHEET + 2 * STONES - HEADER, np.float64)
        state[SHEET:LAST_SHOT] = state[LAST_SHEET:] = np.nan
        state[LAST_SHOT] = -1
        return state

    def observation_space(self) -> spaces.Box:
        high = np.ones(SEEN, np.float32)
        high[SEEN_LEAD] = self.ends + 1
        return spaces.Box(-high, high)

    def action_space(self) -> spaces.Box:
        return spaces.Box(-1, 1, (3,), np.float32)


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


@jit
def settle(physics: Physics, stones: Array, bodies: Array, thrown: int) -> None:
    """Move `stones` to where the bodies came to rest, unless the shot broke the guard rule."""
    ease_apart(bodies)
    clear_hogged(physics, bodies)
    if not breaks_guard_rule(physics, stones, bodies, thrown):
        for stone in range(STONES):
            stones[stone, 0] = bodies[stone, 0]
            stones[stone, 1] = bodies[stone, 1]


def run_pymunk(game: CurlingRules, bodies: Array, frames: Array, frame_steps: int) -> int:
    """Bring launched stones to rest, and return the steps that took."""
    from bonspiel.envs.curling.pymunk_contacts import resolve_contacts

    clock = 0
    while True:
        touching, clock = _glide(game, bodies, clock, frames, frame_steps)
        if not touching:
            return clock
        resolve_contacts(game.ice(), bodies, [stone for stone in range(STONES) if touching >> stone & 1])


@kernel
def _glide(game: CurlingRules, bodies: Array, clock: int, frames: Array, frame_steps: int) -> tuple[int, int]:
    """Glide to the next contact. Return a bit for each stone that it can affect, if there is one, and the clock."""
    pressing, clock = glide(game.ice(), bodies, clock, frames, frame_steps)
    touching = _touching_stones(bodies) if pressing else 0
    return touching, clock


@jit
def _touching_stones(bodies: Array) -> int:
    """A bit for each stone in a chain of touching stones of which at least one is moving."""
    touching = 0
    for _ in range(STONES):
        before = touching
        for one in range(STONES):
            if touching >> one & 1 or bodies[one, VX] or bodies[one, VY]:
                for other in range(STONES):
                    if other != one and touches(bodies, one, other):
                        touching |= (1 << one) | (1 << other)
        if touching == before:
            break
    return touching


@kernel
def _deliver(game: CurlingRules, state: Array, action: Array, chance: Array, bodies: Array) -> None:
    game.deliver(state, action, chance, bodies)


@kernel
def _conclude(game: CurlingRules, state: Array, bodies: Array) -> None:
    game.conclude(state, bodies)
