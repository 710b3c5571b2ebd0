"""Reading files of games and of openings, in our own format and in others'."""

import contextlib
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from bonspiel.arena.profile import arena_profiles
from bonspiel.arena.records.entries import Entry, entry, replay_transcript
from bonspiel.arena.records.record import Record, Replay
from bonspiel.arena.records.sgf import read_sgf
from bonspiel.arena.records.text import Source, start_lines
from bonspiel.envs.core import (
    GAMES,
    BoardGame,
    Count,
    Game,
    GameSpec,
    InputError,
    Option,
    Start,
    game_spec,
    located,
    make_game,
    parse_json,
    parse_start,
)

OnBadGame = Callable[[InputError], object]
_Reader = Callable[[Source], Iterator[Entry]]
_PLAIN_TEXT = ("", ".txt", ".obf", ".csv", ".tsv")
_MOST_NAMED = 10
"""An error names at most this many bad games, and counts the rest."""


def replay(path: str | Path, game: GameSpec | None = None, on_bad_game: OnBadGame | None = None) -> Iterator[Replay]:
    """Each good game of a file, checked against the rules.

    `game` supplies what a file leaves unsaid. Without it, bare lists of moves are of the default game. `on_bad_game`
    is given the error of each game that cannot be read. Without it, one error names them after the last good game.
    """
    return replays_in(Source.read(path), game, on_bad_game)


def read_records(path: str | Path, game: GameSpec | None = None, on_bad_game: OnBadGame | None = None) -> list[Record]:
    """The records of a file's games, checked as by `replay`."""
    return [each.record for each in replay(path, game, on_bad_game)]


def games_by_number(
    path: str | Path, game: GameSpec | None = None, on_bad_game: OnBadGame | None = None
) -> Iterator[tuple[int, Replay]]:
    """As `replay`, with the number of each game in its file. They count from 1, and bad games have numbers too."""
    return _good_games(Source.read(path), game, on_bad_game)


def numbered_game(path: str | Path, game: GameSpec | None, number: object) -> Replay:
    """The other games of the file may be bad."""
    wanted = Option.annotated("number", Count).parse(number)
    count = 0
    for count, each in enumerate(_entries(Source.read(path), game), 1):
        if count == wanted:
            if isinstance(each, InputError):
                raise each
            return each
    raise InputError(f"{path} has no game number {wanted}; it has {count:,}")


def numbered_replays(path: str | Path, game: Game) -> Iterator[tuple[int, Replay]]:
    """For learning from a file: bad games are left out with a warning."""
    bad: list[InputError] = []
    yield from games_by_number(path, game, bad.append)
    if bad:
        warnings.warn(f"left out {summary_of(bad)}", stacklevel=2)


def replays_in(source: Source, game: GameSpec | None = None, on_bad_game: OnBadGame | None = None) -> Iterator[Replay]:
    return (each for _, each in _good_games(source, game, on_bad_game))


def _good_games(source: Source, game: GameSpec | None, on_bad_game: OnBadGame | None) -> Iterator[tuple[int, Replay]]:
    bad: list[InputError] = []
    on_bad_game = on_bad_game or bad.append
    number = 0
    for number, each in enumerate(_entries(source, game), 1):
        if isinstance(each, InputError):
            on_bad_game(each)
        else:
            yield number, each
    if bad:
        raise InputError(summary_of(bad))
    if not number:
        raise InputError(f"{source.name} holds no game")


def _entries(source: Source, game: GameSpec | None) -> Iterator[Entry]:
    given = None if game is None else make_game(game)
    reader = _reader_for(source, _readers(given))
    return reader(source) if reader else _read_transcripts(source, given or make_game(GAMES.default))


def summary_of(errors: list[InputError]) -> str:
    lines = [str(error) for error in errors[:_MOST_NAMED]]
    if len(errors) > _MOST_NAMED:
        lines.append(f"and {len(errors) - _MOST_NAMED:,} more bad games")
    return "\n".join(lines)


def read_starts(game: Game, path: str | Path) -> list[Start]:
    """A start for each line of a file, or for the end of each game in a board game's file of records."""
    source = Source.read(path)
    if isinstance(game, BoardGame) and Path(path).suffix.lower() in known_suffixes():
        return _starts_from_records(game, source)
    _check_format(source, game)
    starts = []
    for number, options in start_lines(game, source):
        with located(f"{path}, line {number}"):
            if isinstance(options, InputError):
                raise options
            starts.append(parse_start(game, {key: options.get(key) for key in ("position", "moves")}))
    if not starts:
        raise InputError(f"{path} holds no position and no list of moves")
    return starts


def _starts_from_records(game: BoardGame, source: Source) -> list[Start]:
    starts = []
    for number, each in enumerate(replays_in(source, game), 1):
        with located(f"{source.name}, game {number}"):
            if type(each.game) is not type(game) or each.states.shape[1:] != game.start().shape:
                raise InputError(f"it is of {each.record.game}, not {game_spec(game)}")
            starts.append(parse_start(game, {"position": each.record.position, "moves": each.record.moves}))
    return starts


def known_suffixes() -> list[str]:
    return sorted(mark for mark in _readers(None) if mark.startswith("."))


def _readers(given: Game | None) -> dict[str, _Reader]:
    """The reader for each suffix and each opening mark. The given game's take precedence over other games'."""
    sgf_reader = partial(read_sgf, given=given)
    readers: dict[str, _Reader] = {".sgf": sgf_reader, "(;": sgf_reader}
    for profile in reversed(arena_profiles(given)):
        readers |= profile.readers
    return readers | {".jsonl": _read_ours, "{": _read_ours}


def _reader_for(source: Source, readers: dict[str, _Reader]) -> _Reader | None:
    """Choose by the suffix, or else by the longest mark that the text starts with. Our records may have any name."""
    opening = source.content[:4096].decode("utf-8-sig", "replace").lstrip().lower()
    if opening.startswith('{"format"'):
        return _read_ours
    suffix = Path(source.name).suffix.lower()
    marks = [mark for mark in readers if not mark.startswith(".") and opening.startswith(mark.lower())]
    longest_mark = max(marks, key=len, default="")
    return readers.get(suffix) or readers.get(longest_mark)


def _read_ours(source: Source) -> Iterator[Entry]:
    for count, (number, line) in enumerate(source.json_lines(), 1):
        place = f"{source.name}, game {count} (line {number})"
        yield entry(place, lambda line: Record.from_json(parse_json(line)).replay(), line)


def games_named_in(source: Source) -> Iterator[str]:
    """The specs in a file of our own records, without setting any game up. No other format holds a spec."""
    if _reader_for(source, _readers(None)) is _read_ours:
        for _, line in source.lines():
            with contextlib.suppress(InputError):  # reading the file will name a bad line
                yield str(Record.from_json(parse_json(line)).game)


def _read_transcripts(source: Source, game: Game) -> Iterator[Entry]:
    _check_format(source, game)
    spec = game_spec(game)
    for count, (number, start) in enumerate(start_lines(game, source), 1):
        place = f"{source.name}, game {count} (line {number})"
        if isinstance(start, InputError):
            yield InputError(f"{place}: {start}")
        else:
            yield entry(place, replay_transcript, Record(spec, game.version, **start))


def _check_format(source: Source, game: Game) -> None:
    """A file with a strange suffix must show by at least one line that it is a list of games."""
    suffix = Path(source.name).suffix.lower()
    if suffix in _PLAIN_TEXT:
        return
    readable = Source(source.name, source.content.decode(errors="replace").encode())
    starts = (start for _, start in start_lines(game, readable, warns=False))
    if b"\0" in source.content or all(isinstance(start, InputError) for start in starts):
        raise InputError(
            f"{source.name}: Bonspiel does not read the format {suffix}. It reads {', '.join(known_suffixes())}, "
            "and UTF-8 text with a list of moves or a position on each line"
        )
