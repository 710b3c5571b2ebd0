"""An exact search of the duel that needs no tablebase.

Whoever moves a mirror and misses gains nothing, because the reply can move it back. So the fastest win moves only the
gun until its last shot, which leaves few enough lines to search as deep as the longest win.
"""

from typing import NamedTuple

import numpy as np

from bonspiel.agents.games.duel.solver import LONGEST_LINE, DuelSolver
from bonspiel.envs.core import MOVER, copy_state
from bonspiel.envs.duel.rules import AIMS, GUNS, KINDS, MIRRORS, SLASHES, Duel, fire, move_piece
from bonspiel.envs.kernels import GOLDEN_RATIO, Array, check_interrupt, i64, jit, kernel, recursive, u64

_TABLE_BITS = 16
_NEVER = 127
"""More plies than any win takes."""
_ENTRY = np.dtype([("key", np.int64), ("too_few", np.int8), ("enough", np.int8)], align=True)
"""The most plies that are known to be too few for the mover to win, and the fewest that are known to be enough."""


class _Stack(NamedTuple):
    states: Array  # [ply]
    moves: Array  # [ply]
    table: Array


class Prover(DuelSolver):
    def plies_to_end(self, states: Array) -> Array:
        game = Duel()
        rows = LONGEST_LINE + 2
        plies = np.zeros(len(states), np.int64)
        moves = np.empty((rows, game.action_count()), np.int64)
        stack = _Stack(np.tile(game.start(), (rows, 1)), moves, np.zeros(2**_TABLE_BITS, _ENTRY))
        _prove_all(game, np.ascontiguousarray(states), stack, plies)
        return plies


@kernel
def _prove_all(game: Duel, states: Array, stack: _Stack, found: Array) -> None:
    for row in range(len(states)):
        check_interrupt()
        copy_state(states[row], stack.states[0])
        for plies in range(1, LONGEST_LINE + 1):
            if _ends_within(game, stack, i64(0), plies):
                found[row] = plies
                break


@jit
def _hit_by(stack: _Stack, ply: int, action: int) -> int:
    """Play a move into the next row."""
    child = stack.states[ply + 1]
    copy_state(stack.states[ply], child)
    move_piece(child, action)
    child[MOVER] ^= 1
    return fire(child, 1 - child[MOVER])


@jit
def _key(state: Array) -> int:
    guns = state[MOVER] << 12 | state[GUNS] << 8 | state[GUNS + 1] << 4 | state[AIMS] << 2 | state[AIMS + 1]
    return i64(guns) << 32 | i64(state[MIRRORS]) << 16 | i64(state[SLASHES])


@jit
def _slot(key: int) -> int:
    return u64(key) * GOLDEN_RATIO >> u64(64 - _TABLE_BITS)


@jit
def _can_hit(game: Duel, stack: _Stack, ply: int) -> bool:
    for place in range(game.legal_moves(stack.states[ply], stack.moves[ply])):
        if _hit_by(stack, ply, stack.moves[ply, place]) > 0:
            return True
    return False


@recursive
def _ends_within(game: Duel, stack: _Stack, ply: int, plies: int) -> bool:
    """Whether the mover wins within an odd number of plies, or loses within an even number."""
    state = stack.states[ply]
    moves = stack.moves[ply]
    if plies % 2 == 0:
        count = _order_defences(game, stack, ply, plies)
        for place in range(count):
            _hit_by(stack, ply, moves[place])
            if not _ends_within(game, stack, ply + 1, plies - 1):
                return False
        return count >= 0

    key = _key(state)
    entry = stack.table[_slot(key)]
    if entry.key != key:
        wins_at_once = _can_hit(game, stack, ply)
        entry.key = key
        entry.too_few = 0 if wins_at_once else 1
        entry.enough = 1 if wins_at_once else _NEVER
    too_few = i64(entry.too_few)
    enough = i64(entry.enough)
    if not too_few < plies < enough:
        return plies >= enough
    is_won = False
    can_be_undone = ply > 0 or fire(state, 1 - state[MOVER]) >= 0  # only a set-up position has a gun that hits itself
    for place in range(game.legal_moves(state, moves)):
        is_tried = not can_be_undone or moves[place] // KINDS == state[u64(GUNS + state[MOVER])]
        if is_tried and _hit_by(stack, ply, moves[place]) == 0 and _ends_within(game, stack, ply + 1, plies - 1):
            is_won = True
            break
    entry.key = key  # a deeper position may have taken the slot meanwhile
    entry.too_few = too_few if is_won else plies
    entry.enough = plies if is_won else enough
    return is_won


@jit
def _order_defences(game: Duel, stack: _Stack, ply: int, plies: int) -> int:
    """List the moves that hit nothing, the one that has held longest first. -1 if some move is known to hold."""
    moves = stack.moves[ply]
    count = 0
    longest = 0
    for place in range(game.legal_moves(stack.states[ply], moves)):
        action = moves[place]
        hit = _hit_by(stack, ply, action)
        if hit < 0:
            continue
        key = _key(stack.states[ply + 1])
        entry = stack.table[_slot(key)]
        held = entry.too_few if entry.key == key else 0
        if hit or held >= plies - 1:
            return -1
        moves[count] = action
        if held > longest:
            moves[count], moves[0] = moves[0], moves[count]
            longest = held
        count += 1
    return count
