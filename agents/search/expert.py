"""The base of a game's expert: one of the shared searches, with an evaluator that was learnt for that game."""

import copy
from collections.abc import Mapping
from functools import cached_property
from typing import ClassVar, Self

from bonspiel.agents.agent import Analysis
from bonspiel.agents.limits import Limits
from bonspiel.agents.models import Model
from bonspiel.agents.networks import tuples
from bonspiel.agents.search.agent import SearchingAgent
from bonspiel.agents.search.crew import useful_threads
from bonspiel.agents.search.puct.batched import SearchSettings
from bonspiel.agents.search.puct.compiled import CompiledPuct
from bonspiel.agents.search.pvs.root import Pvs
from bonspiel.agents.search.result import SearchResult, analysis_of
from bonspiel.agents.weights import Weights
from bonspiel.envs.core import Array, Batch, Game


class Expert(SearchingAgent):
    usual_nodes: ClassVar[int]
    """What it searches when nothing at all limits it, not even a protocol's clock."""
    value_scale: ClassVar[float] = 1
    """The value of the greatest win."""
    allowance: ClassVar[float] = 2.5
    """What a move may take without savings, in units of `mean_ms`. Most searches stop long before that is up."""
    threads = 1
    """Those of one search. With more than one, it does not repeat exactly."""

    def __init__(self, weights: Weights, limits: Limits) -> None:
        super().__init__(weights.game, limits)
        self._weights = weights

    def with_threads(self, threads: int) -> Self:
        shared = copy.copy(self)
        shared.threads = useful_threads(self.game, threads)
        shared.deterministic_without_clock &= shared.threads == 1
        return shared.with_limits(self.search_limits)

    @classmethod
    def reads(cls, game: Game, model: Mapping[str, object]) -> bool:
        """Whether it can search a game with these options, by an evaluator of this kind."""
        raise NotImplementedError

    def new_search(self, limits: Limits, for_analysis: bool = False) -> Pvs | CompiledPuct:
        """A search whose memory is sized for these limits."""
        raise NotImplementedError

    def new_self_play_search(self, settings: SearchSettings) -> CompiledPuct:
        """For `alphazero`, by an expert that has a policy."""
        raise NotImplementedError

    def guide(self) -> Model | None:
        return None if self._weights.kind == tuples.KIND else self._network

    @cached_property
    def _network(self) -> Model:
        from bonspiel.agents.networks.board import Network  # which imports torch

        return Network.from_weights(self._weights)

    def limits_now(self) -> Limits:
        limits = super().limits_now()
        is_endless = limits == Limits(memory=limits.memory)
        return limits._replace(nodes=self.usual_nodes) if is_endless else limits

    def choose(self, games: Batch, rows: Array) -> Array:
        limits = self.limits_now()
        search = self.memory(limits, lambda: self.new_search(limits))
        if self._session is None or limits.mean_ms >= limits.ms:
            return search.run(games.states[rows], limits, reuse=self.reuses_memory(limits)).actions
        with self._session.savings.spending(limits, self.allowance) as allowed:
            return search.run(games.states[rows], allowed, reuse=True, thrifty=True).actions

    def analyse(self, games: Batch, row: int) -> Analysis:
        """It makes a new search, so that it neither sees nor spoils what the expert's moves have found."""
        limits = self.limits_now()
        return self.analysis_of(self.new_search(limits, for_analysis=True).analyse(games.states[[row]], limits))

    def analyse_move(self, games: Batch, row: int, action: int) -> Analysis:
        limits = self.limits_now()
        search = self.new_search(limits, for_analysis=True)
        return self.analysis_of(search.analyse_move(games.states[row], action, limits))

    def analysis_of(self, result: SearchResult) -> Analysis:
        return analysis_of(result)
