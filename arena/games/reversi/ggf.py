"""Files of GGF games."""

import re
from collections.abc import Iterator

from bonspiel.arena import Record, Replay, Source
from bonspiel.arena.records.entries import Entry, check_movers, entry, forfeited
from bonspiel.envs.core import ENDING, InputError, sign_of
from bonspiel.envs.reversi import ggf
from bonspiel.envs.reversi.rules import Reversi

_PLACE = "Bonspiel"
"""GGF has no word for a forfeit, so one is a resignation in a game that was played here."""
_START_OR_VALUE = re.compile(r"(\(\s{0,8};)|\[[^\[\]]*+\]")


def read_ggf(source: Source) -> Iterator[Entry]:
    text = source.text()
    starts = [found.start() for found in _START_OR_VALUE.finditer(text) if found[1]]
    for number, (start, end) in enumerate(zip(starts, [*starts[1:], len(text)], strict=False), 1):
        yield entry(f"{source.name}, game {number}", replay_ggf, text[start:end])


def replay_ggf(text: str) -> Replay:
    if not re.search(r"\]\s{0,8};\s{0,8}\)", text):
        raise InputError("it is cut short: a GGF game ends with ;)")
    spec, position, moves, movers, tags = ggf.parse_ggf(text)
    played = Record(spec, Reversi.version, (tags.get("PB", ""), tags.get("PW", "")), position, moves).replay()
    check_movers(played, moves, movers)
    is_forfeit = tags.get("PC") == _PLACE and tags.get("RE", "").endswith(":r") and not played.states[-1, ENDING]
    return forfeited(played) if is_forfeit else played


def format_ggf(played: Replay) -> str:
    game, record = played.game, played.record
    assert isinstance(game, Reversi)
    result = "?" if record.ending == "none" else f"{stated_margin(played):+.3f}{':r' * (record.ending == 'forfeit')}"
    tags = dict(PC=_PLACE, PB=record.players[0], PW=record.players[1], RE=result)
    return ggf.format_ggf(game, played.states[0], played.actions.tolist(), tags) + "\n"


def stated_margin(played: Replay) -> int:
    """Black's, in a game that is over. A forfeit loses every disc."""
    game, winner = played.game, played.record.winner
    assert isinstance(game, Reversi)
    return 0 if winner is None else game.black_margin(played.states[-1]) or game.size**2 * sign_of(winner)
