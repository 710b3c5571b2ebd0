"""Files of GGF games."""

import re
from collections.abc import Iterable, Iterator

from bonspiel.arena import Record, Replay, Source
from bonspiel.arena.records.dates import dotted_date, parse_date
from bonspiel.arena.records.entries import (
    Entry,
    check_movers,
    games_without_a_start,
    numbered_entries,
    warn_of_unread_result,
    with_result,
)
from bonspiel.arena.records.results import Reason, StatedResult
from bonspiel.envs.core import InputError, sign_of
from bonspiel.envs.reversi import ggf
from bonspiel.envs.reversi.rules import Reversi

_PLACE = "Bonspiel"
"""GGF has no word for a forfeit, so one is a resignation in a game that was played here."""
_START_END_OR_VALUE = re.compile(r"(?P<start>\(\s{0,8};)|(?P<end>;\s{0,8}\))|\[[^\[\]]*\]")
_RESULT = re.compile(r"([+-]?[0-9]{1,6}(?:\.[0-9]{0,9})?)(?::([rts]))?")
_REASONS: dict[str, Reason] = {"r": "resignation", "t": "time", "s": "agreement"}
_OPENING = re.compile(r"opening plies ([0-9]{1,4})")
"""It goes in a comment, since NBoard refuses a tag that it does not know."""


def read_ggf(source: Source) -> Iterator[Entry]:
    return numbered_entries(source.name, _games_in(source.text()), replay_ggf)


def _games_in(text: str) -> Iterator[str | InputError]:
    start = 0
    is_in_game = False
    for found in _START_END_OR_VALUE.finditer(text):
        if found.lastgroup == "start":
            yield from _games_of_part(text[start : found.start()], is_in_game)
            start = found.start()
            is_in_game = True
        elif found.lastgroup == "end":
            yield from _games_of_part(text[start : found.end()], is_in_game)
            start = found.end()
            is_in_game = False
    yield from _games_of_part(text[start:], is_in_game)


def _games_of_part(part: str, is_in_game: bool) -> Iterable[str | InputError]:
    return [part] if is_in_game else games_without_a_start(part, follows_whole_game=True)


def replay_ggf(text: str, place: str | None = None) -> Replay:
    """`place` names the game in warnings about its result. Without one there are none."""
    if not re.search(r"\]\s{0,8};\s{0,8}\)", text):
        raise InputError("it is cut short: a GGF game ends with ;)")
    spec, position, moves, movers, tags = ggf.parse_ggf(text)
    players = tags.get("PB", ""), tags.get("PW", "")
    marked = _OPENING.fullmatch(tags.get("CO", ""))
    opening = int(marked[1]) if marked else 0
    date = parse_date(tags.get("DT", ""))
    played = Record(spec, Reversi.version, players, position, moves, opening=opening, date=date).replay()
    check_movers(played, moves, movers)
    has_komi = "KM" in tags  # the result then differs from the board by design
    return with_result(played, _parse_result(played, tags, place), None if has_komi else place)


def _parse_result(played: Replay, tags: dict[str, str], place: str | None) -> StatedResult | None:
    text = tags.get("RE", "")
    found = _RESULT.fullmatch(text.strip().lower())
    if not found:
        warn_of_unread_result(text, place)
        return None
    reason = _REASONS.get(found[2])
    if reason == "resignation" and tags.get("PC") == _PLACE:
        reason = "forfeit"
    return result_of_lead(played, float(found[1]), reason)


def format_ggf(played: Replay) -> str:
    game = played.game
    record = played.record
    assert isinstance(game, Reversi)
    result = played.best_known_result()
    tags = {}
    if result is None or result.reason != "resignation":
        tags["PC"] = _PLACE
    if record.date:
        tags["DT"] = dotted_date(record.date)
    tags |= dict(PB=record.players[0], PW=record.players[1], RE=_format_result(played, result))
    if record.opening:
        tags["CO"] = f"opening plies {record.opening}"
    return ggf.format_ggf(game, played.states[0], played.actions.tolist(), tags) + "\n"


def _format_result(played: Replay, result: StatedResult | None) -> str:
    if result is None:
        return "?"
    flags: dict[Reason | None, str] = {reason: f":{letter}" for letter, reason in _REASONS.items()}
    flags["forfeit"] = ":r"
    return f"{lead_of_result(played, result):+.3f}{flags.get(result.reason, '')}"


def lead_of_result(played: Replay, result: StatedResult) -> float:
    """Black's lead. A win without a margin, such as one by forfeit, takes every disc."""
    if result.winner is None:
        return 0
    margin = result.margin or _cells(played)
    return margin * sign_of(result.winner)


def result_of_lead(played: Replay, lead: float, reason: Reason | None) -> StatedResult:
    """The reverse of `lead_of_result`."""
    result = StatedResult.of_lead(lead, reason)
    return StatedResult(result.winner, reason) if reason and result.margin == _cells(played) else result


def _cells(played: Replay) -> int:
    assert isinstance(played.game, Reversi)
    return played.game.size**2
