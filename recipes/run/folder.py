"""The files of a run."""

import contextlib
import json
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, Self

import numpy as np

from bonspiel.agents import Weights
from bonspiel.agents.weights import AGENT_FILE, HISTORY_FOLDER, history_file, kept_iterations
from bonspiel.arena import Source
from bonspiel.envs.core import Game, InputError
from bonspiel.recipes.run.resuming import Description, check_same_run, file_digests
from bonspiel.recipes.run.settings import RunSettings
from bonspiel.recipes.run.trainer import Metrics
from bonspiel.storage.checkpoint import Tree, load_checkpoint, save_checkpoint
from bonspiel.storage.folders import LOCK_FILE, append_to_file, locked, make_folder, remove_file
from bonspiel.storage.migration import migrate_rows, migrate_run, migrate_trainer_state
from bonspiel.storage.output_files import as_json_lines, check_writable, remove_drafts, write_file
from bonspiel.storage.versions import check_format, game_facts

FORMAT = 1
RUN_FILE = "run.json"
CHECKPOINT_FILE = "checkpoint.safetensors"
METRICS_FILE = "metrics.jsonl"
EVENTS_FOLDER = "tensorboard"
RATINGS_FILE = "ratings.json"
REPORT_FILE = "report.html"
PLOTS_FILE = "plots.png"


class RunFolder:
    """Holds the folder's lock while open. `rows` are the metrics so far, one dict an iteration."""

    def __init__(
        self, path: Path, recipe: str, game: Game, preset: str, settings: RunSettings, losses: list[str]
    ) -> None:
        self.path = path
        self.settings = settings
        self.description: Description = {
            "format": FORMAT,
            "recipe": recipe,
            **game_facts(game),
            "preset": preset,
            "settings": settings.as_json(),
            "losses": losses,
            "digests": file_digests(recipe, settings),
        }
        self.earlier_settings: dict[str, Any] = {}
        """Those of the checkpoint that the run resumes from."""
        self.rows: list[Metrics] = []
        self._trainer_state: Tree = None
        self.saved_iterations = 0
        self._refuse_other_runs()

    def has_checkpoint(self) -> bool:
        return (self.path / CHECKPOINT_FILE).exists()

    def _refuse_other_runs(self) -> None:
        if not (self.path / RUN_FILE).exists():
            ours = (LOCK_FILE, f"{RUN_FILE}.")  # what a run leaves if it is killed during its first write
            if self.path.is_file() or any(not each.name.startswith(ours) for each in self.path.glob("*")):
                raise InputError(f"{self.path} holds something other than a run; choose another --out")
            return
        stored = read_description(self.path)
        if not self.has_checkpoint():
            if (self.path / AGENT_FILE).exists():
                raise InputError(
                    f"{self.path} holds a trained agent but no {CHECKPOINT_FILE}, so its run cannot go on. The agent "
                    f"still plays. Put the checkpoint back, choose another --out, or delete {AGENT_FILE} to start again"
                )
            return  # a run that saved nothing may start again with any settings
        check_same_run(self.path, stored, self.description)
        self.earlier_settings = stored["settings"]

    def __enter__(self) -> Self:
        from bonspiel.storage.events import EventFile

        make_folder(self.path)
        with contextlib.ExitStack() as opened:
            opened.enter_context(locked(self.path, f"another process is training in {self.path}"))
            self._refuse_other_runs()
            remove_drafts(self.path)
            remove_drafts(self.path / HISTORY_FOLDER)
            for name in (CHECKPOINT_FILE, AGENT_FILE, REPORT_FILE, PLOTS_FILE):
                check_writable(self.path / name)
            if self.has_checkpoint():
                self._load_checkpoint()
            else:
                self._write_description()
            # What was logged after the last checkpoint is about to happen again.
            write_file(self.path / METRICS_FILE, as_json_lines(self.rows))
            first_to_come = len(self.rows) + 1 if self.rows else 0
            self._forget(each for each in kept_iterations(self.path) if each >= first_to_come)
            self._events = EventFile(self.path / EVENTS_FOLDER, len(self.rows) + 1)
            opened.callback(self._events.close)
            self._opened = opened.pop_all()
        return self

    def _load_checkpoint(self) -> None:
        checkpoint = load_checkpoint(self.path / CHECKPOINT_FILE)
        recipe = self.description["recipe"]
        self.rows = migrate_rows(recipe, json.loads(checkpoint["metrics"].tobytes()))
        self._trainer_state = migrate_trainer_state(recipe, checkpoint["trainer"], self.rows)
        self.saved_iterations = len(self.rows)

    def take_trainer_state(self) -> Tree:
        """That of the checkpoint. The folder lets go of it, since it may be as large as the replay buffer."""
        state = self._trainer_state
        self._trainer_state = None
        return state

    def _write_description(self) -> None:
        write_file(self.path / RUN_FILE, json.dumps(self.description, indent=2).encode())

    def __exit__(self, *_: object) -> None:
        self._opened.close()

    def log(self, row: Metrics) -> None:
        self.rows.append(row)
        append_to_file(self.path / METRICS_FILE, as_json_lines([row]))
        self._events.add(len(self.rows), row)

    def keep(self, weights: Callable[[], Weights], is_last: bool = False) -> None:
        """Add the present agent to the history if it is due. The spacing doubles whenever that would grow too long."""
        if not self.settings.history:
            return
        iteration = len(self.rows)
        evenly_spaced = max(self.settings.history - 1, 1)  # one place is left for the last agent
        spacing = 1
        while iteration // spacing + 1 > evenly_spaced:
            spacing *= 2
        if is_last or iteration % spacing == 0:
            make_folder(self.path / HISTORY_FOLDER)
            weights().save(history_file(self.path, iteration))
            self._forget(each for each in kept_iterations(self.path) if each % spacing and each != iteration)

    def _forget(self, iterations: Iterable[int]) -> None:
        for iteration in iterations:
            remove_file(history_file(self.path, iteration))

    def save(self, trainer_state: Tree, weights: Weights) -> None:
        """A resume's changes are stored only here, so one that fails before it saves leaves the run as it was."""
        metrics = np.frombuffer(json.dumps(self.rows).encode(), np.uint8)
        save_checkpoint(self.path / CHECKPOINT_FILE, {"metrics": metrics, "trainer": trainer_state})
        self._write_description()
        weights.save(self.path / AGENT_FILE)
        self.saved_iterations = len(self.rows)


def read_description(run: Path) -> dict[str, Any]:
    file = run / RUN_FILE
    if not file.is_file():
        raise InputError(f"{run} is not a run folder: it has no {RUN_FILE}")
    try:
        stored = json.loads(file.read_text("utf-8-sig"))
        check_format(stored["format"], FORMAT, file)
        stored = migrate_run(stored)
        return stored | {
            "game": str(stored["game"]),
            "recipe": str(stored["recipe"]),
            "losses": [str(name) for name in stored["losses"]],
            "digests": {name: list(digests) for name, digests in stored["digests"].items()},
        }
    except (json.JSONDecodeError, UnicodeDecodeError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise InputError(f"{file} is damaged ({error})") from None


def read_rows(run: Path) -> list[Metrics]:
    """The metrics of a run, which may be writing its last line just now."""
    source = Source.read(run / METRICS_FILE)
    lines = source.lines()
    if not source.content.rstrip().endswith(b"}"):
        lines = lines[:-1]
    rows = []
    for number, line in lines:
        try:
            # The sum fails on anything but a number, and the look-ups on a row without those two.
            row = {name: value + 0 for name, value in json.loads(line).items()}
            rows.append(row | {"iteration": row["iteration"], "seconds": row["seconds"]})
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
            raise InputError(f"{source.name}, line {number}, is damaged ({error})") from None
    if not rows:
        raise InputError(f"{run} has not finished an iteration yet")
    return migrate_rows(read_description(run)["recipe"], rows)


def scores_in(row: Metrics) -> list[tuple[str, str, str]]:
    """Each yardstick of an evaluation, with the score against it and the share of games won."""
    names = [name.removeprefix("score/") for name in row if name.startswith("score/")]
    return [(name, f"{row['score/' + name]:.1%}", f"{row['wins/' + name]:.1%}") for name in names]
