"""Reversi's PGN, as WTHOR's text form and Edax have it."""

import re
import textwrap
from collections.abc import Iterator

from bonspiel.arena import Record, Replay, Source
from bonspiel.arena.games.reversi.ggf import lead_of_result, result_of_lead
from bonspiel.arena.records.dates import dotted_date, parse_date
from bonspiel.arena.records.entries import Entry, entry, warn_of_unread_result, with_result
from bonspiel.arena.records.results import Reason, StatedResult
from bonspiel.arena.records.text import holds_moves
from bonspiel.envs.core import EMPTY, MOVER, InputError, game_spec
from bonspiel.envs.reversi.rules import Reversi

_LONGEST_VALUE = 500
# Not every program escapes the quotes in a name.
_PLAIN = r'[^"\\\n]*'
_VALUE = rf'{_PLAIN}(?:(?:\\.|"(?!\s{{0,8}}\])){_PLAIN}){{0,{_LONGEST_VALUE}}}'
_TAG_OR_COMMENT = re.compile(rf'\[\s*(\w+)\s+"({_VALUE})"\s*\]|\{{[^{{}}]*\}}|;.*')
_TERMINATIONS: dict[Reason, str] = {
    "forfeit": "rules infraction",
    "time": "time forfeit",
    "resignation": "resignation",
    "agreement": "agreement",
}
_WINNERS = {"1-0": 0, "0-1": 1, "1/2-1/2": None}
"""Black comes first, as in a count of discs."""
_DISCS = re.compile(r"\(?([0-9]{1,3}) ?[-:] ?([0-9]{1,3})\)?")
_Tags = list[tuple[str, str]]


def read_pgn(source: Source) -> Iterator[Entry]:
    for number, (tags, moves) in enumerate(_games_in(source.text()), 1):
        place = f"{source.name}, game {number}"
        yield entry(place, _read_game, place, dict(tags), moves)


def _games_in(text: str) -> Iterator[tuple[_Tags, str]]:
    """A game starts at a tag that follows moves. What comes before the first tag is a title, unless it has moves."""
    tags, moves, start = _Tags(), list[str](), 0
    for found in _TAG_OR_COMMENT.finditer(text):
        moves.append(text[start : found.start()])
        start = found.end()
        if found[1]:
            listed = " ".join(moves).strip()
            if listed and (tags or holds_moves(listed)):
                yield from _apart(tags, listed)
                tags = []
            tags.append((found[1].lower(), found[2]))
            moves.clear()
    if (listed := " ".join([*moves, text[start:]]).strip()) or tags:
        yield from _apart(tags, listed)


def _apart(tags: _Tags, moves: str) -> Iterator[tuple[_Tags, str]]:
    """One tag may be repeated within a game. Where both players' names are too, games without moves came first."""
    names, start = [name for name, _ in tags], 0
    if names and names.count(names[0]) == names.count("black") == names.count("white") > 1:
        for place, name in enumerate(names):
            if place and name == names[0]:
                yield tags[start:place], ""
                start = place
    yield tags[start:], moves


def _read_game(place: str, tags: dict[str, str], moves: str) -> Replay:
    spec, position = _parse_fen(tags["fen"]) if tags.get("fen") else ("reversi", None)
    players = _unescaped(tags.get("black", "")), _unescaped(tags.get("white", ""))
    if not re.fullmatch("[0-9]{1,4}", opening := tags.get("openingplies", "0")):
        raise InputError(f"its OpeningPlies is a number of moves, not {opening!r:.40}")
    date = parse_date(_unescaped(tags.get("date", "")))
    moves = _main_line(moves)
    played = Record(spec, Reversi.version, players, position, moves, opening=int(opening), date=date).replay()
    return with_result(played, _parse_result(played, tags, moves, place), place)


def _parse_result(played: Replay, tags: dict[str, str], moves: str, place: str) -> StatedResult | None:
    """From its tag, or else from the end of the moves."""
    reason = _parse_termination(tags.get("termination", ""))
    tagged = tags.get("result", "").strip()
    for score in (tagged, *moves.split()[-1:]):
        if score in _WINNERS:
            return StatedResult(_WINNERS[score], reason)
        if (discs := _DISCS.fullmatch(score)) and score != "0-0":
            return result_of_lead(played, int(discs[1]) - int(discs[2]), reason)
    warn_of_unread_result(tagged, place)
    return None


def _parse_termination(text: str) -> Reason | None:
    """Sites write sentences here, such as `Ann won on time`."""
    found = re.search(r"\b(infraction|time|resign|agree)", text.lower())
    return next((reason for reason, name in _TERMINATIONS.items() if found and found[1] in name), None)


def _unescaped(value: str) -> str:
    return re.sub(r'\\(["\\])', r"\1", value) if "\\" in value else value


def _main_line(moves: str) -> str:
    """Without variations, and without marks such as `!?` and `$1`."""
    if not any(mark in moves for mark in "()$!?"):
        return moves
    depth, kept = 0, []
    for part in re.split(r"([()])|\$[0-9]+|[!?]", moves):
        depth += (part == "(") - (part == ")")
        if depth < 0:
            break
        if part and part != ")" and not depth:
            kept.append(part)
    if depth:
        raise InputError("the brackets of its variations do not match")
    return " ".join(kept)


def _parse_fen(fen: str) -> tuple[str, str]:
    """Rows run from the last to the first, with `p` for Black, `P` for White and digits for empty cells."""
    board, side, *_ = *fen.split(), "", ""
    rows = [re.sub("[1-8]", lambda digit: EMPTY * int(digit[0]), row) for row in board.split("/")[::-1]]
    if side.lower() not in ("b", "w") or not all(re.fullmatch(f"[-pP]{{{len(rows)}}}", row) for row in rows):
        raise InputError(f"its FEN is not a square of p, P and digits, and then b or w: {fen!r:.90}")
    cells = "".join(rows).replace("p", "X").replace("P", "O")
    return f"reversi:size={len(rows)}", f"{cells} {'X' if side.lower() == 'b' else 'O'}"


def format_pgn(played: Replay) -> str:
    game, record, start = played.game, played.record, played.states[0]
    assert isinstance(game, Reversi)
    result = played.best_known_result()
    tags = dict(Event="?")
    if record.date:
        tags["Date"] = dotted_date(record.date, unknown_part="??")
    tags |= dict(Black=record.players[0], White=record.players[1], Result=_score(played, result))
    if record.position is not None or game_spec(game) != "reversi":
        cells = game.cells(start).replace("X", "p").replace("O", "P")
        board = "/".join(cells[at : at + game.size] for at in range(0, len(cells), game.size)[::-1])
        board = re.sub(f"{EMPTY}+", lambda run: str(len(run[0])), board)
        tags |= dict(SetUp="1", FEN=f"{board} {'bw'[start[MOVER]]} - - 0 1")
    if result and result.reason:
        tags["Termination"] = _TERMINATIONS[result.reason]
    if record.opening:
        tags["OpeningPlies"] = str(record.opening)
    moves = [move.upper() for move in record.moves if move != "pass"] + ["pass"] * (record.moves[-1:] == ["pass"])
    numbered = (f"{ply // 2 + 1}. {move}" if ply % 2 == 0 else move for ply, move in enumerate(moves))
    lines = [f'[{name} "{_escaped(value)}"]' for name, value in tags.items()]
    return "\n".join([*lines, "", textwrap.fill(" ".join([*numbered, tags["Result"]]), 79), "", ""])


def _escaped(value: str) -> str:
    return re.sub(r'(["\\])', r"\\\1", " ".join(value.split())[:_LONGEST_VALUE])


def _score(played: Replay, result: StatedResult | None) -> str:
    """Black's discs and White's, with the empty cells going to the winner. Without a count it says only who won."""
    if result is None:
        return "*"
    if result.winner is None and played.record.ending == "none":
        return "1/2-1/2"
    assert isinstance(played.game, Reversi)
    cells = played.game.size**2
    lead = lead_of_result(played, result)
    is_win_without_count = result.winner is not None and result.margin is None and result.reason is None
    if is_win_without_count or lead != int(lead) or abs(lead) > cells:
        return "1-0" if result.winner == 0 else "0-1"
    black = int(cells + lead) // 2
    return f"{black}-{black - int(lead)}"
