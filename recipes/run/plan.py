"""Where a run's settings come from: a preset or the run's own folder, then a config file, and last the caller."""

import contextlib
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from bonspiel.agents import Weights
from bonspiel.agents.trained import stored_weights
from bonspiel.envs.core import RECIPES, Game, GameSpec, InputError, game_name, game_names, game_spec, located, make_game
from bonspiel.recipes.run.budget import is_out_of_time
from bonspiel.recipes.run.configuration import Config
from bonspiel.recipes.run.folder import CHECKPOINT_FILE, RUN_FILE, read_description, read_rows
from bonspiel.recipes.run.resuming import check_unchanged
from bonspiel.recipes.run.settings import RunSettings
from bonspiel.recipes.run.trainer import DEFAULT_PRESET, preset_for, preset_names, trainer_class


@dataclass(frozen=True)
class Plan:
    """What is to be trained, and where."""

    folder: Path
    recipe: str
    game: Game
    preset: str
    """The one that the run began with, if that is known."""
    settings: RunSettings
    stored: Config | None
    """The folder's own settings, if the run goes on from them."""
    given: Collection[str]
    """The settings that the caller or the config names."""
    initial_weights: Weights | None
    """Those of `init`, unless the run goes on from a checkpoint."""

    def with_settings(self, settings: RunSettings) -> Self:
        """The last step: the caller's own changes."""
        settings.warn_of_unused_changes(self.settings, self.game)
        if self._goes_on_by_the_clock(settings):
            settings = settings.changed(iterations=0)
        if self.stored is None and "workers" not in self.given and not settings.iterations:
            settings = settings.for_this_machine()
        return replace(self, settings=settings)

    def _goes_on_by_the_clock(self, settings: RunSettings) -> bool:
        """A run that has made its iterations could not spend new minutes, unless they take the count's place."""
        if self.stored is None or "iterations" in self.given:
            return False
        if settings.minutes == self.stored.settings.get("minutes"):
            return False
        with contextlib.suppress(InputError):  # it has no rows
            last = read_rows(self.folder)[-1]
            return settings.iterations <= last["iteration"] and not is_out_of_time(settings, last)
        return False


def plan_run(
    game: GameSpec | None,
    recipe: str | None,
    preset: str | None,
    config: Config,
    out: str | Path | None,
    init: str | None,
    replaced: Collection[str],
) -> Plan:
    """The plan before the caller's own settings. `replaced` names those that it is about to give."""
    if recipe and config.recipe and config.recipe != recipe:
        raise InputError(f"{config.name} is for the recipe {config.recipe}, not {recipe}")
    game = config.game if game is None else game
    recipe = recipe or config.recipe
    preset = preset or config.preset
    given = {*replaced, *config.settings}

    folder, stored = _find_run(game, recipe, out)
    if stored:
        game = make_game(str(stored.game) if game is None else game)
        recipe = recipe or stored.recipe
        settings = _stored_settings(folder, stored, recipe, game, preset, given)
        preset = stored.run_preset
    else:
        assert game is not None
        game = make_game(game)
        settings = preset_for(recipe, preset or DEFAULT_PRESET, game)
        if not preset:
            preset = config.run_preset if config.is_from_run else DEFAULT_PRESET

    if init is None:
        init = config.settings.get("init", settings.init)
    init = settings.changed(init=init).init  # as checked text
    initial_weights = None
    if init and not (folder / CHECKPOINT_FILE).exists():
        with located(f"cannot start from {init}"):
            initial_weights = stored_weights(game, init)
            if not stored:  # a new run takes the shape of the network that it starts from
                settings = trainer_class(recipe).settings_to_start_from(settings, initial_weights)

    configured = config.applied_to(settings, replaced)
    if not config.is_from_run:
        configured.warn_of_unused_changes(settings, game)
    return Plan(folder, recipe, game, preset, configured, stored, given, initial_weights)


def default_folder(game: GameSpec, recipe: str) -> Path:
    return Path("runs", f"{game_name(make_game(game))}-{recipe}")


def _find_run(game: GameSpec | None, recipe: str, out: str | Path | None) -> tuple[Path, Config | None]:
    """The folder, and the settings there if the run is to go on from them."""
    if game is not None and recipe:
        folder = default_folder(game, recipe) if out is None else Path(out)
        if not ((folder / RUN_FILE).exists() and (folder / CHECKPOINT_FILE).exists()):
            return folder, None  # a run that saved nothing may start again with any settings
    elif out is not None and Path(out, RUN_FILE).exists():
        folder = Path(out)
    else:
        raise InputError(
            f"name a GAME ({', '.join(game_names())}) and a RECIPE ({', '.join(RECIPES)}), "
            "or give a --config that has them, or the --out of a run to resume"
        )
    return folder, Config.of_run(str(folder / RUN_FILE), read_description(folder))


def _stored_settings(
    folder: Path, stored: Config, recipe: str, game: Game, preset: str, given: Collection[str]
) -> RunSettings:
    """They are laid over the run's preset, which supplies only what a file cannot hold."""
    is_still_there = stored.run_preset in preset_names(recipe, game)
    usual_preset = stored.run_preset if is_still_there else DEFAULT_PRESET
    settings = preset_for(recipe, preset or usual_preset, game)
    check_unchanged(folder, "recipe", stored.recipe, recipe)
    check_unchanged(folder, "game", stored.game, game_spec(game))
    if preset and stored.run_preset:
        check_unchanged(folder, "preset", stored.run_preset, preset)
    return stored.applied_to(settings, given)
