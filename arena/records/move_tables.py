"""Tables with a game in each row and a column of moves, as game sites and spreadsheets export them."""

import csv
import io
import itertools
import re
from collections import Counter
from collections.abc import Callable, Iterator
from typing import NamedTuple

from bonspiel.envs.core import InputError

_DELIMITERS = "\t;,|"
_LINES_SAMPLED = 30
"""A table shows what it is within this many lines that are not blank."""
_LONGEST_SAMPLED_LINE = 20_000
_HEADINGS = {
    "moves": re.compile("(game)?(moves|move(s?list|s?sequence|s?string|history|text)|transcript|kifu)"),
    "position": re.compile("(start(ing)?|initial)?(position|board)"),
    "first": re.compile("(player)?(black|first)(player)?(name)?|player1(name)?"),
    "second": re.compile("(player)?(white|second)(player)?(name)?|player2(name)?"),
    "date": re.compile("(game)?date"),
}
"""What the heading of each column that is read may be, without its capitals, spaces and punctuation."""

Row = dict[str, str]
"""The fields of the columns that are read, under the keys of `_HEADINGS`."""


class MoveTable(NamedTuple):
    delimiter: str
    first_line: int
    """The number of the line that has the heading, or else the first game."""
    heading: list[str]
    columns: dict[str, int]
    width: int

    def rows(self, text: str) -> Iterator[tuple[int, Row | InputError]]:
        """Each row that is neither empty nor a heading, with the number of its line."""
        skipped = self.first_line - 1
        lines = itertools.islice(io.StringIO(text), skipped, None)
        reader = csv.reader(lines, delimiter=self.delimiter, skipinitialspace=True, strict=True)
        while True:
            number = skipped + reader.line_num + 1
            try:
                fields = [field.strip() for field in next(reader)]
            except StopIteration:
                return
            except csv.Error as error:
                yield number, InputError(f"its quotes do not match, or it is too long for a row of a table ({error})")
                continue
            if any(fields) and fields != self.heading:
                yield number, self._row(fields)

    def _row(self, fields: list[str]) -> Row | InputError:
        moves_column = self.columns["moves"]
        if moves_column == self.width - 1:  # the moves themselves may have commas between them
            fields = [*fields[:moves_column], " ".join(fields[moves_column:])] if fields[moves_column:] else fields
        if len(fields) <= moves_column or any(fields[self.width :]):
            return InputError(f"it has {len(fields)} fields, and the table has {self.width} columns")
        return {name: fields[column] for name, column in self.columns.items() if column < len(fields)}


def find_table(lines: list[tuple[int, str]], is_game: Callable[[str], bool]) -> MoveTable | None:
    """`lines` are numbered, and not blank. `is_game` tells whether some text starts as a list of moves does."""
    sample = [(number, line[:_LONGEST_SAMPLED_LINE]) for number, line in lines[:_LINES_SAMPLED]]
    for find in (_table_with_headings, _table_without_headings):
        for delimiter in _DELIMITERS:
            table = find(sample, delimiter, is_game)
            if table:
                return table
    return None


def _fields(line: str, delimiter: str) -> list[str]:
    return [field.strip() for field in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))]


def _table_with_headings(
    sample: list[tuple[int, str]], delimiter: str, is_game: Callable[[str], bool]
) -> MoveTable | None:
    rows = [_fields(line, delimiter) for _, line in sample]
    for place, heading in enumerate(rows):
        names = [re.sub("[^a-z0-9]", "", field.lower()) for field in heading]
        found = {
            key: [column for column, name in enumerate(names) if pattern.fullmatch(name)]
            for key, pattern in _HEADINGS.items()
        }
        # A column that is headed `moves` may only count them.
        later = rows[place + 1 :]
        found["moves"] = [each for each in found["moves"] if any(is_game(" ".join(row[each:][:1])) for row in later)]
        if found["moves"] and len(heading) > 1:
            columns = {key: each[0] for key, each in found.items() if each}
            return MoveTable(delimiter, sample[place][0], heading, columns, len(heading))
        if is_game(sample[place][1]):
            break
    return None


def _table_without_headings(
    sample: list[tuple[int, str]], delimiter: str, is_game: Callable[[str], bool]
) -> MoveTable | None:
    """Most lines must have moves in one and the same column, and nothing else that could be a part of a game."""
    rows = [(number, _fields(line, delimiter)) for number, line in sample if line.strip(delimiter)]
    shapes = {}
    for number, fields in rows:
        columns = [column for column, field in enumerate(fields) if is_game(field)]
        if len(columns) == 1 and columns[0] > 0:
            shapes[number] = columns[0], len(fields)
    for (column, width), count in Counter(shapes.values()).most_common(1):
        if 2 * count >= len(rows):
            return MoveTable(delimiter, min(shapes), [], {"moves": column}, width)
    return None
