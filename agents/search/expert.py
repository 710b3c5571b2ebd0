"""The base of a game's expert: a search with a learned pattern evaluator compiled into it."""

import math
from typing import Any, ClassVar, NamedTuple

import numpy as np

from bonspiel.agents.agent import Analysis
from bonspiel.agents.search.budget import ENDLESS, Budget
from bonspiel.agents.search.timed import TimedAgent
from bonspiel.agents.storage import Weights
from bonspiel.envs.core import Array, Batch, BoardGame


class Findings(NamedTuple):
    """A row for each position."""

    actions: Array
    values: Array
    """For the mover, on the expert's own scale."""
    proofs: Array
    """+n for a proved win within n plies, -n for a proved loss, and otherwise 0."""
    visits: Array
    """[position, action]: the nodes that the move had."""
    action_values: Array
    """[position, action]: NaN where it is not known."""
    evaluations: Array

    @classmethod
    def blank(cls, game: BoardGame, count: int) -> "Findings":
        (actions, proofs, evaluations), shape = np.zeros((3, count), np.int64), (count, game.action_count())
        return cls(actions, np.zeros(count), proofs, np.zeros(shape, np.int64), np.full(shape, np.nan), evaluations)


class Expert(TimedAgent):
    """Without `ms` or `nodes` it searches `usual_nodes`, or for as long as a protocol's clock allows."""

    game: Any
    deterministic = True
    usual_nodes: ClassVar[int]
    value_scale: ClassVar[float] = 1
    """The value of the greatest win."""

    def __init__(self, weights: Weights, ms: float = 0, nodes: int = 0) -> None:
        super().__init__(weights.game, ms)
        self.nodes, self.depth = nodes, 0

    @classmethod
    def reads(cls, game: Any, model: dict[str, Any]) -> bool:
        """Whether it can search a game with these options, by an evaluator of this kind."""
        raise NotImplementedError

    def new_memory(self, budget: Budget) -> Any:
        """What one thread's searches work in."""
        raise NotImplementedError

    def search(
        self, states: Array, budget: Budget, memory: Any, carries_on: bool = False, in_full: bool = False
    ) -> Findings:
        """With `carries_on` it builds on the memory's last search, where the game has gone on from that.

        Without `in_full` it may stop as soon as the move is sure, and leave the values rough.
        """
        raise NotImplementedError

    def explore(self, states: Array, budget: Budget, memory: Any, exploration: float, noise: Array) -> Findings:
        """For self-play, by an expert that has a policy: PUCT with this constant, and noise on each root's logits."""
        raise NotImplementedError

    def budget(self) -> Budget:
        """For a move that begins now."""
        has_limit = self.seconds < math.inf or self.depth
        nodes = self.nodes or (ENDLESS if has_limit else self.usual_nodes)
        return Budget(nodes, self.deadline(), self.depth or ENDLESS)

    def _think(self, games: Batch, rows: Array) -> Findings:
        budget = self.budget()
        memory = self.memory(games, lambda: self.new_memory(budget))
        return self.search(games.states[rows], budget, memory, self.keeps_memory(games))

    def choose(self, games: Batch, rows: Array) -> Array:
        return self._think(games, rows).actions

    def analyse(self, games: Batch, row: int) -> Analysis:
        """It works in a new memory, so that it neither sees nor spoils what the expert's moves have found."""
        raise NotImplementedError
