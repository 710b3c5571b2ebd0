"""Logistello's books. A line is a game, with a sign before each move and then Black's lead: `+d3-c3+c4: -04 10`."""

import re
from collections.abc import Iterator

from bonspiel.arena import Record, Replay, Source
from bonspiel.arena.records.entries import Entry, check_movers, entry, with_result
from bonspiel.arena.records.results import StatedResult
from bonspiel.arena.records.text import with_plain_separators
from bonspiel.envs.core import InputError

FIRST_MOVES = ("+c4", "+d3", "+e6", "+f5")
_SIGNS = "+-"
"""Black's, and White's."""
_MOVE = re.compile(r"([+-])([a-z][0-9])", re.IGNORECASE)
_GAME = re.compile(r"(?P<moves>[-+a-z0-9 ]*)(?:: ?(?P<lead>[+-]?[0-9]{1,2})(?: [0-9]+)?)?", re.IGNORECASE)


def read_logistello(source: Source) -> Iterator[Entry]:
    count = 0
    for number, line in source.lines():
        text = with_plain_separators(line).strip()
        if text and (count or _MOVE.search(text)):
            count += 1
            place = f"{source.name}, game {count} (line {number})"
            yield entry(place, _read_game, text, place)
        elif text:
            source.warn_of_title(number)


def _read_game(text: str, place: str) -> Replay:
    found = _GAME.fullmatch(text)
    if not found or _MOVE.sub("", found["moves"]).strip():
        raise InputError(f"{text!r:.80} is not moves with signs and then a score, as in +d3-c3+c4: -04 10")
    signed_moves = _MOVE.findall(found["moves"])
    moves = [move for _, move in signed_moves]
    played = Record("reversi", moves=moves).replay()
    check_movers(played, moves, [_SIGNS.index(sign) for sign, _ in signed_moves])
    return with_result(played, StatedResult.of_lead(int(found["lead"])) if found["lead"] else None, place)
