"""What makes a resumed run the same run: its game, recipe and settings, the files that it reads, and added losses."""

import hashlib
from collections import Counter
from collections.abc import Mapping
from itertools import zip_longest
from pathlib import Path
from typing import Any

from bonspiel.arena import Source
from bonspiel.envs.core import InputError, located
from bonspiel.recipes.run.settings import MAY_CHANGE, RunSettings
from bonspiel.recipes.run.trainer import trainer_class

Description = Mapping[str, Any]
"""The content of a `run.json`."""


def file_digests(recipe: str, settings: RunSettings) -> dict[str, list[str]]:
    """For each setting that names files to learn from, the SHA-256 of each file."""
    digests = {}
    values = settings.as_json()
    for name in trainer_class(recipe).file_settings:
        with located(name):
            digests[name] = [_digest(Path(file)) for file in values[name]]
    return digests


def _digest(file: Path) -> str:
    if file.exists() and not file.is_file():
        return ""  # a pipe can be read only once, and the recipe needs it
    return hashlib.sha256(Source.read(file).content).hexdigest()


def check_unchanged(run: Path, name: str, stored: object, given: object) -> None:
    if stored != given:
        raise InputError(
            f"{run} holds a run with {name} {stored!r}, not {given!r}; "
            "leave that out to resume it, or choose another --out"
        )


def check_same_run(run: Path, stored: Description, resumed: Description) -> None:
    for name in ("recipe", "game", "game_version"):
        check_unchanged(run, name, stored.get(name), resumed[name])
    for name, value in resumed["settings"].items():
        if name in stored["digests"]:  # such files may have moved
            _check_same_files(run, name, value, stored["digests"][name], resumed["digests"].get(name, []))
        elif name in stored["settings"] and name not in MAY_CHANGE:
            check_unchanged(run, name, stored["settings"][name], value)
    missing = Counter[str](stored["losses"]) - Counter(resumed["losses"])
    if missing:
        raise InputError(
            f"{run} trains with the loss of the callback {', '.join(missing)}, and a run stores no code; "
            "give it again with --callback or callbacks=, or choose another --out"
        )


def _check_same_files(run: Path, name: str, files: list[str], stored: list[str], found: list[str]) -> None:
    for file, stored_digest, digest in zip_longest(files, stored, found):
        if digest != stored_digest:
            problem = f"{file} is not what it read" if file else "one is missing"
            raise InputError(
                f"{run} learns from the files of {name}, and {problem}; "
                "give the files that it began with, or choose another --out"
            )
