"""What Gomoku gives to PUCT: a line network, chains of fours, and a liking for open positions.

Chains of fours are found at each leaf. A move that threatens one, as a three does, leaves the defender only the few
replies that might break it, so the tree proves a chain of threes by refuting each of those.
"""

import math
from typing import NamedTuple

import numpy as np

from bonspiel.agents.games.gomoku.chains_of_fours import Chains, forced_move, new_chains, threat_plies
from bonspiel.agents.games.gomoku.line_board import (
    LINES_A_VECTOR,
    LineBoard,
    half_of,
    load_lines,
    new_line_board,
    put_stone,
    set_up,
    take_stone,
    windows_in,
)
from bonspiel.agents.games.gomoku.line_tables import Activations, LineTables, evaluate, new_activations
from bonspiel.agents.games.gomoku.threats import is_forbidden
from bonspiel.agents.search.evaluators.for_puct import NOT_KNOWN_TO_LOSE, PuctEvaluator
from bonspiel.envs.core import MOVER
from bonspiel.envs.core.lines import CELLS
from bonspiel.envs.gomoku.rules import Gomoku
from bonspiel.envs.kernels import Array, Record, i64, jit, u64
from bonspiel.envs.kernels.bits import NONE
from bonspiel.envs.kernels.vectors import bit_counts, total_of_lanes

# The fours that the search for a chain may try. Each takes a small part of a simulation's time.
_FOURS_AT_A_LEAF = 28
_FOURS_FOR_A_THREAT_AT_A_LEAF = 12
_FOURS_A_SIMULATION = 4
_FEWEST_FOURS = 200
_MOST_FOURS = 2**16
_FAILURE_BITS = 15

_SHARPNESS = 0.78
_FLATTENING = 0.05
"""The more effort a position is worth, the flatter its priors, so that a move that the network overlooks gets a try."""
_NO_MOVE_LEFT_OUT = 1
"""In place of the plies within which the others lose."""

# A move is ranked by one number, which has its logit above the bits of its cell.
_CELL_BITS = 9
_RANKS_A_LOGIT = np.float32(1024)
_GREATEST_LOGIT = np.float32(1000)
_NO_RANK = np.int32(-(2**31))
_ABOVE_ANY_RANK = np.int32(2**31 - 1)

_ROOM_ADDED = 40
"""Added to both sides of contempt's ratio of room, which would otherwise swing wildly on a nearly full board."""

# In a cramped and level position, contempt explores the other side's replies more widely. Its errors then count in
# each mean, which favours moves that are hard to answer. On an open board that costs strength.
_MAX_CRAMPED_ROOM = 250
_MAX_LEVEL_VALUE = 0.25
_REPLY_WIDENING = 3.0

_PLACE = np.dtype(
    [
        ("ply", np.int64),
        ("mover", np.int64),
        ("room_at_root", np.int64),  # of the root's mover
        ("room_at_first_root", np.int64),  # the same where the tree began, which all its values are relative to
    ]
)


class Fields(NamedTuple):
    game: Gomoku
    tables: LineTables
    board: LineBoard
    seen: Activations
    chains: Chains
    ranks: Array  # [cell]
    path: Array  # [ply] -> the cell that was played
    here: Record
    contempt: float


class GomokuEvaluator(PuctEvaluator, Fields):
    """`contempt` is how much the root's mover likes, in level positions, to keep room for a win.

    Without it, play drifts to draws on small boards.
    """

    game: Gomoku
    merges_transpositions = True

    @classmethod
    def new(cls, game: Gomoku, tables: LineTables, contempt: float) -> "GomokuEvaluator":
        return cls(
            game=game,
            tables=tables,
            board=new_line_board(game),
            seen=new_activations(tables, game.size),
            chains=new_chains(game, _FAILURE_BITS),
            ranks=np.zeros(game.cell_count(), np.int32),
            path=np.zeros(game.cell_count(), np.int64),
            here=np.zeros(1, _PLACE)[0],
            contempt=float(contempt),
        )

    # Compiled.

    def reset(self, state: Array) -> None:
        set_up(self.board, state)
        self.here.ply = 0
        self.here.mover = state[MOVER]
        self.here.room_at_root = _room_to_win(self.board, self.here.mover)

    def begin_tree(self) -> None:
        self.here.room_at_first_root = self.here.room_at_root

    def push(self, move: int) -> int:
        put_stone(self.board, move, self.here.mover)
        self.path[u64(self.here.ply)] = move
        self.here.ply += 1
        self.here.mover ^= 1
        return -1

    def pop(self) -> None:
        self.here.ply -= 1
        self.here.mover ^= 1
        take_stone(self.board, self.path[u64(self.here.ply)], self.here.mover)

    def mover(self) -> int:
        return self.here.mover

    def is_over(self) -> bool:
        """The tactics prove a win a ply before it is made, so only a draw is left."""
        return self.game.plies_left(self.board.state) <= 0

    def result(self) -> int:
        return 0

    def position_key(self) -> int:
        return self.board.key[0]

    def tactics(self, effort: int) -> tuple[int, int]:
        fours = min(max(_FOURS_A_SIMULATION * effort, _FEWEST_FOURS), _MOST_FOURS) if effort else _FOURS_AT_A_LEAF
        return forced_move(self.game, self.board, self.chains, self.here.mover, i64(fours))

    def value(self) -> float:
        value = evaluate(self.tables, self.board, self.seen, self.here.mover)
        value = 1 - 2 / (math.exp(value + value) + 1) if self.tables.is_bounded else min(max(value, -1), 1)
        if not self.contempt:
            return value
        roots_mover = i64(self.board.state[MOVER])
        room = _room_to_win(self.board, roots_mover)
        room_gained = (_ROOM_ADDED + room) / (_ROOM_ADDED + self.here.room_at_first_root) - 1
        bonus = self.contempt * (1 - abs(value)) * room_gained
        return value + bonus if self.here.mover == roots_mover else value - bonus

    def reply_widening(self, root_value: float) -> float:
        is_drawish = self.here.room_at_root < _MAX_CRAMPED_ROOM and abs(root_value) < _MAX_LEVEL_VALUE
        return _REPLY_WIDENING if self.contempt and is_drawish else 1.0

    def policy(self, edges: Array, wanted: int, effort: int) -> tuple[int, int]:
        """Under a threat it lists every move in the zone, since all the others lose."""
        fours = _FEWEST_FOURS // 2 if effort else _FOURS_FOR_A_THREAT_AT_A_LEAF
        threat = threat_plies(self.game, self.board, self.chains, self.here.mover, i64(fours), effort > 0)
        sharpness = _SHARPNESS * effort**-_FLATTENING if effort else 1.0
        self.rank_moves(threat > 0)
        count = 0
        rank = _highest_below(self.ranks, _ABOVE_ANY_RANK)
        while rank != _NO_RANK and (threat or count < wanted):
            cell = i64(rank & (2**_CELL_BITS - 1))
            if not is_forbidden(self.game, self.board, cell, self.here.mover):
                edges[u64(count)].action = cell
                edges[u64(count)].prior = self.seen.logits[cell] * sharpness
                count += 1
            rank = _highest_below(self.ranks, rank)
        if threat:
            return count, threat + 1
        return count, i64(_NO_MOVE_LEFT_OUT if rank == _NO_RANK else NOT_KNOWN_TO_LOSE)

    def rank_moves(self, only_in_zone: bool) -> None:
        """It has no branch, so that it is vectorised."""
        logits = self.seen.logits
        zone = self.chains.zone
        stones = self.board.state[CELLS:]
        ranks = self.ranks
        for cell in range(len(ranks)):
            logit = min(max(logits[cell], -_GREATEST_LOGIT), _GREATEST_LOGIT)
            rank = np.int32((np.int32(logit * _RANKS_A_LOGIT) << _CELL_BITS) + cell)
            ranks[cell] = rank if (stones[cell] == 0) & (zone[cell] >= only_in_zone) else _NO_RANK


@jit
def _highest_below(ranks: Array, limit: np.int32) -> np.int32:
    highest = _NO_RANK
    for cell in range(len(ranks)):
        highest = max(highest, ranks[cell] if ranks[cell] < limit else _NO_RANK)
    return highest


@jit
def _room_to_win(board: LineBoard, player: int) -> int:
    """A player's windows, which count for more the fuller they are."""
    room = load_lines(board.lines, 0) & NONE
    for first_line in range(0, board.long_lines, LINES_A_VECTOR):
        one, two, three, four, five = windows_in(load_lines(board.lines, first_line), 5)
        for stones, windows in enumerate((five, four, three, two, one)):
            room += bit_counts(half_of(windows, player)) * (1 + stones * stones)
    return i64(total_of_lanes(room))
