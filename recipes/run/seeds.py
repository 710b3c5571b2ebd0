"""One run for each of several seeds, side by side in a folder that `compare` takes."""

from collections.abc import Collection, Iterable
from pathlib import Path

from bonspiel.envs.core import GameSpec, InputError, Option, Range
from bonspiel.recipes.run.configuration import Config
from bonspiel.recipes.run.folder import RUN_FILE
from bonspiel.recipes.run.plan import default_folder

_SEEDS = Option("seeds", tuple[int, ...], (), Range(1, 1000))


def seed_folders(
    seeds: Iterable[int],
    game: GameSpec | None,
    recipe: str | None,
    config: Config,
    out: str | Path | None,
    replaced: Collection[str],
) -> dict[int, Path]:
    """The run folder of each seed. `replaced` names the settings that the caller gives."""
    if "seed" in replaced:
        raise InputError("give --seed or --seeds, but not both")
    if isinstance(seeds, str) or not isinstance(seeds, Iterable):
        raise InputError(f"seeds is a list of numbers, such as [0, 1, 2], not {seeds!r:.80}")
    numbers = _SEEDS.parse(list(seeds))
    if not numbers or len(set(numbers)) < len(numbers):
        raise InputError(f"seeds must be one or more numbers that all differ, not {list(numbers)!r:.80}")
    game = config.game if game is None else game
    recipe = recipe or config.recipe
    if out is None:
        if game is None or not recipe:
            raise InputError("name a GAME and a RECIPE, or give a --config that has them")
        out = f"{default_folder(game, recipe)}-seeds"
    if Path(out, RUN_FILE).exists():
        raise InputError(f"{out} holds a single run, and cannot also hold one for each seed; choose another --out")
    return {seed: Path(out, f"seed-{seed}") for seed in numbers}
