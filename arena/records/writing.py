"""Writing files of games, in the format that the suffix names."""

from collections.abc import Callable, Iterable
from pathlib import Path

from bonspiel.arena.profile import ArenaProfile, arena_profiles
from bonspiel.arena.records.files import known_suffixes
from bonspiel.arena.records.record import Record, Replay
from bonspiel.arena.records.sgf import format_sgf
from bonspiel.envs.core import Game, InputError, game_spec
from bonspiel.storage.output_files import as_json_lines, check_writable, write_file


def write_records(path: str | Path, records: Iterable[Record]) -> None:
    """Write games as SGF, or in a game's own format, if the suffix names one. An unknown suffix gets our JSON lines.

    Local paths and engine commands are left out of the players' names.
    """
    path = Path(path)
    _refuse_format_that_is_only_read(path)
    if path.suffix.lower() in written_suffixes():
        replays = (each.shareable().replay() for each in records)
        texts = (_writer_for(path, played.game)(played) for played in replays)
        write_file(path, "".join(texts).encode(errors="replace"))
    else:
        write_file(path, json_lines_of(records))


def json_lines_of(records: Iterable[Record]) -> bytes:
    return as_json_lines(each.shareable().to_json() for each in records)


def check_record_file(path: Path, game: Game, others: Iterable[str | Path | None] = ()) -> None:
    """Call this before the games are played. `others` are the other files that the same command reads or writes."""
    check_writable(path, others)
    _refuse_format_that_is_only_read(path)
    if path.suffix.lower() in written_suffixes():
        _writer_for(path, game)


def written_suffixes() -> set[str]:
    """The suffixes of the formats that can be written, other than our own."""
    return {suffix for profile in arena_profiles() for suffix in _writers(profile)}


def _refuse_format_that_is_only_read(path: Path) -> None:
    suffix = path.suffix.lower()
    written = [".jsonl", *sorted(written_suffixes())]
    if suffix in (*known_suffixes(), ".obf") and suffix not in written:
        raise InputError(f"cannot write {path}: Bonspiel only reads {suffix}; choose from {', '.join(written)}")


def _writers(profile: ArenaProfile) -> dict[str, Callable[[Replay], str]]:
    writers: dict[str, Callable[[Replay], str]] = {}
    if profile.sgf_number:
        writers[".sgf"] = format_sgf
    writers.update(profile.writers)
    return writers


def _writer_for(path: Path, game: Game) -> Callable[[Replay], str]:
    suffix = path.suffix.lower()
    writers = _writers(ArenaProfile.own(game))
    if suffix not in writers:
        choices = ", ".join([".jsonl", *writers])
        raise InputError(f"cannot write {path}: {suffix} does not hold {game_spec(game)}; choose from {choices}")
    return writers[suffix]
