"""Results as people read them in a terminal."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

from rich import box
from rich.console import Console
from rich.progress import Progress
from rich.table import Table
from rich.text import Text

from bonspiel.arena import Record, Replay, Review, Verdict, tables
from bonspiel.arena.profile import ArenaProfile

_COLUMNS_IN_A_PIPE = 200
"""Wide enough that a table which is sent to a file keeps each row on one line."""
_LEAST_CHANCE_SHOWN = 0.005
"""A smaller one would print as 0%."""


@contextlib.contextmanager
def progress_bar(games: int) -> Iterator[Callable[[int], None]]:
    console = Console(stderr=True)
    with Progress(console=console, transient=True, refresh_per_second=4, disable=not console.is_terminal) as bar:
        task = bar.add_task("Playing", total=games)
        yield lambda finished: bar.advance(task, finished)


def show_table(shown: tables.Table) -> None:
    header, rows, title, notes = shown
    if title:
        print(title)
    table = Table(box=box.SIMPLE_HEAD, show_edge=False)
    for name in header:
        table.add_column(Text(name), overflow="fold")
    for row in rows:
        table.add_row(*(Text(str(cell)) for cell in row))  # as Text, an agent's name is never read as markup
    console = Console()
    if not console.is_terminal:
        console.width = _COLUMNS_IN_A_PIPE
    console.print(table)
    for note in notes:
        print(note)


def _agent_spec(name: str, options: dict[str, dict[str, str]]) -> str:
    shown = ",".join(f"{key}={option['default'] or '...'}" for key, option in options.items())
    return f"{name}:{shown}" if shown else name


def show_catalogue(entries: list[dict[str, Any]]) -> None:
    for entry in entries:
        print(entry["game"])
        for name, option in entry["options"].items():
            print(f"  option   {name}: {option['allowed']} (default {option['default']})")
        agents = (_agent_spec(name, options) for name, options in entry["agents"].items())
        print(f"  agents   {'  '.join(agents)}")
        recipes = (f"{name} ({', '.join(presets)})" for name, presets in entry["recipes"].items())
        print(f"  recipes  {'  '.join(recipes) or 'none'}")


def show_verdict(verdict: Verdict) -> None:
    value = "" if verdict.value is None else f", value {verdict.value:+.6g}"
    plies = "" if verdict.plies is None else f" in {verdict.plies} plies"
    print(f"{verdict.position}  best {verdict.best}{value}{plies}  ({verdict.agent})", flush=True)
    for shot in verdict.shots or ():
        low, high = shot.interval
        print(f"  {shot.label:7}wins {shot.win_probability:6.1%} ({100 * low:.1f} to {100 * high:.1f})  {shot.words}")
    if verdict.scores:
        lowest_score = -(len(verdict.scores) // 2)
        scores = enumerate(verdict.scores, lowest_score)
        likely = (f"{score:+}: {share:.0%}" for score, share in scores if share >= _LEAST_CHANCE_SHOWN)
        print("The mover's score in this end:", ", ".join(likely))


def show_review(review: Review, in_full: bool) -> None:
    """Its summary, and with `in_full` also its moves."""
    if in_full:
        show_table(review.table_of_moves())
    else:
        print(review.title())
    print()
    show_table(review.table())
    print(flush=True)


def show_replay(replay: Replay) -> None:
    record = replay.record
    parts = [record.game]
    if any(record.players):
        parts.append(" against ".join(map(repr, record.players)))  # repr escapes control codes
    parts.append(f"{len(record.moves)} moves")
    parts.append(_outcome(record))
    facts = ArenaProfile.of(replay.game).summary(replay.states[-1])
    parts += [f"{name} {fact}" for name, fact in facts.items() if fact is not None]
    print(", ".join(parts))


def _outcome(record: Record) -> str:
    if record.ending == "none":
        outcome = "unfinished"
    elif record.winner is None:
        outcome = "drawn"
    else:
        outcome = f"player {record.winner} wins"
    if record.result:
        return f"{outcome} on the board, recorded as {record.result}"
    return outcome
