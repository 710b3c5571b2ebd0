"""What a compiled search may spend, and how it notices that this is spent."""

import math
import time
from typing import Any, NamedTuple

import numpy as np

from bonspiel.envs.kernels import check_interrupt, jit, now

ENDLESS = 2**62
_SECONDS_BETWEEN_CHECKS = 0.03
_METER = np.dtype(
    [
        *((name, np.int64) for name in ("nodes", "most_nodes", "next_look")),
        *((name, np.float64) for name in ("deadline", "next_check")),
        ("age", np.int64),  # for a transposition table: the number of this search
        ("oldest", np.int64),  # and that of the first whose entries still hold
        ("is_stopped", np.bool_),
    ],
    align=True,
)


class Budget(NamedTuple):
    """For one position."""

    nodes: int = ENDLESS
    deadline: float = math.inf
    depth: int = ENDLESS
    """For a search that deepens."""


def new_meter(budget: Budget | None = None) -> Any:
    """A record whose `nodes` a search counts up."""
    nodes, deadline, _ = budget or Budget()
    return np.array([(0, nodes, 0, deadline, time.perf_counter() + _SECONDS_BETWEEN_CHECKS, 0, 0, False)], _METER)[0]


@jit
def set_limits(meter: Any, most_nodes: int, deadline: float) -> None:
    meter.most_nodes, meter.deadline, meter.next_look, meter.is_stopped = most_nodes, deadline, meter.nodes, False


@jit
def is_spent(meter: Any, nodes_between_looks: int) -> bool:
    """It looks at the clock, and checks for an interrupt, only now and then."""
    if meter.nodes >= meter.next_look:
        meter.next_look = min(meter.nodes + nodes_between_looks, meter.most_nodes)
        seconds = now()
        meter.is_stopped = meter.nodes >= meter.most_nodes or seconds > meter.deadline
        if seconds > meter.next_check:
            meter.next_check = seconds + _SECONDS_BETWEEN_CHECKS
            check_interrupt()
    return meter.is_stopped
