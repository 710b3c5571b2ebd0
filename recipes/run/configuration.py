"""Settings from a file: TOML, or a run's `run.json`. A file is data, and never makes code run."""

import tomllib
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from bonspiel.agents.registry import runs_code
from bonspiel.arena import Source
from bonspiel.envs.core import InputError, located, parse_json
from bonspiel.recipes.run.folder import FORMAT, RUN_FILE
from bonspiel.recipes.run.resuming import Description
from bonspiel.recipes.run.settings import RunSettings, stands_for_an_object
from bonspiel.storage.migration import migrate_run
from bonspiel.storage.versions import check_format

_MOST_BYTES = 2**16
_MOST_DEPTH = 8
"""Keys that are nested deeper than this are left as they are. No setting lies so deep."""
_KEYS_OF_A_RUN = {"format", "recipe", "game", "game_version", "preset", "settings", "losses", "digests"}


@dataclass(frozen=True)
class Config:
    """A TOML file of settings, or a run's own `run.json`."""

    name: str = ""
    game: str | None = None
    recipe: str = ""
    preset: str = ""
    """The one that the settings change. A run has them all, so it needs none."""
    settings: dict[str, Any] = field(default_factory=dict)
    is_from_run: bool = False
    run_preset: str = ""
    """The one that the run began with, if that is known."""

    @classmethod
    def read(cls, path: str | Path | None) -> Self:
        if path is None:
            return cls()
        file = Path(path).expanduser()
        if file.is_dir():
            file /= RUN_FILE
        source = Source.read(file, _MOST_BYTES)
        text = source.text()
        with located(source.name):
            found = _with_plain_keys(_parse(text))
            if not found:
                raise InputError("it holds no settings")
            check_format(found.get("format", FORMAT), FORMAT, "it")
            game = found.pop("game", None)
            recipe = found.pop("recipe", None)
            preset = found.pop("preset", None)
            nested = found.pop("settings", {})
            if not isinstance(nested, dict) or not all(isinstance(each, str | None) for each in (game, recipe, preset)):
                raise InputError("game, recipe and preset are text, and settings is a table")
        recipe = (recipe or "").lower()
        preset = (preset or "").lower()
        if "format" not in found:
            return cls(source.name, game, recipe, preset, found | nested)
        run = migrate_run(found | {"game": game, "recipe": recipe, "preset": preset, "settings": nested})
        strays = run.keys() - _KEYS_OF_A_RUN
        if strays:
            raise InputError(f"{source.name}: put {', '.join(sorted(strays))} inside its settings")
        return cls.of_run(source.name, run)

    @classmethod
    def of_run(cls, name: str, run: Description) -> Self:
        return cls(name, run["game"], run["recipe"], "", run["settings"], is_from_run=True, run_preset=run["preset"])

    def applied_to(self, settings: RunSettings, overridden: Collection[str]) -> RunSettings:
        usual = settings.as_json()
        own = {}
        refusals = []
        for name, value in self.settings.items():
            if name in overridden:
                continue
            refusal = _refusal(name, value)
            if not refusal:
                own[name] = value
            elif value != usual.get(name):  # or else the preset itself supplies it
                refusals.append(refusal)
        with located(self.name):
            if refusals:
                raise InputError("\n".join(refusals))
            return settings.changed(**own)


def _refusal(name: str, value: object) -> str:
    """Why a file cannot give this setting. It is empty for plain data."""
    texts = list(_texts_in(value))
    if any(map(stands_for_an_object, texts)):
        return (
            f"{name} is {value!r:.200}, and a run stores only the name of a function or an Agent; "
            f"give {name}= again in Python"
        )
    if any(map(runs_code, texts)) or (name == "ray" and value):  # a Ray cluster would send pickles
        flag = f"--{name.replace('_', '-')}"
        return f"{name} is {value!r:.200}, which would run code; if you trust that, give {flag} yourself"
    return ""


def _parse(text: str) -> dict[str, Any]:
    if text.lstrip().startswith("{"):
        return parse_json(text)
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"this is neither TOML nor a run.json: {error}") from None


def _with_plain_keys(table: Mapping[str, Any], depth: int = 0) -> dict[str, Any]:
    """`Batch-Size` is `batch_size`."""
    plain: dict[str, Any] = {}
    for key, value in table.items():
        name = key.strip().lower().lstrip("-").replace("-", "_")
        if name in plain:
            raise InputError(f"{name} is set twice")
        if isinstance(value, dict) and depth < _MOST_DEPTH:
            value = _with_plain_keys(value, depth + 1)
        plain[name] = value
    return plain


def _texts_in(value: object) -> Iterator[str]:
    pending = [value]
    while pending:
        each = pending.pop()
        if isinstance(each, str):
            yield each
        elif isinstance(each, list):
            pending += each
        elif isinstance(each, dict):
            pending += each.values()
