"""Play that runs one round ahead of learning, so that neither waits for the other."""

import contextlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from typing import Generic, TypeVar

Played = TypeVar("Played")
Start = Callable[[], AbstractContextManager[Iterable[Played]]]
"""Starts a round with a copy of the present weights, and gives what each of its jobs returns."""


class Rounds(Generic[Played]):
    """Which weights play a round never depends on timing, so a run repeats on any number of cores."""

    def __init__(self, overlaps: bool) -> None:
        self.overlaps = overlaps
        self.ahead: list[Played] = []
        """The round that has been played and not yet learnt from. Checkpoints hold it."""

    def take(self, start: Start[Played]) -> list[Played]:
        """The round to learn from. If none was played ahead, it is played now."""
        played = self.ahead
        self.ahead = []
        if played:
            return played
        with start() as results:
            return list(results)

    @contextlib.contextmanager
    def playing_ahead(self, start: Start[Played]) -> Iterator[None]:
        """The next round is played while the caller learns inside this."""
        with start() if self.overlaps else contextlib.nullcontext(()) as results:
            yield
            self.ahead = list(results)
