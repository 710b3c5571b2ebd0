"""What Gomoku gives to PUCT: a line network, chains of fours, and a liking for open positions.

Chains of fours are found at each leaf. A move that threatens one, as a three does, leaves the defender only the few
replies that might break it, so the tree proves a chain of threes by refuting each of those.
"""

import math
from typing import NamedTuple

import numpy as np

from bonspiel.agents.games.gomoku.chains_of_fours import (
    MOST_FOURS_TRIED,
    ThreatBoard,
    change_stone,
    forced_move,
    new_threat_board,
    room_to_win,
    set_up,
    threat_plies,
)
from bonspiel.agents.games.gomoku.line_tables import LineBoard, LineTables, change_patterns, evaluate, new_line_board
from bonspiel.agents.search.evaluators.for_puct import NOT_KNOWN_TO_LOSE, PuctEvaluator
from bonspiel.envs.core import MOVER
from bonspiel.envs.core.lines import CELLS
from bonspiel.envs.gomoku.rules import Gomoku
from bonspiel.envs.kernels import Array, Record, i64, jit, u64

_FOURS_TRIED_AT_A_LEAF = 16
_FOURS_TRIED_FOR_A_THREAT = 8

# The root and a threatened node list all their moves. Any other node lists only the likely ones.
_MOST_EDGES = 16
_LOWEST_LOGIT = np.float32(-5)
"""Relative to the highest."""
_ROOT_FLATTENING = 0.8
"""The root's logits are multiplied by this, so that a move that the network overlooks still gets a try."""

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
    lines: LineBoard
    threats: ThreatBoard
    path: Array  # [ply] -> the cell that was played
    here: Record
    contempt: float


class GomokuEvaluator(PuctEvaluator, Fields):
    """`contempt` is how much the root's mover likes, in level positions, to keep room for a win.

    Without it, play drifts to draws on small boards.
    """

    game: Gomoku

    @classmethod
    def new(cls, game: Gomoku, tables: LineTables, contempt: float) -> "GomokuEvaluator":
        return cls(
            game=game,
            tables=tables,
            lines=new_line_board(tables, game.size),
            threats=new_threat_board(game),
            path=np.zeros(game.action_count(), np.int64),
            here=np.zeros(1, _PLACE)[0],
            contempt=float(contempt),
        )

    # Compiled.

    def reset(self, state: Array) -> None:
        for cell in range(self.game.action_count()):
            old_stone = self.threats.state[CELLS + cell]
            new_stone = state[CELLS + cell]
            if old_stone:
                change_patterns(self.tables, self.lines, cell, old_stone - 1, -1)
            if new_stone:
                change_patterns(self.tables, self.lines, cell, new_stone - 1, 1)
        set_up(self.game, self.threats, state)
        self.here.ply = 0
        self.here.mover = state[MOVER]
        self.here.room_at_root = room_to_win(self.threats, self.here.mover)

    def begin_tree(self) -> None:
        self.here.room_at_first_root = self.here.room_at_root

    def push(self, move: int) -> int:
        self.change(move, self.here.mover, i64(1))
        self.path[u64(self.here.ply)] = move
        self.here.ply += 1
        self.here.mover ^= 1
        return -1

    def pop(self) -> None:
        self.here.ply -= 1
        self.here.mover ^= 1
        self.change(self.path[u64(self.here.ply)], self.here.mover, i64(-1))

    def change(self, cell: int, player: int, change: int) -> None:
        change_stone(self.threats, cell, player, change)
        change_patterns(self.tables, self.lines, cell, player, change)

    def mover(self) -> int:
        return self.here.mover

    def is_over(self) -> bool:
        """The tactics prove a win a ply before it is made, and a full board shows itself by having no moves."""
        return False

    def result(self) -> int:
        return 0

    def tactics(self, is_root: bool) -> tuple[int, int]:
        fours = i64(MOST_FOURS_TRIED if is_root else _FOURS_TRIED_AT_A_LEAF)
        return forced_move(self.game, self.threats, self.here.mover, fours, is_root)

    def value(self) -> float:
        value = evaluate(self.tables, self.lines, self.here.mover)
        value = math.tanh(value) if self.tables.is_bounded else min(max(value, -1), 1)
        if not self.contempt:
            return value
        roots_mover = i64(self.threats.state[MOVER])
        room = room_to_win(self.threats, roots_mover)
        room_gained = (_ROOM_ADDED + room) / (_ROOM_ADDED + self.here.room_at_first_root) - 1
        bonus = self.contempt * (1 - abs(value)) * room_gained
        return value + bonus if self.here.mover == roots_mover else value - bonus

    def reply_widening(self, root_value: float) -> float:
        is_drawish = self.here.room_at_root < _MAX_CRAMPED_ROOM and abs(root_value) < _MAX_LEVEL_VALUE
        return _REPLY_WIDENING if self.contempt and is_drawish else 1.0

    def policy(self, edges: Array, is_root: bool) -> tuple[int, int]:
        threat = threat_plies(self.game, self.threats, self.here.mover, i64(_FOURS_TRIED_FOR_A_THREAT))
        if not threat and not is_root:
            return self.list_likely_moves(edges), i64(NOT_KNOWN_TO_LOSE)
        count = self.list_all_moves(edges, threat > 0)
        if is_root:
            for edge in edges[:count]:
                edge.prior *= _ROOT_FLATTENING
        # A move outside the zone loses to the threat. If there is no threat, no legal move was left out.
        return count, threat + 1

    def list_all_moves(self, edges: Array, only_in_zone: bool) -> int:
        count = 0
        for cell in range(len(self.lines.logits)):
            is_wanted = self.threats.zone[cell] or not only_in_zone
            if is_wanted and self.threats.state[u64(CELLS + cell)] == 0 and not self.forbids(cell):
                edges[u64(count)].action = cell
                edges[u64(count)].prior = self.lines.logits[cell]
                count += 1
        return count

    def list_likely_moves(self, edges: Array) -> int:
        logits = self.lines.logits
        candidates = self.lines.listed

        # The first pass drops most cells, without branches, which would often be mispredicted.
        highest = np.float32(-math.inf)
        candidate_count = 0
        for cell in range(len(logits)):
            is_open = self.threats.state[u64(CELLS + cell)] == 0
            if self.game.renju and is_open and logits[cell] > highest:
                is_open = not self.forbids(cell)
            logit = logits[cell] if is_open else np.float32(-math.inf)
            highest = max(highest, logit)
            candidates[u64(candidate_count)] = cell
            candidate_count += is_open & (logit > highest + _LOWEST_LOGIT)

        count = 0
        floor = highest + _LOWEST_LOGIT
        for cell in candidates[:candidate_count]:
            if logits[cell] >= floor and not self.forbids(i64(cell)):
                count = min(count + 1, _MOST_EDGES)
                _insert(edges[:count], i64(cell), logits[cell])
                if count == _MOST_EDGES:
                    floor = edges[count - 1].prior
        return count

    def forbids(self, cell: int) -> bool:
        return self.game.forbids(self.threats.state, cell, self.here.mover)


@jit
def _insert(edges: Array, cell: int, logit: float) -> None:
    """Put a move among edges that are in falling order. The last of them gives way."""
    place = len(edges) - 1
    while place and edges[u64(place - 1)].prior < logit:
        edges[u64(place)] = edges[u64(place - 1)]
        place -= 1
    edges[u64(place)].action = cell
    edges[u64(place)].prior = logit
