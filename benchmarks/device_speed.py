"""Checks and times every recipe that takes `--device`, beside the same machine's CPU, in under five minutes.

`python benchmarks/device_speed.py cuda`. Without a name it takes the GPU if there is one, and otherwise `cpu:0`, which
sends the same work along a GPU's path.
"""

import contextlib
import sys
import tempfile
from typing import Any

import torch
from timing import frame_rate, show_machine, show_ratio, trainer_for

from bonspiel.agents.torch_threads import no_library_threads
from bonspiel.arena import match
from bonspiel.envs.core import usable_cores
from bonspiel.recipes import train

SECONDS = 4
RESNET = {"kind": "resnet", "width": 64, "depth": 6, "ownership": False}
SHORT_ROUNDS = {"games": 128, "parallel_games": 128, "opening_plies": 40, "game_plies": 2}
"""Games of two moves from anywhere, so that a CPU finishes some rounds with a large network."""
CASES: list[tuple[str, str, str, dict[str, Any]]] = [
    ("quick", "reversi", "alphazero", {}),
    ("ResNet", "reversi", "alphazero", {"network": RESNET, **SHORT_ROUNDS}),
    ("quick", "reversi", "ppo", {}),
    ("ResNet", "reversi", "ppo", {"network": RESNET, "steps": 4}),
    ("quick", "curling", "kr-dl-uct", {"supervised_iterations": 0, "games": 16}),
]
SMALL_RESNET = RESNET | {"width": 8, "depth": 1}
CHECKS: list[tuple[str, str, dict[str, Any]]] = [
    ("reversi", "alphazero", {"network": SMALL_RESNET}),
    ("reversi", "ppo", {"network": SMALL_RESNET}),
    ("curling:ends=1", "kr-dl-uct", {}),
]


def check(game: str, recipe: str, device: str, settings: dict[str, Any]) -> None:
    """A run trains on the device, resumes there, and gives an agent that plays on the CPU."""
    with tempfile.TemporaryDirectory() as folder:
        for iterations in (2, 3):
            fixed = dict(preset="smoke", out=folder, quiet=True, history=0, yardsticks=("random",))
            run = train(game, recipe, iterations=iterations, device=device, **fixed, **settings)
        assert run.metrics["iteration"] == 3
        assert match(game, folder, "random", games=2).forfeits == 0
    print(f"{game} {recipe} trains and resumes on {device}", flush=True)


def rate_on(device: str, game: str, recipe: str, settings: dict[str, Any]) -> float:
    with no_library_threads(), contextlib.closing(trainer_for(game, recipe, device=device, **settings)) as trainer:
        return frame_rate(trainer, SECONDS)


def main() -> None:
    usual = "cuda" if torch.cuda.is_available() else "cpu:0"
    device = sys.argv[1] if len(sys.argv) > 1 else usual
    show_machine()
    print(f"{usable_cores()} cores, and {torch.cuda.get_device_name(device) if 'cuda' in device else device}")
    for game, recipe, settings in CHECKS:
        check(game, recipe, device, settings)
    for size, game, recipe, settings in CASES:
        on_device, on_cpu = (rate_on(each, game, recipe, settings) for each in (device, "cpu"))
        show_ratio(f"Frames, {game} {recipe}, {size}", on_device, "the CPU", on_cpu)


if __name__ == "__main__":
    main()
