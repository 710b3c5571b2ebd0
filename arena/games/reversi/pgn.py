"""Reversi's PGN, as WTHOR's text form and Edax have it."""

import re
import textwrap
from collections.abc import Iterator

from bonspiel.arena import Record, Replay, Source
from bonspiel.arena.games.reversi.ggf import lead_of_result, result_of_lead
from bonspiel.arena.records.dates import dotted_date, parse_date
from bonspiel.arena.records.entries import Entry, entry, replay_transcript, warn_of_unread_result, with_result
from bonspiel.arena.records.results import Reason, StatedResult
from bonspiel.arena.records.text import holds_moves
from bonspiel.envs.core import EMPTY, MOVER, Array, InputError, game_spec
from bonspiel.envs.reversi.rules import Reversi

_LONGEST_VALUE = 500
"""The most characters that are written in a tag's value, and the most escapes that are read in one."""
_LINE_WIDTH = 79
# Not every program escapes the quotes in a name, so only a quote before the closing bracket ends a value.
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
"""A result as a count of discs, such as `34-30`."""
_Tags = list[tuple[str, str]]


def read_pgn(source: Source) -> Iterator[Entry]:
    for number, (tags, moves) in enumerate(_games_in(source.text()), 1):
        place = f"{source.name}, game {number}"
        yield entry(place, _read_game, place, dict(tags), moves)


def _games_in(text: str) -> Iterator[tuple[_Tags, str]]:
    """A game starts at a tag that follows moves. What comes before the first tag is a title, unless it has moves."""
    tags: _Tags = []
    pieces = []  # the text since the last tag, without its comments
    start = 0
    for found in _TAG_OR_COMMENT.finditer(text):
        pieces.append(text[start : found.start()])
        start = found.end()
        name, value = found.groups()
        if not name:  # it is a comment
            continue
        moves = " ".join(pieces).strip()
        if moves and (tags or holds_moves(moves)):
            yield from _split_games(tags, moves)
            tags = []
        tags.append((name.lower(), value))
        pieces.clear()
    pieces.append(text[start:])
    moves = " ".join(pieces).strip()
    if moves or tags:
        yield from _split_games(tags, moves)


def _split_games(tags: _Tags, moves: str) -> Iterator[tuple[_Tags, str]]:
    """One tag may be repeated within a game. Where both players' names are too, games without moves came first."""
    names = [name for name, _ in tags]
    start = 0
    has_several_games = names and names.count(names[0]) == names.count("black") == names.count("white") > 1
    if has_several_games:
        for place in range(1, len(names)):
            if names[place] == names[0]:
                yield tags[start:place], ""
                start = place
    yield tags[start:], moves


def _read_game(place: str, tags: dict[str, str], moves: str) -> Replay:
    spec, position = _parse_fen(tags["fen"]) if tags.get("fen") else ("reversi", None)
    players = _unescaped(tags.get("black", "")), _unescaped(tags.get("white", ""))
    opening = tags.get("openingplies", "0")
    if not re.fullmatch("[0-9]{1,4}", opening):
        raise InputError(f"its OpeningPlies is a number of moves, not {opening!r:.40}")
    date = parse_date(_unescaped(tags.get("date", "")))
    moves = _main_line(moves)
    record = Record(spec, Reversi.version, players, position, moves, opening=int(opening), date=date)
    played = replay_transcript(record)
    return with_result(played, _parse_result(played, tags, moves, place), place)


def _parse_result(played: Replay, tags: dict[str, str], moves: str, place: str) -> StatedResult | None:
    """Read the result from its tag, or else from the end of the moves."""
    resignation = played.record.result
    reason = resignation.reason if resignation else _parse_termination(tags.get("termination", ""))
    tagged = tags.get("result", "").strip()
    for score in (tagged, *moves.split()[-1:]):
        if score in _WINNERS:
            return StatedResult(_WINNERS[score], reason)
        discs = _DISCS.fullmatch(score)
        if discs and score != "0-0":
            black, white = map(int, discs.groups())
            return result_of_lead(played, black - white, reason)
    warn_of_unread_result(tagged, place)
    return None


def _parse_termination(text: str) -> Reason | None:
    """Sites write sentences here, such as `Ann won on time`."""
    found = re.search(r"\b(infraction|time|resign|agree)", text.lower())
    if not found:
        return None
    return next(reason for reason, name in _TERMINATIONS.items() if found[1] in name)


def _unescaped(value: str) -> str:
    return re.sub(r'\\(["\\])', r"\1", value) if "\\" in value else value


def _main_line(moves: str) -> str:
    """The moves without variations, and without marks such as `!?` and `$1`."""
    if not any(mark in moves for mark in "()$!?"):
        return moves
    depth = 0
    kept = []
    for part in re.split(r"([()])|\$[0-9]+|[!?]", moves):
        if part == "(":
            depth += 1
        elif part == ")":
            depth -= 1
        elif part and not depth:
            kept.append(part)
        if depth < 0:
            break
    if depth:
        raise InputError("the brackets of its variations do not match")
    return " ".join(kept)


def _parse_fen(fen: str) -> tuple[str, str]:
    """Rows run from the last to the first, with `p` for Black, `P` for White and digits for empty cells."""
    board, side = [*fen.split(), "", ""][:2]
    rows = [_with_empty_cells(row) for row in reversed(board.split("/"))]
    size = len(rows)
    is_square = all(re.fullmatch(f"[-pP]{{{size}}}", row) for row in rows)
    if side.lower() not in ("b", "w") or not is_square:
        raise InputError(f"its FEN is not a square of p, P and digits, and then b or w: {fen!r:.90}")
    cells = "".join(rows).replace("p", "X").replace("P", "O")
    mover = "X" if side.lower() == "b" else "O"
    return f"reversi:size={size}", f"{cells} {mover}"


def _with_empty_cells(row: str) -> str:
    return re.sub("[1-8]", lambda digit: EMPTY * int(digit[0]), row)


def _format_fen(game: Reversi, state: Array) -> str:
    cells = game.cells(state).replace("X", "p").replace("O", "P")
    rows = [cells[first : first + game.size] for first in range(0, len(cells), game.size)]
    board = re.sub(f"{EMPTY}+", lambda run: str(len(run[0])), "/".join(reversed(rows)))
    side = "bw"[state[MOVER]]
    return f"{board} {side} - - 0 1"


def format_pgn(played: Replay) -> str:
    tags = _tags_of(played)
    lines = [f'[{name} "{_escaped(value)}"]' for name, value in tags.items()]
    words = [*_numbered_moves(played.record.moves), tags["Result"]]
    moves = textwrap.fill(" ".join(words), _LINE_WIDTH)
    return "\n".join([*lines, "", moves, "", ""])


def _tags_of(played: Replay) -> dict[str, str]:
    game = played.game
    assert isinstance(game, Reversi)
    record = played.record
    result = played.best_known_result()
    tags = {"Event": "?"}
    if record.date:
        tags["Date"] = dotted_date(record.date, unknown_part="??")
    tags["Black"], tags["White"] = record.players
    tags["Result"] = _score(played, result)
    if record.position is not None or game_spec(game) != "reversi":
        tags["SetUp"] = "1"
        tags["FEN"] = _format_fen(game, played.states[0])
    if result and result.reason:
        tags["Termination"] = _TERMINATIONS[result.reason]
    if record.opening:
        tags["OpeningPlies"] = str(record.opening)
    return tags


def _numbered_moves(moves: list[str]) -> list[str]:
    """Passes are left out, except for a last one, which a reader could not infer from a later move."""
    written = [move.upper() for move in moves if move != "pass"]
    if moves[-1:] == ["pass"]:
        written.append("pass")
    return [f"{ply // 2 + 1}. {move}" if ply % 2 == 0 else move for ply, move in enumerate(written)]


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
