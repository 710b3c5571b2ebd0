"""A run folder, as a program or a notebook sees it."""

import json
from dataclasses import dataclass
from pathlib import Path

from bonspiel.agents.weights import kept_iterations
from bonspiel.arena.tables import Table, embedded_png
from bonspiel.envs.core import InputError
from bonspiel.recipes.run.folder import PLOTS_FILE, RATINGS_FILE, REPORT_FILE, read_description, read_rows, scores_in
from bonspiel.recipes.run.history import CheckpointRating
from bonspiel.recipes.run.trainer import Metrics


@dataclass(frozen=True)
class TrainingResult:
    """Where a run is, and how it ended. It can stand wherever its folder's path can, as an agent too."""

    folder: Path
    report: Path
    metrics: Metrics
    """The last row, which has a final evaluation once the run has ended."""

    def __fspath__(self) -> str:
        return str(self.folder)

    @property
    def rows(self) -> list[Metrics]:
        """The metrics of every iteration."""
        return read_rows(self.folder)

    @property
    def checkpoints(self) -> list[int]:
        """The iterations whose agents are kept."""
        return kept_iterations(self.folder)

    @property
    def ratings(self) -> list[CheckpointRating]:
        """Those of the report."""
        file = self.folder / RATINGS_FILE
        if not file.exists():
            return []
        try:
            stored = json.loads(file.read_bytes())
            return [CheckpointRating(**each | {"interval": tuple(each["interval"])}) for each in stored]
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(f"{file} is damaged ({error})") from None

    def _repr_html_(self) -> str:
        run = read_description(self.folder)
        plots = self.folder / PLOTS_FILE
        title = f"{run['recipe']} on {run['game']}, in {self.folder}: {length_of(self.metrics)}"
        picture = embedded_png(plots.read_bytes(), "Training curves") if plots.exists() else ""
        return scores_table(self.metrics)._replace(title=title).html() + picture


def open_run(folder: str | Path) -> TrainingResult:
    """A run that has ended, or that is still going."""
    path = Path(folder).expanduser()
    read_description(path)  # which refuses a folder that holds no run
    return TrainingResult(path, path / REPORT_FILE, read_rows(path)[-1])


def length_of(row: Metrics) -> str:
    return f"{row['iteration']} iterations in {row['seconds'] / 60:.1f} minutes."


def scores_table(row: Metrics) -> Table:
    return Table(("Opponent", "Score", "Won"), scores_in(row))
