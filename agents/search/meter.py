"""How a compiled search counts its nodes, and notices that it must stop."""

import math
import time

import numpy as np

from bonspiel.agents.limits import NO_LIMITS, UNLIMITED, Limits
from bonspiel.envs.kernels import Record, check_interrupt, jit, now

_SECONDS_BETWEEN_INTERRUPT_CHECKS = 0.03
"""Each check takes the interpreter's lock, which other threads may be waiting for."""
_METER = np.dtype(
    [
        ("nodes", np.int64),
        ("last_node", np.int64),  # the count at which the search stops
        ("next_look", np.int64),  # the count at which it next reads the clock
        ("deadline", np.float64),
        ("next_interrupt_check", np.float64),
        ("is_stopped", np.bool_),
        ("is_dismissed", np.bool_),  # by another thread, whose search this one helps
    ],
    align=True,
)
Meter = Record


def new_meter(limits: Limits = NO_LIMITS) -> Meter:
    """Its clock starts now."""
    meter = np.zeros(1, _METER)[0]
    meter["last_node"] = limits.nodes
    meter["deadline"] = limits.deadline()
    meter["next_interrupt_check"] = time.perf_counter() + _SECONDS_BETWEEN_INTERRUPT_CHECKS
    return meter


@jit
def set_limits(meter: Meter, last_node: int, deadline: float) -> None:
    meter.last_node = last_node
    meter.deadline = deadline
    meter.next_look = meter.nodes
    meter.is_stopped = False


@jit
def lift_limits(meter: Meter) -> None:
    set_limits(meter, UNLIMITED, math.inf)


@jit
def stop(meter: Meter) -> None:
    meter.last_node = meter.nodes
    meter.is_stopped = True


@jit
def is_spent(meter: Meter, nodes_between_looks: int) -> bool:
    """Reading the clock costs as much as a node, so it does that only now and then."""
    if meter.nodes >= meter.next_look:
        meter.next_look = min(meter.nodes + nodes_between_looks, meter.last_node)
        seconds = now()
        meter.is_stopped = meter.nodes >= meter.last_node or seconds > meter.deadline or meter.is_dismissed
        if seconds > meter.next_interrupt_check:
            meter.next_interrupt_check = seconds + _SECONDS_BETWEEN_INTERRUPT_CHECKS
            check_interrupt()
    return meter.is_stopped
