"""Training methods. Each also runs as a script: `python recipes/ppo.py GAME`."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, overload

from bonspiel.envs.core import GameSpec
from bonspiel.envs.core.checking import listed
from bonspiel.envs.registry import lazy_names
from bonspiel.recipes.run.callbacks import AnyCallback, Callback, Callbacks, Iteration, Minibatch, Run
from bonspiel.recipes.run.comparison import Comparison, compare
from bonspiel.recipes.run.configuration import Config
from bonspiel.recipes.run.history import CheckpointRating, rate_history
from bonspiel.recipes.run.loop import run_training
from bonspiel.recipes.run.plan import Plan, plan_run
from bonspiel.recipes.run.result import TrainingResult, open_run
from bonspiel.recipes.run.seeds import seed_folders
from bonspiel.recipes.run.settings import RunSettings
from bonspiel.recipes.run.trainer import RecipeProfile, Trainer

if TYPE_CHECKING:
    from bonspiel.recipes.sb3.stock import to_sb3

__all__ = [
    "Callback",
    "CheckpointRating",
    "Comparison",
    "Iteration",
    "Minibatch",
    "RecipeProfile",
    "Run",
    "RunSettings",
    "Trainer",
    "TrainingResult",
    "compare",
    "open_run",
    "rate_history",
    "to_sb3",
    "train",
]

# Saved SB3 models name the two policies.
__getattr__ = lazy_names(__name__, **dict.fromkeys(("to_sb3", "SavedMaskablePolicy", "SavedPolicy"), "sb3.stock"))


@overload
def train(
    game: GameSpec | None = ..., recipe: str | None = ..., *, seeds: None = ..., **rest: Any
) -> TrainingResult: ...
@overload
def train(
    game: GameSpec | None = ..., recipe: str | None = ..., *, seeds: Iterable[int], **rest: Any
) -> list[TrainingResult]: ...
def train(
    game: GameSpec | None = None,
    recipe: str | None = None,
    *,
    preset: str | None = None,
    out: str | Path | None = None,
    quiet: bool = False,
    config: str | Path | None = None,
    callbacks: AnyCallback | Iterable[AnyCallback] = (),
    seeds: Iterable[int] | None = None,
    **settings: Any,
) -> TrainingResult | list[TrainingResult]:
    """Train an agent into the folder `out`, or resume it.

    Other keywords change the settings: those of the preset, `quick`, or in a resumed run those that it stored.
    A nested group takes a dict, as in `network={"width": 64}`. `config` is a TOML file or a `run.json`, whose settings
    come before the keywords. The game and the recipe may be left to `config`, or to the run in `out`.

    With `seeds`, it trains a run for each of them in turn, in `out/seed-N`, and returns the list of those.
    """
    from_file = Config.read(config)
    given_callbacks = listed(callbacks)

    def planned(folder: str | Path | None, changes: dict[str, Any]) -> Plan:
        replaced = [name for name, value in changes.items() if not isinstance(value, Mapping)]
        plan = plan_run(game, recipe, preset, from_file, folder, changes.get("init"), replaced)
        return plan.with_settings(plan.settings.changed(**changes))

    if seeds is None:
        return run_training(planned(out, settings), Callbacks(given_callbacks), quiet)
    folders = seed_folders(seeds, game, recipe, from_file, out, settings)
    plans = [planned(folder, settings | {"seed": seed}) for seed, folder in folders.items()]
    return [run_training(plan, Callbacks(given_callbacks), quiet) for plan in plans]
