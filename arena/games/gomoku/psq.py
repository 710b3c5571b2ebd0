"""Piskvork's game records, as Gomocup publishes them."""

import re
import string
from collections.abc import Iterator
from dataclasses import replace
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


class _Line(NamedTuple):
    number: int
    original: str
    text: str
    """The line with a space for each separator."""


class _Body(NamedTuple):
    """What follows the header."""

    moves: list[str]
    times: list[int]
    notes: list[_Line]
    """After the moves come two names, a status, and in newer files the result and the tournament."""


def read_psq(source: Source, given: Gomoku) -> Iterator[Entry]:
    yield entry(f"{source.name}, game 1", _read_game, source.lines(), given)


def _read_game(numbered_lines: list[tuple[int, str]], given: Gomoku) -> Replay:
    lines = [_Line(number, line, with_plain_separators(line).strip()) for number, line in numbered_lines]
    header, later_lines = _find_header(lines)
    if header["width"] != header["height"]:
        raise InputError(f"it has a board of {header['width']}x{header['height']}; only square ones are supported")
    size = int(header["width"])
    moves, times, notes = _read_body(later_lines, size)

    names = [note.original for note in notes[:2] if not _START_OF_NUMBERS.match(note.text)]
    first, second = names if len(names) == 2 else ("", "")
    players = (second, first) if header["swapped"] == "1" else (first, second)
    last_note = notes[-1].text if notes else ""
    rule = rule_named(last_note) if len(notes) > len(names) else None
    if rule is None and (given.exact or given.renju or given.caro):
        rule = dict(exact=given.exact, renju=given.renju, caro=given.caro)
    # The moves of a prepared opening took no time. In a file without times nothing marks them.
    opening = next((ply for ply, time in enumerate(times) if time), 0)

    record = Record("gomoku", Gomoku.version, players, moves=moves, opening=opening)
    if rule:
        played = _replay(record, size=size, **rule)
    else:
        try:
            played = _replay(record, size=size)
        except InputError:  # five or more wins, unless play goes on after such a line
            played = _replay(record, size=size, exact=True)
    return _with_verdict(played, last_note)


def _find_header(lines: list[_Line]) -> tuple[re.Match[str], list[_Line]]:
    """The header, and the lines after it."""
    for place, line in enumerate(lines):
        header = _HEADER.match(line.text)
        if header:
            return header, lines[place + 1 :]
    raise InputError("it has no line such as 'Piskvorky 15x15, 11:11, 0'")


def _read_body(lines: list[_Line], size: int) -> _Body:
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
            column = int(move["x"]) - 1
            if not 0 <= column < min(size, len(string.ascii_lowercase)):
                raise wrong_move(line)
            moves.append(f"{string.ascii_lowercase[column]}{int(move['y'])}")
            times.append(int(move["time"] or 0))
        elif line.text:
            notes.append(line)
    if notes and _START_OF_MOVE.match(notes[0].text):
        raise wrong_move(notes[0])
    return _Body(moves, times, notes)


def _replay(record: Record, **options: int | bool) -> Replay:
    """Replay the moves in the game with these options. An illegal last move of any kind forfeits."""
    spec = game_spec(make_game("gomoku", **options))
    return replay_to_a_foul(replace(record, game=spec), is_foul=lambda *_: True)


def _with_verdict(played: Replay, last_line: str) -> Replay:
    """The judge writes 0 for a draw, or the winning engine's number, which does not tell its colour."""
    state = played.states[-1]
    if state[ENDING] or not re.match("[012] ", last_line):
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
