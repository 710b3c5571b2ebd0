"""The French federation's binary database of games."""

import struct
from collections.abc import Iterator

from bonspiel.arena import Record, Replay, Source
from bonspiel.arena.records.entries import Entry, entry, with_result
from bonspiel.arena.records.results import StatedResult
from bonspiel.envs.core import InputError

_WTHOR_HEADER = struct.Struct("<4xI2xHB3x")
"""The number of games, their year, and the size of the board."""
_WTHOR_GAME = struct.Struct("<2xHHBx60s")
"""Black's number, White's number, Black's final discs, and a byte for each move."""
_CELL_OF = [f"{chr(ord('a') + square % 10 - 1)}{square // 10}" for square in range(256)]
"""A move's byte is `10 * row + column`, both counted from 1."""


def read_wthor(source: Source) -> Iterator[Entry]:
    """Players are numbers in the federation's separate list of names."""
    body = source.content[_WTHOR_HEADER.size :]
    count, year, size = _WTHOR_HEADER.unpack_from(source.content.ljust(_WTHOR_HEADER.size, b"\xff"))
    if size not in (0, 8) or len(body) != count * _WTHOR_GAME.size:
        raise InputError(f"{source.name} is cut short, or is not a WTHOR file of 8x8 games")
    for number, fields in enumerate(_WTHOR_GAME.iter_unpack(body), 1):
        place = f"{source.name}, game {number}"
        yield entry(place, _read_game, place, year, *fields)


def _read_game(place: str, year: int, black: int, white: int, discs: int, squares: bytes) -> Replay:
    moves = [_CELL_OF[square] for square in squares.rstrip(b"\0")]
    players = f"player {black}", f"player {white}"
    played = Record("reversi", players=players, moves=moves, date=str(year) if year else None).replay()
    return with_result(played, StatedResult.of_lead(2 * discs - 64), place)
