"""The windows that lack one stone or two, which are what forcing play is made of."""

import numpy as np

from bonspiel.agents.games.gomoku.line_board import (
    LINES_A_VECTOR,
    LineBoard,
    cell_at,
    gaps_in,
    half_of,
    load_lines,
    stones_in,
    windows_in,
)
from bonspiel.agents.search.evaluators.contract import NO_MOVE
from bonspiel.envs.gomoku.rules import Gomoku
from bonspiel.envs.kernels import Array, i64, jit, lowest_bit, u64, without_lowest
from bonspiel.envs.kernels.bits import ONE, bit
from bonspiel.envs.kernels.vectors import Vector, nonzero_lanes

GAPS = np.dtype([("first", np.int16), ("second", np.int16)])
"""The empty cells of a window. If it lacks one stone, they are the same."""
ANYWHERE = NO_MOVE
"""In place of a cell that the windows must hold."""
MOST_WINDOWS = 1368
"""Three in a row has so many on the largest board."""


@jit
def list_windows(game: Gomoku, board: LineBoard, player: int, lacking: int, through: int, found: Array) -> int:
    """Write the gaps of a player's windows that lack one stone or two, and return their number."""
    count = 0
    if through != ANYWHERE:
        for direction in range(4):
            place = board.places[u64(through), direction]
            windows = _windows(game, board.lines[place.line], player, lacking) & _holding(game, i64(place.bit))
            count = _list_in_line(board, i64(place.line), windows, lacking, found, count)
        return count
    for first_line in range(0, board.long_lines, LINES_A_VECTOR):
        lanes = nonzero_lanes(_windows(game, load_lines(board.lines, first_line), player, lacking))
        while lanes:
            line = first_line + lowest_bit(lanes)
            lanes = without_lowest(lanes)
            windows = _windows(game, board.lines[u64(line)], player, lacking)
            count = _list_in_line(board, line, windows, lacking, found, count)
    return count


@jit
def _windows(game: Gomoku, line: Vector, player: int, lacking: int) -> Vector:
    one, two, _, _, _ = windows_in(line, game.connect)
    if lacking == 1:
        return half_of(one, player)
    windows = half_of(two, player)
    if game.caro:
        # A four with the other side's stone at one end can be answered at its other end too, so it forces nothing.
        theirs = half_of(stones_in(line), 1 - player)
        windows = windows ^ (windows & ((theirs << ONE) | (theirs >> u64(game.connect))))
    return windows


@jit
def _holding(game: Gomoku, place: int) -> int:
    """The first bits of the windows that hold a bit."""
    return ((bit(game.connect) - ONE) << u64(place + 1)) >> u64(game.connect)


@jit
def _list_in_line(board: LineBoard, line: int, windows: int, lacking: int, found: Array, count: int) -> int:
    while windows:
        start = lowest_bit(windows)
        windows = without_lowest(windows)
        gaps = gaps_in(board.lines[u64(line)]) >> u64(start)
        found[u64(count)].first = cell_at(board, line, start + lowest_bit(gaps))
        found[u64(count)].second = cell_at(
            board, line, start + lowest_bit(without_lowest(gaps) if lacking == 2 else gaps)
        )
        count += 1
    return count


@jit
def winning_cells(game: Gomoku, board: LineBoard, player: int, through: int, scratch: Array) -> tuple[int, int]:
    """Up to two different cells where a player would win."""
    found = i64(NO_MOVE)
    for window in range(list_windows(game, board, player, i64(1), through, scratch)):
        cell = i64(scratch[window].first)
        if cell != found and (game.any_line_wins_for(player + 1) or game.makes_line(board.state, cell, player + 1)):
            if found != NO_MOVE:
                return found, cell
            found = cell
    return found, i64(NO_MOVE)


@jit
def may_be_forbidden(game: Gomoku, board: LineBoard, cell: int, player: int) -> bool:
    """A quick test for renju: the stone would make five or more, or what may be two fours or two open threes."""
    if not game.renju or player != 0:
        return False
    lines_with_a_four = lines_with_a_three = 0
    for direction in range(4):
        place = board.places[u64(cell), direction]
        line = board.lines[place.line]
        one, two, three, _, _ = windows_in(line, 5)
        holding = _holding(game, i64(place.bit))
        fours = two & holding
        has_two_fours = fours & ((fours >> u64(2)) | (fours >> u64(3)) | (fours >> u64(4)))
        if (one & holding) | has_two_fours:
            return True
        threes = three & holding
        lines_with_a_four += fours != 0
        lines_with_a_three += (threes & (threes >> ONE) & gaps_in(line)) != 0  # six cells with both ends empty
    return lines_with_a_four > 1 or lines_with_a_three > 1


@jit
def is_forbidden(game: Gomoku, board: LineBoard, cell: int, player: int) -> bool:
    return may_be_forbidden(game, board, cell, player) and game.forbids(board.state, cell, player)
