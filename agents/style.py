"""How a model is played, which is apart from what it knows."""

from typing import NamedTuple

from bonspiel.agents.limits import Limits
from bonspiel.envs.core import InputError

_SIMS_ON_A_CLOCK = 400
"""A model that usually plays without a search gets the settings of a search this long."""


class PlayStyle(NamedTuple):
    """`Weights` describes the first five, which a file of weights stores as its agent's usual style."""

    sims: int = 0
    tactics: bool = False
    traps: int = 0
    expert: bool = False
    prove: bool = False
    sample: bool = False
    """Whether a model without a search draws its moves from its policy."""
    ms: float = 0
    counts_sims: bool = True
    """If false, only the clock ends a search, and `sims` serves to choose its settings."""

    def with_options(self, sims: int | None, ms: float = 0) -> "PlayStyle":
        """As a spec changes it. The usual simulations give way to `ms`, but those that are given hold beside it."""
        if sims is None and not ms:
            return self
        if sims is None:
            return self._replace(sims=self.sims or _SIMS_ON_A_CLOCK, ms=ms, counts_sims=False, prove=False)
        if ms and not sims:
            raise InputError("ms is the time for a search, and this agent makes none")
        return self._replace(sims=sims, ms=ms, expert=self.expert and sims > 0, prove=False)

    def limits(self) -> Limits:
        return Limits.from_options(self.ms, self.sims if self.counts_sims else 0)
