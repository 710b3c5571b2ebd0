"""Where a run's settings come from: a preset, the network of `init`, a file, and last the caller's own."""

import tomllib
from collections.abc import Collection, Iterator, Mapping
from dataclasses import MISSING, dataclass, field, fields
from pathlib import Path
from typing import Any

from bonspiel.agents import Weights
from bonspiel.agents.registry import runs_code
from bonspiel.agents.storage import AGENT_FILE, check_format
from bonspiel.agents.trained import stored_weights
from bonspiel.arena import Source
from bonspiel.envs.core import RECIPES, Game, InputError, game_name, located, parse_json
from bonspiel.recipes.run.folder import CHECKPOINT_FILE, FORMAT, PRESETS_EDITION, RUN_FILE, presets_edition
from bonspiel.recipes.run.settings import MAY_CHANGE, RunSettings
from bonspiel.recipes.run.trainer import preset_for

_MOST_BYTES = 2**16
_NOT_SETTINGS = ("game", "recipe", "preset")


@dataclass(frozen=True)
class Config:
    """A TOML file of settings, or a run's own `run.json`."""

    name: str = ""
    game: str | None = None
    recipe: str = ""
    preset: str = ""
    settings: dict[str, Any] = field(default_factory=dict)
    is_from_run: bool = False

    @classmethod
    def read(cls, path: str | Path | None) -> "Config":
        if path is None:
            return cls()
        file = Path(path).expanduser()
        source = Source.read(file / RUN_FILE if file.is_dir() else file, _MOST_BYTES)
        text = source.text()
        with located(source.name):
            found = _with_plain_keys(parse_json(text) if text.lstrip().startswith("{") else _parse_toml(text))
            if not found:
                raise InputError("it holds no settings")
            check_format(found.get("format", FORMAT), FORMAT, "it")
            is_from_run, nested = found.pop("format", None) is not None, found.pop("settings", {})
            game, recipe, preset = (found.pop(name, None) for name in _NOT_SETTINGS)
            if not isinstance(nested, dict) or not all(isinstance(each, str | None) for each in (game, recipe, preset)):
                raise InputError("game, recipe and preset are text, and settings is a table")
        found.pop("game_version", None)
        if is_from_run:
            found.pop("presets", None)
        return cls(source.name, game, (recipe or "").lower(), (preset or "").lower(), found | nested, is_from_run)

    def applied_to(self, settings: RunSettings, overridden: Collection[str]) -> RunSettings:
        """A file is data, so it may not name what runs code. A Ray cluster would send pickles."""
        own = {name: value for name, value in self.settings.items() if name not in overridden}
        with located(self.name):
            for name, value in own.items():
                if (name == "ray" and value) or any(map(runs_code, _texts_in(value))):
                    flag = f"--{name.replace('_', '-')}"
                    raise InputError(
                        f"{name} is {value!r:.80}, which would run code; if you trust that, give {flag} yourself"
                    )
            return settings.changed(**self._added_since(settings) | own)

    def _added_since(self, settings: RunSettings) -> dict[str, Any]:
        """A setting that a run is too old to have was at its class's default there, whatever the preset says now."""
        stored = {*self.settings, *(name for name, old in settings.stored_names.items() if old in self.settings)}
        lacking = (each for each in fields(settings) if self.is_from_run and each.name not in stored)
        return {each.name: each.default for each in lacking if each.default is not MISSING}


def _parse_toml(text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"this is neither TOML nor a run.json: {error}") from None


def _with_plain_keys(table: Mapping[str, Any], depth: int = 0) -> dict[str, Any]:
    """`Batch-Size` is `batch_size`."""
    plain: dict[str, Any] = {}
    for key, value in table.items():
        if (name := key.strip().lower().lstrip("-").replace("-", "_")) in plain:
            raise InputError(f"{name} is set twice")
        plain[name] = _with_plain_keys(value, depth + 1) if isinstance(value, dict) and depth < 8 else value
    return plain


def _texts_in(value: Any) -> Iterator[str]:
    pending = [value]
    while pending:
        if isinstance(each := pending.pop(), str):
            yield each
        elif isinstance(each, list | dict):
            pending += each.values() if isinstance(each, dict) else each


def run_path(out: str | Path | None, recipe: str, game: Game) -> Path:
    return Path("runs", f"{game_name(game)}-{recipe}") if out is None else Path(out)


def settings_before_changes(
    recipe: str, game: Game, preset: str | None, config: Config, init: Any, out: Path, changed: Collection[str]
) -> RunSettings:
    """`changed` names the settings that the caller is about to replace."""
    if config.recipe and config.recipe != recipe:
        raise InputError(f"{config.name} is for the recipe {config.recipe}, not {recipe}")
    settings = preset_for(recipe, preset or config.preset or "quick", game)
    if init := settings.changed(init=config.settings.get("init", settings.init) if init is None else init).init:
        with located(f"cannot start from {init}"):
            # A run that resumes has the network itself, and where it came from may be gone.
            resumes = (out / CHECKPOINT_FILE).exists() and (out / AGENT_FILE).exists()
            weights = Weights.load(out) if resumes else stored_weights(game, init)
            settings = RECIPES[recipe].settings_to_start_from(settings, weights)
    if presets_edition(out) != PRESETS_EDITION and (earlier := Config.read(out)).recipe == recipe:
        settings = earlier.applied_to(settings, {*changed, *config.settings, *MAY_CHANGE})
    configured = config.applied_to(settings, changed)
    if not config.is_from_run:
        configured.warn_of_unused_changes(settings, game)
    return configured
