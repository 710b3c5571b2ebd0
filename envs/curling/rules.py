"""The rules of curling: ends, the hammer and the score, in either format, on either physics and either engine."""

import math
from collections.abc import Callable, Hashable
from typing import Self

import numpy as np
from gymnasium import spaces

from bonspiel.envs.core import HEADER, MOVER, RESULT, Ending, Game, InputError, finish, new_state
from bonspiel.envs.curling import doubles, sheet
from bonspiel.envs.curling.aiming import spin_of, velocity_of, with_noise
from bonspiel.envs.curling.entries import (
    END,
    ENTRIES,
    ICE,
    LAST_SHEET,
    LAST_SHOT,
    LAST_SPIN,
    LAST_THROWER,
    LAST_VELOCITY,
    LEAD_SCALE,
    SCORES,
    SEEN,
    SEEN_ENDS_LEFT,
    SEEN_HAMMER,
    SEEN_LEAD,
    SEEN_SHOT,
    SHEET,
    SHOT,
    TOOK_GUARD,
    lead_of,
    sheet_of,
)
from bonspiel.envs.curling.guards import breaks_guard_rule, breaks_no_tick_rule
from bonspiel.envs.curling.motion import BODY, VX, VY, clear_hogged, ease_apart, glide, launch, run_compiled, touches
from bonspiel.envs.curling.options import ENGINES, FALSE, OFFICIAL, TRUE, Options
from bonspiel.envs.curling.sheet import HALF_WIDTH, STONES, TEAM_STONES, Physics, end_score, with_ice
from bonspiel.envs.kernels import Array, jit, kernel, matrix_at, random_uniform, stack_matrix

MOST_ENDS = 255
"""A game with extra ends is drawn after this many, as the official one is."""
NO_FRAMES = np.empty((0, 0))
"""Pass this as `frames` for a shot that is not filmed."""


class CurlingRules(Game, Options):
    has_chance = True
    side_names = ("Red", "Yellow")

    def rules_key(self) -> Hashable:
        """The reward and the engine leave the game as it is, and `official` stands for one of the other choices."""
        rest = self._replace(reward=0, engine=0, extra_ends=0, five_rock_rule=0)
        key: tuple[object, ...] = rest, self.ice(), self.plays_extra_ends()
        return key

    def check_options(self) -> None:
        if self.doubles and (self.no_tick or self.five_rock_rule != OFFICIAL):
            raise InputError("doubles has a guard rule of its own, so it takes neither no_tick nor five_rock_rule")
        if self.guard_spot and not self.doubles:
            raise InputError("guard_spot is where doubles places its guard, so it needs doubles=true")
        if self.curl_spread > self.ice_curl:
            raise InputError("curl_spread may be at most ice_curl, or a stone could curl the wrong way")

    def official_ice(self) -> Physics:
        if self.physics:
            return sheet.FCV1_FOUR_ROCKS if self.five_rock_rule == FALSE else sheet.FCV1
        return sheet.DC1_FIVE_ROCKS if self.five_rock_rule == TRUE else sheet.DC1

    def ice(self) -> Physics:
        """With a spread, this is the middle of the range."""
        return with_ice(self.official_ice(), self.ice_speed, self.ice_curl)

    def ice_in(self, state: Array) -> Physics:
        """The ice of one game."""
        return with_ice(self.official_ice(), state[ICE], state[ICE + 1]) if state[ICE] else self.ice()

    def on_ice_of(self, state: Array) -> Self:
        """The same game, but always on the ice of this state."""
        ice = self.ice_in(state)
        return self._replace(ice_speed=float(ice.speed), ice_curl=float(ice.curl), speed_spread=0.0, curl_spread=0.0)

    def has_spread(self) -> bool:
        return self.speed_spread > 0 or self.curl_spread > 0

    def noise_of(self, player: int) -> tuple[float, float]:
        """A player's noise in line and in weight, as multiples of the official one."""
        if player:
            return self.noise * self.noise_1 * self.line_noise_1, self.noise * self.noise_1 * self.weight_noise_1
        return self.noise * self.noise_0 * self.line_noise_0, self.noise * self.noise_0 * self.weight_noise_0

    def plays_extra_ends(self) -> bool:
        return self.extra_ends == TRUE or (self.extra_ends == OFFICIAL and self.physics == sheet.FCV1.number)

    def first_turn(self) -> int:
        """The number of the stone with whose turn an end begins."""
        return doubles.PLACING if self.doubles else 0

    def first_throw(self) -> int:
        return doubles.FIRST_THROW if self.doubles else 0

    def first_stone(self) -> int:
        return doubles.GUARD_STONE if self.doubles else 0

    def is_placing(self, state: Array) -> bool:
        """Whether the next move places the stones of doubles, and is no throw."""
        return state[SHOT] < self.first_throw()

    def in_action_space(self, action: Array) -> bool:
        return abs(action[0]) <= 1 and abs(action[1]) <= 1 and abs(action[2]) <= 1

    def is_legal(self, state: Array, action: Array) -> bool:
        return True

    def random_move(self, state: Array, stream: Array, actions: Array, index: int) -> None:
        for part in range(3):
            actions[index, part] = 2 * random_uniform(stream) - 1

    def play(self, state: Array, action: Array, chance: Array) -> None:
        self.move_stones(state, action, chance)
        self.conclude(state)

    def move_stones(self, state: Array, action: Array, chance: Array) -> None:
        """The part of a move that leaves its stones on the sheet."""
        if self.is_placing(state):
            doubles.place_stones(state, action, self.ends, self.guard_spot)
            return
        bodies = stack_matrix(STONES, BODY)
        self.deliver(state, action, chance, bodies)
        run_compiled(self.ice_in(state), bodies, stack_matrix(0, 0), 1)
        self.settle(matrix_at(state, SHEET, STONES, 2), bodies, int(state[SHOT]))

    def deliver(self, state: Array, action: Array, chance: Array, bodies: Array) -> None:
        """Throw the stone that an action asks for, with its thrower's noise. A game's first throw draws its ice."""
        if self.has_spread() and not state[ICE]:
            state[ICE] = self.ice_speed + self.speed_spread * (2 * random_uniform(chance) - 1)
            state[ICE + 1] = self.ice_curl + self.curl_spread * (2 * random_uniform(chance) - 1)
        spin = spin_of(action[2])
        velocity = velocity_of(self.ice(), action)
        if self.noise:
            line, weight = self.noise_of(int(state[MOVER]))
            velocity = with_noise(self.ice(), velocity, spin, line, weight, chance)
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
        launch(self.ice_in(state), matrix_at(state, SHEET, STONES, 2), int(state[SHOT]), velocity, spin, bodies)

    def settle(self, stones: Array, bodies: Array, thrown: int) -> None:
        """Move `stones` to where the bodies came to rest, unless the shot was a foul."""
        ease_apart(bodies)
        clear_hogged(self.ice(), bodies)
        if not self.is_foul(stones, bodies, thrown):
            for stone in range(STONES):
                stones[stone, 0] = bodies[stone, 0]
                stones[stone, 1] = bodies[stone, 1]

    def is_foul(self, before: Array, after: Array, thrown: int) -> bool:
        if self.doubles:
            return doubles.removes_too_early(before, after, thrown)
        if self.no_tick and breaks_no_tick_rule(self.ice(), before, after, thrown):
            return True
        return breaks_guard_rule(self.ice(), before, after, thrown)

    def conclude(self, state: Array) -> None:
        """Finish a move whose stones have come to rest."""
        stones = matrix_at(state, SHEET, STONES, 2)
        score = end_score(self.ice(), stones) if state[SHOT] == STONES - 1 else 0
        self.hand_over(state, score)

    def first_team_gets_hammer(self, score: int, took_guard: float) -> bool:
        """After an end in which the team that threw first scored so much. In doubles the hammer places the stones."""
        return doubles.first_team_chooses_next(score, took_guard) if self.doubles else score < 0

    def hand_over(self, state: Array, score: int) -> None:
        """Pass the turn on. After the last stone, `score` is that of the end, for the team that threw first."""
        state[SHOT] += 1
        if state[SHOT] < STONES:
            state[MOVER] = 1 - state[MOVER]
            return

        first = 1 - int(state[MOVER])
        scorer = first if score >= 0 else 1 - first
        hammer = first if self.first_team_gets_hammer(score, state[TOOK_GUARD]) else 1 - first
        state[SCORES + scorer] += abs(score)
        state[END] += 1
        self.set_turn(state, self.first_turn(), hammer)
        state[TOOK_GUARD] = 0
        lead = state[SCORES] - state[SCORES + 1]
        needs_extra_end = lead == 0 and self.plays_extra_ends() and state[END] < MOST_ENDS
        if state[END] >= self.ends and not needs_extra_end:
            finish(state, int(np.sign(lead)), Ending.LAST_END)
        for entry in range(2 * STONES):
            state[SHEET + entry] = math.nan

    def set_turn(self, state: Array, shot: int, hammer: int) -> None:
        state[SHOT] = shot
        state[MOVER] = hammer if shot % 2 else 1 - hammer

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
        if self.doubles:
            doubles.observe_choices(state, player, self.ends, observation)

    def check_start(self, state: Array) -> None:
        first, second = state[SCORES : SCORES + 2].astype(int)
        most = (STONES - self.first_stone()) // 2
        needed = math.ceil(first / most) + math.ceil(second / most)
        if needed > min(state[END], self.ends):
            raise InputError(
                f"a score of {first} to {second} is impossible in end {state[END]:.0f}, counting from 0: it takes "
                f"{needed}, since only one team scores in an end, and at most {most}"
            )

    def python_rules(self, batched: bool) -> Callable[[Array, Array, Array], None] | None:
        engine = ENGINES.names[self.engine]
        if engine == "pymunk" or (engine == "auto" and not batched):
            return self.play_with_pymunk
        return None

    def play_with_pymunk(self, state: Array, action: Array, chance: Array) -> None:
        if self.is_placing(state):
            _place(self, state, action)
            return
        bodies = np.empty((STONES, BODY))
        _deliver(self, state, action, chance, bodies)
        run_pymunk(self.on_ice_of(state) if state[ICE] else self, bodies, NO_FRAMES, 1)
        _conclude(self, state, bodies)

    def start(self) -> Array:
        state = new_state(ENTRIES - HEADER, np.float64)
        sheet_of(state)[:] = sheet_of(state, LAST_SHEET)[:] = np.nan
        state[LAST_SHOT] = -1
        self.set_turn(state, self.first_turn(), hammer=1)
        return state

    def observation_space(self) -> spaces.Box:
        high = np.ones(doubles.SEEN_IN_DOUBLES if self.doubles else SEEN, np.float32)
        high[SEEN_LEAD] = self.ends + 1
        return spaces.Box(-high, high)

    def action_space(self) -> spaces.Box:
        return spaces.Box(-1, 1, (3,), np.float32)


def run_pymunk(game: CurlingRules, bodies: Array, frames: Array, frame_steps: int) -> int:
    """Bring launched stones to rest, and return the steps that took."""
    from bonspiel.envs.curling.pymunk_contacts import resolve_contacts

    clock = 0
    while True:
        touching, clock = _glide(game, bodies, clock, frames, frame_steps)
        if not touching:
            return clock
        resolve_contacts(game.official_ice(), bodies, [stone for stone in range(STONES) if touching >> stone & 1])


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
    game.settle(matrix_at(state, SHEET, STONES, 2), bodies, int(state[SHOT]))
    game.conclude(state)


@kernel
def _place(game: CurlingRules, state: Array, action: Array) -> None:
    doubles.place_stones(state, action, game.ends, game.guard_spot)
    game.conclude(state)
