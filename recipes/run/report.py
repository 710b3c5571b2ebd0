"""A run's report: one HTML page with its plots, scores and exam."""

import html
import json
import math
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from bonspiel.agents import Agent
from bonspiel.agents.output_files import write_file
from bonspiel.agents.profile import has_solver
from bonspiel.arena import exam
from bonspiel.arena.plots import save_figure
from bonspiel.envs.core import InputError
from bonspiel.recipes.run.folder import PLOTS_FILE, REPORT_FILE, RunFolder, scores_in
from bonspiel.recipes.run.trainer import Metrics

_STYLE = """body { font: 16px system-ui, sans-serif; max-width: 70rem; margin: 2rem auto; padding: 0 1rem }
img { max-width: 100% } table { border-collapse: collapse }
td, th { padding: .25rem 1rem; border-bottom: 1px solid #ddd; text-align: left }"""
_EXAM_POSITIONS = 300


def write_report(folder: RunFolder, plots: Sequence[str], player: Agent) -> Path:
    save_figure(_plot(folder.rows, plots), folder.path / PLOTS_FILE, dpi=90)
    run: dict[str, Any] = folder.description
    last = folder.rows[-1]
    title = html.escape(f"{run['recipe']} on {run['game']}")
    parts = [
        f'<!doctype html><html lang="en"><meta charset="utf-8"><title>{title}</title><style>{_STYLE}</style>',
        f"<h1>{title}</h1><p>{last['iteration']} iterations in {last['seconds'] / 60:.1f} minutes.</p>",
        f'<img src="{PLOTS_FILE}" alt="Training curves">',
        f"<h2>Last evaluation, {run['settings']['evaluation_games']} games each</h2>",
        _table(("Opponent", "Score", "Won"), scores_in(last)),
        _exam_section(player) if has_solver(player.game) else "",
        "<h2>Settings</h2>",
        _table(("Setting", "Value"), ((name, json.dumps(value)) for name, value in run["settings"].items())),
    ]
    write_file(folder.path / REPORT_FILE, "\n".join(parts).encode())
    return folder.path / REPORT_FILE


def _exam_section(player: Agent) -> str:
    try:
        result = exam(player.game, player, positions=_EXAM_POSITIONS)
    except InputError as error:  # the solver can find out only by trying that a game is too large
        return f"<h2>Exam</h2><p>{html.escape(str(error))}</p>"
    rows = ((each.depth, each.positions, each.mistakes) for each in result.by_depth)
    by_depth = _table((result.depth_unit.capitalize(), "Positions", "Mistakes"), rows)
    return f"<h2>Exam</h2><p>{html.escape(result.verdict())}</p>{by_depth}"


def _table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    def line(tag: str, cells: Sequence[object]) -> str:
        return "<tr>" + "".join(f"<{tag}>{html.escape(str(cell))}</{tag}>" for cell in cells) + "</tr>"

    return "\n".join(["<table>", line("th", header), *(line("td", row) for row in rows), "</table>"])


def _plot(rows: list[Metrics], plots: Sequence[str]) -> Figure:
    """A panel for each name, with a curve for the metric of that name or for each `name/...`."""
    panels = ["score", *plots]
    names = list(dict.fromkeys(name for row in rows for name in row))
    figure = Figure(figsize=(13, 3.3 * math.ceil(len(panels) / 3)), layout="constrained")
    for number, panel in enumerate(panels, 1):
        axes = figure.add_subplot(math.ceil(len(panels) / 3), 3, number)
        for name in (name for name in names if name.partition("/")[0] == panel):
            points = [(row["seconds"] / 60, row[name]) for row in rows if name in row]
            label = name.partition("/")[2].replace("$", r"\$")
            axes.plot(*zip(*points, strict=True), marker="o" if len(points) < 40 else None, label=label or None)
        axes.set(title=panel.replace("_", " ").capitalize(), xlabel="minutes")
        axes.grid(alpha=0.3)
        if axes.get_legend_handles_labels()[0]:
            axes.legend()
    return figure
