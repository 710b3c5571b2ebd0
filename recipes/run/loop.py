"""The loop around every recipe: budget, progress bar, evaluations, checkpoints and the report."""

import contextlib
import math
import time
import warnings
from collections.abc import Iterator

import numpy as np
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

from bonspiel.agents import Agent
from bonspiel.agents.trained import agent_from, stored_weights
from bonspiel.arena import match
from bonspiel.arena.matches import opened_agents
from bonspiel.envs.core import RECIPES, Batch, Game, InputError, NotFiniteError, located
from bonspiel.envs.kernels.activity import compiling_seconds
from bonspiel.recipes.run.budget import change_of_schedule, limits_reached, share_spent
from bonspiel.recipes.run.callbacks import Callbacks, Iteration
from bonspiel.recipes.run.folder import RunFolder, scores_in
from bonspiel.recipes.run.plan import Plan
from bonspiel.recipes.run.result import TrainingResult
from bonspiel.recipes.run.settings import MAY_CHANGE, RunSettings
from bonspiel.recipes.run.trainer import Metrics, Trainer

_EVALUATION_SEEDS = 2**40
"""Evaluations take seeds from here up, so that they never see the games of a later match."""
_POSITIONS_TO_TRY = 8


def run_training(plan: Plan, callbacks: Callbacks, quiet: bool = False) -> TrainingResult:
    """Train into the plan's folder, carrying on from its checkpoint if it has one."""
    from bonspiel.recipes.run.report import write_report

    recipe, game, settings = plan.recipe, plan.game, plan.settings
    folder = RunFolder(plan.folder, recipe, game, plan.preset, settings, callbacks.loss_names())
    if callbacks.with_losses and not RECIPES[recipe].takes_losses:
        raise InputError(f"{recipe} has no gradient steps that a callback could add a loss to")
    if not folder.has_checkpoint():
        RECIPES[recipe].check_new_run(game, settings)
    with (
        opened_agents(game, settings.yardsticks) as yardsticks,
        _new_trainer(recipe, game, settings, is_new_run=not folder.has_checkpoint()) as trainer,
        folder,
    ):
        trainer.callbacks = callbacks
        if folder.rows:
            trainer.restore(folder.trainer_state)
            folder.trainer_state = None
        else:
            folder.keep(trainer.weights)
        try:
            loop = _Loop(trainer, folder, _by_name(yardsticks), quiet)
            loop.run()
            _save(trainer, folder)
            folder.keep(trainer.weights, is_last=True)
        except NotFiniteError as error:
            kept = f"keeps iteration {folder.saved_iterations}" if folder.saved_iterations else "has no agent yet"
            raise NotFiniteError(
                f"training diverged after {len(folder.rows)} iterations: {error}. {folder.path} {kept}. "
                "Most likely the learning rate is too high"
            ) from None
        losses = (name for name in folder.rows[-1] if name.startswith("loss/"))
        plots = list(dict.fromkeys([*trainer.plots, *(name.partition("/")[0] for name in [*loop.logged, *losses])]))
        report = write_report(folder, plots, trainer.player(), loop.evaluation_seed())
        return TrainingResult(folder.path, report, folder.rows[-1])


@contextlib.contextmanager
def _new_trainer(recipe: str, game: Game, settings: RunSettings, is_new_run: bool) -> Iterator[Trainer]:
    with contextlib.closing(RECIPES[recipe](game, settings)) as trainer:
        if settings.init and is_new_run:
            with located(f"cannot start from {settings.init}"):
                trainer.start_from(stored_weights(game, settings.init))
        yield trainer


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


def _seconds_without_compiling() -> float:
    return time.perf_counter() - compiling_seconds()


class _Loop:
    def __init__(self, trainer: Trainer, folder: RunFolder, yardsticks: dict[str, Agent], quiet: bool) -> None:
        self.trainer, self.folder, self.settings, self.yardsticks = trainer, folder, folder.settings, yardsticks
        self.console = Console(stderr=True, quiet=quiet, markup=False, soft_wrap=True)
        self.logged: dict[str, float] = {}
        """The latest of each metric that callbacks have added."""
        self.last_saved_row = folder.rows[-1] if folder.rows else None

        for yardstick in yardsticks.values():
            yardstick.prepare()  # a first use may build a table or start an engine, which is not training
        spent = self.last_saved_row["seconds"] if self.last_saved_row else 0.0
        self.started = _seconds_without_compiling() - spent
        self.evaluated = spent
        self.evaluation_cost = 0.0

    def clock(self) -> float:
        """The seconds that the budget is charged. A first run compiles, and must train as much as a later one."""
        return _seconds_without_compiling() - self.started

    def progress(self) -> float:
        return share_spent(self.settings.minutes, self.settings.iterations, self.clock(), len(self.folder.rows))

    def limits_reached(self, row: Metrics) -> list[str]:
        return limits_reached(self.settings, row, next(reversed(self.yardsticks), ""))

    def run(self) -> None:
        folder = self.folder
        if self.last_saved_row:
            if reasons := self.limits_reached(self.last_saved_row):
                warnings.warn(f"{folder.path} is finished, so nothing was trained. {' '.join(reasons)}", stacklevel=4)
                return
            self.tell_of_resuming()
        saved = self.clock()
        columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn()
        is_hidden = not self.console.is_terminal
        with Progress(*columns, console=self.console, transient=True, refresh_per_second=2, disable=is_hidden) as bar:
            task = bar.add_task(f"{folder.description['recipe']} in {folder.path}", total=1)
            is_over = False
            while not is_over:
                is_stopped = self.iterate()
                is_over = is_stopped or bool(self.limits_reached(folder.rows[-1]))
                folder.keep(self.trainer.weights)
                if self.clock() - saved >= self.settings.checkpoint_seconds:
                    _save(self.trainer, folder)
                    saved = self.clock()
                bar.update(task, completed=self.progress())

    def tell_of_resuming(self) -> None:
        self.console.print(f"Resuming {self.folder.path} after iteration {len(self.folder.rows)}.")
        for name, value in self.folder.description["settings"].items():
            earlier = self.folder.earlier_settings.get(name, value)
            if name in MAY_CHANGE and value != earlier:
                self.console.print(f"  {name} changes from {earlier!r} to {value!r}")

    def tell_of_new_schedule(self, row: Metrics) -> None:
        """Only the recipe knows its learning rate, so this waits for the first row after a resume."""
        last = self.last_saved_row
        if last and row["iteration"] == last["iteration"] + 1:
            change = change_of_schedule(self.folder.earlier_settings, self.settings, last, row)
            if change:
                self.console.print(change)

    def iterate(self) -> bool:
        """Add one row, and return whether a callback has stopped the run."""
        trainer, folder, every, before = self.trainer, self.folder, self.settings.evaluation_iterations, self.clock()
        row = {"iteration": len(folder.rows) + 1, **trainer.iterate(self.progress())}
        for name, value in row.items():
            if not math.isfinite(value):
                raise NotFiniteError(f"its {name} is {value}")
        self.tell_of_new_schedule(row)
        row |= {"seconds": self.clock(), "reserve_seconds": 2 * (self.clock() - before) + self.evaluation_cost}
        is_due = (
            row["iteration"] % every == 0
            if every
            else self.clock() - self.evaluated >= self.settings.evaluation_seconds
        )
        if is_due := is_due or bool(self.limits_reached(row)):
            self.evaluate(row)
        try:
            trainer.callbacks.observe(iteration := Iteration(trainer, folder.path, row))
        except Exception:  # a fault in a user's code must not cost the work since the last checkpoint
            folder.log(row)
            _save(trainer, folder)
            raise
        if iteration.stopped and not is_due:
            self.evaluate(row)
        self.logged |= iteration.logged
        folder.log(row | iteration.logged)
        return iteration.stopped

    def evaluate(self, row: Metrics) -> None:
        player, games, workers = self.trainer.player(), self.settings.evaluation_games, self.settings.local_cores()
        row |= self.trainer.measure(seed := self.evaluation_seed())
        for name, yardstick in self.yardsticks.items():
            result = match(player.game, player, yardstick, games=games, seed=seed, workers=workers)
            row |= {f"score/{name}": result.score, f"wins/{name}": result.wins / result.games}
        self.evaluation_cost = self.clock() - row["seconds"]
        row["seconds"] = self.evaluated = self.clock()
        scores = ", ".join(f"{name} {score} ({wins} won)" for name, score, wins in scores_in(row))
        self.console.print(f"{row['seconds'] / 60:5.1f} min  score against {scores}")

    def evaluation_seed(self) -> int:
        return _EVALUATION_SEEDS + (self.settings.seed << 20) + len(self.folder.rows)
