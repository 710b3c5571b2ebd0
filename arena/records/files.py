"""Files of games, in our own format and in others'."""

from collections.abc import Callable, Iterator
from pathlib import Path

from bonspiel.arena.profile import ArenaProfile
from bonspiel.arena.records.record import Record, Replay
from bonspiel.arena.records.text import Source, start_lines
from bonspiel.envs.core import GAMES, GameSpec, InputError, game_spec, located, make_game, parse_json
from bonspiel.envs.core.specs import sample_game


def replay(path: str | Path, game: GameSpec | None = None) -> Iterator[Replay]:
    """Each game of a file, checked against the rules.

    `game` is for bare lists of moves, which do not name theirs. Without it they are of the default game.
    """
    return replays_in(Source.read(path), game)


def read_records(path: str | Path) -> list[Record]:
    """The records of a file's games, checked as by `replay`."""
    return [each.record for each in replay(path)]


def replays_in(source: Source, game: GameSpec | None = None) -> Iterator[Replay]:
    reader = _reader_for(Path(source.name).suffix.lower())
    reader = reader or _reader_for(next((line[0] for _, line in source.lines()), ""))
    found = False
    for each in reader(source) if reader else _read_transcripts(source, game or GAMES.default):
        found = True
        yield each
    if not found:
        raise InputError(f"{source.name} holds no game")


def _reader_for(mark: str) -> Callable[[Source], Iterator[Replay]] | None:
    if mark in (".jsonl", "{"):
        return _read_ours
    profiles = (ArenaProfile.of(sample_game(name)) for name in GAMES)
    return next((profile.readers[mark] for profile in profiles if mark in profile.readers), None)


def _read_ours(source: Source) -> Iterator[Replay]:
    for count, (number, line) in enumerate(source.json_lines(), 1):
        with located(f"{source.name}, game {count} (line {number})"):
            replayed = Record.from_json(parse_json(line)).replay()
        yield replayed


def _read_transcripts(source: Source, spec: GameSpec) -> Iterator[Replay]:
    game = make_game(spec)
    for count, (number, start) in enumerate(start_lines(game, source), 1):
        with located(f"{source.name}, game {count} (line {number})"):
            replayed = Record(game_spec(game), game.version, **start).replay()
        yield replayed
