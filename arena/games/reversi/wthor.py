"""The French federation's binary database of games."""

import struct
import warnings
from collections.abc import Iterator

from bonspiel.arena import Record, Replay, Source
from bonspiel.envs.core import InputError, located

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
