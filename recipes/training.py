"""The loop around every recipe: budget, progress bar, evaluations, checkpoints and the report."""

import contextlib
import math
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

from bonspiel.agents.agent import Agent
from bonspiel.agents.storage import Weights
from bonspiel.agents.trained import agent_from
from bonspiel.arena.matches import match, opened_agents
from bonspiel.envs.board import BoardGame
from bonspiel.envs.contract import Game
from bonspiel.envs.errors import InputError, NotFiniteError, unknown
from bonspiel.envs.games import Games
from bonspiel.envs.registry import game_name, game_spec
from bonspiel.recipes.run_folder import Metrics, RunFolder
from bonspiel.recipes.settings import RunSettings

_EVALUATION_SEEDS = 2**40
"""Evaluations take seeds from here up, so that they never see the games of a later match."""
_POSITIONS_TO_TRY = 8


class Trainer:
    """A recipe: one method of training, advanced an iteration at a time."""

    name: ClassVar[str]
    presets: ClassVar[tuple[str, ...]]
    plots: ClassVar[tuple[str, ...]]
    """The metrics that the report draws, beside the scores."""
    game: Any

    def __init__(self, game: Any, settings: Any) -> None:
        raise NotImplementedError

    @classmethod
    def trains(cls, game: Game) -> bool:
        return isinstance(game, BoardGame)

    @classmethod
    def preset(cls, name: str, game: Any) -> RunSettings:
        raise NotImplementedError

    @classmethod
    def check_new_run(cls, game: Any, settings: Any) -> None:
        """Refuse settings that cannot work. A run that exists is not asked, so that it always resumes."""

    def iterate(self, progress: float) -> Metrics:
        """Learn a little. `progress` is the share of the budget that is spent."""
        raise NotImplementedError

    def weights(self) -> Weights:
        raise NotImplementedError

    def player(self) -> Agent:
        """The agent that evaluations measure."""
        return agent_from(self.weights())

    def measure(self, seed: int) -> Metrics:
        """Anything that the recipe adds to an evaluation."""
        return {}

    def state(self) -> Any:
        """Everything that the next iteration depends on."""
        raise NotImplementedError

    def restore(self, state: Any) -> None:
        raise NotImplementedError

    def close(self) -> None:
        pass


@dataclass(frozen=True)
class TrainingResult:
    folder: Path
    report: Path
    metrics: Metrics
    """The last row, which has a final evaluation."""


def preset_for(recipe: type[Trainer], name: str, game: Game) -> RunSettings:
    if not recipe.trains(game):
        raise InputError(f"{recipe.name} does not train {game_spec(game)}; `bonspiel list` shows what does")
    if name not in recipe.presets:
        raise unknown("preset", name, recipe.presets)
    return recipe.preset(name, game)


def run_training(
    recipe: type[Trainer], game: Game, settings: RunSettings, out: Path | None, quiet: bool = False
) -> TrainingResult:
    """Train into the folder `out`, carrying on from its checkpoint if it has one."""
    from bonspiel.recipes.report import write_report

    started = time.perf_counter()
    folder = RunFolder(out or Path("runs", f"{game_name(game)}-{recipe.name}"), recipe.name, game, settings)
    if not folder.has_checkpoint():
        recipe.check_new_run(game, settings)
    with (
        opened_agents(game, settings.yardsticks) as yardsticks,
        contextlib.closing(recipe(game, settings)) as trainer,
        folder,
    ):
        if folder.rows:
            trainer.restore(folder.trainer_state)
            folder.trainer_state = None
            started -= folder.rows[-1]["seconds"]
        try:
            console = Console(stderr=True, quiet=quiet, markup=False, soft_wrap=True)
            _train(trainer, folder, settings, _by_name(yardsticks), started, console)
            _save(trainer, folder)
        except NotFiniteError as error:
            kept = f"keeps iteration {folder.saved_iterations}" if folder.saved_iterations else "has no agent yet"
            raise NotFiniteError(
                f"training diverged after {len(folder.rows)} iterations: {error}. {folder.path} {kept}. "
                "Most likely the learning rate is too high"
            ) from None
        return TrainingResult(folder.path, write_report(folder, recipe.plots, trainer.player()), folder.rows[-1])


def _by_name(yardsticks: list[Agent]) -> dict[str, Agent]:
    """Metrics go by these names, and two functions may share one."""
    named: dict[str, Agent] = {}
    for number, agent in enumerate(yardsticks, 1):
        named[f"{agent.name} ({number})" if agent.name in named else agent.name] = agent
    return named


def _save(trainer: Trainer, folder: RunFolder) -> None:
    """Only an agent that can play may replace the last one."""
    games, weights = Games(trainer.game, _POSITIONS_TO_TRY), trainer.weights()
    games.seed(0)
    games.play_randomly(np.arange(len(games)))
    agent_from(weights, 0).act(games, games.rows[~games.over(games.rows)])
    folder.save(trainer.state(), weights)


def _train(
    trainer: Trainer,
    folder: RunFolder,
    settings: RunSettings,
    yardsticks: dict[str, Agent],
    started: float,
    console: Console,
) -> None:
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
        task = bar.add_task(f"{trainer.name} in {folder.path}", total=1)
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
                console.print(_describe(row))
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


def _describe(row: Metrics) -> str:
    scores = (
        f"{name[6:]} {score:.1%} ({row['wins/' + name[6:]]:.1%} won)"
        for name, score in row.items()
        if name.startswith("score/")
    )
    return f"{row['seconds'] / 60:5.1f} min  score against {', '.join(scores)}"
