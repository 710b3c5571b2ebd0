"""Numbered shots for a policy to choose from: the study's grid, or draws and shots that are aimed at each stone."""

import functools
from typing import NamedTuple

import numpy as np

from bonspiel.agents.curling.aims import aim_of
from bonspiel.envs.compiling import Array, jit, kernel
from bonspiel.envs.curling.aiming import aim_at_stop, aim_through, tap_weight
from bonspiel.envs.curling.encodings import grid_actions
from bonspiel.envs.curling.rules import SHEET, SHOT, Curling
from bonspiel.envs.curling.sheet import STONES, Physics, distance_to_tee
from bonspiel.envs.matrices import matrix_at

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


class Menu(NamedTuple):
    """The fixed shots come first, and then those at a stone: by team, own first, and by nearness to the tee."""

    fixed: Array  # [shot] -> its action
    at_a_stone: Array
    mirrored: Array  # [shot] -> its mirror image


@functools.cache
def stone_menu(physics: Physics) -> Menu:
    draws = [(*aim_at_stop(physics, complex(x, y)), spin) for x, y, spin in DRAWS]
    through_the_house = [(0.0, 1.0, spin) for spin in SPINS]
    return _menu(np.array(draws + through_the_house), np.array(AT_A_STONE))


@functools.cache
def grid_menu(physics: Physics) -> Menu:
    return _menu(grid_actions(physics), np.zeros((0, 4)))


def _menu(fixed: Array, at_a_stone: Array) -> Menu:
    def mirror_images(rows: Array) -> Array:
        numbers = {row: number for number, row in enumerate(map(tuple, rows.round(6)))}
        return np.array([numbers[-x, *rest, -spin] for x, *rest, spin in rows.round(6)], np.int64)

    slots = len(fixed) + len(at_a_stone) * np.arange(2 * NEAREST)
    return Menu(
        fixed, at_a_stone, np.concatenate([mirror_images(fixed), *(slots[:, None] + mirror_images(at_a_stone))])
    )


def available(game: Curling, menu: Menu, states: Array) -> Array:
    """[state, shot]: all but the shots at stones that are not there."""
    present = np.zeros((len(states), len(menu.mirrored)), bool)
    _mark(game, menu, np.ascontiguousarray(states), present)
    return present


def all_aims(game: Curling, menu: Menu, states: Array) -> tuple[Array, Array]:
    """The aim and the spin of every shot on the menu. One that is not available has a spin of 0."""
    aims, spins = np.zeros((len(states), len(menu.mirrored)), complex), available(game, menu, states).astype(float)
    _fill(game, menu, np.ascontiguousarray(states), aims, spins)
    return aims, spins


def as_aims(game: Curling, actions: Array) -> tuple[Array, Array]:
    aims = np.array([aim_of(game.ice(), across, along) for across, along, _ in actions.tolist()])
    return aims, np.where(actions[:, 2] >= 0, 1.0, -1.0)


@kernel
def _mark(game: Curling, menu: Menu, states: Array, present: Array) -> None:
    for row in range(len(states)):
        present[row, : len(menu.fixed)] = True
        for stone in range(STONES):
            first = first_shot_at(menu, states[row], stone)
            if first:
                present[row, first : first + len(menu.at_a_stone)] = True


@kernel
def _fill(game: Curling, menu: Menu, states: Array, aims: Array, spins: Array) -> None:
    for row in range(len(states)):
        for shot in range(aims.shape[1]):
            if spins[row, shot]:
                aims[row, shot], spins[row, shot] = menu_shot(game.ice(), menu, states[row], shot)


@jit
def rank_in_team(stones: Array, stone: int) -> int:
    """How many of its team's stones are nearer the tee."""
    distance, rank = distance_to_tee(stones, stone), 0
    for other in range(stone % 2, STONES, 2):
        theirs = distance_to_tee(stones, other)
        rank += theirs < distance or (theirs == distance and other < stone)
    return rank


@jit
def first_shot_at(menu: Menu, state: Array, stone: int) -> int:
    """The number of the first of the shots at a stone, or 0 if it cannot be aimed at."""
    stones = matrix_at(state, SHEET, STONES, 2)
    rank = NEAREST if np.isnan(stones[stone, 0]) else rank_in_team(stones, stone)
    slot = (stone + int(state[SHOT])) % 2 * NEAREST + rank
    return len(menu.fixed) + slot * len(menu.at_a_stone) if rank < NEAREST else 0


@jit
def menu_shot(physics: Physics, menu: Menu, state: Array, shot: int) -> tuple[complex, float]:
    """The aim and spin of an available shot."""
    if shot < len(menu.fixed):
        return aim_of(physics, menu.fixed[shot, 0], menu.fixed[shot, 1]), menu.fixed[shot, 2]
    slot, kind = divmod(shot - len(menu.fixed), len(menu.at_a_stone))
    stones, how, spin = matrix_at(state, SHEET, STONES, 2), menu.at_a_stone[kind, 2], menu.at_a_stone[kind, 3]
    point = complex(menu.at_a_stone[kind, 0], menu.at_a_stone[kind, 1])
    for stone in range((int(state[SHOT]) + slot // NEAREST) % 2, STONES, 2):
        if not np.isnan(stones[stone, 0]) and rank_in_team(stones, stone) == slot % NEAREST:
            point += complex(stones[stone, 0], stones[stone, 1])
    if how == STOP:
        across, along = aim_at_stop(physics, point)
    else:
        weight = tap_weight(physics, point) if how == TAP else how
        across, along = aim_through(physics, point, spin, weight)
    return aim_of(physics, across, along), spin
