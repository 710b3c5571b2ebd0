"""A model is whatever gives a board game's positions a policy and a value. By itself it is already an agent."""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.special import softmax

from bonspiel.agents.agent import Agent, Analysis, Guide, sample_actions
from bonspiel.envs.core import Array, Batch, BoardGame, InputError, NotFiniteError

Evaluate = Callable[[Array, Array], tuple[Any, Any]]
"""From observations and masks to logits, and values for the movers."""


class Model(Guide):
    """Its traits become those of the agent that plays by it."""

    game: BoardGame
    threadsafe = True
    reads_trail = False
    least_batch = 50

    def judge(self, games: Batch, rows: Array) -> tuple[Array, Array | None]:
        """A logit for each action, and the mover's value if it has one, in some unfinished games."""
        raise NotImplementedError

    def judge_observations(self, observations: Array, masks: Array) -> tuple[Array, Array]:
        raise InputError("this model needs whole positions, and not just observations; pass it to Search as it is")


class FunctionModel(Model):
    """A user's `evaluate(observations, masks)`."""

    threadsafe = False

    def __init__(self, game: BoardGame, evaluate: Evaluate) -> None:
        self.game = game
        self.evaluate = evaluate

    def judge(self, games: Batch, rows: Array) -> tuple[Array, Array]:
        return self.judge_observations(*games.observe(rows, games.movers(rows)))

    def judge_observations(self, observations: Array, masks: Array) -> tuple[Array, Array]:
        outputs = self.evaluate(observations, masks.copy())
        if not isinstance(outputs, tuple | list) or len(outputs) != 2:
            raise InputError(f"an evaluator returns logits and values, not {outputs!r:.80}")
        return checked_logits(outputs[0], masks), checked_values(outputs[1], len(masks))


def checked_logits(given: object, masks: Array) -> Array:
    """The logits of illegal moves may be anything. Minus infinity is allowed too, as the logarithm of 0."""
    logits = _as_floats(given, "logits")
    if logits.shape != masks.shape:
        raise InputError(f"expected logits of shape {masks.shape}, not {logits.shape}")
    if np.isfinite(logits).all():
        return logits
    logits = np.where(masks, logits, 0).clip(min=-1e9)
    if not np.isfinite(logits).all():
        raise NotFiniteError("the logits of some legal moves are NaN or infinite")
    return logits


def checked_values(given: object, count: int) -> Array:
    values = _as_floats(given, "values")
    if values.shape not in ((count,), (count, 1)) and not values.size == count == 1:
        raise InputError(f"expected values of shape {(count,)}, not {values.shape}")
    if not np.isfinite(values).all():
        raise NotFiniteError("some values are NaN or infinite")
    return values.reshape(count).clip(-1, 1)


def finite_outputs(outputs: Any) -> Array:
    """A search would turn NaN into moves that look like any others."""
    if not np.isfinite(outputs).all():
        raise NotFiniteError("the network's outputs are not finite")
    return outputs


def _as_floats(given: Any, what: str) -> Array:
    torch = sys.modules.get("torch")  # if it is not imported, nothing is a tensor
    if torch and isinstance(given, torch.Tensor):
        given = given.detach().cpu().float()
    try:
        return np.asarray(given, np.float32)
    except (TypeError, ValueError):
        raise InputError(f"{what} are an array of numbers, not {given!r:.80}") from None


class ModelAgent(Agent):
    """The base of the agents that play by a model."""

    game: BoardGame

    def adopt_model(self, network: Model) -> None:
        self.network = network
        self.threadsafe = network.threadsafe
        self.reads_trail = network.reads_trail
        self.least_batch = network.least_batch

    def guide(self) -> Model:
        return self.network


class PolicyAgent(ModelAgent):
    """The bare model: its likeliest legal move, or with `sample` one drawn from its policy."""

    def __init__(self, network: Model, sample: bool = False) -> None:
        super().__init__(network.game)
        self.adopt_model(network)
        self.sample = sample
        self.deterministic = not sample

    def prepare(self) -> None:
        if self.threadsafe:  # a user's own model is left alone
            self.rehearse()

    def _evaluate(self, games: Batch, rows: Array) -> tuple[Array, Array | None]:
        logits, values = self.network.judge(games, rows)
        return np.where(games.masks(rows), logits, -np.inf), values

    def act(self, games: Batch, rows: Array) -> Array:
        logits, _ = self._evaluate(games, rows)
        return pick_actions(logits, self.sample, games, rows)

    def analyse(self, games: Batch, row: int) -> Analysis:
        logits, values = self._evaluate(games, np.array([row]))
        policy = softmax(logits[0])
        value = None if values is None else float(values[0])
        return Analysis(int(logits[0].argmax()), value, policy=policy, move_values=np.full_like(policy, np.nan))


def pick_actions(logits: Array, sample: bool, games: Batch, rows: Array) -> Array:
    return sample_actions(softmax(logits, axis=1), games.choice, rows) if sample else logits.argmax(axis=1)
