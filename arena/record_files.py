"""Files of games, in our own format and in others'."""

from collections.abc import Callable, Iterator
from pathlib import Path

from bonspiel.arena import board_records, curling_logs
from bonspiel.arena.records import Record, Replay
from bonspiel.arena.text_files import Source, start_lines
from bonspiel.envs.errors import InputError, located
from bonspiel.envs.registry import GameSpec, game_spec, make_game
from bonspiel.envs.specs import parse_json

Reader = Callable[[Source], Iterator[Replay]]


def replay(path: str | Path, game: GameSpec = "reversi") -> Iterator[Replay]:
    """Each game of a file, checked against the rules. `game` is for bare lists of moves, which do not name theirs."""
    return replays_in(Source.read(path), game)


def read_records(path: str | Path) -> list[Record]:
    return [each.record for each in replay(path)]


def replays_in(source: Source, game: GameSpec = "reversi") -> Iterator[Replay]:
    reader = _READERS.get(Path(source.name).suffix.lower())
    if reader is None:
        first = next((line[0] for _, line in source.lines()), "")
        reader = {"{": _read_ours, "[": board_records.read_pgn}.get(first)
    found = False
    for each in reader(source) if reader else _read_transcripts(source, game):
        found = True
        yield each
    if not found:
        raise InputError(f"{source.name} holds no game")


def _read_ours(source: Source) -> Iterator[Replay]:
    for count, (number, line) in enumerate(source.json_lines(), 1):
        with located(f"{source.name}, game {count} (line {number})"):
            replayed = Record.from_json(parse_json(line)).replay()
        yield replayed


def _read_transcripts(source: Source, spec: GameSpec) -> Iterator[Replay]:
    game = make_game(spec)
    for count, (number, start) in enumerate(start_lines(game, source), 1):
        with located(f"{source.name}, game {count} (line {number})"):
            replayed = Record(
                game_spec(game), game.version, position=start.get("position"), moves=start.get("moves", ())
            ).replay()
        yield replayed


_READERS: dict[str, Reader] = {
    ".jsonl": _read_ours,
    ".wtb": board_records.read_wthor,
    ".pgn": board_records.read_pgn,
    ".psq": board_records.read_psq,
    ".dcl": curling_logs.read_dcl,
    ".dcl2": curling_logs.read_dcl2,
}
