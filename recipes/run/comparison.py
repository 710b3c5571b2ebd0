"""Runs side by side, with those that differ only in their seed taken together."""

import csv
import io
import itertools
import re
import warnings
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from bonspiel.agents.input_files import run_files
from bonspiel.arena.plots import check_plot_file, literal, picture_of, save_figure
from bonspiel.arena.tables import Table, Tabular, embedded_png
from bonspiel.envs.core import Array, InputError, unknown
from bonspiel.recipes.run import aggregates
from bonspiel.recipes.run.folder import read_description, read_rows
from bonspiel.recipes.run.grouping import Runs, folders_by_label, labelled_groups
from bonspiel.recipes.run.trainer import Metrics
from bonspiel.storage.output_files import check_outputs, write_file

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_AXES = {"minutes": ("seconds", 1 / 60), "frames": ("frames", 1)}
"""For each axis, the metric that it shows and the factor that turns that into its unit."""
_MOST_POINTS = 200
_MOST_MARKED_POINTS = 19
"""A longer curve is drawn as a bare line."""
_SHARES = re.compile("(score|wins)/.*|training_wins", re.DOTALL)
"""The metrics that lie between 0 and 1."""
_COLUMNS = ("group", "run", "seed", "iteration", "minutes", "frames", "metric", "value")
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


class Curve(NamedTuple):
    """The mean over a group's seeds, where they all have the metric, and its 95% interval."""

    at: Array
    mean: Array
    low: Array
    """NaN for a single seed."""
    high: Array


@dataclass(frozen=True)
class Group:
    """Runs that differ only in their seed."""

    label: str
    runs: list[str]
    final: float
    """The mean of each seed's last value."""
    interval: tuple[float, float] | None
    """None for a single seed."""
    curves: dict[str, Curve] = field(repr=False)
    """Against `minutes`, and against `frames` if all the runs counted those."""
    seeds: int
    """The number of independent runs. Those that share a seed count as one, with their mean."""
    iqm: float
    """The interquartile mean of the seeds' last values."""
    iqm_interval: tuple[float, float] | None
    """Its 95% bootstrap interval, or None for a single seed."""
    beats: dict[str, float]
    """For each other group, the chance that a seed of this one ends higher than a seed of that."""


@dataclass(frozen=True)
class Comparison(Tabular):
    """One metric in groups of runs. Intervals are at 95%, over the seeds of a group."""

    metric: str
    groups: list[Group]
    rows: list[dict[str, Any]] = field(repr=False)
    """A row for each value of the metric in each run, as `pandas.DataFrame` takes them."""

    def summary(self) -> dict[str, Any]:
        facts = [{name: value for name, value in vars(each).items() if name != "curves"} for each in self.groups]
        return {"metric": self.metric, "groups": facts}

    def table(self) -> Table:
        header = ("Group", "Runs", "Seeds", f"Last {self.metric}", "95% interval", "IQM", "95% bootstrap interval")
        rows = [
            (
                group.label,
                len(group.runs),
                group.seeds,
                f"{group.final:.4g}",
                _shown(group.interval),
                f"{group.iqm:.4g}",
                _shown(group.iqm_interval),
            )
            for group in self.groups
        ]
        notes = [
            f"{one.label} ends higher than {other.label} in {one.beats[other.label]:.0%} of the pairs of their seeds."
            for one, other in itertools.combinations(self.groups, 2)
        ]
        return Table(header, rows, notes=notes)

    def to_csv(self, path: str | Path) -> None:
        """Write `rows`. Text that a spreadsheet would take for a formula gets an apostrophe in front."""
        text = io.StringIO()
        writer = csv.writer(text)
        writer.writerow(_COLUMNS)
        writer.writerows(map(_as_cell, row.values()) for row in self.rows)
        write_file(Path(path), text.getvalue().encode(errors="replace"))

    def plot(self, path: str | Path, **style: Any) -> None:
        """Save the `figure`, whose keywords it takes."""
        check_plot_file(Path(path))
        save_figure(self.figure(**style), Path(path), dpi=100)

    def figure(
        self, *, axis: str | None = None, title: str = "", xlabel: str | None = None, ylabel: str | None = None
    ) -> "Figure":
        """A matplotlib figure, with a panel for `minutes` and one for `frames`, or with only that of `axis`."""
        from matplotlib.figure import Figure

        if axis is not None and axis not in _AXES:
            raise unknown("axis", axis, _AXES)
        shown = [axis] if axis else list(_AXES)
        size = (5.5, 4) if axis else (11, 4.2 + 0.25 * len(self.groups))
        figure = Figure(figsize=size, layout="constrained")
        panels = figure.subplots(1, len(shown), sharey=True, squeeze=False)[0]
        for axes, name in zip(panels, shown, strict=True):
            self._draw(axes, name)
            axes.set(xlabel=literal(name if xlabel is None else xlabel))
        panels[0].set(ylabel=literal(self.metric if ylabel is None else ylabel))
        figure.suptitle(literal(title))
        drawn = [group for group in self.groups if shown[0] in group.curves]
        if axis:
            panels[0].legend(panels[0].lines, [literal(group.label) for group in drawn], frameon=False)
        else:
            labels = [literal(f"{group.label} ({group.seeds})") for group in drawn]
            figure.legend(panels[0].lines, labels, loc="outside lower left", frameon=False)
        return figure

    def _draw(self, axes: "Axes", axis: str) -> None:
        for number, group in enumerate(self.groups):
            curve = group.curves.get(axis)
            if curve is None:
                continue
            colour = f"C{number}"
            marker = "o" if len(curve.at) <= _MOST_MARKED_POINTS else None
            axes.plot(curve.at, curve.mean, colour, marker=marker)
            axes.fill_between(curve.at, curve.low, curve.high, color=colour, alpha=0.2, linewidth=0)
        axes.grid(alpha=0.3)

    def _repr_html_(self) -> str:
        return self.table().html() + embedded_png(picture_of(self.figure(), "png", 80), self.metric)


def _shown(interval: tuple[float, float] | None) -> str:
    return "{:.4g} to {:.4g}".format(*interval) if interval else ""


def _as_cell(value: object) -> object:
    return f"'{value}" if isinstance(value, str) and value.startswith(_FORMULA_STARTS) else value


def compare(
    runs: Runs | Mapping[str, Runs],
    *,
    metric: str | None = None,
    plot: str | Path | None = None,
    csv: str | Path | None = None,
    **style: Any,
) -> Comparison:
    """Group run folders, and follow one metric: by default the score against the last yardstick that they all have.

    A folder of runs stands for them all. A dict gives the groups and their labels itself. `plot` and `csv` are files
    to write, and other keywords are those of `Comparison.figure`.
    """
    if plot is not None:
        check_plot_file(Path(plot))
    given = folders_by_label(runs)
    folders = [folder for each in given.values() for folder in each]
    check_outputs([plot, csv], [file for folder in folders for file in run_files(folder)])
    labelled = labelled_groups(given)
    seeds = {folder: read_description(folder)["settings"].get("seed") for folder in folders}
    rows = {folder: read_rows(folder) for folder in folders}
    metric = _shared_metric(rows.values(), metric)
    measured = {
        label: [_Run(folder, seeds[folder], [row for row in rows[folder] if metric in row]) for folder in each]
        for label, each in labelled.items()
    }
    finals = {label: _last_values(each, metric) for label, each in measured.items()}
    groups = [_group(label, each, metric, finals) for label, each in measured.items()]
    comparison = Comparison(metric, groups, list(_long_table(measured, metric)))
    if plot is not None:
        comparison.plot(plot, **style)
    if csv is not None:
        comparison.to_csv(csv)
    return comparison


class _Run(NamedTuple):
    folder: Path
    seed: Any
    rows: list[Metrics]
    """Those that have the metric."""


def _seeds_of(runs: list[_Run]) -> Array:
    return np.array([str(run.seed) for run in runs])


def _last_values(runs: list[_Run], metric: str) -> Array:
    """One for each seed."""
    return aggregates.by_seed(np.array([run.rows[-1][metric] for run in runs]), _seeds_of(runs))


def _long_table(groups: dict[str, list[_Run]], metric: str) -> Iterator[dict[str, Any]]:
    for label, runs in groups.items():
        for folder, seed, rows in runs:
            for row in rows:
                progress = row["iteration"], row["seconds"] / 60, row.get("frames")
                yield dict(zip(_COLUMNS, (label, str(folder), seed, *progress, metric, row[metric]), strict=True))


def _shared_metric(runs: Iterable[list[Metrics]], wanted: str | None) -> str:
    first, *others = ({name: None for row in rows for name in row} for rows in runs)
    shared = [name for name in first if all(name in each for each in others)]
    scores = [name for name in shared if name.startswith("score/")]
    if wanted is None and scores:
        return scores[-1]
    if wanted not in shared:
        problem = "the runs share no score" if wanted is None else f"not every run has the metric {wanted!r}"
        raise InputError(f"{problem}; choose a --metric from {', '.join(shared)}")
    return str(wanted)


def _group(label: str, runs: list[_Run], metric: str, finals: dict[str, Array]) -> Group:
    is_share = bool(_SHARES.fullmatch(metric))
    curves = {}
    for axis, (name, unit) in _AXES.items():
        if all(name in row for run in runs for row in run.rows):
            lines = [np.array([(row[name] * unit, row[metric]) for row in run.rows]).T for run in runs]
            points, values = _at_shared_points(lines)
            samples = aggregates.by_seed(values, _seeds_of(runs))
            curves[axis] = Curve(points, *aggregates.mean_with_interval(samples, is_share))
        else:
            warnings.warn(f"{label} has a run that did not count its {axis}", stacklevel=4)
    own = finals[label]
    mean, low, high = map(float, aggregates.mean_with_interval(own, is_share))
    has_spread = len(own) > 1
    return Group(
        label=label,
        runs=[str(run.folder) for run in runs],
        final=mean,
        interval=(low, high) if has_spread else None,
        curves=curves,
        seeds=len(own),
        iqm=float(aggregates.interquartile_mean(own)),
        iqm_interval=aggregates.bootstrap_interval(own) if has_spread else None,
        beats={other: aggregates.chance_of_beating(own, finals[other]) for other in finals if other != label},
    )


def _at_shared_points(runs: list[Array]) -> tuple[Array, Array]:
    """The points, and a row of values for each run, read off its own straight lines and never past their ends."""
    first = max(at[0] for at, _ in runs)
    last = min(at[-1] for at, _ in runs)
    if first > last:  # as when each run has one evaluation
        at, values = np.array([each[:, -1] for each in runs]).T
        return at.mean(keepdims=True), values[:, None]
    points = np.unique(np.concatenate([at[(first <= at) & (at <= last)] for at, _ in runs]))
    if len(points) > _MOST_POINTS:
        points = np.linspace(first, last, _MOST_POINTS)
    return points, np.array([np.interp(points, *each) for each in runs])
