"""The search that any model can guide. Users, our agents and our trainer all come in here."""

import threading
from collections.abc import Sequence
from dataclasses import asdict
from functools import partial
from typing import Any, Literal

import numpy as np

from bonspiel.agents.agent import MOST_SIMS, Agent, Analysis
from bonspiel.agents.limits import NO_LIMITS, Limits, Milliseconds
from bonspiel.agents.models import Evaluate, FunctionModel, Model, ModelAgent, PolicyAgent
from bonspiel.agents.profile import AgentProfile
from bonspiel.agents.registry import AgentSpec, make_agent
from bonspiel.agents.search.agent import SearchingAgent
from bonspiel.agents.search.puct.batched import BatchedPuct, SearchSettings
from bonspiel.agents.search.puct.cache import EvaluationCache
from bonspiel.agents.search.puct.given_move import grow_below
from bonspiel.agents.search.puct.leaves import Evaluation
from bonspiel.agents.search.puct.tree import EDGE
from bonspiel.agents.search.result import SearchResult, analysis_of
from bonspiel.agents.style import PlayStyle
from bonspiel.agents.traps import with_traps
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

_SIMS = Option("sims", int, 200, Range(1, MOST_SIMS))
_CACHE = Option("cache", int, 0, Range(0, 2**24))
_MS = Option.annotated("ms", Milliseconds)
_SHARE_OF_TIME_BEFORE_TRAPS = 0.5
"""The rest is for the search that vets a trap."""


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
        game = make_game(game)
        if not isinstance(game, BoardGame):
            raise InputError(f"Search needs a board game, and {game_spec(game)} is not one")
        self.game = game
        self.model = _as_model(game, evaluate)
        self.tactics = tactics and not game.has_chance
        self.settings = _usual_settings(_SIMS.parse(sims)).changed(**settings)
        self.evaluations = 0
        """The positions that the model has been given."""
        self._profile = AgentProfile.of(game, has_rules_of)
        self._rng = np.random.default_rng(seed if isinstance(seed, np.random.Generator) else seeds_for(seed, 1)[0])
        self._cache = _new_cache(game, _CACHE.parse(cache))
        self._puct = BatchedPuct(game, self.settings, skip_forced)
        self._lock = threading.Lock()

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "_lock"}

    def __setstate__(self, state: dict[str, object]) -> None:
        vars(self).update(state, _lock=threading.Lock())

    def run(self, states: Sequence[State], explore: bool = False, *, limits: Limits = NO_LIMITS) -> SearchResult:
        """Search some unfinished positions. With `explore` it adds the noise that self-play needs.

        `limits` can end it before its `sims` are spent. The positions then share the time.
        """
        return self.run_arrays(arrays_of(self.game, states), explore, limits=limits)

    def run_arrays(
        self, states: Array, explore: bool = False, *, limits: Limits = NO_LIMITS, reuse: bool = False
    ) -> SearchResult:
        """The same for the `states` of a `Batch`, which it does not check.

        With `reuse`, a PUCT search of one position goes on from what its last tree holds of that position.
        """
        evaluate = partial(self._cache.get, self._evaluate) if self._cache else self._evaluate
        with self._lock:
            return self._puct.run(evaluate, states, limits, self._rng if explore else None, reuse)

    def clear_cache(self) -> None:
        """Call this after the model has learnt."""
        if self._cache:
            with self._lock:
                self._cache.clear()

    def agent(self, name: str = "search", ms: float = 0) -> Agent:
        """An agent that plays by this search, with the model as it is at each move.

        With `ms`, PUCT takes that long for each move in place of its simulations. Gumbel search takes at most that.
        """
        ms = _MS.parse(ms)
        is_counted = not ms or self.settings.root == "gumbel"
        style = PlayStyle(self.settings.simulations, self.tactics, ms=ms, counts_sims=is_counted)
        return SearchAgent(self.model, style, self.settings, name)

    def _evaluate(self, games: Batch, rows: Array) -> Evaluation:
        """With `tactics`, short proofs come first, and the model sees only the positions that they leave open."""
        masks = games.masks(rows)
        proofs = self._profile.tactics(games, rows, masks) if self.tactics else np.zeros(len(rows), np.int64)
        if not proofs.any():
            return Evaluation(masks, *self._judge(games, rows), proofs)
        logits = np.zeros(masks.shape, np.float32)
        values = np.zeros(len(rows), np.float32)
        is_open = proofs == 0
        if is_open.any():
            logits[is_open], values[is_open] = self._judge(games, rows[is_open])
        return Evaluation(masks, logits, values, proofs)

    def _judge(self, games: Batch, rows: Array) -> tuple[Array, Array]:
        logits, values = self.model.judge(games, rows)
        if values is None:
            raise InputError("a search needs values, and this model gives none")
        self.evaluations += len(rows)
        for_kernels: list[Literal["C", "W"]] = ["C", "W"]  # contiguous and writeable
        return np.require(logits, np.float32, for_kernels), np.require(values, np.float32, for_kernels)


def _usual_settings(sims: int) -> SearchSettings:
    """Longer searches take several leaves a step, so that one position alone is quick too."""
    return SearchSettings(sims, "puct", leaves_per_step=min(max(sims // 50, 1), 16))


def _new_cache(game: BoardGame, slots: int) -> EvaluationCache | None:
    if not slots:
        return None
    check_memory(f"a cache of {slots:,} evaluations", slots * EvaluationCache.slot_bytes(game))
    return EvaluationCache(game, slots)


class ModelFunction:
    """An agent's network as `evaluate(observations, masks)`."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self._space = model.game.observation_space()

    def __call__(self, observations: Array, masks: Array) -> tuple[Array, Array]:
        observations = np.asarray(observations)
        masks = np.asarray(masks)
        count = observations.shape[:1]
        wanted = (*count, *self._space.shape), (*count, self.model.game.action_count())
        given = observations.shape, masks.shape
        if given != wanted:
            raise InputError(f"expected observations and masks of shapes {wanted}, not {given}")
        return self.model.judge_observations(np.ascontiguousarray(observations, self._space.dtype), masks)


def evaluator(game: GameSpec, agent: AgentSpec = "pretrained") -> ModelFunction:
    """The network of a board game's agent, as a function for `Search` or for your own code."""
    player = make_agent(agent, game)
    model = player.guide()
    if not isinstance(model, Model):
        raise InputError(f"{player.name} has no network that gives a board game's policy and value")
    return ModelFunction(model)


def _as_model(game: BoardGame, evaluate: "Evaluate | Model") -> Model:
    model = evaluate.model if isinstance(evaluate, ModelFunction) else evaluate
    if not isinstance(model, Model):
        if not callable(model):
            raise InputError(f"an evaluator is a function of observations and masks, not {model!r:.80}")
        return FunctionModel(game, model)
    if model.game.rules_key() != game.rules_key():
        raise InputError(f"that evaluator is for {game_spec(model.game)}, not {game_spec(game)}")
    if model.reads_trail:
        raise InputError("a model that sees earlier positions cannot guide a search")
    return model


class SearchAgent(ModelAgent, SearchingAgent):
    is_slow = True

    def __init__(self, network: Model, style: PlayStyle, settings: SearchSettings, name: str = "search") -> None:
        super().__init__(network.game, style.limits())
        self.adopt_model(_as_model(network.game, network))
        self.name = name
        self.settings = settings
        self.tactics = style.tactics
        self.traps = 0 if self.game.has_chance else style.traps

    def _new_search(self, skip_forced: bool = False) -> Search:
        """Its tree has room for as many simulations as the agent's own limits allow."""
        settings = asdict(self.settings)
        del settings["simulations"]
        sims_that_fit = self.search_limits.memory // (EDGE.itemsize * (self.game.action_count() + 2))
        sims = min(max(min(self.search_limits.nodes, sims_that_fit), 1), MOST_SIMS)
        return Search(self.game, self.network, sims, seed=0, tactics=self.tactics, skip_forced=skip_forced, **settings)

    def choose(self, games: Batch, rows: Array) -> Array:
        limits = self.limits_now()
        deadline = limits.deadline()
        states = games.states[rows]
        search = self.memory(limits, partial(self._new_search, skip_forced=True))
        reuse = self.reuses_memory(limits)
        if self.traps <= 1:
            return search.run_arrays(states, limits=limits.until(deadline), reuse=reuse).actions

        def vet(positions: Array) -> SearchResult:
            return self._new_search().run_arrays(positions, limits=limits.until(deadline))

        first_limits = limits._replace(ms=_SHARE_OF_TIME_BEFORE_TRAPS * limits.usual_ms)
        found = search.run_arrays(states, limits=first_limits, reuse=reuse)
        return with_traps(self.network, vet, states, found, self.traps)

    def analyse(self, games: Batch, row: int) -> Analysis:
        return analysis_of(self._new_search().run_arrays(games.states[[row]], limits=self.limits_now()))

    def analyse_move(self, games: Batch, row: int, action: int) -> Analysis:
        search = partial(self._new_search().run_arrays, limits=self.limits_now().with_half_the_time())
        result = search(games.states[[row]])
        grow_below(self.game, games.states[row], action, result, partial(search, reuse=True))
        return analysis_of(result)


def agent_for(model: Model, style: PlayStyle) -> Agent:
    if not style.sims:
        return PolicyAgent(model, style.sample)
    return SearchAgent(model, style, _usual_settings(_SIMS.parse(style.sims)))
