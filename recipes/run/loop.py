"""The loop around every recipe: budget, progress bar, evaluations, checkpoints and the report."""

import contextlib
import math
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

from bonspiel.agents import Agent
from bonspiel.agents.trained import agent_from
from bonspiel.arena import match
from bonspiel.arena.matches import opened_agents
from bonspiel.envs.core import RECIPES, Batch, Game, NotFiniteError, game_name
from bonspiel.recipes.run.folder import RunFolder, scores_in
from bonspiel.recipes.run.settings import RunSettings
from bonspiel.recipes.run.trainer import Metrics, Trainer

_EVALUATION_SEEDS = 2**40
"""Evaluations take seeds from here up, so that they never see the games of a later match."""
_POSITIONS_TO_TRY = 8


@dataclass(frozen=True)
class TrainingResult:
    """Where a run is, and how it ended."""

    folder: Path
    report: Path
    metrics: Metrics
    """The last row, which has a final evaluation."""


def run_training(
    recipe: str, game: Game, settings: RunSettings, out: Path | None, quiet: bool = False
) -> TrainingResult:
    """Train into the folder `out`, carrying on from its checkpoint if it has one."""
    from bonspiel.recipes.run.report import write_report

    started = time.perf_counter()
    folder = RunFolder(out or Path("runs", f"{game_name(game)}-{recipe}"), recipe, game, settings)
    if not folder.has_checkpoint():
        RECIPES[recipe].check_new_run(game, settings)
    with (
        opened_agents(game, settings.yardsticks) as yardsticks,
        contextlib.closing(RECIPES[recipe](game, settings)) as trainer,
        folder,
    ):
        if folder.rows:
            trainer.restore(folder.trainer_state)
            folder.trainer_state = None
            started -= folder.rows[-1]["seconds"]
        try:
            console = Console(stderr=True, quiet=quiet, markup=False, soft_wrap=True)
            _train(trainer, folder, _by_name(yardsticks), started, console)
            _save(trainer, folder)
        except NotFiniteError as error:
            kept = f"keeps iteration {folder.saved_iterations}" if folder.saved_iterations else "has no agent yet"
            raise NotFiniteError(
                f"training diverged after {len(folder.rows)} iterations: {error}. {folder.path} {kept}. "
                "Most likely the learning rate is too high"
            ) from None
        return TrainingResult(folder.path, write_report(folder, trainer.plots, trainer.player()), folder.rows[-1])


def _by_name(yardsticks: list[Agent]) -> dict[str, Agent]:
    """Metrics go by these names, and two functions may share one."""
    named: dict[str, Agent] = {}
    for number, agent in enumerate(yardsticks, 1):
        named[f"{agent.name} ({number})" if agent.name in named else agent.name] = agent
    return named


def _save(trainer: Trainer, folder: RunFolder) -> None:
    """Only an agent that can play may replace the last one."""
    games, weights = Batch(trainer.game, _POSITIONS_TO_TRY), trainer.weights()
    games.seed(0)
    games.play_randomly(np.arange(len(games)))
    agent_from(weights, 0).act(games, games.unfinished())
    folder.save(trainer.state(), weights)


def _train(trainer: Trainer, folder: RunFolder, yardsticks: dict[str, Agent], started: float, console: Console) -> None:
    settings = folder.settings

    def clock() -> float:
        return time.perf_counter() - started

    def progress(iterations: int, seconds: float) -> float:
        if settings.iterations:
            return iterations / settings.iterations
        return seconds / max(60 * settings.minutes, 1e-9)

    def is_last(row: Metrics) -> bool:
        """Whether one more iteration and a final evaluation would overrun the budget, or the goal is met."""
        wins = row.get(f"wins/{next(reversed(yardsticks))}", 0) if yardsticks else 0
        out_of_time = row["seconds"] + row["reserve_seconds"] >= 60 * settings.minutes
        return out_of_time or 0 < settings.iterations <= row["iteration"] or 0 < settings.stop_at <= wins

    rows, evaluated, saved, evaluation_cost = folder.rows, clock(), clock(), 0.0
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn()
    with Progress(
        *columns, console=console, transient=True, refresh_per_second=2, disable=not console.is_terminal
    ) as bar:
        task = bar.add_task(f"{folder.description['recipe']} in {folder.path}", total=1)
        while not (rows and is_last(rows[-1])):
            before = clock()
            row = {"iteration": len(rows) + 1, **trainer.iterate(min(progress(len(rows), before), 1.0))}
            for name, value in row.items():
                if not math.isfinite(value):
                    raise NotFiniteError(f"its {name} is {value}")
            row |= {"seconds": clock(), "reserve_seconds": 2 * (clock() - before) + evaluation_cost}
            every = settings.evaluation_iterations
            if is_last(row) or (
                row["iteration"] % every == 0 if every else clock() - evaluated >= settings.evaluation_seconds
            ):
                row |= _evaluate(trainer, yardsticks, settings, len(rows))
                evaluated, evaluation_cost = clock(), clock() - row["seconds"]
                row["seconds"] = evaluated
                scores = ", ".join(f"{name} {score} ({wins} won)" for name, score, wins in scores_in(row))
                console.print(f"{row['seconds'] / 60:5.1f} min  score against {scores}")
            folder.log(row)
            if clock() - saved >= settings.checkpoint_seconds:
                _save(trainer, folder)
                saved = clock()
            bar.update(task, completed=progress(len(rows), clock()))


def _evaluate(trainer: Trainer, yardsticks: dict[str, Agent], settings: RunSettings, iteration: int) -> Metrics:
    seed = _EVALUATION_SEEDS + (settings.seed << 20) + iteration
    player, metrics = trainer.player(), trainer.measure(seed)
    workers = settings.local_cores()
    for name, yardstick in yardsticks.items():
        result = match(player.game, player, yardstick, games=settings.evaluation_games, seed=seed, workers=workers)
        metrics[f"score/{name}"] = result.score
        metrics[f"wins/{name}"] = result.wins / result.games
    return metrics
