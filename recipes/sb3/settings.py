"""The settings of `ppo`."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Literal

import tyro

from bonspiel.agents.agent import Sims
from bonspiel.envs.core import Amount, Count, Game, Range, Share
from bonspiel.recipes.run.settings import AgentSetting, AgentsSetting
from bonspiel.recipes.sb3.task import TaskSettings, task_for


@dataclass(frozen=True)
class Settings(TaskSettings):
    opponent: Annotated[AgentSetting, tyro.conf.arg(metavar="AGENT")] = "ladder"
    """An agent's spec, `ladder`, or `self` for a pool of past selves."""
    ladder: AgentsSetting = ("random", "alphabeta:depth=1", "alphabeta:depth=2")
    promote_at: Share = 0.7
    """The share of wins that moves the learner up the ladder."""
    pool_size: Annotated[int, Range(2, 64)] = 6
    pool_every: Count = 4
    """Iterations between copies that join the pool."""
    both_sides: Share = 0.0
    """Against `self`, the share of games in which the learner makes, and learns from, the moves of both players."""

    steps: Annotated[int, Range(2, 4096)] = 16
    """Moves by each env in one rollout."""
    batch_size: Annotated[int, Range(2, 2**24)] = 512
    epochs: Count = 1
    learning_rate: Amount = 2e-3
    """It falls in a straight line to a tenth of this."""
    optimiser: Literal["adam", "muon"] = "adam"
    """Muon is the optimiser of the self-play recipes."""
    gamma: Share = 0.97
    gae_lambda: Share = 0.8
    value_weight: Amount = 0.5
    """Of the value's loss, beside the policy's."""
    entropy: Amount = 0.01
    final_entropy: Amount = 0.01
    """The weight of the entropy bonus moves in a straight line to this."""

    sims: Sims = 0
    """Board games: the trained agent searches with this many simulations. Training and its evaluations never do."""

    def rungs(self) -> tuple[str, ...]:
        """The opponents, in the order that the learner meets them."""
        return self.ladder if self.opponent == "ladder" else (self.opponent,)

    def unused(self, game: Game) -> Iterator[str]:
        yield from super().unused(game)
        yield "network.ownership"
        yield from task_for(game, self).unused_settings()
        if self.opponent != "ladder":
            yield from ("ladder", "promote_at")
        if "self" not in self.rungs():
            yield from ("pool_size", "pool_every", "both_sides")
        if not self.exploring_starts:
            yield from ("exploring_plies", "exploring_undecided", "exploring_moves")
