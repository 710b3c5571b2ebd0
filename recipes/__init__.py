"""Training methods. Each also runs as a script: `python recipes/ppo.py GAME`."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bonspiel.envs.core import GameSpec
from bonspiel.envs.registry import lazy_names
from bonspiel.recipes.run.callbacks import AnyCallback, Callback, Callbacks, Iteration, Minibatch
from bonspiel.recipes.run.comparison import Comparison, compare
from bonspiel.recipes.run.configuration import Config
from bonspiel.recipes.run.history import CheckpointRating, rate_history
from bonspiel.recipes.run.loop import run_training
from bonspiel.recipes.run.plan import plan_run
from bonspiel.recipes.run.result import TrainingResult, open_run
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


def train(
    game: GameSpec | None = None,
    recipe: str | None = None,
    *,
    preset: str | None = None,
    out: str | Path | None = None,
    quiet: bool = False,
    config: str | Path | None = None,
    callbacks: AnyCallback | Iterable[AnyCallback] = (),
    **settings: Any,
) -> TrainingResult:
    """Train an agent into the folder `out`, or resume it.

    Other keywords change the settings: those of the preset, `quick`, or in a resumed run those that it stored.
    A nested group takes a dict, as in `network={"width": 64}`. `config` is a TOML file or a `run.json`, whose settings
    come before the keywords. The game and the recipe may be left to `config`, or to the run in `out`.
    """
    replaced = [name for name, value in settings.items() if not isinstance(value, Mapping)]
    plan = plan_run(game, recipe, preset, Config.read(config), out, settings.get("init"), replaced)
    plan = plan.with_settings(plan.settings.changed(**settings))
    return run_training(plan, Callbacks(callbacks), quiet)
