"""The exact solution of Duel of Wits, by retrograde analysis.

The tablebase holds, for each position seen from the mover and without the ply limit, the plies to the end under best
play: odd if the mover wins, even if it loses, and 0 for a draw. Exactly one symmetry takes the mover's gun to each
of eight standard places and directions, so one entry stands for eight positions.
"""

import functools
import itertools
import math
import os
import threading
import warnings
import zlib
from pathlib import Path
from typing import NamedTuple

import numpy as np
import platformdirs
from rich.console import Console
from rich.progress import track

from bonspiel.agents.games.duel.solver import LONGEST_LINE, DuelSolver
from bonspiel.envs.core import MOVER, InputError, copy_state
from bonspiel.envs.duel.rules import AIMS, GUNS, MIRRORS, SLASH_PLANE, SLASHES, Duel, fire, move_piece
from bonspiel.envs.kernels import Array, check_interrupt, jit, kernel, lowest_bit, u64, without_lowest
from bonspiel.storage.arrays import read_arrays, write_arrays

_STANDARD_GUNS = 8
_GUNS = 64
"""A gun is `4 * cell + direction`."""
_MIRROR_SETS = math.comb(16, 4)
"""The ways to choose the cells of the four mirrors."""
_SLANTS = 2**4
"""The ways for those mirrors to lean."""
_SIZE = _STANDARD_GUNS * _GUNS * _MIRROR_SETS * _SLANTS
"""A position's place has those four digits: the mover's gun, the other gun, the mirrors' cells and their slants."""
_PLACES_BETWEEN_CHECKS = 2**19
"""The build looks for an interrupt this often."""
_building = threading.Lock()


class _Index(NamedTuple):
    """The tables that turn a position into its place in the tablebase, and back."""

    symmetry_of: Array  # [gun] -> the symmetry that takes it to a standard gun
    standard_of: Array  # [gun] -> which of the eight that is
    standard_guns: Array  # [0 to 7] -> a gun
    turned_guns: Array  # [symmetry, gun] -> its image
    turned_sets: Array  # [symmetry, 16-bit set of cells] -> its image
    swaps_mirrors: Array  # [symmetry] -> whether it makes each mirror lean the other way
    mirror_sets: Array  # [number] -> a set of four cells
    mirror_set_number: Array  # [set of four cells] -> its number


@functools.cache
def _index() -> _Index:
    symmetries = Duel().symmetries()
    turned_cells = np.argsort(symmetries.cells)
    turned_directions = np.argsort(symmetries.channels[:, :4])
    turned_guns = (4 * turned_cells[:, :, None] + turned_directions[:, None]).reshape(len(symmetries), _GUNS)
    standard_guns, standard_of = np.unique(turned_guns.min(axis=0), return_inverse=True)

    members = (np.arange(2**16)[:, None] >> np.arange(16)) & 1  # [set, cell] -> whether the cell is in the set
    turned_sets = (1 << turned_cells) @ members.T
    mirror_sets = np.array([sum(1 << cell for cell in four) for four in itertools.combinations(range(16), 4)])
    mirror_set_number = np.zeros(2**16, np.int16)
    mirror_set_number[mirror_sets] = np.arange(_MIRROR_SETS)
    return _Index(
        symmetry_of=turned_guns.argmin(axis=0),
        standard_of=standard_of,
        standard_guns=standard_guns,
        turned_guns=turned_guns,
        turned_sets=np.ascontiguousarray(turned_sets, np.uint16),
        swaps_mirrors=symmetries.channels[:, SLASH_PLANE] != SLASH_PLANE,
        mirror_sets=mirror_sets,
        mirror_set_number=mirror_set_number,
    )


class TablebaseSolver(DuelSolver):
    def plies_to_end(self, states: Array) -> Array:
        places = np.empty(len(states), np.int64)
        _places(Duel(), _index(), np.ascontiguousarray(states), places)
        with _building:
            return tablebase()[places].astype(np.int64)


def cache_file() -> Path:
    folder = os.environ.get("BONSPIEL_CACHE") or platformdirs.user_cache_dir("bonspiel")
    return Path(folder, f"duel-v{Duel.version}.safetensors")


@functools.cache
def tablebase() -> Array:
    """Read the tablebase from the cache if it is there and whole. Otherwise build it, and cache it."""
    file = cache_file()
    try:
        arrays, facts = read_arrays(file)
        if arrays["plies"].shape == (_SIZE,) and zlib.crc32(arrays["plies"].data) == facts["crc32"]:
            return arrays["plies"]
    except (InputError, OSError, KeyError):
        pass
    entries = _build()
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        write_arrays(file, {"plies": entries}, {"crc32": zlib.crc32(entries.data)})
    except OSError as error:
        warnings.warn(f"cannot cache the duel's solution ({error}); set BONSPIEL_CACHE to a folder", stacklevel=2)
    return entries


def _build() -> Array:
    game = Duel()
    entries = np.zeros(_SIZE, np.int8)
    escapes = np.zeros(_SIZE, np.int8)
    scratch = game.start(), game.start(), np.empty(game.action_count(), np.int64)
    console = Console(stderr=True)
    for plies in track(range(LONGEST_LINE + 1), "Solving the duel", console=console, transient=True):
        if plies == 0:
            _find_wins_in_one(game, _index(), entries, escapes, *scratch)
        else:
            _work_back(game, _index(), entries, escapes, plies, *scratch)
    return entries


@jit
def _place_of(index: _Index, state: Array) -> int:
    mover = state[MOVER]
    own_gun = 4 * state[GUNS + mover] + state[AIMS + mover]
    other_gun = 4 * state[GUNS + 1 - mover] + state[AIMS + 1 - mover]
    symmetry = index.symmetry_of[own_gun]
    mirrors = index.turned_sets[symmetry, state[MIRRORS]]
    swapped = mirrors if index.swaps_mirrors[symmetry] else 0
    slashes = index.turned_sets[symmetry, state[SLASHES]] ^ swapped
    guns = index.standard_of[own_gun] * _GUNS + index.turned_guns[symmetry, other_gun]
    place = guns * _MIRROR_SETS + index.mirror_set_number[mirrors]
    rest = u64(mirrors)
    for _ in range(4):
        is_slash = (int(slashes) >> lowest_bit(rest)) & 1
        place = 2 * place + is_slash
        rest = without_lowest(rest)
    return place


@jit
def _set_up(index: _Index, place: int, state: Array) -> bool:
    """Set up the position at a place, with player 0 to move. Return False if two of its pieces share a cell."""
    guns, mirror_set = divmod(place >> 4, _MIRROR_SETS)
    standard_gun = guns >> 6
    other_gun = guns & (_GUNS - 1)
    state[MOVER] = 0
    state[GUNS], state[AIMS] = divmod(index.standard_guns[standard_gun], 4)
    state[GUNS + 1], state[AIMS + 1] = divmod(other_gun, 4)
    state[MIRRORS] = index.mirror_sets[mirror_set]
    state[SLASHES] = 0
    rest = u64(state[MIRRORS])
    for shift in (3, 2, 1, 0):
        is_slash = (place >> shift) & 1
        state[SLASHES] |= is_slash << lowest_bit(rest)
        rest = without_lowest(rest)
    gun_cells = (1 << state[GUNS]) | (1 << state[GUNS + 1])
    return state[GUNS] != state[GUNS + 1] and not state[MIRRORS] & gun_cells


@kernel
def _places(game: Duel, index: _Index, states: Array, places: Array) -> None:
    for row in range(len(states)):
        places[row] = _place_of(index, states[row])


@kernel
def _find_wins_in_one(
    game: Duel, index: _Index, entries: Array, escapes: Array, state: Array, after: Array, moves: Array
) -> None:
    """Mark the wins in one ply, and count each position's escapes: the moves that hit nothing, and may yet not lose."""
    for place in range(len(entries)):
        if place % _PLACES_BETWEEN_CHECKS == 0:
            check_interrupt()
        if _set_up(index, place, state):
            for number in range(game.legal_moves(state, moves)):
                copy_state(state, after)
                move_piece(after, moves[number])
                hit = fire(after, 0)
                escapes[place] += hit == 0
                if hit > 0:
                    entries[place] = 1
                    break


@kernel
def _work_back(
    game: Duel, index: _Index, entries: Array, escapes: Array, plies: int, state: Array, before: Array, moves: Array
) -> None:
    """Decide the positions that lead to one decided in `plies`. Moves can be undone, so they are one move away."""
    for place in range(len(entries)):
        if place % _PLACES_BETWEEN_CHECKS == 0:
            check_interrupt()
        if entries[place] == plies and _set_up(index, place, state) and fire(state, 1) == 0:
            state[MOVER] = 1
            for number in range(game.legal_moves(state, moves)):
                copy_state(state, before)
                move_piece(before, moves[number])
                earlier = _place_of(index, before)
                if entries[earlier] == 0:
                    escapes[earlier] -= 1
                    # One move to a lost position wins. A position is lost once its last escape has gone.
                    if plies % 2 == 0 or escapes[earlier] == 0:
                        entries[earlier] = plies + 1
