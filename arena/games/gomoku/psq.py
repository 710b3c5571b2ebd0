"""Piskvork's game records, as Gomocup publishes them."""

import re
import string
from collections.abc import Iterator

from bonspiel.arena import Record, Replay, Source
from bonspiel.arena.games.gomoku.rule_names import rule_named
from bonspiel.arena.records.entries import Entry, entry, forfeited, replay_to_a_foul, with_result
from bonspiel.arena.records.results import StatedResult
from bonspiel.arena.records.text import SEPARATORS
from bonspiel.envs.core import EMPTY, ENDING, MOVER, InputError, game_spec, make_game
from bonspiel.envs.gomoku.rules import Gomoku

_HEADER = re.compile(r"piskvorky (\d{1,3})x(\d{1,3})\b(?: \d+:\d+ (\d))?", re.IGNORECASE)
_MOVE, _STATUS = re.compile(r"(\d{1,9}) (\d{1,9})( -?\d{1,18})?"), re.compile(r"-?\d+")


def read_psq(source: Source, given: Gomoku) -> Iterator[Entry]:
    yield entry(f"{source.name}, game 1", _read_game, source.lines(), given)


def _read_game(lines: list[tuple[int, str]], given: Gomoku) -> Replay:
    """After the moves come two names, a status, and in newer files the result and the tournament."""
    rows = ((number, line, re.sub(f"{SEPARATORS}+", " ", line).strip()) for number, line in lines)
    if not (header := next(filter(None, (_HEADER.match(text) for _, _, text in rows)), None)):
        raise InputError("it has no line such as 'Piskvorky 15x15, 11:11, 0'")
    if header[1] != header[2]:
        raise InputError(f"it has a board of {header[1]}x{header[2]}; only square ones are supported")
    size, moves, notes = int(header[1]), list[str](), list[tuple[int, str, str]]()
    times: list[int] = []

    def wrong_move(number: int, line: str, _: str) -> InputError:
        return InputError(f"move {len(moves) + 1} (line {number}) is not x,y or x,y,time on this board: {line!r:.60}")

    for number, line, text in rows:
        is_result = notes and _STATUS.fullmatch(notes[-1][2]) and number == lines[-1][0] and text.count(" ") == 1
        if (move := _MOVE.fullmatch(text)) and not is_result:
            if notes or not 1 <= int(move[1]) <= min(size, 26):
                raise wrong_move(*(notes[0] if notes else (number, line, text)))
            moves.append(f"{string.ascii_lowercase[int(move[1]) - 1]}{int(move[2])}")
            times.append(int(move[3] or 0))
        elif text:
            notes.append((number, line, text))
    if notes and re.match(r"\d+ \d+( |$)", notes[0][2]):
        raise wrong_move(*notes[0])

    names = [line for _, line, text in notes[:2] if not re.match(r"-?\d+( |$)", text)]
    first, second = (names[::-1] if header[3] == "1" else names) if len(names) == 2 else ("", "")
    stated = rule_named(notes[-1][2]) if len(notes) > len(names) else None
    if stated is None and (given.exact or given.renju):
        stated = dict(exact=given.exact, renju=given.renju)

    # The moves of a prepared opening took no time. In a file without times nothing marks them.
    opening = next((ply for ply, time in enumerate(times) if time), 0)

    def replayed(**rule: bool) -> Replay:
        spec = game_spec(make_game("gomoku", size=size, **rule))
        record = Record(spec, Gomoku.version, (first, second), moves=moves, opening=opening)
        return replay_to_a_foul(record, is_foul=lambda *_: True)

    if stated:
        played = replayed(**stated)
    else:
        try:
            played = replayed()
        except InputError:  # five or more wins, unless play goes on after such a line
            played = replayed(exact=True)
    return _with_verdict(played, notes[-1][2] if notes else "")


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
    games, state = played.games, played.states[-1]
    assert isinstance(played.game, Gomoku)
    return games.masks(games.rows).sum() < played.game.cells(state).count(EMPTY)
