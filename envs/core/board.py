"""The contract of a board game: numbered actions, and a position that reads as a grid of characters."""

import contextlib
import functools
import re
import string
from types import FunctionType
from typing import TYPE_CHECKING, Any

import numpy as np
from gymnasium import spaces

from bonspiel.envs.core.contract import Game
from bonspiel.envs.core.header import ENDING, LAST_MOVE, MOVER, Ending, result_in_words
from bonspiel.envs.core.symmetry import Symmetries, square_symmetries
from bonspiel.envs.errors import InputError
from bonspiel.envs.kernels import Array, jit, random_below
from bonspiel.envs.kernels.dependencies import dependencies

if TYPE_CHECKING:
    from PIL.Image import Image

SIDES = "XO"
EMPTY = "-"
_BLACK_STAR = str.maketrans("*", SIDES[0])
"""Some programs write the first player's stones as stars."""
_CELL_NAME = re.compile(r"([a-z])([0-9]{1,2})")
_MOVE_OR_NUMBER = re.compile(r"\s*(?:[0-9]+\.+|([a-zA-Z][0-9]+|(?i:pass)|[^\s,]+)|,|$)")
"""It captures a move, and skips a move's number or a comma."""
_WORD = re.compile(r"[^\s,;(){}\"\u2013\u2014\u2018-\u201d]+")
"""Dashes and curly quotes divide words too."""
CELL_NAMES_IN_WORDS = "A cell is named by its column's letter and its row's number, so a1 is at the top left."


@jit
def end_turn(state: Array, action: int) -> None:
    """Note the move, and give the turn to the other player."""
    state[LAST_MOVE] = action
    state[MOVER] = 1 - state[MOVER]


class BoardGame(Game):
    """The defaults suit a game in which action `row * columns + column` puts a stone on that cell."""

    has_ownership = True
    """Whether the first two planes are the observer's pieces and the other side's."""
    threat_planes = 0
    """The number of planes that `with_threat_planes` appends."""
    piece_symbols = ""
    """The characters that `cells` may give beside X, O, a dash and a dot, so that files of positions can be read."""

    def __init_subclass__(cls) -> None:
        """A class with its own `is_legal` does not inherit fast versions of another class's."""
        super().__init_subclass__()

        def depth(method: str) -> int:
            return next(depth for depth, base in enumerate(cls.__mro__) if method in vars(base))

        for method in ("legal_mask", "legal_moves", "random_move"):
            if depth("is_legal") < depth(method) < cls.__mro__.index(BoardGame):
                setattr(cls, method, getattr(BoardGame, method))

    # Compiled.

    def board_shape(self) -> tuple[int, int]:
        """Rows and columns."""
        raise NotImplementedError("a board game needs the method board_shape(self)")

    def action_count(self) -> int:
        rows, columns = self.board_shape()
        return rows * columns

    def in_action_space(self, action: Any) -> bool:
        return 0 <= action < self.action_count()

    def evaluate(self, state: Array) -> int:
        """How good an unfinished position looks to alpha-beta, for the mover; within a billion of zero."""
        return 0

    # The next three follow from `is_legal`. Override them only for speed.

    def legal_mask(self, state: Array, mask: Array) -> None:
        for action in range(self.action_count()):  # which the compiler may know, unlike the length of the mask
            mask[action] = self.is_legal(state, action)

    def legal_moves(self, state: Array, moves: Array) -> int:
        """Write the legal actions to `moves` in rising order, and return their number."""
        count = 0
        for action in range(self.action_count()):
            moves[count] = action
            count += self.is_legal(state, action)
        return count

    def random_move(self, state: Array, stream: Array, actions: Array, index: int) -> None:
        action = random_below(stream, self.action_count())
        while not self.is_legal(state, action):
            action = random_below(stream, self.action_count())
        actions[index] = action

    # Plain Python.

    def observation_space(self) -> spaces.Box:
        return spaces.Box(0, 1, (*self.board_shape(), 2), np.int8)

    def action_space(self) -> spaces.Discrete:
        count = self.action_count()
        if not isinstance(count, int | np.integer):
            raise InputError(f"action_count must give a whole number, as // does, and not {count!r:.40}")
        return spaces.Discrete(count)

    def symmetries(self) -> Symmetries:
        """Only the identity, unless a game says otherwise."""
        return square_symmetries(self.observation_space(), self.action_count(), count=1)

    def cells(self, state: Array) -> str:
        """One character a cell, row by row."""
        raise NotImplementedError("a board game needs the method cells(self, state)")

    def state_from(self, cells: str, mover: int) -> Array:
        """The state for `cells` of the right length, with ENDING set if that game is over."""
        raise InputError(f"{type(self).__name__} cannot start from a position; give a list of moves")

    def with_threat_planes(self, observations: Array) -> Array:
        """A batch of observations with the game's hand-made planes appended, for `network.threats`."""
        return observations

    def longest_game(self) -> int:
        """A number of plies that no game exceeds. Only OpenSpiel asks for it."""
        return 10_000

    def has_small_tree(self) -> bool:
        """Whether plain minimax can search every line from the start."""
        return False

    def is_worth_solving(self) -> bool:
        """Whether to offer `perfect` by the rules alone. Connect Four on 20 cells takes about a second."""
        rows, columns = self.board_shape()
        return rows * columns <= 20

    def winning_cells(self, state: Array) -> list[int]:
        """The cells to highlight in a finished game."""
        return []

    def last_cell(self, state: Array) -> int | None:
        return self.cell_of(int(state[LAST_MOVE]))

    def cell_of(self, action: int) -> int | None:
        """The cell that an action points at, if any."""
        rows, columns = self.board_shape()
        return action if 0 <= action < rows * columns else None

    def cell_name(self, cell: int) -> str:
        row, column = divmod(cell, self.board_shape()[1])
        return f"{string.ascii_lowercase[column]}{row + 1}"

    def parse_cell(self, name: str) -> int:
        rows, columns = self.board_shape()
        found = _CELL_NAME.fullmatch(name.lower())
        if found:
            column = string.ascii_lowercase.index(found[1])
            row = int(found[2]) - 1
            if 0 <= row < rows and column < columns:
                return row * columns + column
        raise InputError(f"{name!r:.40} is not a cell from a1 to {self.cell_name(rows * columns - 1)}")

    def format_move(self, action: int) -> str:
        return "pass" if action == self.pass_action() else self.cell_name(int(action))

    def parse_move(self, move: str) -> int:
        passing = self.pass_action()
        if passing is not None and move.lower() == "pass":
            return passing
        return self.parse_cell(move)

    def format_position(self, state: Array) -> str:
        return f"{self.cells(state)} {SIDES[state[MOVER]]}"

    def parse_position(self, position: object) -> Array:
        rows, columns = self.board_shape()
        text = "".join(position.split()) if isinstance(position, str) else ""
        cells = text[:-1]
        side = text[-1:].translate(_BLACK_STAR)
        if len(cells) != rows * columns or side.upper() not in tuple(SIDES):
            raise InputError(
                f"a position is {rows * columns} cells row by row, a space, and X or O to move; got {position!r:.120}"
            )
        return self.state_from(cells, SIDES.index(side.upper()))

    def status(self, state: Array) -> str:
        if not state[ENDING]:
            return f"{self.side_names[state[MOVER]]} to move"
        by_forfeit = " by forfeit" if state[ENDING] == Ending.FORFEIT else ""
        return result_in_words(state, self.side_names) + by_forfeit

    def describe(self, state: Array) -> str:
        return self.describe_grid(self.cells(state).replace(EMPTY, "."), self.status(state))

    def describe_legal_moves(self, state: Array, actions: list[int]) -> str:
        return f"Legal moves: {', '.join(self._explained_move(state, action) for action in actions)}"

    def _explained_move(self, state: Array, action: int) -> str:
        move = self.format_move(action)
        meaning = self.describe_move(state, action)
        return move if meaning == move else f"{move} ({meaning})"

    def moves_in(self, state: Array, text: str) -> list[Any]:
        # A notation may have spaces or punctuation of its own, so the whole passage and whole words are tried first.
        whole = self._move_or_none(text.strip())
        if whole is not None:
            return [whole]
        words = dict.fromkeys(_WORD.findall(text))
        named = (self._move_or_none(word, word.strip(string.punctuation)) for word in words)
        return list(dict.fromkeys(action for action in named if action is not None))

    def _move_or_none(self, *spellings: str) -> int | None:
        for spelling in spellings:
            with contextlib.suppress(ValueError, LookupError):
                return self.parse_move(spelling)
        return None

    def describe_grid(self, cells: str, caption: str) -> str:
        rows, columns = self.board_shape()
        lines = [f"   {' '.join(string.ascii_lowercase[:columns])}"]
        for row in range(rows):
            row_cells = cells[row * columns : (row + 1) * columns]
            lines.append(f"{row + 1:2} {' '.join(row_cells)}")
        return "\n".join([*lines, caption])

    def draw(self, state: Array) -> "Image":
        from bonspiel.envs.render.canvas import BoardCanvas

        canvas = BoardCanvas(self.board_shape(), self.status(state), "#dcb46e")
        canvas.grid("#6b5128", 1.2, through_centres=True)
        canvas.stones(self.cells(state), self.last_cell(state))
        return canvas.picture()


def reads_last_move(game: BoardGame) -> bool:
    """Whether the rules may depend on `state[LAST_MOVE]`, as they do with a ko or after two passes."""
    game_class: Any = type(game)
    return _names_last_move(game_class)


@functools.cache
def _names_last_move(game_class: type[BoardGame]) -> bool:
    rules = [game_class.is_legal, game_class.legal_moves, game_class.play, game_class.observe]
    functions = (item for item, _ in dependencies(rules, game_class) if isinstance(item, FunctionType))
    return any("LAST_MOVE" in function.__code__.co_names for function in functions if function is not end_turn)


def split_cells(text: str) -> list[str]:
    """Moves that are cells' names, which may run together and may be numbered."""
    return [move for move in _MOVE_OR_NUMBER.findall(text) if move]


def parse_stones(cells: str) -> Array:
    """0 for an empty cell, 1 for X or a star, and 2 for O."""
    cells = cells.upper().replace(".", EMPTY).translate(_BLACK_STAR)
    strange = set(cells) - set(EMPTY + SIDES)
    if strange:
        raise InputError(f"a cell is X, O or -, not {min(strange)!r}")
    return np.array([(EMPTY + SIDES).index(cell) for cell in cells])
