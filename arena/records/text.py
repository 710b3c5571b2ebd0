"""Files that users bring, and those with a position or an opening on each line, as people save and type them."""

import io
import re
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from bonspiel.envs.core import BoardGame, Game, InputError

MAX_BYTES = 256 * 2**20
SEPARATORS = r"""[\s,;|"']"""
_COMMENT = re.compile("(^| )[#%].*")
_FIRST_MOVE = re.compile(r"([0-9]+\.+ ?)?([a-z][0-9]|pass\b)", re.IGNORECASE)
_LETTERS_OR_OFFSETS = re.compile(r"[a-z]($| [a-z]\b)|([+-]?[0-9]{1,2}( |$)){2,}$", re.IGNORECASE)
_CELL = "[a-z][0-9]{1,2}"
_RUN_OF_CELLS = re.compile(rf"({_CELL}){{3}}|\b{_CELL}\s+{_CELL}\b", re.IGNORECASE)
_DAMAGED_ENTRY = re.compile(
    rf"""
    [-./\\xo]{{5}}  # part of a position
    | \b{_CELL}[a-z :-]  # a move, with more after it
    | ^[a-z]?[^a-z]{{1,4}}({_CELL})+$  # a short game that has lost a part of its first move
    | ([ ][+-]?[0-9]{{1,2}}){{3}}$  # offsets from the centre
    """,
    re.IGNORECASE | re.VERBOSE,
)
_RATED_MOVE = re.compile(r"\w+ ?: ?[+-]?[0-9]")
"""In an `.obf` file a position is followed by its moves' scores."""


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
        """With plain line ends."""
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


def start_lines(game: Game, source: Source, warns: bool = True) -> Iterator[tuple[int, dict[str, Any] | InputError]]:
    """Each line is a list of moves, a position, or a position and then moves. Other words after one are ignored."""
    if not isinstance(game, BoardGame):
        yield from ((number, {"moves" if line[0] == "[" else "position": line}) for number, line in source.lines())
        return
    cells, found_any = game.board_shape()[0] * game.board_shape()[1], False
    position = re.compile(rf"[-./\\xonesw*]{{{cells}}}(?: [xo*]|[xo*](?! [xo*]( |$)))( |$)", re.IGNORECASE)
    for number, line in source.lines():
        if not (text := _COMMENT.sub("", re.sub(f"{SEPARATORS}+", " ", line)).strip()):
            continue
        if found := position.match(text):
            rest = text[found.end() :]
            has_moves = _FIRST_MOVE.match(rest) and not _RATED_MOVE.match(rest)
            yield number, {"position": found[0], "moves": rest if has_moves else ()}
        elif _FIRST_MOVE.match(text) or _LETTERS_OR_OFFSETS.match(text):
            yield number, {"moves": text}
        elif found_any or holds_moves(text) or _DAMAGED_ENTRY.search(text):
            yield number, InputError(f"{text!r:.80} is neither {cells} cells and X or O, nor a list of moves")
        else:
            if warns:
                source.warn_of_title(number)
            continue
        found_any = True
