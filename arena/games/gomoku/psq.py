"""Piskvork's two kinds of game record, as Gomocup publishes them: `.psq`, and the older `.rec`."""

import re
import string
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from bonspiel.arena import Record, Replay, Source
from bonspiel.arena.games.gomoku.rule_names import rule_named
from bonspiel.arena.records.entries import Entry, entry, forfeited, replay_to_a_foul, with_result
from bonspiel.arena.records.results import StatedResult
from bonspiel.arena.records.text import with_plain_separators
from bonspiel.envs.core import EMPTY, ENDING, MOVER, InputError, game_spec, make_game
from bonspiel.envs.gomoku.rules import Gomoku

# These match a line once its commas have become spaces.
_HEADER = re.compile(r"piskvorky (?P<width>\d{1,3})x(?P<height>\d{1,3})\b(?: \d+:\d+ (?P<swapped>\d))?", re.IGNORECASE)
_MOVE = re.compile(r"(?P<x>\d{1,9}) (?P<y>\d{1,9})(?P<time> -?\d{1,18})?")
_START_OF_MOVE = re.compile(r"\d+ \d+( |$)")
_STATUS = re.compile(r"-?\d+")
_START_OF_NUMBERS = re.compile(r"-?\d+( |$)")

_REC_SIZE = 20
_NAME_OF_A_RETURN_GAME = re.compile(r"\d{4}.{4}\d[02468]\.rec", re.IGNORECASE)
"""The first tournaments numbered each pair's games, and the engine that is named second began the even ones."""
_UNNAMED_RULES = ("freestyle", "standard", "caro", "freestyle caro")
"""Where no rule is named, it is the first of these under which play does not go on after a win."""
_LONGEST_RENJU = 200
"""Gomocup's judge calls a game of renju drawn after so many moves."""


class _Line(NamedTuple):
    number: int
    original: str
    text: str
    """The line with a space for each separator."""


class _Body(NamedTuple):
    moves: list[str]
    times: list[int]
    notes: list[_Line]
    """What follows the moves: in a `.psq` two names, a status, and in newer files the result and the tournament."""


def read_psq(source: Source, given: Gomoku) -> Iterator[Entry]:
    yield entry(f"{source.name}, game 1", _read_psq_game, _lines_of(source), given)


def read_rec(source: Source, given: Gomoku) -> Iterator[Entry]:
    is_return_game = bool(_NAME_OF_A_RETURN_GAME.fullmatch(Path(source.name).name))
    yield entry(f"{source.name}, game 1", _read_rec_game, _lines_of(source), given, is_return_game)


def _lines_of(source: Source) -> list[_Line]:
    return [_Line(number, line, with_plain_separators(line).strip()) for number, line in source.lines()]


def _read_rec_game(lines: list[_Line], given: Gomoku, is_return_game: bool) -> Replay:
    """The two names come first, and cells count from 0."""
    first_move = next((place for place, line in enumerate(lines) if _START_OF_MOVE.match(line.text)), None)
    if first_move is None:
        raise InputError("it has no move such as 10,10,250")
    names = [line.original for line in lines[:first_move] if line.text][-2:]
    first, second = names if len(names) == 2 else ("", "")
    body = _read_body(lines[first_move:], _REC_SIZE, first_cell=0)
    return _replay(body, (second, first) if is_return_game else (first, second), _REC_SIZE, _given_rule(given))


def _read_psq_game(lines: list[_Line], given: Gomoku) -> Replay:
    header, later_lines = _find_header(lines)
    if header["width"] != header["height"]:
        raise InputError(f"it has a board of {header['width']}x{header['height']}; only square ones are supported")
    size = int(header["width"])
    body = _read_body(later_lines, size, first_cell=1)

    names = [note.original for note in body.notes[:2] if not _START_OF_NUMBERS.match(note.text)]
    first, second = names if len(names) == 2 else ("", "")
    players = (second, first) if header["swapped"] == "1" else (first, second)
    last_note = body.notes[-1].text if body.notes else ""
    rule = rule_named(last_note) if len(body.notes) > len(names) else None
    return _with_verdict(_replay(body, players, size, rule or _given_rule(given)), last_note)


def _given_rule(given: Gomoku) -> dict[str, bool] | None:
    rule = dict(exact=given.exact, renju=given.renju, caro=given.caro)
    return rule if any(rule.values()) else None


def _find_header(lines: list[_Line]) -> tuple[re.Match[str], list[_Line]]:
    """The header, and the lines after it."""
    for place, line in enumerate(lines):
        header = _HEADER.match(line.text)
        if header:
            return header, lines[place + 1 :]
    raise InputError("it has no line such as 'Piskvorky 15x15, 11:11, 0'")


def _read_body(lines: list[_Line], size: int, first_cell: int) -> _Body:
    """`first_cell` is the number of the first row and of the first column."""
    moves: list[str] = []
    times = []
    notes: list[_Line] = []

    def wrong_move(line: _Line) -> InputError:
        place = f"move {len(moves) + 1} (line {line.number})"
        return InputError(f"{place} is not x,y or x,y,time on this board: {line.original!r:.60}")

    for line in lines:
        # The result may be two numbers, as a move is. It is the last line, and follows the status.
        follows_status = notes and _STATUS.fullmatch(notes[-1].text)
        is_result = follows_status and line is lines[-1] and line.text.count(" ") == 1
        move = _MOVE.fullmatch(line.text)
        if move and not is_result:
            if notes:  # what seemed to be a note was a damaged move
                raise wrong_move(notes[0])
            column = int(move["x"]) - first_cell
            if not 0 <= column < min(size, len(string.ascii_lowercase)):
                raise wrong_move(line)
            moves.append(f"{string.ascii_lowercase[column]}{int(move['y']) - first_cell + 1}")
            times.append(int(move["time"] or 0))
        elif line.text:
            notes.append(line)
    if notes and _START_OF_MOVE.match(notes[0].text):
        raise wrong_move(notes[0])
    return _Body(moves, times, notes)


def _replay(body: _Body, players: tuple[str, str], size: int, rule: dict[str, bool] | None) -> Replay:
    """An illegal last move of any kind forfeits."""
    # The moves of a prepared opening took no time. In a file without times nothing marks them.
    opening = next((ply for ply, time in enumerate(body.times) if time), 0)
    errors = []
    for options in [rule] if rule else map(rule_named, _UNNAMED_RULES):
        spec = game_spec(make_game("gomoku", size=size, **options or {}))
        record = Record(spec, Gomoku.version, players, moves=body.moves, opening=opening)
        try:
            return replay_to_a_foul(record, is_foul=lambda *_: True)
        except InputError as error:
            errors.append(error)
    raise errors[0]


def _with_verdict(played: Replay, last_line: str) -> Replay:
    """The judge writes 0 for a draw, or the winning engine's number, which does not tell its colour."""
    assert isinstance(played.game, Gomoku)
    state = played.states[-1]
    if state[ENDING]:
        return played
    if played.game.renju and len(played.actions) == _LONGEST_RENJU and not re.match("[12] ", last_line):
        return with_result(played, StatedResult(None), None)
    if not re.match("[012] ", last_line):
        return played
    if last_line[0] == "0":
        return with_result(played, StatedResult(None), None)
    if _has_forbidden_cell(played):
        return forfeited(played)
    # The game stopped because the engine to move ran out of time or failed.
    return with_result(played, StatedResult(1 - int(state[MOVER])), None)


def _has_forbidden_cell(played: Replay) -> bool:
    """Gomocup's judge ends a game at a forbidden move, and does not write that move down."""
    assert isinstance(played.game, Gomoku)
    empty_cells = played.game.cells(played.states[-1]).count(EMPTY)
    legal_moves = played.games.masks(played.games.rows).sum()
    return legal_moves < empty_cells
