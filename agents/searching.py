"""The search that any model can guide. Users, our agents and our trainer all come in here."""

import threading
import time
from collections.abc import Sequence
from dataclasses import asdict
from functools import partial
from typing import Any, Self

import numpy as np

from bonspiel.agents.agent import MOST_SIMS, Agent, Analysis
from bonspiel.agents.models import Evaluate, FunctionModel, Model, ModelAgent, PolicyAgent
from bonspiel.agents.profile import AgentProfile
from bonspiel.agents.registry import AgentSpec, make_agent
from bonspiel.agents.search.cache import EvaluationCache
from bonspiel.agents.search.guided import GuidedSearch, SearchResult, SearchSettings
from bonspiel.agents.search.timed import Milliseconds, TimedAgent, Usual
from bonspiel.agents.search.traps import with_traps
from bonspiel.agents.search.tree import Evaluation
from bonspiel.envs.core import (
    Array,
    Batch,
    BoardGame,
    GameSpec,
    InputError,
    Option,
    Range,
    State,
    check_memory,
    game_spec,
    has_rules_of,
    make_game,
)
from bonspiel.envs.core.state import arrays_of
from bonspiel.envs.kernels import seeds_for

_SIMS, _CACHE = Option("sims", int, 200, Range(1, MOST_SIMS)), Option("cache", int, 0, Range(0, 2**24))
_MS = Option.annotated("ms", Milliseconds)
_SHARE_BEFORE_TRAPS = 0.5


class Search:
    """PUCT or Gumbel search of many positions in step, so that one call of `evaluate` serves them all.

    `evaluate(observations, masks)` returns a logit for each action and a value for the mover, with a row for each
    position. It may also be a `Network`, or what `evaluator` returns. The other keywords are the settings of
    `SearchSettings`. Threads that share a search take turns, so give each its own to run them side by side.
    """

    def __init__(
        self,
        game: GameSpec,
        evaluate: "Evaluate | Model",
        sims: int = 200,
        *,
        seed: int | np.random.Generator | None = None,
        tactics: bool = False,
        cache: int = 0,
        skip_forced: bool = False,
        **settings: Any,
    ) -> None:
        self.game, sims, cache = make_game(game), _SIMS.parse(sims), _CACHE.parse(cache)
        if not isinstance(self.game, BoardGame):
            raise InputError(f"Search needs a board game, and {game_spec(self.game)} is not one")
        self.model = _as_model(self.game, evaluate)
        self.tactics = tactics and not self.game.has_chance
        # Longer searches take several leaves a step, so that one position alone is quick too.
        self.settings = SearchSettings(sims, "puct", leaves_per_step=min(max(sims // 50, 1), 16)).changed(**settings)
        self.evaluations = 0
        """The positions that the model has been given."""
        self._profile = AgentProfile.of(self.game, has_rules_of)
        self._rng = np.random.default_rng(seed if isinstance(seed, np.random.Generator) else seeds_for(seed, 1)[0])
        check_memory(f"a cache of {cache:,} evaluations", cache and cache * EvaluationCache.slot_bytes(self.game))
        self._cache = EvaluationCache(self.game, cache) if cache else None
        self._trees = GuidedSearch(self.game, self.settings, skip_forced)
        self._lock = threading.Lock()

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_lock"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _lock=threading.Lock())

    def run(self, states: Sequence[State], explore: bool = False) -> SearchResult:
        """Search some unfinished positions. With `explore` it adds the noise that self-play needs."""
        return self.run_arrays(arrays_of(self.game, states), explore)

    def run_arrays(self, states: Array, explore: bool = False) -> SearchResult:
        """The same for the `states` of a `Batch`, which it does not check."""
        evaluate = partial(self._cache.get, self._evaluate) if self._cache else self._evaluate
        with self._lock:
            return self._trees.run(evaluate, states, self._rng if explore else None)

    def _until(self, deadline: float, carries_on: bool = False) -> Self:
        self._trees.deadline, self._trees.carries_on = deadline, carries_on
        return self

    def clear_cache(self) -> None:
        """For after the model has learnt."""
        if self._cache:
            with self._lock:
                self._cache.clear()

    def agent(self, name: str = "search", ms: float = 0) -> Agent:
        """An agent that plays by this search, with the model as it is at each move.

        With `ms`, PUCT takes that long for each move in place of its simulations. Gumbel search takes at most that.
        """
        settings = asdict(self.settings)
        (agent := SearchAgent(self.model, settings.pop("simulations"), self.tactics, **settings)).name = name
        agent.set_ms(_MS.parse(ms), Usual() if self.settings.root == "puct" else self.settings.simulations)
        return agent

    def _evaluate(self, games: Batch, rows: Array) -> Evaluation:
        """With `tactics`, short proofs come first, and the model sees only the positions that they leave open."""
        masks = games.masks(rows)
        proofs = self._profile.tactics(games, rows, masks) if self.tactics else np.zeros(len(rows), np.int64)
        logits, values, unproved = np.zeros(masks.shape, np.float32), np.zeros(len(rows), np.float32), proofs == 0
        if unproved.any():
            logits[unproved], judged = self.model.judge(games, rows[unproved])
            if judged is None:
                raise InputError("a search needs values, and this model gives none")
            values[unproved] = judged
            self.evaluations += len(judged)
        return Evaluation(masks, logits, values, proofs)


class Evaluator:
    """An agent's network as `evaluate(observations, masks)`."""

    def __init__(self, model: Model) -> None:
        self.model, self._space = model, model.game.observation_space()

    def __call__(self, observations: Array, masks: Array) -> tuple[Array, Array]:
        game, observations, masks = self.model.game, np.asarray(observations), np.asarray(masks)
        space, count = self._space, observations.shape[:1]
        wanted = (*count, *space.shape), (*count, game.action_count())
        if (observations.shape, masks.shape) != wanted:
            raise InputError(
                f"expected observations and masks of shapes {wanted}, not {observations.shape, masks.shape}"
            )
        return self.model.judge_observations(np.ascontiguousarray(observations, space.dtype), masks)


def evaluator(game: GameSpec, agent: AgentSpec = "pretrained") -> Evaluator:
    """The network of a board game's agent, as a function for `Search` or for your own code."""
    player = make_agent(agent, game)
    if not isinstance(core := player.core(), ModelAgent):
        raise InputError(f"{player.name} has no network that gives a board game's policy and value")
    return Evaluator(core.network)


def _as_model(game: BoardGame, evaluate: "Evaluate | Model") -> Model:
    model = evaluate.model if isinstance(evaluate, Evaluator) else evaluate
    if not isinstance(model, Model):
        if not callable(model):
            raise InputError(f"an evaluator is a function of observations and masks, not {model!r:.80}")
        return FunctionModel(game, model)
    if model.game.rules_key() != game.rules_key():
        raise InputError(f"that evaluator is for {game_spec(model.game)}, not {game_spec(game)}")
    if model.reads_trail:
        raise InputError("a model that sees earlier positions cannot guide a search")
    return model


class SearchAgent(ModelAgent, TimedAgent):
    deterministic = True

    def __init__(self, network: Model, sims: int, tactics: bool, traps: int = 0, **settings: Any) -> None:
        super().__init__(network)
        self.traps = 0 if self.game.has_chance else traps
        self.tactics = tactics
        self.settings = Search(self.game, network, sims, **settings).settings

    def _new_search(self, skip_forced: bool = False) -> Search:
        settings = vars(self.settings).copy()
        sims = max(settings.pop("simulations"), self.is_uncounted * MOST_SIMS)
        return Search(self.game, self.network, sims, seed=0, tactics=self.tactics, skip_forced=skip_forced, **settings)

    def choose(self, games: Batch, rows: Array) -> Array:
        deadline, states = self.deadline(), games.states[rows]
        first_deadline = time.perf_counter() + _SHARE_BEFORE_TRAPS * self.seconds if self.traps > 1 else deadline
        search = self.memory(games, partial(self._new_search, skip_forced=True))
        found = search._until(first_deadline, self.keeps_memory(games)).run_arrays(states)
        if self.traps > 1:
            return with_traps(self.network, self._new_search()._until(deadline).run_arrays, states, found, self.traps)
        return found.actions

    def analyse(self, games: Batch, row: int) -> Analysis:
        found = self._new_search()._until(self.deadline()).run_arrays(games.states[[row]])
        plies = abs(int(found.proofs[0])) or None
        return Analysis(int(found.actions[0]), float(found.values[0]), plies, found.policy[0], found.action_values[0])


def agent_for(model: Model, sims: int, tactics: bool, sample: bool = False, traps: int = 0) -> Agent:
    return SearchAgent(model, sims, tactics, traps) if sims else PolicyAgent(model, sample)
