"""What a search may spend on one position."""

import math
import time
from typing import Annotated, NamedTuple

from bonspiel.envs.core import Range

UNLIMITED = 2**62
"""More than any search reaches, with room left in 64 bits to add a count to it."""

# The types of options in specs.
Milliseconds = Annotated[float, Range(0, 3_600_000)]
"""The time for each move, where 0 is no clock."""
Nodes = Annotated[int, Range(0, 10**12)]
"""The positions to search for each move, where 0 leaves that open."""


class Limits(NamedTuple):
    """A search stops at the first of these that it reaches. It always finds a move, even with no time at all."""

    ms: float = math.inf
    """The milliseconds for one move."""
    nodes: int = UNLIMITED
    """In the search's own unit: positions, simulations or playouts."""
    depth: int = UNLIMITED
    """The plies, for a search that deepens."""
    memory: int = UNLIMITED
    """The bytes that a trained agent's tree or table may take."""
    mean_ms: float = math.inf
    """The milliseconds for a move on average. A search that cannot save time for later moves takes it as `ms`."""

    @classmethod
    def from_options(cls, ms: float = 0, nodes: int = 0, depth: int = 0, mean_ms: float = 0) -> "Limits":
        """In a spec, 0 means that there is no such limit."""
        return cls(ms or math.inf, nodes or UNLIMITED, depth or UNLIMITED, mean_ms=mean_ms or math.inf)

    @classmethod
    def of_spec(cls, ms: float, nodes: int | None, usual_nodes: int) -> "Limits":
        """An agent's usual count gives way to `ms`, but a count that is given holds beside it."""
        if nodes is None:
            nodes = 0 if ms else usual_nodes
        return cls.from_options(ms, nodes)

    @property
    def has_clock(self) -> bool:
        """Whether time is limited."""
        return self.usual_ms < math.inf

    @property
    def usual_ms(self) -> float:
        """The time for a move that has no savings to draw on."""
        return min(self.ms, self.mean_ms)

    def within(self, other: "Limits") -> "Limits":
        """The tighter of each limit."""
        return Limits(*map(min, self, other))  # type: ignore[arg-type]

    def with_half_the_time(self) -> "Limits":
        """For each of the two parts of a search."""
        return self._replace(ms=self.usual_ms / 2)

    def deadline(self) -> float:
        """When a move that begins now must end, by `time.perf_counter`."""
        return time.perf_counter() + self.usual_ms / 1000

    def until(self, deadline: float) -> "Limits":
        """The same limits, with only the time that is left before a deadline."""
        return self._replace(ms=1000 * (deadline - time.perf_counter()))


NO_LIMITS = Limits()
