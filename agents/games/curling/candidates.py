"""Numbered shots for a policy to choose from: the study's grid, or draws and shots that are aimed at each stone."""

import functools
from typing import NamedTuple

import numpy as np

from bonspiel.agents.games.curling.aims import aim_of
from bonspiel.envs.curling.aiming import aim_at_stop, aim_through, tap_weight
from bonspiel.envs.curling.encodings import grid_actions
from bonspiel.envs.curling.game import Curling
from bonspiel.envs.curling.rules import SHEET, SHOT
from bonspiel.envs.curling.sheet import STONES, Physics, distance_to_tee
from bonspiel.envs.kernels import Array, jit, kernel, matrix_at

NEAREST = 6
"""Of each team's stones, this many nearest the tee can be aimed at."""
SPINS = (1.0, -1.0)
DRAWS = [(x / 5, y, spin) for y in (-4.6, -3.4, -2.4, -1.5, -0.9, -0.4, 0, 0.6) for x in range(-8, 9) for spin in SPINS]
# A point relative to a stone, and how to get there: stop on it, or pass through it with that `along`, or tap it.
STOP, TAP = -2.0, -3.0
AT_A_STONE = [
    (x, y, how, spin)
    for x, y, how in (
        *((x, 0.0, 1.0) for x in (0.0, -0.095, 0.095, -0.19, 0.19)),
        *((x, 0.0, 0.6) for x in (0.0, -0.1, 0.1)),
        (0.0, 0.0, TAP),
        (0.0, -0.25, STOP),  # freeze
        (0.0, -2.0, STOP),  # guard
        (0.0, 2.2, STOP),  # hide
    )
    for spin in SPINS
]


class Candidates(NamedTuple):
    """The fixed shots come first, and then those at a stone: by team, own first, and by nearness to the tee."""

    fixed: Array  # [shot] -> its action
    at_a_stone: Array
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
    def mirror_images(rows: Array) -> Array:
        numbers = {row: number for number, row in enumerate(map(tuple, rows.round(6)))}
        return np.array([numbers[-x, *rest, -spin] for x, *rest, spin in rows.round(6)], np.int64)

    slots = len(fixed) + len(at_a_stone) * np.arange(2 * NEAREST)
    mirrored = np.concatenate([mirror_images(fixed), *(slots[:, None] + mirror_images(at_a_stone))])
    return Candidates(fixed, at_a_stone, mirrored)


def hand_made_logits() -> tuple[Array, Array]:
    """Draws to the centre line; and, by team, guards and taps for one's own stones, and hits on the other side's."""
    x, y, _ = np.array(DRAWS).T
    draws = np.append(-6 * abs(x) - 2.5 * np.minimum(abs(y), 1.2), [-3, -3])
    offset, behind, how, _ = np.array(AT_A_STONE).T
    hits = (how == 1) * 1.5 + 2 - 20 * abs(offset)
    theirs = np.select([how > 0, behind > 1, behind < -1], [hits, -1, -6], 1)
    own = np.select([how == TAP, (how == STOP) & (behind < -1), how == STOP], [0.5, 2, -1], hits - 5)
    return draws, np.stack([own, theirs])


def available(game: Curling, candidates: Candidates, states: Array) -> Array:
    """[state, shot]: all but the shots at stones that are not there."""
    present = np.zeros((len(states), len(candidates.mirrored)), bool)
    _mark(game, candidates, np.ascontiguousarray(states), present)
    return present


def all_aims(game: Curling, candidates: Candidates, states: Array) -> tuple[Array, Array]:
    """The aim and the spin of every shot among the candidates. One that is not available has a spin of 0."""
    spins = available(game, candidates, states).astype(float)
    aims = np.zeros(spins.shape, complex)
    _fill(game, candidates, np.ascontiguousarray(states), aims, spins)
    return aims, spins


def as_aims(game: Curling, actions: Array) -> tuple[Array, Array]:
    aims = np.array([aim_of(game.ice(), across, along) for across, along, _ in actions.tolist()])
    return aims, np.where(actions[:, 2] >= 0, 1.0, -1.0)


@kernel
def _mark(game: Curling, candidates: Candidates, states: Array, present: Array) -> None:
    for row in range(len(states)):
        present[row, : len(candidates.fixed)] = True
        for stone in range(STONES):
            first = first_shot_at(candidates, states[row], stone)
            if first:
                present[row, first : first + len(candidates.at_a_stone)] = True


@kernel
def _fill(game: Curling, candidates: Candidates, states: Array, aims: Array, spins: Array) -> None:
    for row in range(len(states)):
        for shot in range(aims.shape[1]):
            if spins[row, shot]:
                aims[row, shot], spins[row, shot] = candidate_shot(game.ice(), candidates, states[row], shot)


@jit
def rank_in_team(stones: Array, stone: int) -> int:
    """How many of its team's stones are nearer the tee."""
    distance, rank = distance_to_tee(stones, stone), 0
    for other in range(stone % 2, STONES, 2):
        theirs = distance_to_tee(stones, other)
        rank += theirs < distance or (theirs == distance and other < stone)
    return rank


@jit
def first_shot_at(candidates: Candidates, state: Array, stone: int) -> int:
    """The number of the first of the shots at a stone, or 0 if it cannot be aimed at."""
    stones = matrix_at(state, SHEET, STONES, 2)
    rank = NEAREST if np.isnan(stones[stone, 0]) else rank_in_team(stones, stone)
    slot = (stone + int(state[SHOT])) % 2 * NEAREST + rank
    return len(candidates.fixed) + slot * len(candidates.at_a_stone) if rank < NEAREST else 0


@jit
def candidate_shot(physics: Physics, candidates: Candidates, state: Array, shot: int) -> tuple[complex, float]:
    """The aim and spin of an available shot."""
    if shot < len(candidates.fixed):
        return aim_of(physics, candidates.fixed[shot, 0], candidates.fixed[shot, 1]), candidates.fixed[shot, 2]
    slot, kind = divmod(shot - len(candidates.fixed), len(candidates.at_a_stone))
    stones, (x, y, how, spin) = matrix_at(state, SHEET, STONES, 2), candidates.at_a_stone[kind]
    point = complex(x, y)
    for stone in range((int(state[SHOT]) + slot // NEAREST) % 2, STONES, 2):
        if not np.isnan(stones[stone, 0]) and rank_in_team(stones, stone) == slot % NEAREST:
            point += complex(stones[stone, 0], stones[stone, 1])
    if how == STOP:
        across, along = aim_at_stop(physics, point)
    else:
        weight = tap_weight(physics, point) if how == TAP else how
        across, along = aim_through(physics, point, spin, weight)
    return aim_of(physics, across, along), spin
