"""Going on with a match or an exam when a player's own code fails."""

from collections.abc import Callable
from typing import TypeVar

from bonspiel.agents.external.asked import PlayerFailedError

Result = TypeVar("Result")
_MOST_LEFT_UNDONE_IN_A_ROW = 10
"""After so many, the player is most likely down, and asking on would only cost time."""


class Failures:
    """Threads may share it, since its count need not be exact."""

    def __init__(self, tries: int, calls_at_once: int) -> None:
        self.tries = tries
        self.last: PlayerFailedError | None = None
        self._undone_in_a_row = 0
        # Failures are quick, so where many jobs run at once, several may come before the first success.
        self._patience = max(_MOST_LEFT_UNDONE_IN_A_ROW, 2 * calls_at_once)

    def note_earlier_success(self) -> None:
        """On a resume, the jobs that are left are not in a row if a finished one lies between them."""
        if self._undone_in_a_row < self._patience:
            self._undone_in_a_row = 0

    def attempt(self, job: Callable[[], Result]) -> Result | None:
        """The job's result, or None if it is left undone."""
        if self._undone_in_a_row >= self._patience:
            return None
        for _ in range(self.tries):
            try:
                result = job()
            except PlayerFailedError as error:
                self.last = error
            else:
                self._undone_in_a_row = 0
                return result
        self._undone_in_a_row += 1
        return None
