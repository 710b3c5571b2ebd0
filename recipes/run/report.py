"""A run's report: one HTML page with its plots, scores, ratings and exam."""

import html
import json
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from bonspiel.agents import Agent
from bonspiel.agents.output_files import write_file
from bonspiel.agents.profile import has_solver
from bonspiel.agents.storage import kept_iterations
from bonspiel.arena import exam
from bonspiel.arena.plots import literal, save_figure
from bonspiel.arena.tables import Table
from bonspiel.envs.core import InputError
from bonspiel.recipes.run.folder import PLOTS_FILE, RATINGS_FILE, REPORT_FILE, RunFolder
from bonspiel.recipes.run.history import CheckpointRating, rate_history
from bonspiel.recipes.run.result import length_of, scores_table
from bonspiel.recipes.run.trainer import Metrics

_STYLE = """body { font: 16px system-ui, sans-serif; max-width: 70rem; margin: 2rem auto; padding: 0 1rem }
img { max-width: 100% } table { border-collapse: collapse }
td, th { padding: .25rem 1rem; border-bottom: 1px solid #ddd; text-align: left }"""
_EXAM_POSITIONS, _MOST_RATING_GAMES = 300, 100


def write_report(folder: RunFolder, plots: Sequence[str], player: Agent, seed: int) -> Path:
    run = folder.description
    settings, last, ratings = folder.settings, folder.rows[-1], []
    games = min(2 * settings.evaluation_games, _MOST_RATING_GAMES)
    if len(kept_iterations(folder.path)) > 1:
        ratings = rate_history(folder.path, games=games, seed=seed, workers=settings.local_cores())
        write_file(folder.path / RATINGS_FILE, json.dumps([each._asdict() for each in ratings]).encode())
    own_plots = [name for name in plots if name != "elo" or not ratings]
    save_figure(_plot(folder.rows, ["score", *own_plots], ratings), folder.path / PLOTS_FILE, dpi=90)
    title = html.escape(f"{run['recipe']} on {run['game']}")
    parts = [
        f'<!doctype html><html lang="en"><meta charset="utf-8"><title>{title}</title><style>{_STYLE}</style>',
        f"<h1>{title}</h1><p>{length_of(last)}</p>",
        f'<img src="{PLOTS_FILE}" alt="Training curves">',
        f"<h2>Last evaluation, {settings.evaluation_games} games each</h2>",
        scores_table(last).html(),
        _history_section(ratings, games) if ratings else "",
        _exam_section(player) if has_solver(player.game) else "",
        "<h2>Settings</h2>",
        Table(("Setting", "Value"), [(name, json.dumps(value)) for name, value in run["settings"].items()]).html(),
    ]
    write_file(folder.path / REPORT_FILE, "\n".join(parts).encode())
    return folder.path / REPORT_FILE


def _history_section(ratings: list[CheckpointRating], games: int) -> str:
    rows = [
        (each.iteration, f"{each.seconds / 60:.1f}", f"{each.elo:z.0f} ± {each.interval[1] - each.elo:.0f}")
        for each in ratings
    ]
    method = f"The kept agents played their neighbours without search, {games} games a match."
    return f"<h2>History</h2>{Table(('Checkpoint', 'Minutes', 'Elo (95%)'), rows, method).html()}"


def _exam_section(player: Agent) -> str:
    try:
        return f"<h2>Exam</h2>{exam(player.game, player, positions=_EXAM_POSITIONS).table().html()}"
    except InputError as error:  # the solver can find out only by trying that a game is too large
        return f"<h2>Exam</h2><p>{html.escape(str(error))}</p>"


def _plot(rows: list[Metrics], panels: Sequence[str], ratings: list[CheckpointRating]) -> Figure:
    """A panel for each name, with a curve for the metric of that name or for each `name/...`."""
    names = list(dict.fromkeys(name for row in rows for name in row))
    lines = math.ceil((len(panels) + bool(ratings)) / 3)
    figure = Figure(figsize=(13, 3.3 * lines), layout="constrained")

    def add_panel(title: str) -> Any:
        axes = figure.add_subplot(lines, 3, len(figure.axes) + 1, title=literal(title), xlabel="minutes")
        axes.grid(alpha=0.3)
        return axes

    if ratings:
        axes, minutes = add_panel("Elo of the kept agents, with 95% intervals"), [each.seconds / 60 for each in ratings]
        axes.plot(minutes, [each.elo for each in ratings], marker="o")
        axes.fill_between(minutes, *zip(*(each.interval for each in ratings), strict=True), alpha=0.2)
    for panel in panels:
        axes = add_panel(panel.replace("_", " ").capitalize())
        for name in (name for name in names if name.partition("/")[0] == panel):
            points = [(row["seconds"] / 60, row[name]) for row in rows if name in row]
            label = literal(name.partition("/")[2])
            axes.plot(*zip(*points, strict=True), marker="o" if len(points) < 40 else None, label=label or None)
        if axes.get_legend_handles_labels()[0]:
            axes.legend()
    return figure
