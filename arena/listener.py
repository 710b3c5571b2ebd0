"""Commands that are read as they come, so that a served agent can notice one while it is thinking."""

import queue
import threading
from collections.abc import Iterable, Iterator

_MOST_WAITING = 1024


class Listener:
    def __init__(self, lines: Iterable[str]) -> None:
        self._waiting: queue.Queue[str | None] = queue.Queue(_MOST_WAITING)
        self._lines = lines

    def _listen(self) -> None:
        try:
            for line in self._lines:
                self._waiting.put(line)
        finally:
            self._waiting.put(None)

    def __iter__(self) -> Iterator[str]:
        threading.Thread(target=self._listen, daemon=True).start()
        return iter(self._waiting.get, None)

    def waiting(self) -> list[str]:
        """The lines that have come, and that nobody has taken yet."""
        with self._waiting.mutex:
            return [line for line in self._waiting.queue if line]
