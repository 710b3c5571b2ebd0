"""A recipe's command line: `GAME [--preset P] [--out DIR] [--json]`, and a flag for each setting."""

import argparse
import json
from collections.abc import Sequence
from pathlib import Path

import tyro

from bonspiel.envs.errors import InputError
from bonspiel.envs.registry import game_names, make_game
from bonspiel.recipes.process import command_line
from bonspiel.recipes.training import Trainer, preset_for, run_training


def main(recipe: type[Trainer], arguments: Sequence[str] | None = None) -> None:
    with command_line(arguments) as words:
        _train(recipe, words)


def _train(recipe: type[Trainer], arguments: Sequence[str]) -> None:
    parser = argparse.ArgumentParser(f"bonspiel train GAME {recipe.name}", add_help=False, allow_abbrev=False)
    parser.add_argument("--preset", default="quick", choices=recipe.presets)
    parser.add_argument("--out", type=Path)
    parser.add_argument("--iterations", type=int)  # ahead of the other settings, as it changes the default minutes
    parser.add_argument("--json", action="store_true")
    if not arguments or arguments[0].startswith("-"):
        raise InputError(f"name the game first ({', '.join(game_names())}); then --help lists the settings")
    game = make_game(arguments[0])
    common, flags = parser.parse_known_args(arguments[1:])
    preset = preset_for(recipe, common.preset, game)
    if common.iterations is not None:
        preset = preset.changed(iterations=common.iterations)
    settings = tyro.cli(type(preset), default=preset, args=flags, prog=parser.prog, description=parser.format_usage())
    settings.warn_of_unused_changes(preset, game)
    result = run_training(recipe, game, settings, common.out)
    if common.json:
        print(json.dumps({"folder": str(result.folder), "report": str(result.report), **result.metrics}))
    else:
        print(f"Agent: {result.folder}\nReport: {result.report}")
