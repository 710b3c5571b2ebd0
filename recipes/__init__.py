"""Training methods. Each also runs as a script: `python recipes/ppo.py GAME`."""

from pathlib import Path
from typing import Any

from bonspiel.envs.core import GameSpec, make_game
from bonspiel.recipes.run.loop import TrainingResult, run_training
from bonspiel.recipes.run.settings import RunSettings
from bonspiel.recipes.run.trainer import RecipeProfile, Trainer, preset_for

__all__ = ["RecipeProfile", "RunSettings", "Trainer", "TrainingResult", "train"]


def train(
    game: GameSpec,
    recipe: str,
    *,
    preset: str = "quick",
    out: str | Path | None = None,
    quiet: bool = False,
    **settings: Any,
) -> TrainingResult:
    """Train an agent into the folder `out`, or resume it. Other keywords change the preset's settings.

    A nested group takes a dict, as in `network={"width": 64}`, so the settings of a `run.json` can be passed back in.
    """
    game = make_game(game)
    defaults = preset_for(recipe, preset, game)
    chosen = defaults.changed(**settings)
    chosen.warn_of_unused_changes(defaults, game)
    return run_training(recipe, game, chosen, None if out is None else Path(out), quiet)
