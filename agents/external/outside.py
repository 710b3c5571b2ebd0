"""A model from outside Bonspiel as an agent, behind the wrappers that it was trained with."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from bonspiel.agents.agent import Agent, AgentFactory, FunctionAgent, Policy, function_name
from bonspiel.agents.external.wrapped import Wrappers, stack_for
from bonspiel.agents.models import Model, checked_logits, checked_values, pick_actions
from bonspiel.agents.searching import agent_for
from bonspiel.agents.style import PlayStyle
from bonspiel.envs.core import Array, Batch, BoardGame, Game, InputError, Trail
from bonspiel.envs.core.views import Observed, TransformStack

Scorer = Callable[[Any, Array], tuple[Any, Any]]
"""From wrapped observations and masks to logits, and to values or None."""
_BATCH = 500
"""Such a model's calls cost much the same for one position as for this many."""


def batched(policy: Policy, *, wrappers: Wrappers = None, name: str | None = None) -> AgentFactory:
    """An agent from `policy(observations, masks) -> actions`, which has a row for each of many positions.

    The masks are None where actions are continuous. `wrappers` is as for `from_sb3`.
    """
    if not callable(policy):
        raise InputError(f"batched() takes a function of observations and masks, not {policy!r:.80}")
    return AgentFactory(name or function_name(policy), partial(_batched_agent, policy, wrappers))


def _batched_agent(policy: Policy, wrappers: Wrappers, game: Game) -> Agent:
    return BatchedAgent(stack_for(game, wrappers), policy)


def _look(like: TransformStack, games: Batch, rows: Array) -> tuple[TransformStack, Observed]:
    """What the movers see, and the transforms that showed it. These have a row for each of `rows`."""
    stack = like if not like.factories else TransformStack(like.layout.game, len(rows), like.factories)
    movers = games.movers(rows)
    if stack.remembers and games.trails:
        _show_earlier_turns(stack, [games.trails[row] for row in rows], movers)
    return stack, stack.see(Observed.of(games, rows, movers), np.arange(len(rows)))


def _show_earlier_turns(stack: TransformStack, trails: list[Trail], players: Array) -> None:
    past = Batch.holding(stack.layout.game, np.array([trail.start for trail in trails]))
    lengths = np.array([len(trail.moves) for trail in trails])
    for ply in range(lengths.max()):
        rows = np.flatnonzero(lengths > ply)
        own = rows[past.movers(rows) == players[rows]]
        if len(own):
            stack.see(Observed.of(past, own, players[own]), own)
        past.play(rows, np.array([trails[row].moves[ply] for row in rows]), by_caller=False)


class BatchedAgent(FunctionAgent):
    """A model that picks its actions itself."""

    least_batch = _BATCH

    def __init__(self, stack: TransformStack, function: Policy, deterministic: bool = False) -> None:
        super().__init__(stack.layout.game, function)
        self.stack = stack
        self.reads_trail = stack.remembers
        self.deterministic = deterministic

    def act(self, games: Batch, rows: Array) -> Array:
        stack, observed = _look(self.stack, games, rows)
        actions = stack.act(self.choose(observed, games, rows), np.arange(len(rows)))
        return self.checked(games.action_space, actions, rows.shape) if stack.changes_actions else actions

    def choose(self, observed: Observed, games: Batch, rows: Array) -> Array:
        layout = self.stack.layout
        actions = self.function(layout.pack(observed), observed.masks if layout.mask_size else None)
        return self.checked(layout.action_space, actions, rows.shape)


class _GridAgent(BatchedAgent):
    """A model that scores the numbered actions that a wrapper has laid over continuous ones."""

    def choose(self, observed: Observed, games: Batch, rows: Array) -> Array:
        logits = checked_logits(self.function(self.stack.layout.pack(observed), observed.masks)[0], observed.masks)
        return pick_actions(logits, not self.deterministic, games, rows)


class _WrappedModel(Model):
    threadsafe = False
    least_batch = _BATCH

    def __init__(self, game: BoardGame, stack: TransformStack, score: Scorer) -> None:
        self.game = game
        self.stack = stack
        self.score = score
        self.reads_trail = stack.remembers

    def judge(self, games: Batch, rows: Array) -> tuple[Array, Array | None]:
        stack, observed = _look(self.stack, games, rows)
        logits, values = self.score(stack.layout.pack(observed), observed.masks)
        logits = checked_logits(logits, observed.masks)
        if stack.changes_actions:
            places, actions = np.indices(logits.shape).reshape(2, -1)
            seen = logits
            logits = np.empty_like(seen)
            logits[places, stack.act(actions, places)] = seen.ravel()
        return logits, None if values is None else checked_values(values, len(rows))

    def judge_observations(self, observations: Array, masks: Array) -> tuple[Array, Array]:
        logits, values = (None, None) if self.stack.factories else self.score(observations, masks)
        if values is None:
            return super().judge_observations(observations, masks)
        return checked_logits(logits, masks), checked_values(values, len(masks))


def scoring_agent(stack: TransformStack, score: Scorer, style: PlayStyle) -> Agent:
    """The agent for a model that gives logits. It never picks an illegal move."""
    game = stack.layout.game
    if isinstance(game, BoardGame):
        return agent_for(_WrappedModel(game, stack, score), style)
    refuse_search(style)
    return _GridAgent(stack, score, deterministic=not style.sample)  # type: ignore[arg-type]


def refuse_search(style: PlayStyle) -> None:
    if style.sims:
        raise InputError("sims needs a board game, and a model that gives logits and values")
