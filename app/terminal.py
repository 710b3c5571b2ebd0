"""Results as people read them in a terminal."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

from rich import box
from rich.console import Console
from rich.progress import Progress
from rich.table import Table
from rich.text import Text

from bonspiel.arena import Replay, Verdict
from bonspiel.arena.profile import ArenaProfile
from bonspiel.arena.tables import Tabular


@contextlib.contextmanager
def progress_bar(games: int) -> Iterator[Callable[[int], None]]:
    console = Console(stderr=True)
    with Progress(console=console, transient=True, refresh_per_second=4, disable=not console.is_terminal) as bar:
        task = bar.add_task("Playing", total=games)
        yield lambda finished: bar.advance(task, finished)


def show_result(result: Tabular) -> None:
    header, rows, title, notes = result.table()
    if title:
        print(title)
    table = Table(box=box.SIMPLE_HEAD, show_edge=False)
    for name in header:
        table.add_column(Text(name), overflow="fold")
    for row in rows:
        table.add_row(*(Text(str(cell)) for cell in row))  # as Text, an agent's name is never read as markup
    console = Console()
    console.width = console.width if console.is_terminal else 200
    console.print(table)
    for note in notes:
        print(note)


def show_catalogue(entries: list[dict[str, Any]]) -> None:
    def spec(name: str, options: dict[str, Any]) -> str:
        shown = ",".join(f"{key}={each['default'] or '...'}" for key, each in options.items())
        return f"{name}:{shown}" if shown else name

    for entry in entries:
        print(entry["game"])
        for name, option in entry["options"].items():
            print(f"  option   {name}: {option['allowed']} (default {option['default']})")
        print(f"  agents   {'  '.join(spec(*agent) for agent in entry['agents'].items())}")
        recipes = (f"{name} ({', '.join(presets)})" for name, presets in entry["recipes"].items())
        print(f"  recipes  {'  '.join(recipes) or 'none'}")


def show_verdict(verdict: Verdict) -> None:
    value = "" if verdict.value is None else f", value {verdict.value:+.6g}"
    plies = "" if verdict.plies is None else f" in {verdict.plies} plies"
    print(f"{verdict.position}  best {verdict.best}{value}{plies}  ({verdict.agent})", flush=True)
    if verdict.scores:
        scores = enumerate(verdict.scores, -(len(verdict.scores) // 2))
        likely = (f"{score:+}: {share:.0%}" for score, share in scores if share >= 0.005)
        print("The mover's score in this end:", ", ".join(likely))


def show_replay(replay: Replay) -> None:
    record, facts = replay.record, ArenaProfile.of(replay.game).summary(replay.states[-1])
    result = "drawn" if record.winner is None else f"player {record.winner} wins"
    result = "unfinished" if record.ending == "none" else result
    if record.result:
        result = f"{result} on the board, recorded as {record.result}"
    extras = [f"{key} {fact}" for key, fact in facts.items() if fact is not None]
    names = [" against ".join(map(repr, record.players))] * any(record.players)  # repr escapes control codes
    print(", ".join([record.game, *names, f"{len(record.moves)} moves", result, *extras]))
