"""What the searches of curling ask of an evaluator, their settings, and what they give back."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Annotated, Literal, NamedTuple, Self

import numpy as np

from bonspiel.agents.agent import Guide
from bonspiel.agents.games.curling.candidates import Candidates, available
from bonspiel.agents.games.curling.win_probability import END_SCORES, WinProbabilities
from bonspiel.envs.core import MOVER, Amount, Checked, Range, sign_of
from bonspiel.envs.curling.entries import END, SCORES, SHOT
from bonspiel.envs.curling.game import Curling
from bonspiel.envs.kernels import Array, check_interrupt

MOST_SIMULATIONS = 20_000
"""The tree compares each shot with all its siblings, so far more would be slow."""
LEAST_WIDTH = 0.25
"""Of the kernel, in units of the usual noise, so that it still smooths in a game without noise."""
_STATES_AT_ONCE = 512
"""A network is fastest on about this many, and Ctrl-C is noticed between such runs."""


class ShotEvaluator(Guide):
    game: Curling
    candidates: Candidates
    win_probabilities: WinProbabilities
    samples: int
    """How many of its scores of one state to average, where no search does that."""
    placement_rounds = 1
    """In doubles, how many such averages to take of each way to place the stones."""
    least_batch = 1
    """The games that it needs at a time to run near its full speed."""

    def judge(self) -> "ShotEvaluator":
        """The evaluator whose values are reported to people."""
        return self

    def logits(self, states: Array) -> Array:
        """A logit for each shot among the candidates."""
        raise NotImplementedError

    def scores(self, states: Array, streams: Array, rows: Array) -> Array:
        """A distribution of the end's score for each state, whose luck comes from `streams[row]`."""
        raise NotImplementedError

    def tempered_logits(self, states: Array, temperature: float) -> Array:
        """They are minus infinity for the shots that cannot be played."""
        offered = available(self.game, self.candidates, states)
        return np.where(offered, self.logits(states) / temperature, -np.inf).astype(np.float32)

    def scores_after(self, starts: Array, states: Array, streams: Array, rows: Array) -> Array:
        """The same for states that each lie a shot after `starts[row]`. Where that ended the end, it is certain."""
        first = (starts[:, MOVER] + starts[:, SHOT]) % 2
        leads_before = starts[:, SCORES] - starts[:, SCORES + 1]
        gains = (states[:, SCORES] - states[:, SCORES + 1] - leads_before[rows]) * sign_of(first[rows])
        scores = (gains[:, None] == END_SCORES).astype(np.float32)
        unfinished = np.flatnonzero(states[:, END] == starts[rows, END])
        for at in range(0, len(unfinished), _STATES_AT_ONCE):
            check_interrupt()
            run = unfinished[at : at + _STATES_AT_ONCE]
            scores[run] = self.scores(states[run], streams, rows[run])
        return scores


_Few = Annotated[int, Range(1, 256)]


@dataclass(frozen=True)
class KernelSettings(Checked):
    simulations: Annotated[int, Range(1, MOST_SIMULATIONS)] = 64
    candidates: _Few = 12
    """The shots that the root draws from the policy."""
    replies: _Few = 4
    """The same for the tree's nodes below."""
    temperature: Annotated[float, Range(1e-9, 10**9)] = 1.0
    """Of those draws."""
    exploration: Amount = 0.3
    """The tree's C, in points."""
    caution: Amount = 0.3
    """The tree plays the shot with the highest value less this C's exploration term."""
    widening: Amount = 0.02
    """A walk goes deeper in the tree while a node's visits are under this times its children squared."""
    depth: _Few = 1
    """Of the tree, in shots."""
    kernel: bool = True
    """False makes the tree plain UCT."""
    leaves_per_step: _Few = 1
    """Of the tree."""
    method: Literal["halving", "tree"] = "halving"
    """Rounds of noisy throws that each drop most of the shots, or the study's tree of throws without noise."""


class ShotSearchResult(NamedTuple):
    actions: Array
    scores: Array
    """The distribution of the end's score after each action."""
    aims: Array
    """[state, shot]: of the shots that were tried."""
    spins: Array
    visits: Array
    """The simulations that each had. It is 0 for a tree's nodes that are not children of the root."""
    origins: Array
    """The candidate that each began as. The tree does not keep that, and gives -1."""

    @classmethod
    def joined(cls, parts: Iterable[Self]) -> Self:
        return cls(*map(np.concatenate, zip(*parts, strict=True)))
