"""The files of a run."""

import contextlib
import json
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, Self

import numpy as np
from filelock import FileLock, Timeout

from bonspiel.agents import Weights
from bonspiel.agents.migration import migrate_run, migrate_trainer_state
from bonspiel.agents.output_files import check_writable, naming, remove_drafts, write_file
from bonspiel.agents.storage import AGENT_FILE, HISTORY_FOLDER, check_format, game_facts, history_file, kept_iterations
from bonspiel.arena import Source
from bonspiel.envs.core import Game, InputError
from bonspiel.recipes.run.checkpoint import load_checkpoint, save_checkpoint
from bonspiel.recipes.run.resuming import Description, check_same_run, file_digests
from bonspiel.recipes.run.settings import RunSettings
from bonspiel.recipes.run.trainer import Metrics

FORMAT = 1
CHECKPOINT_FILE, REPORT_FILE, PLOTS_FILE = "checkpoint.safetensors", "report.html", "plots.png"
RUN_FILE, METRICS_FILE, RATINGS_FILE = "run.json", "metrics.jsonl", "ratings.json"


class RunFolder:
    """Holds the folder's lock while open. `rows` are the metrics so far, one dict an iteration."""

    def __init__(
        self, path: Path, recipe: str, game: Game, preset: str, settings: RunSettings, losses: list[str]
    ) -> None:
        self.path, self.settings = path, settings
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
        self.trainer_state: Any = None
        self.saved_iterations = 0
        self._refuse_other_runs()

    def has_checkpoint(self) -> bool:
        return (self.path / CHECKPOINT_FILE).exists()

    def _refuse_other_runs(self) -> None:
        if not (self.path / RUN_FILE).exists():
            ours = ("lock", "run.json.")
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
        from bonspiel.recipes.run.events import EventFile

        self.path.mkdir(parents=True, exist_ok=True)
        with contextlib.ExitStack() as opened:
            try:
                opened.enter_context(FileLock(self.path / "lock", timeout=0))
            except Timeout:
                raise InputError(f"another process is training in {self.path}") from None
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
            write_file(self.path / METRICS_FILE, _as_lines(self.rows))
            self._forget(each for each in kept_iterations(self.path) if each > len(self.rows) or not self.rows)
            with naming(self.path / "tensorboard"):
                self._events = EventFile(self.path / "tensorboard", len(self.rows) + 1)
            opened.callback(self._events.close)
            self._opened = opened.pop_all()
        return self

    def _load_checkpoint(self) -> None:
        checkpoint = load_checkpoint(self.path / CHECKPOINT_FILE)
        self.rows = json.loads(checkpoint["metrics"].tobytes())
        self.trainer_state = migrate_trainer_state(self.description["recipe"], checkpoint["trainer"], self.rows)
        self.saved_iterations = len(self.rows)

    def _write_description(self) -> None:
        write_file(self.path / RUN_FILE, json.dumps(self.description, indent=2).encode())

    def __exit__(self, *_: object) -> None:
        self._opened.close()

    def log(self, row: Metrics) -> None:
        self.rows.append(row)
        with naming(self.path / METRICS_FILE), (self.path / METRICS_FILE).open("ab") as file:
            file.write(_as_lines([row]))
        with naming(self.path / "tensorboard"):
            self._events.add(len(self.rows), row)

    def keep(self, weights: Callable[[], Weights], is_last: bool = False) -> None:
        """Add the present agent to the history if it is due. The spacing doubles whenever that would grow too long."""
        iteration, most, spacing = len(self.rows), self.settings.history, 1
        while iteration // spacing + 1 > max(most - 1, 1):
            spacing *= 2
        if most and (is_last or iteration % spacing == 0):
            with naming(self.path / HISTORY_FOLDER):
                (self.path / HISTORY_FOLDER).mkdir(exist_ok=True)
            weights().save(history_file(self.path, iteration))
            self._forget(each for each in kept_iterations(self.path) if each % spacing and each != iteration)

    def _forget(self, iterations: Iterable[int]) -> None:
        for iteration in iterations:
            history_file(self.path, iteration).unlink()

    def save(self, trainer_state: Any, weights: Weights) -> None:
        """A resume's changes are stored only here, so one that fails before it saves leaves the run as it was."""
        metrics = np.frombuffer(json.dumps(self.rows).encode(), np.uint8)
        save_checkpoint(self.path / CHECKPOINT_FILE, {"metrics": metrics, "trainer": trainer_state})
        self._write_description()
        weights.save(self.path / AGENT_FILE)
        self.saved_iterations = len(self.rows)


def read_description(run: Path) -> dict[str, Any]:
    if not (file := run / RUN_FILE).is_file():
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
    lines, rows = source.lines(), []
    for number, line in lines if source.content.rstrip().endswith(b"}") else lines[:-1]:
        try:
            row = {name: value + 0 for name, value in json.loads(line).items()}
            rows.append(row | {"iteration": row["iteration"], "seconds": row["seconds"]})
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
            raise InputError(f"{source.name}, line {number}, is damaged ({error})") from None
    if not rows:
        raise InputError(f"{run} has not finished an iteration yet")
    return rows


def _as_lines(rows: Iterable[Metrics]) -> bytes:
    return "".join(json.dumps(row) + "\n" for row in rows).encode()


def scores_in(row: Metrics) -> list[tuple[str, str, str]]:
    """Each yardstick of an evaluation, with the score against it and the share of games won."""
    names = [name.removeprefix("score/") for name in row if name.startswith("score/")]
    return [(name, f"{row['score/' + name]:.1%}", f"{row['wins/' + name]:.1%}") for name in names]
