"""Piskvork's game records, as Gomocup publishes them."""

import contextlib
import re
import string
from collections.abc import Iterator

from bonspiel.arena import Record, Replay, Source
from bonspiel.arena.records.entries import Entry, entry, forfeited, replay_to_a_foul
from bonspiel.arena.records.text import SEPARATORS
from bonspiel.envs.core import EMPTY, ENDING, InputError, game_spec, make_game
from bonspiel.envs.gomoku.rules import Gomoku

_HEADER = re.compile(r"piskvorky (\d{1,3})x(\d{1,3})\b(?: \d+:\d+ (\d))?", re.IGNORECASE)
_MOVE, _STATUS = re.compile(r"(\d{1,9}) (\d{1,9})( -?\d+)?"), re.compile(r"-?\d+")


def read_psq(source: Source, given: Gomoku) -> Iterator[Entry]:
    yield entry(f"{source.name}, game 1", _read_game, source.lines(), given)


def rule_named(text: str) -> dict[str, bool] | None:
    """The options of the rule that a tournament's name, or a record's note of its rules, mentions."""
    found = re.search(r"\b(renju|rif|standard|freestyle)(?![a-z])", text.lower())
    return dict(exact=found[1] == "standard", renju=found[1] in ("renju", "rif")) if found else None


def _read_game(lines: list[tuple[int, str]], given: Gomoku) -> Replay:
    """After the moves come two names, a status, and in newer files the result and the tournament."""
    rows = ((number, line, re.sub(f"{SEPARATORS}+", " ", line).strip()) for number, line in lines)
    if not (header := next(filter(None, (_HEADER.match(text) for _, _, text in rows)), None)):
        raise InputError("it has no line such as 'Piskvorky 15x15, 11:11, 0'")
    if header[1] != header[2]:
        raise InputError(f"it has a board of {header[1]}x{header[2]}; only square ones are supported")
    size, moves, notes = int(header[1]), list[str](), list[tuple[int, str, str]]()

    def wrong_move(number: int, line: str, _: str) -> InputError:
        return InputError(f"move {len(moves) + 1} (line {number}) is not x,y or x,y,time on this board: {line!r:.60}")

    for number, line, text in rows:
        is_result = notes and _STATUS.fullmatch(notes[-1][2]) and number == lines[-1][0] and text.count(" ") == 1
        if (move := _MOVE.fullmatch(text)) and not is_result:
            if notes or not 1 <= int(move[1]) <= min(size, 26):
                raise wrong_move(*(notes[0] if notes else (number, line, text)))
            moves.append(f"{string.ascii_lowercase[int(move[1]) - 1]}{int(move[2])}")
        elif text:
            notes.append((number, line, text))
    if notes and re.match(r"\d+ \d+( |$)", notes[0][2]):
        raise wrong_move(*notes[0])

    names = [line for _, line, text in notes[:2] if not re.match(r"-?\d+( |$)", text)]
    first, second = (names[::-1] if header[3] == "1" else names) if len(names) == 2 else ("", "")
    stated = rule_named(notes[-1][2]) if len(notes) > len(names) else None
    if stated is None and (given.exact or given.renju):
        stated = dict(exact=given.exact, renju=given.renju)

    def replayed(**rule: bool) -> Replay:
        record = Record(game_spec(make_game("gomoku", size=size, **rule)), Gomoku.version, (first, second), moves=moves)
        return replay_to_a_foul(record, is_foul=lambda *_: True)

    if stated:
        played, has_winner = replayed(**stated), bool(notes and re.match("[12] ", notes[-1][2]))
        return forfeited(played) if has_winner and _has_forbidden_cell(played) else played
    with contextlib.suppress(InputError):  # five or more wins, unless play goes on after such a line
        return replayed()
    return replayed(exact=True)


def _has_forbidden_cell(played: Replay) -> bool:
    """Gomocup's judge ends a game at a forbidden move, and does not write that move down."""
    games, state = played.games, played.states[-1]
    assert isinstance(played.game, Gomoku)
    return not state[ENDING] and games.masks(games.rows).sum() < played.game.cells(state).count(EMPTY)
