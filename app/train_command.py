"""The command line of `train`: `[--preset P] [--config FILE] [--out DIR] [--json]`, and a flag for each setting."""

import argparse
import json
from collections.abc import Sequence
from pathlib import Path

import tyro

from bonspiel.envs.importing import import_object
from bonspiel.process import IMPORT_HELP, command_line
from bonspiel.recipes.run.callbacks import Callbacks
from bonspiel.recipes.run.configuration import Config
from bonspiel.recipes.run.loop import run_training
from bonspiel.recipes.run.plan import Plan, plan_run
from bonspiel.recipes.run.seeds import seed_folders
from bonspiel.recipes.run.trainer import preset_names


def script_main(recipe: str) -> None:
    """What `python recipes/NAME.py GAME ...` runs."""
    with command_line(None) as words:
        train(recipe, words)


def train(recipe: str | None, arguments: Sequence[str]) -> None:
    """The recipe, and the game at the head of `arguments`, may be left to `--config` or to the run in `--out`."""
    game = None
    if arguments and not arguments[0].startswith("-"):
        game, *arguments = arguments
    parser = _common_flags(recipe)
    common, flags = parser.parse_known_args(arguments)
    config = Config.read(common.config)
    early_settings = {}
    if common.iterations is not None:
        early_settings["iterations"] = common.iterations
    if common.init is not None:
        early_settings["init"] = common.init

    def planned(folder: Path | None, flags: list[str]) -> Plan:
        replaced = [*_settings_named_by(flags), *early_settings]
        plan = plan_run(game, recipe, common.preset, config, folder, common.init, replaced)
        defaults = plan.settings.changed(**early_settings)
        presets = ", ".join(preset_names(plan.recipe, plan.game))
        about = f"{parser.format_usage()}\nPresets: {presets}.\n\n{IMPORT_HELP}"
        settings = tyro.cli(type(defaults), default=defaults, args=flags, prog=parser.prog, description=about)
        return plan.with_settings(settings)

    if common.seeds is None:
        plans = [planned(common.out, flags)]
    else:
        folders = seed_folders(common.seeds, game, recipe, config, common.out, _settings_named_by(flags))
        plans = [planned(folder, [*flags, f"--seed={seed}"]) for seed, folder in folders.items()]
    for plan in plans:
        result = run_training(plan, Callbacks(map(import_object, common.callback)))
        if common.json:
            print(
                json.dumps({"folder": str(result.folder), "report": str(result.report), **result.metrics}), flush=True
            )
        else:
            print(f"Agent: {result.folder}\nReport: {result.report}", flush=True)


def _common_flags(recipe: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(f"bonspiel train GAME {recipe or 'RECIPE'}", add_help=False, allow_abbrev=False)
    parser.add_argument("--preset")
    parser.add_argument("--config", type=Path, metavar="FILE")
    parser.add_argument("--callback", action="append", default=[], metavar="MODULE:NAME")
    parser.add_argument("--out", type=Path)
    parser.add_argument("--seeds", type=int, nargs="+", metavar="SEED")
    parser.add_argument("--json", action="store_true")
    # These two come ahead of the other settings, since they change those settings' defaults.
    parser.add_argument("--iterations", type=int)
    parser.add_argument("--init")
    return parser


def _settings_named_by(words: Sequence[str]) -> list[str]:
    """`--batch-size=8` names `batch_size`."""
    flags = [word.partition("=")[0] for word in words if word.startswith("--")]
    return [flag.removeprefix("--").replace("-", "_") for flag in flags]
