"""Compiled code on disk, one file for each entry.

numba's own cache lists numbered files in an index, which it writes first. After a failed write, or a race between two
machines, the index names a file that holds other code. Here a file's name is a hash of all that its code depends on.
It says nothing of where the package is installed, so a folder of them can be copied to another place.
"""

import contextlib
import hashlib
import os
import sys
import tempfile
import uuid
from collections.abc import Callable, Iterable, Iterator
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
import platformdirs

from bonspiel.envs.kernels.llvm_types import Kind
from bonspiel.envs.kernels.numba_internals import CacheAdapter

MAX_FOLDER_BYTES = 2**28
"""Beyond this, a folder loses the entries that have gone unused for longest."""
_SUFFIX = ".kernel"
_CHECKSUM_BYTES = hashlib.sha256().digest_size
_VERSIONS = (sys.implementation.cache_tag, numba.__version__, llvmlite.__version__, np.__version__)


class DiskCache(CacheAdapter):
    """The cache of one dispatcher. An entry that is damaged or cannot be written costs only the time to compile.

    `fingerprint` is first called when the function is, since its helpers may be defined below it.
    """

    def __init__(self, function: Callable[..., Any], fingerprint: Callable[[], str]) -> None:
        self._name = function.__name__
        self._source = Path(function.__code__.co_filename).parent
        self._take_fingerprint = fingerprint

    def read(self, kinds: list[Kind], processor: object) -> bytes:
        name = self._file_name(kinds, processor)
        files = [folder / name for folder in cache_folders(self._source)]
        file = next(each for each in reversed(files) if each.exists())
        content = _read_checked(file)
        with contextlib.suppress(OSError):
            os.utime(file)
        return content

    def write(self, kinds: list[Kind], processor: object, content: bytes) -> None:
        folder = cache_folders(self._source)[-1]
        _write_checked(folder / self._file_name(kinds, processor), content)
        _evict(folder)

    @cached_property
    def _fingerprint(self) -> str:
        return self._take_fingerprint()

    def _file_name(self, kinds: list[Kind], processor: object) -> str:
        key = (self._fingerprint, list(_describe(kinds)), processor, _VERSIONS)
        digest = hashlib.sha256(repr(key).encode()).hexdigest()[:32]
        return f"{self._name}-{digest}{_SUFFIX}"


@cache
def cache_folders(source: Path) -> list[Path]:
    """For the code in a folder. All are read and the last is written, since those before it are read-only."""
    named = [Path(numba.config.CACHE_DIR, "bonspiel")] if numba.config.CACHE_DIR else []
    the_users_own = platformdirs.user_cache_path("bonspiel") / "kernels"
    folders = []
    for folder in (*named, source / "__pycache__", the_users_own):
        folders.append(folder)
        if is_writable(folder):
            break
    return folders


def is_writable(folder: Path) -> bool:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        return False
    return True


def _describe(types: Iterable[Kind]) -> Iterator[object]:
    """The name of a named tuple's type leaves out its fields, whose order is compiled in."""
    for kind in types:
        yield str(kind)
        if isinstance(kind, numba.types.BaseNamedTuple):
            yield kind.instance_class, kind.fields
        if isinstance(kind, numba.types.BaseTuple):
            yield from _describe(kind)


def _read_checked(file: Path) -> bytes:
    stored = file.read_bytes()
    content = stored[_CHECKSUM_BYTES:]
    if hashlib.sha256(content).digest() != stored[:_CHECKSUM_BYTES]:
        raise ValueError(f"{file} is damaged")
    return content


def _write_checked(file: Path, content: bytes) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    # With the same suffix, what a killed process leaves behind is evicted in time.
    unfinished = file.with_name(f"{uuid.uuid4().hex}{_SUFFIX}")
    try:
        unfinished.write_bytes(hashlib.sha256(content).digest() + content)
        unfinished.replace(file)
    finally:
        unfinished.unlink(missing_ok=True)


def _evict(folder: Path) -> None:
    statuses = {file: file.stat() for file in folder.glob(f"*{_SUFFIX}")}
    total_bytes = 0
    for file in sorted(statuses, key=lambda file: statuses[file].st_mtime, reverse=True):
        total_bytes += statuses[file].st_size
        if total_bytes > MAX_FOLDER_BYTES:
            file.unlink(missing_ok=True)
