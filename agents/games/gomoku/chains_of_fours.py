"""Gomoku's forcing play: wins in one, forced blocks, and wins by an unbroken chain of fours.

A four is any move that threatens to win next turn, whatever the length of a line.
"""

import functools
from typing import NamedTuple

import numpy as np

from bonspiel.agents.search.evaluators.contract import NO_MOVE
from bonspiel.envs.core import MOVER, copy_state
from bonspiel.envs.core.lines import CELLS
from bonspiel.envs.gomoku.rules import Gomoku
from bonspiel.envs.gomoku.threats import windows_of
from bonspiel.envs.kernels import Array, i64, jit, kernel, lowest_bit, recursive, u64, without_lowest
from bonspiel.envs.kernels.bits import bit

MOST_FOURS_TRIED = 200
"""In one position. A chain that needs more goes unproved, and is left to the tree search."""
_FOUR_THEN_DOUBLE = 5
"""The plies of the shortest chain that is more than one double threat."""

# A window is a run of cells as long as a winning line. Its tally has Black's stones in its low bits, and White's above.
_BITS_OF_A_COUNT = 5
_WHITE_STONE = 1 << _BITS_OF_A_COUNT

# The kinds of window. The first two hold one player's stones alone, and have that player's number added.
_LACKS_ONE = 0
_LACKS_TWO = 2
_OTHER_KIND = 4

_FOUR = np.dtype([("cell", np.int16), ("block", np.int16), ("follows", np.bool_)], align=True)
_MOST_FOURS_LISTED = 4096


class ThreatBoard(NamedTuple):
    """A position that knows which windows are nearly full. The header of its state is that of the position set up."""

    state: Array
    tallies: Array  # [window]: Black's stones, plus 32 times White's
    kinds: Array  # [tally] -> _LACKS_ONE or _LACKS_TWO plus the player whose window it is, or _OTHER_KIND
    windows: Array  # [kind] -> a set of windows, 64 to an entry
    cells: Array  # [window] -> its cells
    through: Array  # [cell] -> its windows, after their number
    fours: Array  # a stack of those that the levels of a chain may try
    zone: Array  # [cell]: set where a stone of the defender's might break a chain that was found
    budget: Array  # one entry


@functools.cache
def _fixed_tables(size: int, connect: int) -> dict[str, Array]:
    windows = windows_of(size, connect)
    kinds = np.full(_WHITE_STONE**2, _OTHER_KIND, np.uint8)
    for player, stone in enumerate((1, _WHITE_STONE)):
        kinds[stone * (connect - 1)] = _LACKS_ONE + player
        kinds[stone * (connect - 2)] = _LACKS_TWO + player
    through = np.column_stack([windows.counts, windows.through]).astype(np.uint16)
    return dict(kinds=kinds, cells=windows.cells.astype(np.int16), through=through)


def new_threat_board(game: Gomoku) -> ThreatBoard:
    tables = _fixed_tables(game.size, game.connect)
    return ThreatBoard(
        **tables,
        state=game.start(),
        tallies=np.zeros(len(tables["cells"]), np.uint16),
        windows=np.zeros((_OTHER_KIND + 1, len(tables["cells"]) // 64 + 1), np.uint64),
        fours=np.empty(_MOST_FOURS_LISTED, _FOUR),
        zone=np.zeros(game.action_count(), np.bool_),
        budget=np.zeros(1, np.int64),
    )


def find_threats(game: Gomoku, states: Array, rows: Array, masks: Array) -> Array:
    proofs = np.zeros(len(rows), np.int64)
    _find_threats(game, states, rows, masks, proofs, new_threat_board(game))
    return proofs


@kernel
def _find_threats(game: Gomoku, states: Array, rows: Array, masks: Array, proofs: Array, board: ThreatBoard) -> None:
    for index in range(len(rows)):
        set_up(game, board, states[rows[index]])
        move, proofs[index] = forced_move(game, board, i64(board.state[MOVER]), i64(MOST_FOURS_TRIED), True)
        if move != NO_MOVE:
            for action in range(masks.shape[1]):
                masks[index, action] = action == move


@jit
def set_up(game: Gomoku, board: ThreatBoard, state: Array) -> None:
    for cell in range(game.action_count()):
        for stone, change in ((board.state[CELLS + cell], -1), (state[CELLS + cell], 1)):
            if stone:
                change_stone(board, cell, stone - 1, change)
    copy_state(state, board.state)


@jit
def change_stone(board: ThreatBoard, cell: int, player: int, change: int) -> None:
    """Put a stone on a cell (+1) or take it off (-1)."""
    board.state[u64(CELLS + cell)] = player + 1 if change > 0 else 0
    step = change * (_WHITE_STONE if player else 1)
    for place in range(board.through[u64(cell), 0]):
        window = board.through[u64(cell), u64(place + 1)]
        tally = board.tallies[window]
        board.tallies[window] = tally + step
        before = board.kinds[tally]
        after = board.kinds[u64(tally + step)]
        if before != after:
            board.windows[before, u64(window >> 6)] ^= bit(window & 63)
            board.windows[after, u64(window >> 6)] ^= bit(window & 63)


@jit
def forced_move(game: Gomoku, board: ThreatBoard, mover: int, fours: int, is_thorough: bool) -> tuple[int, int]:
    """The one move worth playing, if there is one, and a proof as `AgentProfile.tactics` gives it.

    It tries so many `fours`. Unless it `is_thorough`, each builds on the last, and any chain will do for the shortest.
    """
    move, _ = _winning_cells(game, board, mover)
    if move != NO_MOVE:
        return move, 1
    move, second = _winning_cells(game, board, 1 - mover)
    if move != NO_MOVE and game.forbids(board.state, move, mover):
        return NO_MOVE, -2
    if second != NO_MOVE:
        return move, -2

    # A chain must begin with the block, if there is one to make.
    block = i64(move)
    proof = 0
    most_plies = i64(game.action_count())
    board.budget[0] = fours
    while True:
        first, plies = _find_chain(game, board, mover, block, most_plies, i64(NO_MOVE), i64(0), i64(is_thorough))
        if plies:
            move = first
            proof = plies
        if not is_thorough or plies <= _FOUR_THEN_DOUBLE:
            return move, proof
        most_plies = plies - 2


@jit
def threat_plies(game: Gomoku, board: ThreatBoard, mover: int, fours: int) -> int:
    """The plies of a chain that the other side would win by if the mover passed, or 0. Neither may have a four.

    Every move outside `board.zone` loses to that chain.
    """
    for cell in range(len(board.zone)):
        board.zone[cell] = game.renju  # where any stone may change what is forbidden
    board.budget[0] = fours
    most_plies = i64(game.action_count())
    _, plies = _find_chain(game, board, 1 - mover, i64(NO_MOVE), most_plies, i64(NO_MOVE), i64(0), i64(False))
    return plies


@jit
def room_to_win(board: ThreatBoard, player: int) -> int:
    """The windows that the other side has not entered, which count for more the fuller they are."""
    own_shift = _BITS_OF_A_COUNT * player
    other_shift = _BITS_OF_A_COUNT - own_shift
    room = 0
    for window in range(len(board.tallies)):
        own = (board.tallies[window] >> own_shift) & (_WHITE_STONE - 1)
        other = (board.tallies[window] >> other_shift) & (_WHITE_STONE - 1)
        room += (other == 0) * (1 + own * own)  # without a branch, the loop is vectorised
    return room


@jit
def _winning_cells(game: Gomoku, board: ThreatBoard, player: int) -> tuple[int, int]:
    """Up to two different cells where a player would win."""
    found = NO_MOVE
    for entry in range(board.windows.shape[1]):
        windows = board.windows[u64(_LACKS_ONE + player), entry]
        while windows:
            cell, _ = _gaps(board, 64 * entry + lowest_bit(windows))
            windows = without_lowest(windows)
            if cell != found and (game.overline_wins_for(player + 1) or game.makes_line(board.state, cell, player + 1)):
                if found != NO_MOVE:
                    return found, cell
                found = cell
    return found, NO_MOVE


@jit
def _gaps(board: ThreatBoard, window: int) -> tuple[int, int]:
    """A window's first two empty cells."""
    first = second = NO_MOVE
    for place in range(board.cells.shape[1] - 1, -1, -1):
        cell = i64(board.cells[u64(window), u64(place)])
        is_empty = board.state[u64(CELLS + cell)] == 0
        second = first if is_empty else second
        first = cell if is_empty else first
    return first, second


@jit
def _list_fours(game: Gomoku, board: ThreatBoard, player: int, forced: int, last: int, top: int) -> int:
    """Push the player's fours on the stack, noting which use the stone on `last`, and return its new top."""
    for entry in range(board.windows.shape[1]):
        windows = board.windows[u64(_LACKS_TWO + player), entry]
        while windows and top + 2 <= len(board.fours):
            window = 64 * entry + lowest_bit(windows)
            windows = without_lowest(windows)
            cell, block = _gaps(board, window)
            follows = last == NO_MOVE or forced != NO_MOVE
            for place in range(board.cells.shape[1]):
                follows |= board.cells[u64(window), place] == last
            for _ in range(2):  # either gap may be played, and the other is then the block
                if (forced == NO_MOVE or cell == forced) and _is_four(game, board.state, player, cell, block):
                    four = board.fours[u64(top)]
                    four.cell = cell
                    four.block = block
                    four.follows = follows
                    top += 1
                cell, block = block, cell
    return top


@jit
def _is_four(game: Gomoku, state: Array, player: int, cell: int, block: int) -> bool:
    if game.overline_wins_for(player + 1):
        return True
    state[CELLS + cell] = player + 1
    wins = game.makes_line(state, block, player + 1)
    state[CELLS + cell] = 0
    return wins and not game.forbids(state, cell, player)


@jit
def _is_unstoppable(game: Gomoku, board: ThreatBoard, player: int, four: int, top: int) -> bool:
    """Whether a four on the stack has a second way to win, which joins the zone, or a block that is forbidden."""
    cell = board.fours[u64(four)].cell
    block = board.fours[u64(four)].block
    has_two_ways = False
    for other in range(four + 1, top):
        if board.fours[u64(other)].cell == cell and board.fours[u64(other)].block != block:
            board.zone[board.fours[u64(other)].block] = True
            has_two_ways = True
            break
    if not game.renju:
        return has_two_ways
    board.state[CELLS + cell] = player + 1
    if game.forbids(board.state, i64(block), 1 - player):
        has_two_ways = not game.forbids_every_cell(board.state, 1 - player)
    board.state[CELLS + cell] = 0
    return has_two_ways


@jit
def _add_to_zone(board: ThreatBoard, player: int, four: int) -> None:
    """Add a four's two cells, and the cells that would give the defender a four of its own by then."""
    board.zone[board.fours[four].cell] = board.zone[board.fours[four].block] = True
    for entry in range(board.windows.shape[1]):
        windows = board.windows[_LACKS_TWO + 1 - player, entry]
        while windows:
            first, second = _gaps(board, 64 * entry + lowest_bit(windows))
            windows = without_lowest(windows)
            board.zone[first] = board.zone[second] = True


@recursive
def _find_chain(
    game: Gomoku, board: ThreatBoard, player: int, forced: int, most_plies: int, last: int, bottom: int, thorough: int
) -> tuple[int, int]:
    """The first move of a winning chain and its plies, or 0 plies. If `forced` is a cell, the move must go there.

    `last` is the chain's last four, and `bottom` is where this level's fours begin on the stack.
    """
    top = _list_fours(game, board, player, forced, last, bottom)
    for four in range(bottom, top):  # a win at once before any long way round
        if _is_unstoppable(game, board, player, four, top):
            _add_to_zone(board, player, four)
            return i64(board.fours[four].cell), i64(3)
    if most_plies < _FOUR_THEN_DOUBLE:
        return i64(NO_MOVE), i64(0)
    for four in range(bottom, top):
        cell = i64(board.fours[four].cell)
        block = i64(board.fours[four].block)
        plies = 0
        if board.budget[0] <= 0 or not (thorough or board.fours[four].follows):
            continue
        board.budget[0] -= 1
        change_stone(board, cell, player, 1)
        if not game.forbids(board.state, block, 1 - player):
            change_stone(board, block, 1 - player, 1)
            counter, second = _winning_cells(game, board, 1 - player)
            if second == NO_MOVE:
                plies = _find_chain(game, board, player, i64(counter), most_plies - 2, cell, top, thorough)[1]
            change_stone(board, block, 1 - player, -1)
        change_stone(board, cell, player, -1)
        if plies:
            _add_to_zone(board, player, four)
            return cell, plies + 2
    return i64(NO_MOVE), i64(0)
