"""The loop around every recipe: budget, progress bar, evaluations, checkpoints and the report."""

import contextlib
import copy
import math
import time
import warnings
from collections.abc import Iterator

import numpy as np
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

from bonspiel.agents import Agent
from bonspiel.agents.loading import agent_from
from bonspiel.agents.torch_threads import no_library_threads
from bonspiel.arena import match
from bonspiel.arena.matches import opened_agents
from bonspiel.envs.core import Batch, InputError, NotFiniteError, located
from bonspiel.envs.kernels.activity import compiling_seconds
from bonspiel.recipes.run.budget import change_of_schedule, limits_reached, share_spent
from bonspiel.recipes.run.callbacks import Callbacks, Iteration, Run
from bonspiel.recipes.run.folder import RunFolder, scores_in
from bonspiel.recipes.run.plan import Plan
from bonspiel.recipes.run.result import TrainingResult
from bonspiel.recipes.run.settings import MAY_CHANGE, WorkerSettings
from bonspiel.recipes.run.trainer import Metrics, Trainer, trainer_class

_FIRST_EVALUATION_SEED = 2**40
"""Evaluations take seeds from here up, so that they never see the games of a later match."""
_EVALUATION_SEEDS_A_RUN = 2**20
_POSITIONS_TO_TRY = 8
"""An agent must move in this many before it is saved."""


def run_training(plan: Plan, callbacks: Callbacks, quiet: bool = False) -> TrainingResult:
    """Train into the plan's folder, carrying on from its checkpoint if it has one."""
    from bonspiel.recipes.run.report import write_report

    recipe = trainer_class(plan.recipe)
    folder = RunFolder(plan.folder, plan.recipe, plan.game, plan.preset, plan.settings, callbacks.loss_names())
    if callbacks.with_losses and not recipe.takes_losses:
        raise InputError(f"{plan.recipe} has no gradient steps that a callback could add a loss to")
    if not folder.has_checkpoint():
        recipe.check_new_run(plan.game, plan.settings)
    with opened_agents(plan.game, plan.settings.yardsticks) as yardsticks, _new_trainer(plan) as trainer, folder:
        trainer.callbacks = callbacks
        if folder.rows:
            trainer.restore(folder.take_trainer_state())
        else:
            folder.keep(trainer.weights)
        config = copy.deepcopy(dict(folder.description))
        run = Run(folder.path, plan.game, plan.recipe, plan.settings, config, folder.rows)
        with callbacks.around(run), _explaining_divergence(folder):
            loop = _Loop(trainer, folder, _by_name(yardsticks), quiet)
            loop.run()
            loop.save()
            folder.keep(trainer.weights, is_last=True)
            run.report = write_report(folder, loop.plots(), trainer.player(), loop.evaluation_seed())
        return TrainingResult(folder.path, run.report, folder.rows[-1])


@contextlib.contextmanager
def _new_trainer(plan: Plan) -> Iterator[Trainer]:
    recipe = trainer_class(plan.recipe)
    with contextlib.ExitStack() as opened:
        if isinstance(plan.settings, WorkerSettings):
            opened.enter_context(no_library_threads())
        trainer = opened.enter_context(contextlib.closing(recipe(plan.game, plan.settings)))
        if plan.initial_weights is not None:
            with located(f"cannot start from {plan.settings.init}"):
                trainer.start_from(plan.initial_weights)
        yield trainer


@contextlib.contextmanager
def _explaining_divergence(folder: RunFolder) -> Iterator[None]:
    try:
        yield
    except NotFiniteError as error:
        kept = f"keeps iteration {folder.saved_iterations}" if folder.saved_iterations else "has no agent yet"
        raise NotFiniteError(
            f"training diverged after {len(folder.rows)} iterations: {error}. {folder.path} {kept}. "
            "Most likely the learning rate is too high"
        ) from None


def _by_name(yardsticks: list[Agent]) -> dict[str, Agent]:
    """Metrics go by these names, and two functions may share one."""
    named: dict[str, Agent] = {}
    for number, agent in enumerate(yardsticks, 1):
        name = f"{agent.name} ({number})" if agent.name in named else agent.name
        named[name] = agent
    return named


def _seconds_without_compiling() -> float:
    return time.perf_counter() - compiling_seconds()


class _Loop:
    def __init__(self, trainer: Trainer, folder: RunFolder, yardsticks: dict[str, Agent], quiet: bool) -> None:
        self.trainer = trainer
        self.folder = folder
        self.settings = folder.settings
        self.yardsticks = yardsticks
        self.console = Console(stderr=True, quiet=quiet, markup=False, soft_wrap=True)
        self.logged: Metrics = {}
        """The latest of each metric that callbacks have added."""
        self.resumed_row = folder.rows[-1] if folder.rows else None
        """The last one before this process took the run on."""

        for yardstick in yardsticks.values():
            yardstick.prepare()  # a first use may build a table or start an engine, which is not training
        spent = self.resumed_row["seconds"] if self.resumed_row else 0.0
        self.started = _seconds_without_compiling() - spent
        self.evaluated_at = spent
        self.evaluation_cost = 0.0

    def clock(self) -> float:
        """The seconds that the budget is charged. A first run compiles, and must train as much as a later one."""
        return _seconds_without_compiling() - self.started

    def progress(self) -> float:
        return share_spent(self.settings.minutes, self.settings.iterations, self.clock(), len(self.folder.rows))

    def limits_reached(self, row: Metrics) -> list[str]:
        last_yardstick = next(reversed(self.yardsticks), "")
        return limits_reached(self.settings, row, last_yardstick)

    def run(self) -> None:
        folder = self.folder
        if self.resumed_row:
            reasons = " ".join(self.limits_reached(self.resumed_row))
            if reasons:
                warnings.warn(f"{folder.path} is finished, so nothing was trained. {reasons}", stacklevel=4)
                return
            self.tell_of_resuming()
        saved_at = self.clock()
        with self.progress_bar() as bar:
            task = bar.add_task(f"{folder.description['recipe']} in {folder.path}", total=1)
            is_over = False
            while not is_over:
                is_stopped = self.iterate()
                is_over = is_stopped or bool(self.limits_reached(folder.rows[-1]))
                folder.keep(self.trainer.weights)
                if not is_over and self.clock() - saved_at >= self.settings.checkpoint_seconds:
                    self.save()
                    saved_at = self.clock()
                bar.update(task, completed=self.progress())

    def progress_bar(self) -> Progress:
        return Progress(
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            TaskProgressColumn(),
            console=self.console,
            transient=True,
            refresh_per_second=2,
            disable=not self.console.is_terminal,
        )

    def tell_of_resuming(self) -> None:
        self.console.print(f"Resuming {self.folder.path} after iteration {len(self.folder.rows)}.")
        for name, value in self.folder.description["settings"].items():
            earlier = self.folder.earlier_settings.get(name, value)
            if name in MAY_CHANGE and value != earlier:
                self.console.print(f"  {name} changes from {earlier!r} to {value!r}")

    def tell_of_new_schedule(self, row: Metrics) -> None:
        """Only the recipe knows its learning rate, so this waits for the first row after a resume."""
        last = self.resumed_row
        if last and row["iteration"] == last["iteration"] + 1:
            change = change_of_schedule(self.folder.earlier_settings, self.settings, last, row)
            if change:
                self.console.print(change)

    def iterate(self) -> bool:
        """Add one row, and return whether a callback has stopped the run."""
        row = self.learn()
        is_evaluated = self.is_evaluation_due(row)
        if is_evaluated:
            self.evaluate(row)
        iteration = self.show_to_callbacks(row)
        if iteration.stopped and not is_evaluated:
            self.evaluate(row)
        self.logged |= iteration.logged
        self.folder.log(row | iteration.logged)
        return iteration.stopped

    def learn(self) -> Metrics:
        began = self.clock()
        row = {"iteration": len(self.folder.rows) + 1, **self.trainer.iterate(self.progress())}
        for name, value in row.items():
            if not math.isfinite(value):
                raise NotFiniteError(f"its {name} is {value}")
        self.tell_of_new_schedule(row)
        row["seconds"] = self.clock()
        # The run goes on only while there is time for a slow iteration and a last evaluation.
        row["reserve_seconds"] = 2 * (self.clock() - began) + self.evaluation_cost
        return row

    def is_evaluation_due(self, row: Metrics) -> bool:
        if self.limits_reached(row):
            return True
        if self.settings.evaluation_iterations:
            return row["iteration"] % self.settings.evaluation_iterations == 0
        return self.clock() - self.evaluated_at >= self.settings.evaluation_seconds

    def show_to_callbacks(self, row: Metrics) -> Iteration:
        iteration = Iteration(self.trainer, self.folder.path, row)
        try:
            self.trainer.callbacks.observe(iteration)
        except Exception:  # a fault in a user's code must not cost the work since the last checkpoint
            self.folder.log(row)
            self.save()
            raise
        return iteration

    def evaluate(self, row: Metrics) -> None:
        player = self.trainer.player_on_device()
        seed = self.evaluation_seed()
        games = self.settings.evaluation_games
        row |= self.trainer.measure(seed)
        for name, yardstick in self.yardsticks.items():
            result = match(player.game, player, yardstick, games=games, seed=seed, workers=self.settings.local_cores())
            row[f"score/{name}"] = result.score
            row[f"wins/{name}"] = result.wins / result.games
        self.evaluated_at = self.clock()
        self.evaluation_cost = self.evaluated_at - row["seconds"]
        row["seconds"] = self.evaluated_at
        scores = ", ".join(f"{name} {score} ({wins} won)" for name, score, wins in scores_in(row))
        self.console.print(f"{row['seconds'] / 60:5.1f} min  score against {scores}")

    def evaluation_seed(self) -> int:
        return _FIRST_EVALUATION_SEED + self.settings.seed * _EVALUATION_SEEDS_A_RUN + len(self.folder.rows)

    def save(self) -> None:
        """Only an agent that can play may replace the last one."""
        weights = self.trainer.weights()
        games = Batch(self.trainer.game, _POSITIONS_TO_TRY)
        games.seed(0)
        games.play_randomly(np.arange(len(games)))
        agent_from(weights, 0).act(games, games.unfinished())
        self.folder.save(self.trainer.state(), weights)

    def plots(self) -> list[str]:
        """The recipe's own, and those of whatever callbacks have logged or added to the loss."""
        losses = [name for name in self.folder.rows[-1] if name.startswith("loss/")]
        added = [name.partition("/")[0] for name in [*self.logged, *losses]]
        return list(dict.fromkeys([*self.trainer.plots, *added]))
