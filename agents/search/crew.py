"""Several threads at one search. Each has an evaluator and a meter of its own, and they share a tree or a table."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated

from bonspiel.agents.search.meter import Meter
from bonspiel.envs.core import Game, Range, usable_cores

ThreadCount = Annotated[int, Range(1, 256)]


def useful_threads(game: Game, wanted: int) -> int:
    """Threads without cores would hold the others up, and rules in plain Python run in one thread at a time."""
    return min(wanted, usable_cores()) if game.compiled else 1


def search_together(search: Callable[[int], object], meters: Sequence[Meter]) -> None:
    """Call `search` with each meter's number. This thread takes the first, and the others stop when it has finished."""
    helpers = range(1, len(meters))
    for meter in meters:
        meter["is_dismissed"] = False
    with ThreadPoolExecutor(len(meters)) as pool:
        try:
            helping = [pool.submit(search, number) for number in helpers]
            search(0)
        finally:
            for meter in meters[1:]:
                meter["is_dismissed"] = True
    for each in helping:
        each.result()
