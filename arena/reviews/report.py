"""Reviews as one HTML file, which holds its own pictures and needs no script."""

import html
import itertools
from collections.abc import Iterable
from pathlib import Path
from typing import TypeVar

from bonspiel.arena.plots import literal, picture_of
from bonspiel.arena.profile import ArenaProfile
from bonspiel.arena.reviews.result import WIN_PROBABILITY, Review, line_in_words, loss_in_words
from bonspiel.arena.tables import embedded_png, html_page
from bonspiel.envs.core import Array, InputError
from bonspiel.envs.render.notebook import png_of
from bonspiel.storage.output_files import check_writable, write_file

_Game = TypeVar("_Game")
_MOST_GAMES = 100
"""Each takes about half a megabyte."""
_FEWEST_MOVES_DRAWN = 3
"""A game with fewer mistakes also shows the next largest losses."""


def few_enough(games: Iterable[_Game]) -> list[_Game]:
    """The same games, or their reviews, if one file can hold them."""
    listed = list(itertools.islice(games, _MOST_GAMES + 1))
    if len(listed) > _MOST_GAMES:
        raise InputError(f"an HTML file holds the reviews of at most {_MOST_GAMES} games; choose one with --number")
    return listed


def write_reviews(path: str | Path, reviews: Iterable[Review]) -> None:
    """Write a page with a graph of each game, its tables, and the boards of its mistakes."""
    check_writable(Path(path))
    sections = map(_section, few_enough(reviews))
    page = html_page("Review", itertools.chain(["<h1>Review</h1>"], *sections))
    write_file(Path(path), page.encode(errors="replace"))


def _section(review: Review) -> list[str]:
    parts = [f"<h2>{html.escape(review.title())}</h2>", review.table().html()]
    if review.moves:
        parts.append(embedded_png(_graph(review), "The first player's standing through the game"))
    for ply in _plies_to_draw(review):
        parts += _boards_of_move(review, ply)
    parts.append("<h3>The last position</h3>")
    parts.append(_board(review, review.replay.states[-1], "The last position"))
    parts.append("<h3>All the moves</h3>")
    parts.append(review.table_of_moves()._replace(title="").html())
    return parts


def _plies_to_draw(review: Review) -> list[int]:
    moves = review.moves
    losing = [ply for ply in range(review.replay.record.opening, len(moves)) if moves[ply].loss > 0]
    largest = sorted(losing, key=lambda ply: -moves[ply].loss)[:_FEWEST_MOVES_DRAWN]
    return [ply for ply, move in enumerate(moves) if move.mistake or ply in largest]


def _boards_of_move(review: Review, ply: int) -> list[str]:
    played = review.replay
    move = review.moves[ply]
    side = review.players[move.mover].side
    heading = html.escape(f"Move {ply + 1}: {side} {loss_in_words(move, review.unit)}")
    boards = [
        _board(review, played.states[ply], "Before"),
        _board(review, played.states[ply + 1], f"Played: {move.words}"),
    ]
    if move.line:
        better = ArenaProfile.of(played.game).state_after(played.states[ply], move.best)
        boards.append(_board(review, better, f"Better: {line_in_words(move)}"))
    return [f"<h3>{heading}</h3>", *boards]


def _board(review: Review, state: Array, caption: str) -> str:
    picture = embedded_png(png_of(review.replay.game, state), caption)
    return f"<figure>{picture}<figcaption>{html.escape(caption)}</figcaption></figure>"


def _graph(review: Review) -> bytes:
    from matplotlib.figure import Figure
    from matplotlib.ticker import MaxNLocator, PercentFormatter

    curve = review.curve()
    is_probability = review.unit == WIN_PROBABILITY
    standing = WIN_PROBABILITY if is_probability else f"lead in {review.unit}"
    figure = Figure(figsize=(10, 3.2), layout="constrained")
    axes = figure.add_subplot(xlabel="moves played", ylabel=literal(f"{review.players[0].side}'s {standing}"))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.axhline(0.5 if is_probability else 0, color="grey", linewidth=0.8)
    axes.plot(curve)
    after_mistakes = [ply + 1 for ply, move in enumerate(review.moves) if move.mistake]
    if after_mistakes:
        axes.plot(after_mistakes, [curve[ply] for ply in after_mistakes], "o", color="crimson", label="mistake")
        axes.legend()
    if is_probability:
        axes.set_ylim(-0.03, 1.03)
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    return picture_of(figure, "png", dpi=90)
