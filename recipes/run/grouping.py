"""Which run folders are meant, and which of them differ only in their seed."""

import json
import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from bonspiel.envs.core import InputError
from bonspiel.envs.core.checking import listed
from bonspiel.recipes.run.folder import RUN_FILE, read_description

_Run = str | os.PathLike[str]
Runs = _Run | Iterable[_Run]


def folders_by_label(runs: Runs | Mapping[str, Runs]) -> dict[str, list[Path]]:
    """A label is a key of the dict, or is given as `LABEL=FOLDER`. Runs that have none are under the empty one."""
    if isinstance(runs, Mapping):
        return {str(label): _folders(each) for label, each in runs.items()}
    given: dict[str, list[Path]] = {}
    for run in listed(runs):
        label, folder = _label_and_folder(run)
        given.setdefault(label, []).append(folder)
    return {label: _folders(folders) for label, folders in given.items()}


def labelled_groups(given: dict[str, list[Path]]) -> dict[str, list[Path]]:
    """The same groups, with the runs that have no label grouped by their settings."""
    if not given:
        raise InputError("name at least one run folder")
    groups = {label: list(folders) for label, folders in given.items() if label}
    for label, folders in _grouped(given.get("", [])).items():
        groups.setdefault(label, []).extend(folders)
    return groups


def _label_and_folder(run: _Run) -> tuple[str, Path]:
    """The label is empty if there is none. It may have an equals sign itself, and so may the folder."""
    text = os.fspath(run)
    cuts = [at for at, letter in enumerate(text) if letter == "="]
    readings = [("", text), *((text[:at].strip(), text[at + 1 :]) for at in cuts)]
    existing = (each for each in readings if os.path.isdir(os.path.expanduser(each[1])))  # noqa: PTH111, PTH112
    label, folder = next(existing, readings[0])
    return label, Path(folder)


def _folders(runs: Runs) -> list[Path]:
    folders: dict[Path, Path] = {}
    for run in listed(runs):
        for folder in _runs_at(Path(run).expanduser()):
            folders.setdefault(folder.resolve(), folder)  # a run may be named twice
    if not folders:
        raise InputError("name at least one run folder")
    return list(folders.values())


def _runs_at(path: Path) -> list[Path]:
    """The runs directly inside a folder, or else the folder itself."""
    if (path / RUN_FILE).exists():
        return [path]
    return sorted(file.parent for file in path.glob(f"*/{RUN_FILE}")) or [path]


def _grouped(folders: list[Path]) -> dict[str, list[Path]]:
    """A group's label is the settings in which it differs from the other groups of its recipe."""
    settings = {}
    for folder in folders:
        run = read_description(folder)
        facts = {name: run[name] for name in ("game", "recipe", "losses")}
        settings[folder] = dict(_flat(facts | run["settings"]))
    games = {each["game"] for each in settings.values()}
    groups: dict[str, list[Path]] = {}
    for folder, own in settings.items():
        peers = [each for each in settings.values() if each["recipe"] == own["recipe"]]
        words = [own["game"]] if len(games) > 1 else []
        words.append(own["recipe"])
        for name, value in own.items():
            differs = any(peer.get(name, value) != value for peer in peers)
            if differs and name not in ("game", "seed"):
                words.append(f"{name}={value}")
        groups.setdefault(" ".join(words), []).append(folder)
    return groups


def _flat(settings: Mapping[str, object]) -> Iterator[tuple[str, str]]:
    """Each setting as text. A nested one is `group.name`."""
    for name, value in settings.items():
        if isinstance(value, dict):
            yield from ((f"{name}.{part}", _as_text(each)) for part, each in value.items())
        else:
            yield name, _as_text(value)


def _as_text(value: object) -> str:
    return value if isinstance(value, str) and value else json.dumps(value)
