"""A run's report: one HTML page with its plots, scores, ratings and exam."""

import html
import json
import math
from collections.abc import Sequence
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bonspiel.agents import Agent
from bonspiel.agents.profile import has_solver
from bonspiel.agents.weights import kept_iterations
from bonspiel.arena import exam
from bonspiel.arena.plots import literal, save_figure
from bonspiel.arena.tables import Table, html_page
from bonspiel.envs.core import InputError
from bonspiel.recipes.run.folder import PLOTS_FILE, RATINGS_FILE, REPORT_FILE, RunFolder
from bonspiel.recipes.run.history import CheckpointRating, rate_history
from bonspiel.recipes.run.result import length_of, scores_table
from bonspiel.recipes.run.trainer import Metrics
from bonspiel.storage.output_files import write_file

_EXAM_POSITIONS = 300
_MOST_RATING_GAMES = 100
_PANELS_A_ROW = 3
_MOST_MARKED_POINTS = 39
"""A longer curve is drawn as a bare line."""


def write_report(folder: RunFolder, plots: Sequence[str], player: Agent, seed: int) -> Path:
    run = folder.description
    settings = folder.settings
    last = folder.rows[-1]
    games = min(2 * settings.evaluation_games, _MOST_RATING_GAMES)
    ratings = []
    if len(kept_iterations(folder.path)) > 1:
        ratings = rate_history(folder.path, games=games, seed=seed, workers=settings.local_cores())
        write_file(folder.path / RATINGS_FILE, json.dumps([each._asdict() for each in ratings]).encode())
        plots = [name for name in plots if name != "chained_elo"]  # the ratings measure that better
    save_figure(_plot(folder.rows, ["score", *plots], ratings), folder.path / PLOTS_FILE, dpi=90)

    title = f"{run['recipe']} on {run['game']}"
    parts = [
        f"<h1>{html.escape(title)}</h1><p>{length_of(last)}</p>",
        f'<img src="{PLOTS_FILE}" alt="Training curves">',
        f"<h2>Last evaluation, {settings.evaluation_games} games each</h2>",
        scores_table(last).html(),
    ]
    if ratings:
        parts.append(_history_section(ratings, games))
    if has_solver(player.game):
        parts.append(_exam_section(player))
    shown_settings = [(name, json.dumps(value)) for name, value in run["settings"].items()]
    parts.append("<h2>Settings</h2>")
    parts.append(Table(("Setting", "Value"), shown_settings).html())
    write_file(folder.path / REPORT_FILE, html_page(title, parts).encode())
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
    count = len(panels) + 1 if ratings else len(panels)
    height = math.ceil(count / _PANELS_A_ROW)
    figure = Figure(figsize=(13, 3.3 * height))
    # Fixed margins take half the time of matplotlib's own layout, which measures every label twice.
    figure.subplots_adjust(left=0.06, right=0.98, bottom=0.16 / height, top=1 - 0.1 / height, wspace=0.22, hspace=0.36)

    def add_panel(title: str) -> Axes:
        place = len(figure.axes) + 1
        axes = figure.add_subplot(height, _PANELS_A_ROW, place, title=literal(title), xlabel="minutes")
        axes.grid(alpha=0.3)
        axes.locator_params(axis="x", nbins=5)  # more labels would overlap in a short run
        return axes

    if ratings:
        _draw_ratings(add_panel("Elo of the kept agents, with 95% intervals"), ratings)
    for panel in panels:
        _draw_metrics(add_panel(panel.replace("_", " ").capitalize()), rows, panel)
    return figure


def _draw_ratings(axes: Axes, ratings: list[CheckpointRating]) -> None:
    minutes = [each.seconds / 60 for each in ratings]
    lows = [each.interval[0] for each in ratings]
    highs = [each.interval[1] for each in ratings]
    axes.plot(minutes, [each.elo for each in ratings], marker="o")
    axes.fill_between(minutes, lows, highs, alpha=0.2)


def _draw_metrics(axes: Axes, rows: list[Metrics], panel: str) -> None:
    for name in dict.fromkeys(name for row in rows for name in row):
        group, _, label = name.partition("/")
        if group != panel:
            continue
        minutes = [row["seconds"] / 60 for row in rows if name in row]
        values = [row[name] for row in rows if name in row]
        marker = "o" if len(values) <= _MOST_MARKED_POINTS else None
        axes.plot(minutes, values, marker=marker, label=literal(label) or None)
    _, labels = axes.get_legend_handles_labels()
    if labels:
        axes.legend()
