"""A recipe's command line: `GAME [--preset P] [--config FILE] [--out DIR] [--json]`, and a flag for each setting."""

import argparse
import json
from collections.abc import Sequence
from pathlib import Path

import tyro

from bonspiel.envs.importing import import_object
from bonspiel.recipes.run.callbacks import Callbacks
from bonspiel.recipes.run.configuration import Config
from bonspiel.recipes.run.loop import run_training
from bonspiel.recipes.run.plan import plan_run
from bonspiel.recipes.run.process import IMPORT_HELP, command_line
from bonspiel.recipes.run.trainer import preset_names


def main(recipe: str) -> None:
    with command_line(None) as words:
        train(recipe, words)


def train(recipe: str | None, arguments: Sequence[str]) -> None:
    """The recipe, and the game at the head of `arguments`, may be left to `--config` or to the run in `--out`."""
    parser = argparse.ArgumentParser(f"bonspiel train GAME {recipe or 'RECIPE'}", add_help=False, allow_abbrev=False)
    parser.add_argument("--preset")
    parser.add_argument("--config", type=Path, metavar="FILE")
    parser.add_argument("--callback", action="append", default=[], metavar="MODULE:NAME")
    parser.add_argument("--out", type=Path)
    parser.add_argument("--json", action="store_true")
    # These two come ahead of the other settings, since they change those settings' defaults.
    parser.add_argument("--iterations", type=int)
    parser.add_argument("--init")
    names_game = bool(arguments) and not arguments[0].startswith("-")
    common, flags = parser.parse_known_args(arguments[names_game:])
    game = arguments[0] if names_game else None
    early = {name: value for name in ("iterations", "init") if (value := getattr(common, name)) is not None}
    replaced = [flag[2:].partition("=")[0].replace("-", "_") for flag in flags if flag.startswith("--")]
    config = Config.read(common.config)
    plan = plan_run(game, recipe, common.preset, config, common.out, common.init, [*replaced, *early])

    defaults = plan.settings.changed(**early)
    about = f"{parser.format_usage()}\nPresets: {', '.join(preset_names(plan.recipe, plan.game))}.\n\n{IMPORT_HELP}"
    settings = tyro.cli(type(defaults), default=defaults, args=flags, prog=parser.prog, description=about)
    result = run_training(plan.with_settings(settings), Callbacks(map(import_object, common.callback)))
    if common.json:
        print(json.dumps({"folder": str(result.folder), "report": str(result.report), **result.metrics}))
    else:
        print(f"Agent: {result.folder}\nReport: {result.report}")
