"""Piskvork's game records, as Gomocup publishes them."""

import re
import string
from collections.abc import Iterator

from bonspiel.arena import Record, Replay, Source
from bonspiel.arena.records.text import SEPARATORS
from bonspiel.envs.core import InputError, located


def read_psq(source: Source) -> Iterator[Replay]:
    """The file does not state its rule. It is five or more, unless play goes on after such a line."""
    size, moves, notes = 0, list[str](), list[tuple[int, str]]()

    def wrong_move(number: int, line: str) -> InputError:
        place = f"{source.name}, game 1: move {len(moves) + 1} (line {number})"
        return InputError(f"{place} is not x,y,time on this board: {line!r:.60}")

    for number, line in source.lines():
        text = re.sub(f"{SEPARATORS}+", " ", line).strip()
        if not size:
            if header := re.match(r"piskvorky (\d{1,3})x(\d{1,3})\b", text, re.IGNORECASE):
                if header[1] != header[2]:
                    raise InputError(
                        f"{source.name} has a board of {header[1]}x{header[2]}; only square ones are supported"
                    )
                size = int(header[1])
        elif move := re.fullmatch(r"(\d{1,9}) (\d{1,9}) -?\d+", text):
            if notes or not 1 <= int(move[1]) <= min(size, 26):
                raise wrong_move(*(notes[0] if notes else (number, line)))
            moves.append(f"{string.ascii_lowercase[int(move[1]) - 1]}{int(move[2])}")
        elif text:
            notes.append((number, line))
    if not size:
        raise InputError(f"{source.name} has no line such as 'Piskvorky 15x15, 11:11, 0'")
    if notes and re.match(rf"\d+{SEPARATORS}+\d+(?:{SEPARATORS}|$)", notes[0][1]):
        raise wrong_move(*notes[0])
    with located(f"{source.name}, game 1"):
        try:
            replayed = Record(f"gomoku:size={size}", moves=moves).replay()
        except InputError:
            replayed = Record(f"gomoku:size={size},exact=true", moves=moves).replay()
    yield replayed
