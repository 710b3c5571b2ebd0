"""Five in a row, or any other number, on a square board."""

import re
from typing import Annotated, NamedTuple

import numpy as np
from gymnasium import spaces

from bonspiel.envs.core import CELL_NAMES_IN_WORDS, LAST_MOVE, MOVER, SIDES, Array, InputError, Range, new_state
from bonspiel.envs.core.board import split_cells
from bonspiel.envs.core.lines import CELLS, STONES, LineGame
from bonspiel.envs.gomoku.renju import is_forbidden
from bonspiel.envs.gomoku.swap2 import (
    ALL_STONES,
    CHOICE_WORDS,
    CHOOSING,
    OFFERING,
    PHASE,
    PHASE_WORDS,
    PLAYING,
    STONES_IN_PHASE,
    choose,
    is_placing,
    may_choose,
    place,
)
from bonspiel.envs.gomoku.threats import THREAT_PLANES, with_threat_planes
from bonspiel.envs.kernels import u64

_BLACK = 0
_CHOICES = len(CHOICE_WORDS)
_PLANES_WITH_SWAP2 = 4
_OFFSET = re.compile("[+-]?[0-9]{1,9}")
_RENJU_IN_WORDS = (
    "By the rules of renju, Black needs exactly five. Unless the move also makes five, Black may not make a line of "
    "six or more, two fours at once, or two open threes at once."
)
_SWAP2_IN_WORDS = (
    "The game begins with Swap2. Black offers three stones, which go down as X, O and X. White then chooses: to play "
    "on with a stone, to take the other side with the move swap, or to play add and put down two more stones, after "
    "which Black chooses. A swap exchanges the colours of the stones, and the players keep their own."
)


class Options(NamedTuple):
    size: Annotated[int, Range(5, 20)] = 10
    connect: Annotated[int, Range(3, 20)] = 5
    exact: bool = False
    renju: bool = False
    caro: bool = False
    swap2: bool = False
    max_plies: Annotated[int, Range(0, 400)] = 0


class Gomoku(LineGame, Options):
    """Take turns to place a stone. The first to connect five in a line, in any direction, wins.
    With exact, a longer line does not count. With renju, Black may not make a longer line, two fours or two threes.
    With caro, five do not count if the other side has a stone at both their ends.
    With swap2, Black puts down three stones. White then plays on, swaps sides, or adds two and lets Black choose."""

    allocates = False
    needs_compiling = True
    match_opening_plies = 2
    threat_planes = THREAT_PLANES
    side_names = ("Black", "White")

    def board_shape(self) -> tuple[int, int]:
        return self.size, self.size

    def action_count(self) -> int:
        return self.cell_count() + _CHOICES * self.swap2

    def line_length(self) -> int:
        return self.connect

    def overline_wins(self) -> bool:
        return not self.exact

    def overline_wins_for(self, stone: int) -> bool:
        return self.overline_wins() and not (self.renju and stone == _BLACK + 1)

    def any_line_wins_for(self, stone: int) -> bool:
        return self.overline_wins_for(stone) and not self.caro

    def is_shut_in(self, state: Array, cell: int, down: int, right: int, stone: int) -> bool:
        if not self.caro:
            return False
        return self.ends_at_enemy(state, cell, down, right, stone) and self.ends_at_enemy(
            state, cell, -down, -right, stone
        )

    def ends_at_enemy(self, state: Array, cell: int, down: int, right: int, stone: int) -> bool:
        """Whether the run that starts next to a cell ends at a stone of the other side's. The edge is no such stone."""
        row, column = divmod(cell, self.size)
        steps = 1 + self.run_from(state, row, column, down, right, stone)
        row += steps * down
        column += steps * right
        return 0 <= row < self.size and 0 <= column < self.size and state[CELLS + row * self.size + column] != 0

    def most_stones(self) -> int:
        return min(self.max_plies, self.cell_count()) if self.max_plies else self.cell_count()

    def plies_left(self, state: Array) -> int:
        return self.most_stones() - state[STONES]

    def forbids(self, state: Array, cell: int, player: int) -> bool:
        """Whether the rules of renju bar a player from an empty cell."""
        return self.renju and player == _BLACK and is_forbidden(state, self.size, cell) == 1

    def forbids_every_cell(self, state: Array, player: int) -> bool:
        for cell in range(self.cell_count()):
            if state[CELLS + cell] == 0 and not self.forbids(state, cell, player):
                return False
        return True

    def is_stuck(self, state: Array) -> bool:
        return self.renju and self.forbids_every_cell(state, state[MOVER])

    def is_legal(self, state: Array, action: int) -> bool:
        if action >= self.cell_count():
            return may_choose(state, action - self.cell_count())
        return state[u64(CELLS + action)] == 0 and not self.forbids(state, action, state[MOVER])

    def legal_mask(self, state: Array, mask: Array) -> None:
        # The rare rules have a loop of their own, so that the usual loop has no branch.
        for cell in range(self.cell_count()):
            mask[cell] = state[u64(CELLS + cell)] == 0
        if self.renju or self.swap2:
            for action in range(len(mask)):
                mask[action] = self.is_legal(state, action)

    def legal_moves(self, state: Array, moves: Array) -> int:
        count = 0
        for action in range(self.action_count()):
            moves[u64(count)] = action
            count += self.is_legal(state, action) if self.renju or self.swap2 else state[u64(CELLS + action)] == 0
        return count

    def is_in_opening(self, state: Array) -> bool:
        return self.swap2 and state[PHASE] != PLAYING

    def play(self, state: Array, action: int, chance: Array) -> None:
        if action >= self.cell_count():
            choose(state, action - self.cell_count())
            state[LAST_MOVE] = action
        elif self.swap2 and is_placing(state):
            place(state, action)
        else:
            if self.swap2:
                state[PHASE] = PLAYING
            self.put_stone(state, action)

    def observe(self, state: Array, player: int, observation: Array) -> None:
        if not self.swap2:
            self.observe_stones(state, player, observation, 2)
            return
        self.observe_stones(state, player, observation, _PLANES_WITH_SWAP2)
        for row in range(self.size):
            for column in range(self.size):
                observation[row, column, 2] = is_placing(state)
                observation[row, column, 3] = state[PHASE] == CHOOSING

    def observation_space(self) -> spaces.Box:
        return spaces.Box(0, 1, (self.size, self.size, _PLANES_WITH_SWAP2 if self.swap2 else 2), np.int8)

    def start(self) -> Array:
        state = new_state(1 + self.cell_count() + self.swap2, np.int16)
        if self.swap2:
            state[PHASE] = OFFERING
        return state

    def may_be_due(self, mover: int, lead: int) -> bool:
        """A puzzle may have any counts."""
        return True

    def format_position(self, state: Array) -> str:
        phase = PHASE_WORDS[state[PHASE]] if self.swap2 else ""
        return f"{super().format_position(state)} {phase}".rstrip()

    def parse_position(self, position: object) -> Array:
        """During Swap2's opening, a position ends with a word for its phase."""
        if not self.swap2 or not isinstance(position, str):
            return super().parse_position(position)
        board, _, word = position.strip().rpartition(" ")
        if word.lower() not in PHASE_WORDS[1:]:
            state = super().parse_position(position)
            state[PHASE] = PLAYING
            return state
        phase = PHASE_WORDS.index(word.lower())
        cells = "".join(board.split())
        stones = sum(symbol in SIDES for symbol in cells[:-1].upper())
        if stones not in STONES_IN_PHASE[phase]:
            raise InputError(f"nobody is {PHASE_WORDS[phase]} with {stones} stones on the board")
        mover = int(phase != OFFERING and stones < ALL_STONES)
        if cells[-1:].upper() != SIDES[mover]:
            raise InputError(f"with {stones} stones on the board, it is {SIDES[mover]} who is {PHASE_WORDS[phase]}")
        crosses = cells[:-1].upper().count(SIDES[0])
        noughts = stones - crosses
        # The stones go down as X, O, X and so on. Whoever chooses has the side with fewer.
        if crosses - noughts != (2 * mover - 1 if phase == CHOOSING else stones % 2):
            raise InputError(f"nobody is {PHASE_WORDS[phase]} with {crosses} X and {noughts} O on the board")
        state = super().parse_position(cells)
        state[PHASE] = phase
        return state

    def format_move(self, action: int) -> str:
        choice = action - self.cell_count()
        return CHOICE_WORDS[choice] if choice >= 0 else super().format_move(action)

    def parse_move(self, move: str) -> int:
        if self.swap2 and move.lower() in CHOICE_WORDS:
            return self.cell_count() + CHOICE_WORDS.index(move.lower())
        return super().parse_move(move)

    def status(self, state: Array) -> str:
        status = super().status(state)
        is_opening = self.is_in_opening(state) and status.endswith("to move")
        return f"{self.side_names[state[MOVER]]} is {PHASE_WORDS[state[PHASE]]}" if is_opening else status

    def longest_game(self) -> int:
        return self.action_count()

    def describe_rules(self) -> str:
        length = f"exactly {self.connect}" if self.exact else f"{self.connect} or more"
        sentences = [
            "The game is Gomoku. Black (X) and White (O) take turns to place a stone on an empty cell.",
            f"An unbroken line of {length} stones wins, across, down or diagonally.",
        ]
        if self.renju:
            sentences.append(_RENJU_IN_WORDS)
        if self.caro:
            sentences.append(f"A line of {self.connect} does not win if the other side has a stone at both its ends.")
        if self.swap2:
            sentences.append(_SWAP2_IN_WORDS)
        sentences.append(f"The game is drawn once the board holds {self.most_stones()} stones.")
        return " ".join([*sentences, CELL_NAMES_IN_WORDS])

    def split_moves(self, text: str) -> list[str]:
        """Tournaments give an opening as offsets from the centre: `0,0, 1,0, -2,1`."""
        words = text.replace(",", " ").split()
        if not all(_OFFSET.fullmatch(word) for word in words):
            return split_cells(text)
        places = [int(word) + self.size // 2 for word in words]
        if len(places) % 2 or not all(0 <= place < self.size for place in places):
            raise InputError(f"{text!r:.60} is not pairs of offsets from the centre of a board of size {self.size}")
        columns = places[::2]
        rows = places[1::2]
        return [self.cell_name(row * self.size + column) for row, column in zip(rows, columns, strict=True)]

    def with_threat_planes(self, observations: Array) -> Array:
        return with_threat_planes(self, observations)

    def check_options(self) -> None:
        if self.connect > self.size:
            raise InputError(f"connect must be from 3 to the size, {self.size}, not {self.connect}")
        if self.renju and (self.connect != 5 or self.exact):
            raise InputError("renju needs connect=5, and has its own rule for longer lines in place of exact")
        if self.renju and (self.caro or self.swap2):
            raise InputError("renju does not go with caro or swap2")
        if self.swap2 and (self.connect != 5 or 0 < self.max_plies <= ALL_STONES):
            raise InputError("swap2 needs connect=5, and room for more than its five stones")
