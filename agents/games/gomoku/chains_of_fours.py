"""Gomoku's forcing play: wins in one, forced blocks, and wins by an unbroken chain of fours.

A four is any move that threatens to win next turn, whatever the length of a line. It *follows* the last four if it
uses that stone. Any other is a *jump*. Few chains need a jump, so those without are tried first.
"""

from typing import NamedTuple

import numpy as np

from bonspiel.agents.games.gomoku.line_board import LineBoard, new_line_board, put_stone, set_up, take_stone
from bonspiel.agents.games.gomoku.threats import ANYWHERE, GAPS, MOST_WINDOWS, is_forbidden, list_windows, winning_cells
from bonspiel.agents.search.evaluators.contract import NO_MOVE
from bonspiel.envs.core import MOVER
from bonspiel.envs.core.lines import CELLS
from bonspiel.envs.gomoku.renju import has_two_threes
from bonspiel.envs.gomoku.rules import Gomoku
from bonspiel.envs.kernels import GOLDEN_RATIO, Array, Record, i64, jit, kernel, recursive, u64

_FOURS_FOR_A_NETWORK = 200
"""In each position of a search in batches. A chain that needs more goes unproved, and is left to the tree."""
_DOUBLE_THREAT = 3
_FOUR_THEN_DOUBLE = 5
"""The plies of the two shortest kinds of chain."""
_ANY_JUMPS = 1000
_JUMPS_IN_TURN = (0, 1, 2, _ANY_JUMPS)
_MOST_FOURS_LISTED = 8192
_TALLY = np.dtype(
    [
        ("budget", np.int64),  # the fours that may still be tried
        ("round", np.uint64),  # it keeps the failures of one search apart from those of the last
        ("leans_on_fouls", np.bool_),  # whether a stone outside the zone might change what renju forbids in the chain
    ],
    align=True,
)


class Chains(NamedTuple):
    """What the search for a chain works in."""

    fours: Array  # a stack of those that the levels of a chain may try: each is a move, and then its block
    windows: Array  # scratch
    failures: Array  # a hash table of the positions that have no chain
    zone: Array  # [cell]: set where a stone of the defender's might break a chain that was found
    tally: Record


def new_chains(game: Gomoku, failure_bits: int) -> Chains:
    return Chains(
        fours=np.empty(_MOST_FOURS_LISTED, GAPS),
        windows=np.empty(MOST_WINDOWS, GAPS),
        failures=np.zeros(1 << failure_bits, np.uint64),
        zone=np.zeros(game.cell_count(), np.bool_),
        tally=np.zeros(1, _TALLY)[0],
    )


def find_threats(game: Gomoku, states: Array, rows: Array, masks: Array) -> Array:
    proofs = np.zeros(len(rows), np.int64)
    chains = new_chains(game, failure_bits=_FOURS_FOR_A_NETWORK.bit_length())
    _find_threats(game, new_line_board(game), chains, states, rows, masks, proofs)
    return proofs


@kernel
def _find_threats(
    game: Gomoku, board: LineBoard, chains: Chains, states: Array, rows: Array, masks: Array, proofs: Array
) -> None:
    for index in range(len(rows)):
        set_up(board, states[rows[index]])
        mover = i64(board.state[MOVER])
        move, proofs[index] = forced_move(game, board, chains, mover, i64(_FOURS_FOR_A_NETWORK))
        if move != NO_MOVE:
            for action in range(masks.shape[1]):
                masks[index, action] = action == move


@jit
def forced_move(game: Gomoku, board: LineBoard, chains: Chains, mover: int, fours: int) -> tuple[int, int]:
    """The one move worth playing, if there is one, and a proof as `AgentProfile.tactics` gives it.

    It tries so many `fours`. If they are enough, it misses no chain, and finds the shortest.
    """
    win, _ = winning_cells(game, board, mover, i64(ANYWHERE), chains.windows)
    if win != NO_MOVE:
        return win, i64(1)
    most_plies = game.plies_left(board.state)
    if most_plies < 2:
        return i64(NO_MOVE), i64(0)
    block, second = winning_cells(game, board, 1 - mover, i64(ANYWHERE), chains.windows)
    if block != NO_MOVE and is_forbidden(game, board, block, mover):
        return i64(NO_MOVE), i64(-2)
    if second != NO_MOVE:  # but in caro, one stone can spoil two lines
        return (i64(NO_MOVE), i64(0)) if game.caro else (block, i64(-2))

    move = i64(NO_MOVE) if game.caro else block
    proof = i64(0)
    chains.tally.budget = fours
    for jumps in _JUMPS_IN_TURN:
        while most_plies >= _DOUBLE_THREAT:
            chains.tally.round += GOLDEN_RATIO
            first, plies = _find_chain(game, board, chains, mover, block, most_plies, i64(ANYWHERE), i64(jumps), i64(0))
            if not plies:
                break
            move = first
            proof = plies
            most_plies = plies - 2
        if chains.tally.budget in (0, fours):  # there is nothing to go on with, or nothing to try
            break
    return move, proof


@jit
def threat_plies(game: Gomoku, board: LineBoard, chains: Chains, mover: int, fours: int, is_thorough: bool) -> int:
    """The plies of a chain that the other side would win by if the mover passed, or 0. Neither may have a four.

    Every move outside `chains.zone` loses to that chain. Unless it `is_thorough`, it tries no jumps.
    """
    most_plies = game.plies_left(board.state) - 1
    if game.caro or most_plies < _DOUBLE_THREAT:  # in caro, the zone would need the ends of every line too
        return 0
    for cell in range(len(chains.zone)):
        chains.zone[cell] = False
    chains.tally.budget = fours
    chains.tally.leans_on_fouls = False
    for jumps in _JUMPS_IN_TURN:
        chains.tally.round += GOLDEN_RATIO
        _, plies = _find_chain(
            game, board, chains, 1 - mover, i64(NO_MOVE), most_plies, i64(ANYWHERE), i64(jumps), i64(0)
        )
        if plies or not is_thorough or chains.tally.budget in (0, fours):
            break
    return 0 if chains.tally.leans_on_fouls else plies


@jit
def _list_fours(game: Gomoku, board: LineBoard, chains: Chains, player: int, through: int, only: int, top: int) -> int:
    """Push the fours in windows through a cell on the stack, and return its new top. `only` may name the move."""
    for window in range(list_windows(game, board, player, i64(2), through, chains.windows)):
        cell = i64(chains.windows[window].first)
        block = i64(chains.windows[window].second)
        for _ in range(2):  # either gap may be played, and the other is then the block
            is_wanted = (only == NO_MOVE or cell == only) and top < len(chains.fours)
            if is_wanted and _is_four(game, board, player, cell, block):
                chains.fours[u64(top)].first = cell
                chains.fours[u64(top)].second = block
                top += 1
            cell, block = block, cell
    return top


@jit
def _is_four(game: Gomoku, board: LineBoard, player: int, cell: int, block: int) -> bool:
    if game.any_line_wins_for(player + 1):
        return True
    board.state[CELLS + cell] = player + 1
    wins = game.makes_line(board.state, block, player + 1)
    board.state[CELLS + cell] = 0
    return wins and not is_forbidden(game, board, cell, player)


@jit
def _is_unstoppable(game: Gomoku, board: LineBoard, chains: Chains, player: int, four: int, top: int) -> bool:
    """Whether a four on the stack has a second way to win, which joins the zone, or a block that is forbidden."""
    cell = i64(chains.fours[u64(four)].first)
    block = i64(chains.fours[u64(four)].second)
    has_two_ways = False
    for other in range(four + 1, top):
        if chains.fours[u64(other)].first == cell and chains.fours[u64(other)].second != block:
            chains.zone[chains.fours[u64(other)].second] = True
            has_two_ways = True
            break
    if not game.renju or player == 0:
        return has_two_ways
    put_stone(board, cell, player)
    if is_forbidden(game, board, block, 1 - player):
        chains.tally.leans_on_fouls |= not has_two_ways
        has_two_ways = not game.forbids_every_cell(board.state, 1 - player)
    take_stone(board, cell, player)
    return has_two_ways


@jit
def _add_to_zone(game: Gomoku, board: LineBoard, chains: Chains, player: int, four: int) -> None:
    """Add a four's two cells, and the cells that would give the defender a four of its own by then."""
    cell = i64(chains.fours[four].first)
    chains.zone[cell] = chains.zone[chains.fours[four].second] = True
    for window in range(list_windows(game, board, 1 - player, i64(2), i64(ANYWHERE), chains.windows)):
        chains.zone[chains.windows[window].first] = chains.zone[chains.windows[window].second] = True
    # Black's move is allowed only because one of its threes is false, and a stone elsewhere could make that a true one.
    if game.renju and player == 0 and has_two_threes(board.state, game.size, cell):
        chains.tally.leans_on_fouls = True


@jit
def _is_listed(fours: Array, cell: int) -> bool:
    for four in fours:
        if four.first == cell:
            return True
    return False


@recursive
def _find_chain(
    game: Gomoku,
    board: LineBoard,
    chains: Chains,
    player: int,
    forced: int,
    most_plies: int,
    last: int,
    jumps: int,
    bottom: int,
) -> tuple[int, int]:
    """The first move of a winning chain and its plies, or 0 plies. If `forced` is a cell, the move must go there.

    `last` is the chain's last four, and `bottom` is where this level's fours begin on the stack.
    """
    key = board.key[0] + chains.tally.round + u64(0 if jumps == _ANY_JUMPS else _ANY_JUMPS * jumps + last)
    failure = key & u64(len(chains.failures) - 1)
    if jumps and chains.failures[failure] == key:
        return i64(NO_MOVE), i64(0)

    # The fours that follow come first.
    first_jump = _list_fours(game, board, chains, player, last if forced == NO_MOVE else forced, forced, bottom)
    top = first_jump
    if jumps and forced == NO_MOVE and last != ANYWHERE:
        top = _list_fours(game, board, chains, player, i64(ANYWHERE), forced, first_jump)

    for four in range(bottom, top):  # a win at once before any long way round
        is_win = _is_unstoppable(game, board, chains, player, four, top)
        if not is_win and top == first_jump and last != ANYWHERE and forced == NO_MOVE:
            # Its second way may lie in a line that does not hold the last four.
            cell = i64(chains.fours[four].first)
            end = _list_fours(game, board, chains, player, cell, cell, top)
            is_win = _is_unstoppable(game, board, chains, player, four, end)
        if is_win:
            _add_to_zone(game, board, chains, player, four)
            return i64(chains.fours[four].first), i64(_DOUBLE_THREAT)

    for four in range(bottom, top if most_plies >= _FOUR_THEN_DOUBLE else bottom):
        if chains.tally.budget == 0:
            return i64(NO_MOVE), i64(0)
        if four >= first_jump and _is_listed(chains.fours[bottom:first_jump], chains.fours[four].first):
            continue
        chains.tally.budget -= 1
        cell = i64(chains.fours[four].first)
        block = i64(chains.fours[four].second)
        jumps_left = jumps - 1 if four >= first_jump and jumps != _ANY_JUMPS else jumps
        plies = 0
        put_stone(board, cell, player)
        if not is_forbidden(game, board, block, 1 - player):
            put_stone(board, block, 1 - player)
            counter, second = winning_cells(game, board, 1 - player, block, chains.windows)
            if second == NO_MOVE:
                plies = _find_chain(game, board, chains, player, counter, most_plies - 2, cell, jumps_left, top)[1]
            take_stone(board, block, 1 - player)
        take_stone(board, cell, player)
        if plies:
            _add_to_zone(game, board, chains, player, four)
            return cell, plies + 2
    if jumps:
        chains.failures[failure] = key
    return i64(NO_MOVE), i64(0)
