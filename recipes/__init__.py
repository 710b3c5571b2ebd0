"""Training methods. Each also runs as a script: `python recipes/ppo.py duel`."""

import pkgutil
from pathlib import Path
from typing import Any

from bonspiel.envs.errors import unknown
from bonspiel.envs.registry import GameSpec, make_game
from bonspiel.recipes.training import Trainer, TrainingResult, preset_for, run_training

__all__ = ["TrainingResult", "train"]

RECIPES = {
    "monte-carlo": "monte_carlo:MonteCarlo",
    "ppo": "ppo:PPO",
    "alphazero": "alphazero:AlphaZero",
    "kr-dl-uct": "kr_dl_uct:KrDlUct",
}


def recipe_class(name: str) -> type[Trainer]:
    if name not in RECIPES:
        raise unknown("recipe", name, RECIPES)
    return pkgutil.resolve_name(f"{__name__}.{RECIPES[name]}")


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
    game, trainer = make_game(game), recipe_class(recipe)
    defaults = preset_for(trainer, preset, game)
    chosen = defaults.changed(**settings)
    chosen.warn_of_unused_changes(defaults, game)
    return run_training(trainer, game, chosen, None if out is None else Path(out), quiet)
