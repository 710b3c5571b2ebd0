"""A recipe's command line: `GAME [--preset P] [--out DIR] [--json]`, and a flag for each setting."""

import argparse
import json
from collections.abc import Sequence
from pathlib import Path

import tyro

from bonspiel.envs.core import InputError, game_names, make_game
from bonspiel.recipes.run.loop import run_training
from bonspiel.recipes.run.process import IMPORT_HELP, command_line
from bonspiel.recipes.run.trainer import preset_for, preset_names


def main(recipe: str) -> None:
    with command_line(None) as words:
        train(recipe, words)


def train(recipe: str, arguments: Sequence[str]) -> None:
    parser = argparse.ArgumentParser(f"bonspiel train GAME {recipe}", add_help=False, allow_abbrev=False)
    parser.add_argument("--preset", default="quick")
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
    about = f"{parser.format_usage()}\nPresets: {', '.join(preset_names(recipe, game))}.\n\n{IMPORT_HELP}"
    settings = tyro.cli(type(preset), default=preset, args=flags, prog=parser.prog, description=about)
    settings.warn_of_unused_changes(preset, game)
    result = run_training(recipe, game, settings, common.out)
    if common.json:
        print(json.dumps({"folder": str(result.folder), "report": str(result.report), **result.metrics}))
    else:
        print(f"Agent: {result.folder}\nReport: {result.report}")
