"""Gomoku's forcing play: wins in one, forced blocks, and wins by an unbroken chain of fours.

A four is any move that threatens to win next turn, whatever the length of a line.
"""

from typing import NamedTuple

import numpy as np

from bonspiel.envs.core import MOVER, copy_state
from bonspiel.envs.core.lines import CELLS
from bonspiel.envs.gomoku.rules import Gomoku
from bonspiel.envs.gomoku.threats import Windows, windows_of
from bonspiel.envs.kernels import Array, i64, jit, kernel, recursive

MOST_FOURS_TRIED = 200
"""In one position. A chain that needs more goes unproved, and is left to the tree search."""
_NO_CELL = -1
_FOUR_THEN_DOUBLE = 5
"""The plies of the shortest chain that is more than one double threat."""


class _Board(NamedTuple):
    state: Array
    stones: Array  # [player, window]
    windows: Windows
    budget: Array  # one entry


def find_threats(game: Gomoku, states: Array, rows: Array, masks: Array) -> Array:
    windows, proofs = windows_of(game.size, game.connect), np.zeros(len(rows), np.int64)
    board = _Board(states[0].copy(), np.empty((2, len(windows.cells)), np.int8), windows, np.zeros(1, np.int64))
    _find_threats(game, states, rows, masks, proofs, board)
    return proofs


@kernel
def _find_threats(game: Gomoku, states: Array, rows: Array, masks: Array, proofs: Array, board: _Board) -> None:
    for index in range(len(rows)):
        mover = i64(states[rows[index], MOVER])
        _set_up(game, board, states[rows[index]])
        move, _ = _winning_cells(game, board, mover, board.windows.all)
        proofs[index] = move != _NO_CELL
        if move == _NO_CELL:
            move, second = _winning_cells(game, board, 1 - mover, board.windows.all)
            if move != _NO_CELL and game.forbids(board.state, move, mover):
                move, proofs[index] = _NO_CELL, -2
            elif second != _NO_CELL:
                proofs[index] = -2
            else:
                first, proofs[index] = _shortest_chain(game, board, mover, i64(move))
                move = first if proofs[index] else move
        if move != _NO_CELL:
            for action in range(masks.shape[1]):
                masks[index, action] = action == move


@jit
def _set_up(game: Gomoku, board: _Board, state: Array) -> None:
    copy_state(state, board.state)
    for window in range(board.stones.shape[1]):
        board.stones[0, window] = board.stones[1, window] = 0
    for cell in range(game.action_count()):
        if state[CELLS + cell]:
            _change(board, cell, state[CELLS + cell] - 1, 1)


@jit
def _change(board: _Board, cell: int, player: int, stones: int) -> None:
    """Put a stone on a cell (+1) or take it off (-1)."""
    board.state[CELLS + cell] = player + 1 if stones > 0 else 0
    for place in range(board.windows.counts[cell]):
        board.stones[player, board.windows.through[cell, place]] += stones


@jit
def _winning_cells(game: Gomoku, board: _Board, player: int, among: Array) -> tuple[int, int]:
    """Up to two different cells on some windows where a player would win."""
    found = _NO_CELL
    for window in among:
        if board.stones[player, window] == game.connect - 1 and board.stones[1 - player, window] == 0:
            for cell in board.windows.cells[window]:
                if board.state[CELLS + cell] == 0 and cell != found and game.makes_line(board.state, cell, player + 1):
                    if found != _NO_CELL:
                        return found, cell
                    found = cell
    return found, _NO_CELL


@jit
def _threats_after(game: Gomoku, board: _Board, cell: int, player: int) -> tuple[int, int]:
    _change(board, cell, player, 1)
    return _winning_cells(game, board, player, board.windows.through[cell, : board.windows.counts[cell]])


@jit
def _shortest_chain(game: Gomoku, board: _Board, player: int, forced: int) -> tuple[int, int]:
    """Any chain first, since most positions have none, and then shorter ones while the budget lasts."""
    board.budget[0] = MOST_FOURS_TRIED
    first, plies = _find_chain(game, board, player, forced, i64(game.action_count()))
    while plies > _FOUR_THEN_DOUBLE:
        sooner, fewer = _find_chain(game, board, player, forced, plies - 2)
        if not fewer:
            break
        first, plies = sooner, fewer
    return first, plies


@recursive
def _find_chain(game: Gomoku, board: _Board, player: int, forced: int, most_plies: int) -> tuple[int, int]:
    """The first move of a winning chain and its plies, or 0 plies. If `forced` is a cell, the move must go there."""
    for only_double in (True, False):  # a win at once before any long way round
        if not only_double and most_plies < _FOUR_THEN_DOUBLE:
            break
        for window in range(board.stones.shape[1]):
            if board.stones[player, window] != game.connect - 2 or board.stones[1 - player, window]:
                continue
            for cell in board.windows.cells[window]:
                if board.state[CELLS + cell] or (forced != _NO_CELL and cell != forced):
                    continue
                if game.forbids(board.state, cell, player):
                    continue
                block, second = _threats_after(game, board, cell, player)
                plies = 3 if second != _NO_CELL else 0
                if block != _NO_CELL and game.forbids(board.state, block, 1 - player):
                    block, plies = _NO_CELL, 0 if game.forbids_every_cell(board.state, 1 - player) else 3
                if not only_double and block != _NO_CELL and board.budget[0] > 0:
                    board.budget[0] -= 1
                    counter, second_counter = _threats_after(game, board, block, 1 - player)
                    if second_counter == _NO_CELL:
                        plies = _find_chain(game, board, player, i64(counter), most_plies - 2)[1]
                        plies += 2 * (plies > 0)
                    _change(board, block, 1 - player, -1)
                _change(board, cell, player, -1)
                if plies:
                    return i64(cell), plies
    return i64(_NO_CELL), i64(0)
