"""Writing files so that nothing is lost: not the old content, and not the work that the new content cost."""

import contextlib
import json
import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path

from bonspiel.envs.core import InputError


def check_outputs(outputs: Iterable[str | Path | None], inputs: Iterable[str | Path | None]) -> None:
    """For before a job. No output may be one of its inputs, or another output."""
    taken = list(inputs)
    for path in outputs:
        if path is not None:
            check_writable(Path(path), taken)
            taken.append(path)


def check_writable(path: Path, others: Iterable[str | Path | None] = ()) -> None:
    """For before a long job, whose result would otherwise be lost. The job also reads or writes `others`."""
    try:
        for other in others:
            if other is not None and not is_stream(path) and _is_same_file(path, Path(other)):
                raise InputError(f"cannot write {path}: it is one of the files that this command also uses, {other}")
        if path.is_dir() or not _target(path).parent.is_dir():
            raise InputError(f"cannot write {path}: give a file in a folder that exists")
        if path.exists() and not os.access(path, os.W_OK):
            raise InputError(f"cannot write {path}: it is read-only")
        if not is_stream(path):
            with _draft_of(_target(path)) as draft:
                draft.write_bytes(b"\0")  # a full disk takes an empty file
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None


def write_file(path: Path, content: bytes) -> None:
    """A crash or a full disk leaves the old file or the new one, whole. Writes through a link, pipe or device."""
    with naming(path):
        if is_stream(path):
            path.write_bytes(content)
            return
        target = _target(path)
        with _draft_of(target) as draft:
            with draft.open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            with contextlib.suppress(OSError):  # there is no old file, or its disk has no modes
                shutil.copymode(target, draft)
            draft.replace(target)


def as_json_lines(objects: Iterable[object]) -> bytes:
    return "".join(json.dumps(each) + "\n" for each in objects).encode()


@contextlib.contextmanager
def naming(path: Path) -> Iterator[None]:
    """A failed write says only what went wrong. This adds where."""
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(path)) from None


def remove_drafts(folder: Path) -> None:
    """Those that a killed process left behind."""
    for draft in folder.glob("*.????????.tmp"):
        draft.unlink()


def is_stream(path: Path) -> bool:
    return path.exists() and not path.is_file()


def _is_same_file(path: Path, other: Path) -> bool:
    """However they are spelt or linked, and whether or not the file is there yet."""
    try:
        return path.samefile(other)
    except OSError:
        return os.path.realpath(path) == os.path.realpath(other)


def _target(path: Path) -> Path:
    """Where a link leads, even if nothing is there yet. A circle of links raises."""
    with contextlib.suppress(FileNotFoundError, NotADirectoryError):
        path.stat()
    return path.resolve()


@contextlib.contextmanager
def _draft_of(target: Path) -> Iterator[Path]:
    draft = target.with_name(f"{target.name[:50]}.{secrets.token_hex(4)}.tmp")
    try:
        yield draft
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()
