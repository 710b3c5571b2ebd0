"""Runs side by side, with those that differ only in their seed taken together."""

import json
import os
import re
import warnings
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from bonspiel.arena.plots import check_plot_file, literal, picture_of, save_figure
from bonspiel.arena.tables import Table, Tabular, embedded_png
from bonspiel.envs.core import Array, InputError
from bonspiel.recipes.run.folder import RUN_FILE, read_description, read_rows
from bonspiel.recipes.run.trainer import Metrics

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
_Run = str | os.PathLike[str]
_Runs = _Run | Iterable[_Run]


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


@dataclass(frozen=True)
class Comparison(Tabular):
    """One metric in groups of runs. Intervals are Student's, at 95%, over the seeds of a group."""

    metric: str
    groups: list[Group]

    def summary(self) -> dict[str, Any]:
        facts = [{name: value for name, value in vars(each).items() if name != "curves"} for each in self.groups]
        return {"metric": self.metric, "groups": facts}

    def table(self) -> Table:
        rows = []
        for group in self.groups:
            interval = "{:.4g} to {:.4g}".format(*group.interval) if group.interval else ""
            rows.append((group.label, len(group.runs), group.seeds, f"{group.final:.4g}", interval))
        return Table(("Group", "Runs", "Seeds", f"Last {self.metric}", "95% interval"), rows)

    def plot(self, path: str | Path) -> None:
        check_plot_file(Path(path))
        save_figure(self.figure(), Path(path), dpi=100)

    def figure(self) -> "Figure":
        """A matplotlib figure, with a panel for time and one for frames."""
        from matplotlib.figure import Figure

        figure = Figure(figsize=(11, 4.2 + 0.25 * len(self.groups)), layout="constrained")
        for axes, axis in zip(figure.subplots(1, 2, sharey=True), _AXES, strict=True):
            self._draw(axes, axis)
        figure.axes[0].set(ylabel=literal(self.metric))
        figure.legend(loc="outside lower left", frameon=False)
        return figure

    def _draw(self, axes: "Axes", axis: str) -> None:
        for number, group in enumerate(self.groups):
            curve = group.curves.get(axis)
            if curve is None:
                continue
            colour = f"C{number}"
            marker = "o" if len(curve.at) <= _MOST_MARKED_POINTS else None
            label = literal(f"{group.label} ({group.seeds})") if axis == "minutes" else None  # one legend serves both
            axes.plot(curve.at, curve.mean, colour, marker=marker, label=label)
            axes.fill_between(curve.at, curve.low, curve.high, color=colour, alpha=0.2, linewidth=0)
        axes.set(xlabel=axis)
        axes.grid(alpha=0.3)

    def _repr_html_(self) -> str:
        return self.table().html() + embedded_png(picture_of(self.figure(), "png", 80), self.metric)


def compare(
    runs: _Runs | Mapping[str, _Runs], *, metric: str | None = None, plot: str | Path | None = None
) -> Comparison:
    """Group run folders, and follow one metric: by default the score against the last yardstick that they all have.

    A folder of runs stands for them all. A dict gives the groups and their labels itself.
    """
    if plot is not None:
        check_plot_file(Path(plot))
    if isinstance(runs, Mapping):
        labelled = {str(label): _folders(each) for label, each in runs.items()}
    else:
        labelled = _grouped(_folders(runs))
    rows = {folder: read_rows(folder) for folders in labelled.values() for folder in folders}
    metric = _shared_metric(rows.values(), metric)
    groups = []
    for label, folders in labelled.items():
        groups.append(_group(label, {folder: rows[folder] for folder in folders}, metric))
    comparison = Comparison(metric, groups)
    if plot is not None:
        comparison.plot(plot)
    return comparison


def _folders(runs: _Runs) -> list[Path]:
    if isinstance(runs, str) or not isinstance(runs, Iterable):
        runs = [runs]
    folders: dict[Path, Path] = {}
    for run in runs:
        for folder in _runs_at(Path(run).expanduser()):
            read_description(folder)
            folders.setdefault(folder.resolve(), folder)  # a run may be named twice
    if not folders:
        raise InputError("name at least one run folder")
    return list(folders.values())


def _runs_at(path: Path) -> list[Path]:
    """The runs directly inside a folder, or else the folder itself."""
    if (path / RUN_FILE).exists():
        return [path]
    return sorted(file.parent for file in path.glob(f"*/{RUN_FILE}")) or [path]


def _grouped(folders: list[Path]) -> dict[str, list[Path]]:
    """A group's label is the settings in which it differs from the other groups of its recipe."""
    settings = {}
    for folder in folders:
        run = read_description(folder)
        facts = {name: run[name] for name in ("game", "recipe", "losses")}
        settings[folder] = dict(_flat(facts | run["settings"]))
    games = {each["game"] for each in settings.values()}
    groups: dict[str, list[Path]] = {}
    for folder, own in settings.items():
        peers = [each for each in settings.values() if each["recipe"] == own["recipe"]]
        words = [own["game"]] if len(games) > 1 else []
        words.append(own["recipe"])
        for name, value in own.items():
            differs = any(peer.get(name, value) != value for peer in peers)
            if differs and name not in ("game", "seed"):
                words.append(f"{name}={value}")
        groups.setdefault(" ".join(words), []).append(folder)
    return groups


def _flat(settings: Mapping[str, object]) -> Iterator[tuple[str, str]]:
    """Each setting as text. A nested one is `group.name`."""
    for name, value in settings.items():
        if isinstance(value, dict):
            yield from ((f"{name}.{part}", _as_text(each)) for part, each in value.items())
        else:
            yield name, _as_text(value)


def _as_text(value: object) -> str:
    return value if isinstance(value, str) and value else json.dumps(value)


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


def _group(label: str, runs: dict[Path, list[Metrics]], metric: str) -> Group:
    seeds = np.array([str(read_description(folder)["settings"].get("seed")) for folder in runs])
    is_share = bool(_SHARES.fullmatch(metric))
    measured = [[row for row in rows if metric in row] for rows in runs.values()]
    curves = {}
    for axis, (name, unit) in _AXES.items():
        if all(name in row for rows in measured for row in rows):
            lines = [np.array([(row[name] * unit, row[metric]) for row in rows]).T for rows in measured]
            points, values = _at_shared_points(lines)
            curves[axis] = Curve(points, *_mean_with_interval(values, seeds, is_share))
        else:
            warnings.warn(f"{label} has a run that did not count its {axis}", stacklevel=3)
    last_values = np.array([rows[-1][metric] for rows in measured])
    mean, low, high = map(float, _mean_with_interval(last_values, seeds, is_share))
    seed_count = len(set(seeds))
    interval = (low, high) if seed_count > 1 else None
    return Group(label, list(map(str, runs)), mean, interval, curves, seed_count)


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


def _mean_with_interval(values: Array, seeds: Array, is_share: bool) -> tuple[Array, Array, Array]:
    """`values` has a row for each run. Runs of one seed share their luck, so together they are one sample."""
    from scipy.special import stdtrit

    samples = np.array([values[seeds == seed].mean(axis=0) for seed in dict.fromkeys(seeds)])
    count = len(samples)
    mean = samples.mean(axis=0)
    half_width = np.nan
    if count > 1:
        half_width = stdtrit(count - 1, 0.975) * samples.std(axis=0, ddof=1) / np.sqrt(count)
    low = mean - half_width
    high = mean + half_width
    if is_share:  # the true share is never in the part that is cut off, so the interval covers it as often
        return mean, np.clip(low, 0, 1), np.clip(high, 0, 1)
    return mean, low, high
