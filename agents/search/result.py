"""What PUCT and PVS find."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bonspiel.agents.agent import Analysis
from bonspiel.envs.core import Array


class SearchResult(NamedTuple):
    """A row for each position. The arrays of two axes have a column for each action."""

    actions: Array
    """The move to play."""
    values: Array
    """For the mover. From a tree search they run from -1 to 1."""
    visits: Array
    action_values: Array
    """For the mover; NaN for a move that was not tried."""
    priors: Array
    """The evaluator's policy over the moves that were open to the search, without noise."""
    policy: Array
    """Better than the evaluator's own, and so the target to train it on."""
    proofs: Array
    """+n for a proved win within n plies, -n for a proved loss, and otherwise 0."""


def blank_result(positions: int, actions: int) -> SearchResult:
    shape = positions, actions
    return SearchResult(
        actions=np.zeros(positions, np.int64),
        values=np.zeros(positions),
        visits=np.zeros(shape, np.int64),
        action_values=np.full(shape, np.nan),
        priors=np.zeros(shape, np.float32),
        policy=np.zeros(shape, np.float32),
        proofs=np.zeros(positions, np.int64),
    )


def joined(results: Sequence[SearchResult]) -> SearchResult:
    return SearchResult(*map(np.concatenate, zip(*results, strict=True)))


def analysis_of(result: SearchResult) -> Analysis:
    """The analysis of its first position."""
    return Analysis(
        best=int(result.actions[0]),
        value=float(result.values[0]),
        plies=abs(int(result.proofs[0])) or None,
        policy=result.policy[0],
        move_values=result.action_values[0],
    )
