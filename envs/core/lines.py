"""The rules of k-in-a-row games: put a stone on an empty cell, and win with a line."""

import numpy as np

from bonspiel.envs.core.board import EMPTY, SIDES, BoardGame, end_turn, parse_stones, split_cells
from bonspiel.envs.core.header import HEADER, MOVER, Ending, finish, new_state, sign_of
from bonspiel.envs.core.symmetry import Permutations, square_symmetries
from bonspiel.envs.errors import InputError
from bonspiel.envs.kernels import Array, kernel, u64

STONES = HEADER  # the number of stones on the board
CELLS = HEADER + 1  # 0 for an empty cell, else its owner's number plus one
DIRECTIONS = ((0, 1), (1, 0), (1, 1), (1, -1))
"""The step down and the step right along each of the four lines through a cell."""

# A window is a run of cells as long as a winning line. Its tally is its X stones plus 32 times its O stones.
_TALLY = np.array([0, 1, 32])
"""[a cell's entry] -> what it adds to a tally."""
_HIGHEST_POWER = 8
"""A window is worth at most 4 to this power, which keeps the largest board's evaluation within a billion."""
_WORTH = np.zeros(32 * 32, np.int32)
"""[tally] -> the window's worth to X, which is 0 if both sides have stones in it."""
_WORTH[1:32] = 4 ** np.arange(31).clip(max=_HIGHEST_POWER)
_WORTH[32::32] = -_WORTH[1:32]


class LineGame(BoardGame):
    def line_length(self) -> int:
        raise NotImplementedError

    def cell_count(self) -> int:
        rows, columns = self.board_shape()
        return rows * columns

    def overline_wins(self) -> bool:
        return True

    def overline_wins_for(self, stone: int) -> bool:
        return self.overline_wins()

    def is_shut_in(self, state: Array, cell: int, down: int, right: int, stone: int) -> bool:
        """Whether a line of just the right length through a cell fails to win, for what stands at its ends."""
        return False

    def most_stones(self) -> int:
        """The game is drawn when so many are on the board."""
        return self.cell_count()

    def is_stuck(self, state: Array) -> bool:
        """Whether the mover may take none of the empty cells."""
        return False

    def is_legal(self, state: Array, action: int) -> bool:
        return state[u64(CELLS + action)] == 0

    def play(self, state: Array, action: int, chance: Array) -> None:
        self.put_stone(state, action)

    def put_stone(self, state: Array, action: int) -> None:
        mover = state[MOVER]
        wins = self.makes_line(state, action, mover + 1)  # first, so that it need not wait for the write
        state[u64(CELLS + action)] = mover + 1
        state[STONES] += 1
        end_turn(state, action)
        if wins:
            finish(state, sign_of(mover), Ending.LINE)
        else:
            self.settle_draw(state)

    def settle_draw(self, state: Array) -> None:
        if state[STONES] == self.cell_count():
            finish(state, 0, Ending.FULL_BOARD)
        elif state[STONES] >= self.most_stones():
            finish(state, 0, Ending.PLY_LIMIT)
        elif self.is_stuck(state):
            finish(state, 0, Ending.NO_MOVES)

    def makes_line(self, state: Array, cell: int, stone: int) -> bool:
        """Whether `stone` on `cell` is part of a winning line, whatever is on that cell now."""
        size = self.board_shape()[0]
        for down, right in DIRECTIONS:
            if not self.may_make_line(state, cell, down * size + right, stone):
                continue
            row, column = divmod(cell, size)
            length = 1 + self.run_from(state, row, column, down, right, stone)
            length += self.run_from(state, row, column, -down, -right, stone)
            if length == self.line_length() and not self.is_shut_in(state, cell, down, right, stone):
                return True
            if length > self.line_length() and self.overline_wins_for(stone):
                return True
        return False

    def may_make_line(self, state: Array, cell: int, step: int, stone: int) -> bool:
        """A quick test without branches: a winning line reaches half its length to one side or the other."""
        here = CELLS + cell
        reach = self.line_length() // 2 * step
        last = len(state) - 1
        next_ahead = state[u64(min(here + step, last))]
        far_ahead = state[u64(min(here + reach, last))]
        next_behind = state[u64(max(here - step, 0))]
        far_behind = state[u64(max(here - reach, 0))]
        ahead = (next_ahead == stone) & (far_ahead == stone)
        behind = (next_behind == stone) & (far_behind == stone)
        return ahead | behind

    def run_from(self, state: Array, row: int, column: int, down: int, right: int, stone: int) -> int:
        """The number of stones in an unbroken run that starts next to a cell."""
        size = self.board_shape()[0]
        length = 0
        while True:
            row += down
            column += right
            # As an unsigned number, -1 is beyond the board too.
            if u64(row) >= u64(size) or u64(column) >= u64(size):
                return length
            if state[u64(CELLS + row * size + column)] != stone:
                return length
            length += 1

    def observe(self, state: Array, player: int, observation: Array) -> None:
        self.observe_stones(state, player, observation, 2)

    def observe_stones(self, state: Array, player: int, observation: Array, channels: int) -> None:
        planes = observation.flat
        own = np.int16(player + 1)
        other = np.int16(2 - player)
        for cell in range(self.cell_count()):
            stone = state[u64(CELLS + cell)]
            planes[u64(channels * cell)] = stone == own
            planes[u64(channels * cell + 1)] = stone == other

    def evaluate(self, state: Array) -> int:
        """A window that only one side has entered is worth 4 ** (stones - 1), up to 4 ** 8."""
        size = self.board_shape()[0]
        total = 0
        for line in range(size):
            total += self.line_worth(state, line * size, 1, size)  # a row
            total += self.line_worth(state, line, size, size)  # a column
        # The diagonals start on the top edge, or else on the left or the right one.
        for offset in range(size - self.line_length() + 1):
            cells = size - offset
            total += self.line_worth(state, offset, size + 1, cells)
            total += self.line_worth(state, cells - 1, size - 1, cells)
            if offset:
                total += self.line_worth(state, offset * size, size + 1, cells)
                total += self.line_worth(state, offset * size + size - 1, size - 1, cells)
        return total * sign_of(state[MOVER])

    def line_worth(self, state: Array, first: int, step: int, cells: int) -> int:
        """Player 0's worth of all the windows along one line of the board."""
        entering = leaving = CELLS + first
        tally = total = 0
        for _ in range(self.line_length() - 1):
            tally += _TALLY[u64(state[u64(entering)])]
            entering += step
        for _ in range(cells - self.line_length() + 1):
            tally += _TALLY[u64(state[u64(entering)])]
            total += _WORTH[u64(tally)]
            tally -= _TALLY[u64(state[u64(leaving)])]
            entering += step
            leaving += step
        return total

    def start(self) -> Array:
        return new_state(1 + self.cell_count(), np.int16)

    def symmetries(self) -> Permutations:
        return square_symmetries(self.observation_space(), self.action_count())

    def stones_of(self, state: Array) -> Array:
        return state[CELLS : CELLS + self.cell_count()]

    def cells(self, state: Array) -> str:
        return "".join([(EMPTY + SIDES)[stone] for stone in self.stones_of(state).tolist()])

    def state_from(self, cells: str, mover: int) -> Array:
        stones = parse_stones(cells)
        _, crosses, noughts = np.bincount(stones, minlength=3)
        if not self.may_be_due(mover, crosses - noughts):
            raise InputError(f"with {crosses} X and {noughts} O on the board, {SIDES[mover]} cannot be to move")
        state = self.start()
        state[MOVER] = mover
        state[STONES] = crosses + noughts
        self.stones_of(state)[:] = stones
        _settle(self, state)
        return state

    def may_be_due(self, mover: int, lead: int) -> bool:
        """Whether a player can be to move when X has so many more stones than O."""
        return lead == mover

    def split_moves(self, text: str) -> list[str]:
        return split_cells(text)

    def winning_cells(self, state: Array) -> list[int]:
        return [cell for cell, stone in enumerate(self.stones_of(state)) if stone and _in_line(self, state, cell)]


@kernel
def _in_line(game: LineGame, state: Array, cell: int) -> bool:
    return game.makes_line(state, cell, state[CELLS + cell])


@kernel
def _settle(game: LineGame, state: Array) -> None:
    """End the game if a position that was set up is already over."""
    game.settle_draw(state)
    for cell in range(game.cell_count()):
        stone = state[CELLS + cell]
        if stone and game.makes_line(state, cell, stone):
            finish(state, sign_of(stone - 1), Ending.LINE)
