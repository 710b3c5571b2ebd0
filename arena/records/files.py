"""Reading files of games and of openings, in our own format and in others'."""

import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from bonspiel.arena.profile import arena_profiles
from bonspiel.arena.records.entries import Entry, entry, replay_to_a_foul
from bonspiel.arena.records.record import Record, Replay
from bonspiel.arena.records.sgf import read_sgf
from bonspiel.arena.records.text import Source, start_lines
from bonspiel.envs.core import (
    GAMES,
    BoardGame,
    Game,
    GameSpec,
    InputError,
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


def replay(path: str | Path, game: GameSpec | None = None, on_bad_game: OnBadGame | None = None) -> Iterator[Replay]:
    """Each good game of a file, checked against the rules.

    `game` supplies what a file leaves unsaid. Without it, bare lists of moves are of the default game. `on_bad_game`
    is given the error of each game that cannot be read. Without it, one error names them after the last good game.
    """
    return replays_in(Source.read(path), game, on_bad_game)


def read_records(path: str | Path, game: GameSpec | None = None, on_bad_game: OnBadGame | None = None) -> list[Record]:
    """The records of a file's games, checked as by `replay`."""
    return [each.record for each in replay(path, game, on_bad_game)]


def numbered_replays(path: str | Path, game: Game) -> Iterator[tuple[int, Replay]]:
    """For learning from a file: bad games are left out with a warning."""
    bad: list[InputError] = []
    for count, each in enumerate(replay(path, game, bad.append), 1):
        yield count + len(bad), each
    if bad:
        warnings.warn(f"left out {summary_of(bad)}", stacklevel=2)


def replays_in(source: Source, game: GameSpec | None = None, on_bad_game: OnBadGame | None = None) -> Iterator[Replay]:
    given = None if game is None else make_game(game)
    reader = _reader_for(source, _readers(given)) or partial(_read_transcripts, game=given or make_game(GAMES.default))
    bad, is_empty = list[InputError](), True
    for each in reader(source):
        is_empty = False
        if isinstance(each, InputError):
            (on_bad_game or bad.append)(each)
        else:
            yield each
    if bad or is_empty:
        raise InputError(summary_of(bad) if bad else f"{source.name} holds no game")


def summary_of(errors: list[InputError]) -> str:
    rest = [f"and {len(errors) - _MOST_NAMED:,} more bad games"] * (len(errors) > _MOST_NAMED)
    return "\n".join([*map(str, errors[:_MOST_NAMED]), *rest])


def read_starts(game: Game, path: str | Path) -> list[Start]:
    """A start for each line of a file, or for the end of each game in a board game's file of records."""
    source, starts = Source.read(path), []
    if isinstance(game, BoardGame) and Path(path).suffix.lower() in known_suffixes():
        for number, each in enumerate(replays_in(source, game), 1):
            with located(f"{path}, game {number}"):
                if type(each.game) is not type(game) or each.states.shape[1:] != game.start().shape:
                    raise InputError(f"it is of {each.record.game}, not {game_spec(game)}")
                starts.append(parse_start(game, {"position": each.record.position, "moves": each.record.moves}))
        return starts
    _check_format(source, game)
    for number, options in start_lines(game, source):
        with located(f"{path}, line {number}"):
            if isinstance(options, InputError):
                raise options
            starts.append(parse_start(game, options))
    if not starts:
        raise InputError(f"{path} holds no position and no list of moves")
    return starts


def known_suffixes() -> list[str]:
    return sorted(mark for mark in _readers(None) if mark.startswith("."))


def _readers(given: Game | None) -> dict[str, _Reader]:
    readers: dict[str, _Reader] = {}
    for profile in reversed(arena_profiles(given)):
        readers |= profile.readers
    ours = dict.fromkeys((".jsonl", "{"), _read_ours)
    return dict.fromkeys((".sgf", "(;"), partial(read_sgf, given=given)) | readers | ours


def _reader_for(source: Source, readers: dict[str, _Reader]) -> _Reader | None:
    """By the suffix, or else by the longest mark that the text starts with. Our own records may have any name."""
    opening = source.content[:4096].decode("utf-8-sig", "replace").lstrip().lower()
    marks = [mark for mark in readers if not mark.startswith(".") and opening.startswith(mark.lower())]
    if opening.startswith('{"format"'):
        return _read_ours
    return readers.get(Path(source.name).suffix.lower()) or readers.get(max(marks, key=len, default=""))


def _read_ours(source: Source) -> Iterator[Entry]:
    for count, (number, line) in enumerate(source.json_lines(), 1):
        place = f"{source.name}, game {count} (line {number})"
        yield entry(place, lambda line: Record.from_json(parse_json(line)).replay(), line)


def _read_transcripts(source: Source, game: Game) -> Iterator[Entry]:
    _check_format(source, game)
    spec = game_spec(game)
    for count, (number, start) in enumerate(start_lines(game, source), 1):
        place = f"{source.name}, game {count} (line {number})"
        if isinstance(start, InputError):
            yield InputError(f"{place}: {start}")
        else:
            yield entry(place, replay_to_a_foul, Record(spec, game.version, **start))


def _check_format(source: Source, game: Game) -> None:
    """A file with a strange suffix must show by at least one line that it is a list of games."""
    if (suffix := Path(source.name).suffix.lower()) in _PLAIN_TEXT:
        return
    readable = Source(source.name, source.content.decode(errors="replace").encode())
    if b"\0" in source.content or all(isinstance(start, InputError) for _, start in start_lines(game, readable, False)):
        raise InputError(
            f"{source.name}: Bonspiel does not read the format {suffix}. It reads {', '.join(known_suffixes())}, "
            "and UTF-8 text with a list of moves or a position on each line"
        )
