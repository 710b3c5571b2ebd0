"""Time that a session's easy moves leave for its hard ones."""

import contextlib
import math
import time
from collections.abc import Iterator

from bonspiel.agents.limits import Limits

_SHARE_OF_SAVINGS = 0.5
"""That a move may spend. A debt is paid off at the same rate, which keeps it within bounds."""


class Savings:
    def __init__(self) -> None:
        self._ms = 0.0

    @contextlib.contextmanager
    def spending(self, limits: Limits, allowance: float) -> Iterator[Limits]:
        """Gives the limits of one move, and counts what it takes against `limits.mean_ms`."""
        began = time.perf_counter()
        allowed = allowance * limits.mean_ms + _SHARE_OF_SAVINGS * self._ms
        yield limits._replace(ms=min(allowed, limits.ms), mean_ms=math.inf)
        self._ms += limits.mean_ms - 1000 * (time.perf_counter() - began)
