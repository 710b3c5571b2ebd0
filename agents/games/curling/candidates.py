"""Numbered shots for a policy to choose from: the study's grid, or draws and shots that are aimed at each stone."""

import functools
import math
from typing import NamedTuple

import numpy as np

from bonspiel.agents.games.curling.aims import aim_of, aim_of_action
from bonspiel.envs.curling.aiming import LAST_DRAW, aim_at_stop, aim_through, tap_weight
from bonspiel.envs.curling.encodings import grid_actions
from bonspiel.envs.curling.entries import SHEET, SHOT
from bonspiel.envs.curling.game import Curling
from bonspiel.envs.curling.sheet import STONES, Physics, distance_to_tee
from bonspiel.envs.kernels import Array, jit, kernel, matrix_at, random_uniform

NEAREST = 6
"""Of each team's stones, this many nearest the tee can be aimed at."""
SPINS = (1.0, -1.0)
# The draws stop on a grid in and before the house, in metres from the tee.
_DRAW_XS = [step / 5 for step in range(-8, 9)]
_DRAW_YS = (-4.6, -3.4, -2.4, -1.5, -0.9, -0.4, 0, 0.6)
DRAWS = [(x, y, spin) for y in _DRAW_YS for x in _DRAW_XS for spin in SPINS]

# The weight of a shot at a stone is an action's `along`, or one of two codes that no `along` can equal.
_FULL_WEIGHT = 1.0
_LIGHT_WEIGHT = 0.6
STOP = -2.0  # stop on the point
TAP = -3.0  # move a stone on the point along by a little
_TARGETS = (
    (0.0, 0.0, _FULL_WEIGHT),
    (-0.095, 0.0, _FULL_WEIGHT),
    (0.095, 0.0, _FULL_WEIGHT),
    (-0.19, 0.0, _FULL_WEIGHT),
    (0.19, 0.0, _FULL_WEIGHT),
    (0.0, 0.0, _LIGHT_WEIGHT),
    (-0.1, 0.0, _LIGHT_WEIGHT),
    (0.1, 0.0, _LIGHT_WEIGHT),
    (0.0, 0.0, TAP),
    (0.0, -0.25, STOP),  # freeze to it
    (0.0, -2.0, STOP),  # guard it
    (0.0, 2.2, STOP),  # hide behind it
)
"""Each is x and y of a point relative to a stone, and a weight. Trained policies depend on their order."""
AT_A_STONE = [(x, y, weight, spin) for x, y, weight in _TARGETS for spin in SPINS]


class Candidates(NamedTuple):
    """The fixed shots come first, and then those at a stone: by team, own first, and by nearness to the tee."""

    fixed: Array  # [shot] -> its action
    at_a_stone: Array  # [kind of shot] -> a row of AT_A_STONE
    mirrored: Array  # [shot] -> its mirror image


@functools.cache
def stone_candidates(physics: Physics) -> Candidates:
    draws = [(*aim_at_stop(physics, complex(x, y)), spin) for x, y, spin in DRAWS]
    through_the_house = [(0.0, 1.0, spin) for spin in SPINS]
    return _candidates(np.array(draws + through_the_house), np.array(AT_A_STONE))


@functools.cache
def grid_candidates(physics: Physics) -> Candidates:
    return _candidates(grid_actions(physics), np.zeros((0, 4)))


def _candidates(fixed: Array, at_a_stone: Array) -> Candidates:
    first_of_each_slot = len(fixed) + len(at_a_stone) * np.arange(2 * NEAREST)
    mirrored_at_stones = first_of_each_slot[:, None] + _mirror_images(at_a_stone)
    mirrored = np.concatenate([_mirror_images(fixed), mirrored_at_stones.ravel()])
    return Candidates(fixed, at_a_stone, mirrored)


def _mirror_images(shots: Array) -> Array:
    """For each row, the number of the row whose first entry, x, and last entry, the spin, have the other sign."""
    rounded = shots.round(6)
    number_of = {tuple(shot): number for number, shot in enumerate(rounded)}
    return np.array([number_of[-x, *rest, -spin] for x, *rest, spin in rounded], np.int64)


def hand_made_logits() -> tuple[Array, Array]:
    """A policy without a network: logits for the fixed shots, and for the shots at a stone of each team, own first."""
    return _fixed_logits(), _logits_at_a_stone()


def _fixed_logits() -> Array:
    """Favour draws to the centre line, and near the tee."""
    x, y, _ = np.array(DRAWS).T
    draws = -6 * abs(x) - 2.5 * np.minimum(abs(y), 1.2)
    through_the_house = [-3, -3]
    return np.append(draws, through_the_house)


def _logits_at_a_stone() -> Array:
    """Favour guards and taps for one's own stones, and full, straight hits on the other side's."""
    x, y, weight, _ = np.array(AT_A_STONE).T
    is_hit = weight > 0
    is_guard = y < -1
    is_hiding = y > 1
    hits = np.where(weight == _FULL_WEIGHT, 3.5, 2.0) - 20 * abs(x)
    own = np.select([is_hit, weight == TAP, is_guard], [hits - 5, 0.5, 2], default=-1)
    theirs = np.select([is_hit, is_hiding, is_guard], [hits, -1, -6], default=1)
    return np.stack([own, theirs])


def available(game: Curling, candidates: Candidates, states: Array) -> Array:
    """For each state and shot, whether it can be played. A shot at a stone that is not there cannot."""
    present = np.zeros((len(states), len(candidates.mirrored)), bool)
    _mark_available(game, candidates, np.ascontiguousarray(states), present)
    return present


def all_aims(game: Curling, candidates: Candidates, states: Array) -> tuple[Array, Array]:
    """The aim and the spin of every shot among the candidates. One that is not available has a spin of 0."""
    spins = available(game, candidates, states).astype(float)
    aims = np.zeros(spins.shape, complex)
    _fill_aims(game, candidates, np.ascontiguousarray(states), aims, spins)
    return aims, spins


def as_aims(game: Curling, states: Array, actions: Array) -> tuple[Array, Array]:
    """The aim and the spin of each action, on the ice of its state."""
    aims = np.array([aim_of_action(game.ice_in(state), action) for state, action in zip(states, actions, strict=True)])
    return aims, np.where(actions[:, 2] >= 0, 1.0, -1.0)


@kernel
def _mark_available(game: Curling, candidates: Candidates, states: Array, present: Array) -> None:
    for row in range(len(states)):
        present[row, : len(candidates.fixed)] = True
        for stone in range(STONES):
            first = first_shot_at(candidates, states[row], stone)
            if first:
                present[row, first : first + len(candidates.at_a_stone)] = True


@kernel
def _fill_aims(game: Curling, candidates: Candidates, states: Array, aims: Array, spins: Array) -> None:
    for row in range(len(states)):
        physics = game.ice_in(states[row])
        for shot in range(aims.shape[1]):
            if spins[row, shot]:
                aims[row, shot], spins[row, shot] = candidate_shot(physics, candidates, states[row], shot, 1.0)


@jit
def draw_shots(logits: Array, stream: Array, picks: Array, count: int) -> None:
    """Draw from a policy without replacement: the top logits after Gumbel noise. It spoils `logits`."""
    for shot in range(len(logits)):
        if logits[shot] > -math.inf:
            logits[shot] -= math.log(-math.log(random_uniform(stream)))
    for pick in range(count):
        best = 0
        for shot in range(len(logits)):
            if logits[shot] > logits[best]:
                best = shot
        picks[pick] = best
        logits[best] = -math.inf


@jit
def rank_in_team(stones: Array, stone: int) -> int:
    """How many of its team's stones are nearer the tee."""
    distance = distance_to_tee(stones, stone)
    rank = 0
    for other in range(stone % 2, STONES, 2):
        theirs = distance_to_tee(stones, other)
        rank += theirs < distance or (theirs == distance and other < stone)
    return rank


@jit
def first_shot_at(candidates: Candidates, state: Array, stone: int) -> int:
    """The number of the first of the shots at a stone, or 0 if it cannot be aimed at."""
    stones = matrix_at(state, SHEET, STONES, 2)
    if np.isnan(stones[stone, 0]):
        return 0
    rank = rank_in_team(stones, stone)
    if rank >= NEAREST:
        return 0
    team = (stone + int(state[SHOT])) % 2  # 0 for the thrower's
    slot = team * NEAREST + rank
    return len(candidates.fixed) + slot * len(candidates.at_a_stone)


@jit
def candidate_shot(
    physics: Physics, candidates: Candidates, state: Array, shot: int, force: float
) -> tuple[complex, float]:
    """The aim and spin of an available shot. A hit keeps the share `force` of its weight beyond that of a draw."""
    if shot < len(candidates.fixed):
        action = candidates.fixed[shot]
        return aim_of(physics, action[0], action[1]), action[2]
    slot, kind = divmod(shot - len(candidates.fixed), len(candidates.at_a_stone))
    team, rank = divmod(slot, NEAREST)
    x, y, weight, spin = candidates.at_a_stone[kind]
    point = complex(x, y)
    stones = matrix_at(state, SHEET, STONES, 2)
    for stone in range((int(state[SHOT]) + team) % 2, STONES, 2):
        if not np.isnan(stones[stone, 0]) and rank_in_team(stones, stone) == rank:
            point += complex(stones[stone, 0], stones[stone, 1])
    if weight == STOP:
        across, along = aim_at_stop(physics, point)
    else:
        if weight == TAP:
            weight = tap_weight(physics, point)
        elif force < 1:
            weight = LAST_DRAW + force * (weight - LAST_DRAW)
        across, along = aim_through(physics, point, spin, weight)
    return aim_of(physics, across, along), spin
