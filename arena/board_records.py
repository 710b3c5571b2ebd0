"""Other people's records of board games: WTHOR and its text form for Reversi, and Piskvork's for Gomoku."""

import re
import string
import struct
import warnings
from collections.abc import Iterator

from bonspiel.arena.records import Record, Replay
from bonspiel.arena.text_files import SEPARATORS, Source
from bonspiel.envs.errors import InputError, located

_WTHOR_HEADER, _WTHOR_GAME = struct.Struct("<4xI4xB3x"), struct.Struct("<2xHHBx60s")


def read_wthor(source: Source) -> Iterator[Replay]:
    """Players are numbers in the federation's separate list of names."""
    body = source.content[_WTHOR_HEADER.size :]
    count, size = _WTHOR_HEADER.unpack_from(source.content.ljust(_WTHOR_HEADER.size, b"\xff"))
    if size not in (0, 8) or len(body) != count * _WTHOR_GAME.size:
        raise InputError(f"{source.name} is cut short, or is not a WTHOR file of 8x8 games")
    for number, (black, white, discs, squares) in enumerate(_WTHOR_GAME.iter_unpack(body), 1):
        moves = [f"{chr(ord('a') + square % 10 - 1)}{square // 10}" for square in squares.rstrip(b"\0")]
        with located(f"{source.name}, game {number}"):
            replayed = Record("reversi", players=(f"player {black}", f"player {white}"), moves=moves).replay()
        if replayed.record.ending != "none" and (found := 32 + replayed.summary()["margin"] // 2) != discs:
            warnings.warn(f"{source.name}, game {number}: Black ends on {found}, but {discs} is stored", stacklevel=2)
        yield replayed


def read_pgn(source: Source) -> Iterator[Replay]:
    games: list[tuple[dict[str, str], list[str]]] = []
    for _, line in source.lines():
        if tag := re.fullmatch(r'\[\s*(\w+)\s+"(.*)"\s*\]', line):
            if not games or games[-1][1] or tag[1].lower() in games[-1][0]:
                games.append(({}, []))
            games[-1][0][tag[1].lower()] = tag[2]
        elif games:  # what comes before the first tag is a title
            games[-1][1].append(re.sub(r"(?<!\w)(\d+\.+|\d+-\d+|\*)", " ", line))
    for number, (tags, lines) in enumerate(games, 1):
        with located(f"{source.name}, game {number}"):
            replayed = Record(
                "reversi", players=(tags.get("black", ""), tags.get("white", "")), moves=" ".join(lines)
            ).replay()
        yield replayed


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
