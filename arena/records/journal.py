"""The record of a match or a tournament while it is played: each game is written as it ends."""

import secrets
import shutil
import threading
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from bonspiel.arena.records.files import replays_in
from bonspiel.arena.records.record import Record, Replay
from bonspiel.arena.records.text import Source
from bonspiel.arena.records.writing import json_lines_of, write_records, written_suffixes
from bonspiel.envs.core import InputError, located, parse_json
from bonspiel.storage.folders import append_to_file, remove_file
from bonspiel.storage.output_files import is_stream, write_file

_LINE_START = b'{"format"'


class UnsavedResultError(OSError):
    """The games were played, but their record could not be written. `result` is what the call would have returned."""

    result: Any


def _files(given: str | Path | None) -> tuple[Path | None, Path | None]:
    """Where the whole record goes at the end, and where the games go as they end."""
    if given is None:
        return None, None
    record = Path(given)
    if is_stream(record):  # a pipe cannot be written twice
        return record, None
    if record.suffix.lower() in written_suffixes():  # only our own format holds all that resuming needs
        return record, record.with_name(f"{record.name}.unfinished.jsonl")
    # A link is followed only once. /dev/stdout, for one, leads nowhere after its file has been replaced.
    file = record.resolve() if record.is_symlink() else record
    return file, file


class Journal:
    """Several threads may add games. Without a `record` it keeps nothing."""

    def __init__(self, record: str | Path | None = None, resume: bool = False) -> None:
        self._record, self._file = _files(record)
        self._replaces_file = not resume
        self._old_copy: Path | None = None
        self._kept = b""
        self._has_begun = False
        self._has_failed = False
        self._lock = threading.Lock()
        # Each game of a match or a tournament has a seed of its own, which tells its place in the schedule.
        self._unclaimed: dict[int, Replay] = self._read() if resume else {}
        self._earlier = [each.record for each in self._unclaimed.values()]

    def _read(self) -> dict[int, Replay]:
        if self._record is None or self._file is None:
            raise InputError("--resume goes on from the file of --record, so give that file too")
        if not self._file.exists():
            if self._record.exists():
                raise InputError(f"cannot resume {self._record}: {self._file} is gone, as it is once all is played")
            return {}
        self._kept = _whole_lines(Source.read(self._file).content)
        if not self._kept.strip():
            return {}
        with located("cannot resume"):
            return {each.record.seed: each for each in replays_in(Source(str(self._file), self._kept))}

    def claim(self, seeds: Sequence[int]) -> dict[int, Replay]:
        """The games that were played before the resume, by their places in `seeds`."""
        return {number: self._unclaimed.pop(seed) for number, seed in enumerate(seeds) if seed in self._unclaimed}

    def check_goes_on_from(self, begun: Record, stored: Record) -> None:
        """`begun` is the game as the schedule opens it."""
        if stored.game != begun.game:
            raise self._refusal(f"games of {stored.game}", "the same game")
        if stored.players != begun.shareable().players:
            raise self._refusal(f"a game between {' and '.join(stored.players)}", "the same agents in the same order")
        if (stored.position, stored.moves[: stored.opening]) != (begun.position, begun.moves):
            raise self._refusal("other openings", "the same --games, --openings and --opening-plies")
        if stored.ending == "none":
            raise self._refusal("an unfinished game", "the same file")

    def check_all_are_claimed(self) -> None:
        if self._unclaimed:
            raise self._refusal("games of another match", "the same agents, --seed and --games")

    def _refusal(self, content: str, remedy: str) -> InputError:
        return InputError(f"cannot resume: {self._file} holds {content}. Give {remedy} as before, or another --record")

    def add(self, records: Sequence[Record]) -> None:
        if self._file is None:
            return
        lines = json_lines_of(records)
        with self._lock:
            try:
                if not self._has_begun:
                    self._begin(self._file, lines)
                elif not self._has_failed:
                    append_to_file(self._file, lines)
            except OSError as error:  # the games go on, and the disk gets another chance at the end
                self._has_failed = True
                warnings.warn(f"cannot write the games as they end: {error}", stacklevel=2)

    def _begin(self, file: Path, lines: bytes) -> None:
        self._has_begun = True
        try:
            if self._replaces_file and file.exists() and file.stat().st_size:
                # What the file held is given up only once the new record is whole.
                self._old_copy = file.with_name(f"{file.name[:50]}.{secrets.token_hex(4)}.old")
                shutil.copy(file, self._old_copy)
            write_file(file, self._kept + lines)
        except OSError:
            self._remove_old_copy()
            raise

    def _remove_old_copy(self) -> None:
        if self._old_copy:
            self._old_copy.unlink(missing_ok=True)

    def finish(self, records: Sequence[Record], result: object, is_complete: bool) -> None:
        """Write the record again, whole and in the order of the games."""
        if self._record is None:
            return
        # A resumed match may stop sooner than the first one did, and no game that was stored is lost by that.
        seeds = {each.seed for each in records}
        uncounted = [each for each in self._earlier if each.seed not in seeds]
        try:
            write_records(self._record, [*records, *uncounted])
        except OSError as error:
            unsaved = UnsavedResultError(error.errno, error.strerror, error.filename)
            unsaved.result = result
            raise unsaved from None
        if not is_complete:
            return
        self._remove_old_copy()
        if self._file and self._file != self._record and self._file.exists():
            remove_file(self._file)


def _whole_lines(content: bytes) -> bytes:
    """A process that is killed may leave a part of its last line. That game is played again."""
    lines, line_end, last_line = content.rpartition(b"\n")
    if _LINE_START.startswith(last_line[: len(_LINE_START)]):
        try:
            parse_json(last_line)
        except InputError:
            return lines + line_end
    return content + b"\n"
