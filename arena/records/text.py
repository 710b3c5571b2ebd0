"""Files that users bring, and those with a position or an opening on each line, as people save and type them."""

import io
import re
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from bonspiel.arena.records.dates import parse_date
from bonspiel.arena.records.move_tables import MoveTable, Row, find_table
from bonspiel.envs.core import BoardGame, Game, InputError

MAX_BYTES = 256 * 2**20
_SEPARATORS = re.compile(r"""[\s,;|"']+""")
_COMMENT = re.compile("(^| )[#%].*")
_FIRST_MOVE = re.compile(r"([0-9]+\.+ ?)?([a-z][0-9]|pass\b)", re.IGNORECASE)
"""The start of a list of moves that name cells, with or without its number."""
_LETTERS_OR_NUMBERS = re.compile(r"[a-z]($| [a-z]\b)|([+-]?[0-9]{1,2}( |$)){2,}$", re.IGNORECASE)
"""A list of moves that are single letters, or small numbers."""
_CELL = "[a-z][0-9]{1,2}"
_RUN_OF_CELLS = re.compile(rf"({_CELL}){{3}}|\b{_CELL}\s+{_CELL}\b", re.IGNORECASE)
_DAMAGED_MOVES = re.compile(
    rf"""
    \b{_CELL}[a-z :-]  # a move, with more after it
    | ^[a-z]?[^a-z]{{1,4}}({_CELL})+$  # a short game that has lost a part of its first move
    | ([ ][+-]?[0-9]{{1,2}}){{3}}$  # the end of a list of numbers
    """,
    re.IGNORECASE | re.VERBOSE,
)
_RATED_MOVE = re.compile(r"\w+ ?: ?[+-]?[0-9]")
"""In a file of test positions, each may be followed by its moves' scores."""

_Start = dict[str, Any]
"""The `position` and the `moves` of a line. A row of a table may add the `players` and the `date` of a record."""


class Source(NamedTuple):
    """A file, as a reader of records is given it."""

    name: str
    content: bytes

    @classmethod
    def read(cls, path: str | Path, most_bytes: int | None = None) -> "Source":
        most_bytes = most_bytes or MAX_BYTES
        try:
            with Path(path).open("rb") as file:
                content = file.read(most_bytes + 1)  # a pipe or a device has no size, and may have no end
        except OSError as error:
            raise InputError(f"cannot read {path}: {error.strerror}") from None
        if len(content) > most_bytes:
            limit = f"{most_bytes // 2**20} MB" if most_bytes >= 2**20 else f"{most_bytes // 2**10} kB"
            raise InputError(f"{path} is over the limit of {limit}")
        return cls(str(path), content)

    def text(self) -> str:
        """The content as text, in which every line ends with a plain newline."""
        try:
            return io.TextIOWrapper(io.BytesIO(self.content), "utf-8-sig").read()
        except UnicodeDecodeError:
            raise InputError(f"{self.name} is not UTF-8 text; save it as UTF-8") from None

    def lines(self) -> list[tuple[int, str]]:
        """The lines that are not blank, numbered from 1."""
        return [(number, line.strip()) for number, line in enumerate(self.text().split("\n"), 1) if line.strip()]

    def json_lines(self) -> Iterator[tuple[int, str]]:
        for number, line in self.lines():
            if re.search(r"[{}\[\]]", line):
                yield number, line
            else:
                self.warn_of_title(number)

    def warn_of_title(self, number: int) -> None:
        warnings.warn(f"{self.name}, line {number}: skipped as a title", stacklevel=3)


def holds_moves(text: str) -> bool:
    """Whether text that could pass for a title is rather a part of a game."""
    return bool(_RUN_OF_CELLS.search(text))


def start_lines(game: Game, source: Source, warns: bool = True) -> Iterator[tuple[int, _Start | InputError]]:
    """Each line is a list of moves, a position, or a position and then moves. Other words after one are ignored.

    The lines before the first of those are titles, unless they look like one that is damaged. The file may also be a
    table with a column of moves.
    """
    lines = source.lines()
    if not isinstance(game, BoardGame):
        for number, line in lines:
            kind = "moves" if line.startswith("[") else "position"
            yield number, {kind: line}
        return
    notation = _Notation(game)
    table = find_table(lines, notation.starts_a_game)
    if table:
        lines = [(number, line) for number, line in lines if number < table.first_line]
    yield from _plain_lines(notation, lines, source.warn_of_title if warns else lambda _: None)
    if table:
        yield from _table_rows(table, source, warns)


def _table_rows(table: MoveTable, source: Source, warns: bool) -> Iterator[tuple[int, _Start | InputError]]:
    for number, row in table.rows(source.text()):
        if isinstance(row, InputError):
            yield number, row
        elif row["moves"] or row.get("position"):
            yield number, _start_of_row(row)
        elif warns:
            warnings.warn(f"{source.name}, line {number}: skipped, since it has no moves", stacklevel=2)


def _start_of_row(row: Row) -> _Start:
    return {
        "position": row.get("position") or None,
        "moves": with_plain_separators(row["moves"].strip("[]")).strip(),
        "players": (row.get("first", ""), row.get("second", "")),
        "date": parse_date(row.get("date", "")),
    }


def _plain_lines(
    notation: "_Notation", lines: list[tuple[int, str]], on_title: Callable[[int], None]
) -> Iterator[tuple[int, _Start | InputError]]:
    is_past_titles = False
    for number, line in lines:
        text = _COMMENT.sub("", with_plain_separators(line)).strip()
        if not text:
            continue
        start = notation.parse(text)
        if start is not None:
            is_past_titles = True
            yield number, start
        elif is_past_titles or notation.looks_damaged(text):
            is_past_titles = True
            yield number, InputError(f"{text!r:.80} is neither {notation.cells} cells and X or O, nor a list of moves")
        else:
            on_title(number)


def with_plain_separators(line: str) -> str:
    """The line with one space in place of each run of the marks that spreadsheets and people put between fields."""
    return _SEPARATORS.sub(" ", line)


class _Notation:
    """What a board game's positions and lists of moves look like. The game itself checks them later."""

    def __init__(self, game: BoardGame) -> None:
        rows, columns = game.board_shape()
        self.cells = rows * columns
        cell = f"[-.xo*{re.escape(game.piece_symbols)}]"
        # The mover may follow the cells without a space, unless that symbol is really one cell too many.
        mover = "(?: [xo*]|[xo*](?! [xo*]( |$)))"
        self._position = re.compile(f"{cell}{{{self.cells}}}{mover}( |$)", re.IGNORECASE)
        # A run of the game's own letters could be a word of a title. Some people put a slash between rows.
        marks = "".join(symbol for symbol in game.piece_symbols if not symbol.isalpha())
        self._part_of_position = re.compile(f"[-./xo{re.escape(marks)}]{{5}}", re.IGNORECASE)

    def parse(self, text: str) -> _Start | None:
        position = self._position.match(text)
        if position:
            rest = text[position.end() :]
            has_moves = _FIRST_MOVE.match(rest) and not _RATED_MOVE.match(rest)
            return {"position": position[0], "moves": rest if has_moves else ()}
        if _FIRST_MOVE.match(text) or _LETTERS_OR_NUMBERS.match(text):
            return {"moves": text}
        return None

    def starts_a_game(self, text: str) -> bool:
        return self.parse(with_plain_separators(text.strip("[]")).strip()) is not None

    def looks_damaged(self, text: str) -> bool:
        return bool(holds_moves(text) or _DAMAGED_MOVES.search(text) or self._part_of_position.search(text))
