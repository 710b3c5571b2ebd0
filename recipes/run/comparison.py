"""Runs side by side, with those that differ only in their seed taken together."""

import json
import re
import warnings
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from bonspiel.arena.plots import check_plot_file, literal, picture_of, save_figure
from bonspiel.arena.tables import Table, Tabular, embedded_png
from bonspiel.envs.core import Array, InputError
from bonspiel.recipes.run.folder import RUN_FILE, read_description, read_rows
from bonspiel.recipes.run.trainer import Metrics

_AXES = {"minutes": ("seconds", 1 / 60), "frames": ("frames", 1)}
_MOST_POINTS = 200
_SHARES = re.compile("(score|wins)/.*|training_wins", re.DOTALL)
"""The metrics that lie between 0 and 1."""
_Runs = Iterable[Any]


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
        rows = [
            (
                each.label,
                len(each.runs),
                each.seeds,
                f"{each.final:.4g}",
                "{:.4g} to {:.4g}".format(*each.interval) if each.interval else "",
            )
            for each in self.groups
        ]
        return Table(("Group", "Runs", "Seeds", f"Last {self.metric}", "95% interval"), rows)

    def plot(self, path: str | Path) -> None:
        check_plot_file(Path(path))
        save_figure(self.figure(), Path(path), dpi=100)

    def figure(self) -> Any:
        """A matplotlib figure, with a panel for time and one for frames."""
        from matplotlib.figure import Figure

        figure = Figure(figsize=(11, 4.2 + 0.25 * len(self.groups)), layout="constrained")
        for axes, axis in zip(figure.subplots(1, 2, sharey=True), _AXES, strict=True):
            for number, group in enumerate(self.groups):
                if curve := group.curves.get(axis):
                    label = literal(f"{group.label} ({group.seeds})") if axis == "minutes" else None
                    axes.plot(
                        curve.at, curve.mean, f"C{number}", marker="o" if len(curve.at) < 20 else None, label=label
                    )
                    axes.fill_between(curve.at, curve.low, curve.high, color=f"C{number}", alpha=0.2, linewidth=0)
            axes.set(xlabel=axis)
            axes.grid(alpha=0.3)
        figure.axes[0].set(ylabel=literal(self.metric))
        figure.legend(loc="outside lower left", frameon=False)
        return figure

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
    groups = (
        {str(label): _folders(each) for label, each in runs.items()}
        if isinstance(runs, Mapping)
        else _grouped(_folders(runs))
    )
    rows = {folder: read_rows(folder) for folders in groups.values() for folder in folders}
    metric = _shared_metric(rows.values(), metric)
    comparison = Comparison(
        metric, [_group(label, {each: rows[each] for each in folders}, metric) for label, folders in groups.items()]
    )
    if plot is not None:
        comparison.plot(plot)
    return comparison


def _folders(runs: Any) -> list[Path]:
    folders: dict[Path, Path] = {}
    for path in (
        Path(each).expanduser()
        for each in (runs if isinstance(runs, Iterable) and not isinstance(runs, str) else [runs])
    ):
        inside = [] if (path / RUN_FILE).exists() else sorted(file.parent for file in path.glob(f"*/{RUN_FILE}"))
        for folder in inside or [path]:
            read_description(folder)
            folders.setdefault(folder.resolve(), folder)  # a run may be named twice
    if not folders:
        raise InputError("name at least one run folder")
    return list(folders.values())


def _grouped(folders: list[Path]) -> dict[str, list[Path]]:
    """A group's label is the settings in which it differs from the other groups of its recipe."""
    settings = {}
    for folder in folders:
        run = read_description(folder)
        facts = {name: run[name] for name in ("game", "recipe", "losses")}
        settings[folder] = dict(_flat(facts | run["settings"]))
    groups: dict[str, list[Path]] = {}
    for folder, own in settings.items():
        peers = [each for each in settings.values() if each["recipe"] == own["recipe"]]
        differing = [
            name
            for name in own
            if name not in ("game", "seed") and len({each[name] for each in peers if name in each}) > 1
        ]
        games = [own["game"]] * (len({each["game"] for each in settings.values()}) > 1)
        label = " ".join([*games, own["recipe"], *(f"{name}={own[name]}" for name in differing)])
        groups.setdefault(label, []).append(folder)
    return groups


def _flat(settings: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    for name, value in settings.items():
        for part, each in value.items() if isinstance(value, dict) else [("", value)]:
            yield f"{name}.{part}".rstrip("."), each if isinstance(each, str) and each else json.dumps(each)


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
    summarise = partial(_mean_with_interval, seeds=seeds, is_share=bool(_SHARES.fullmatch(metric)))
    measured = [[row for row in rows if metric in row] for rows in runs.values()]
    curves = {}
    for axis, (name, unit) in _AXES.items():
        if all(name in row for rows in measured for row in rows):
            lines = [np.array([(row[name] * unit, row[metric]) for row in rows]).T for rows in measured]
            points, values = _at_shared_points(lines)
            curves[axis] = Curve(points, *summarise(values))
        else:
            warnings.warn(f"{label} has a run that did not count its {axis}", stacklevel=4)
    mean, low, high = map(float, summarise(np.array([rows[-1][metric] for rows in measured])))
    seed_count = len(set(seeds))
    return Group(label, list(map(str, runs)), mean, (low, high) if seed_count > 1 else None, curves, seed_count)


def _at_shared_points(runs: list[Array]) -> tuple[Array, Array]:
    """The points, and a row of values for each run, read off its own straight lines and never past their ends."""
    first, last = max(at[0] for at, _ in runs), min(at[-1] for at, _ in runs)
    if first > last:  # as when each run has one evaluation
        at, values = np.array([each[:, -1] for each in runs]).T
        return at.mean(keepdims=True), values[:, None]
    points = np.unique(np.concatenate([at[(first <= at) & (at <= last)] for at, _ in runs]))
    points = points if len(points) <= _MOST_POINTS else np.linspace(first, last, _MOST_POINTS)
    return points, np.array([np.interp(points, *each) for each in runs])


def _mean_with_interval(values: Array, seeds: Array, is_share: bool) -> tuple[Array, Array, Array]:
    """`values` has a row for each run. Runs of one seed share their luck, so together they are one sample."""
    from scipy.special import stdtrit

    samples = np.array([values[seeds == seed].mean(axis=0) for seed in dict.fromkeys(seeds)])
    count = len(samples)
    mean = samples.mean(axis=0)
    half_width = stdtrit(count - 1, 0.975) * samples.std(axis=0, ddof=1) / np.sqrt(count) if count > 1 else np.nan
    low = mean - half_width
    high = mean + half_width
    if is_share:  # the true share is never in the part that is cut off, so the interval covers it as often
        return mean, np.clip(low, 0, 1), np.clip(high, 0, 1)
    return mean, low, high
