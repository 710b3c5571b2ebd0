"""Changes to a folder other than replacing a whole file. An error names the path."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from filelock import FileLock, Timeout

from bonspiel.envs.core import InputError
from bonspiel.storage.output_files import naming

LOCK_FILE = "lock"


def make_folder(path: Path) -> None:
    with naming(path):
        path.mkdir(parents=True, exist_ok=True)


def append_to_file(path: Path, content: bytes) -> None:
    with naming(path), path.open("ab") as file:
        file.write(content)


def remove_file(path: Path) -> None:
    with naming(path):
        path.unlink()


@contextlib.contextmanager
def locked(folder: Path, refusal: str) -> Iterator[None]:
    """Keep other processes out of the folder. If one is in it already, raise the refusal."""
    with contextlib.ExitStack() as held:
        try:
            held.enter_context(FileLock(folder / LOCK_FILE, timeout=0))
        except Timeout:
            raise InputError(refusal) from None
        yield
