"""The French federation's binary database of games."""

import struct
import warnings
from collections.abc import Iterator

from bonspiel.arena import Record, Replay, Source
from bonspiel.arena.records.entries import Entry, entry
from bonspiel.envs.core import InputError

_WTHOR_HEADER, _WTHOR_GAME = struct.Struct("<4xI4xB3x"), struct.Struct("<2xHHBx60s")
_CELL_OF = [f"{chr(ord('a') + square % 10 - 1)}{square // 10}" for square in range(256)]


def read_wthor(source: Source) -> Iterator[Entry]:
    """Players are numbers in the federation's separate list of names."""
    body = source.content[_WTHOR_HEADER.size :]
    count, size = _WTHOR_HEADER.unpack_from(source.content.ljust(_WTHOR_HEADER.size, b"\xff"))
    if size not in (0, 8) or len(body) != count * _WTHOR_GAME.size:
        raise InputError(f"{source.name} is cut short, or is not a WTHOR file of 8x8 games")
    for number, fields in enumerate(_WTHOR_GAME.iter_unpack(body), 1):
        place = f"{source.name}, game {number}"
        yield entry(place, _read_game, place, *fields)


def _read_game(place: str, black: int, white: int, discs: int, squares: bytes) -> Replay:
    moves = [_CELL_OF[square] for square in squares.rstrip(b"\0")]
    played = Record("reversi", players=(f"player {black}", f"player {white}"), moves=moves).replay()
    if played.record.ending != "none" and (found := 32 + played.summary()["margin"] // 2) != discs:
        warnings.warn(f"{place}: Black ends on {found}, but {discs} is stored", stacklevel=2)
    return played
