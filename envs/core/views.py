"""How a player's view of a game may be changed: by wrappers, and by the agents that were trained behind them."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from bonspiel.envs.core.aec import masked_space
from bonspiel.envs.core.batch import Batch
from bonspiel.envs.core.contract import Game, mask_size
from bonspiel.envs.core.header import LAST_MOVE
from bonspiel.envs.core.symmetry import Symmetries
from bonspiel.envs.kernels import Array
from bonspiel.envs.registry import TRANSFORMS

VIEWS_ATTRIBUTE = "bonspiel_views"
"""The attribute of an observation space that lists its views. SB3 saves a model's space whole, and so keeps them."""
OTHER_LIBRARY = "other"
"""This stands in place of a view's name, for a wrapper that is not ours."""


class Observed(NamedTuple):
    """What some players see, a row each."""

    observations: Array
    masks: Array
    last_moves: Array
    players: Array
    to_move: Array

    @classmethod
    def of(cls, games: Batch, rows: Array, players: Array) -> "Observed":
        last_moves = games.states[rows, LAST_MOVE].astype(np.int64)
        to_move = (games.movers(rows) == players) & ~games.over(rows)
        return cls(*games.observe(rows, players), last_moves, players, to_move)

    def put(self, rows: Array, other: "Observed") -> None:
        for whole, part in zip(self, other, strict=True):
            whole[rows] = part


@dataclass(frozen=True)
class Layout:
    """The form of the observations and actions at one point in a stack of transforms."""

    game: Game
    features: spaces.Box
    action_space: spaces.Discrete | spaces.Box
    symmetries: Symmetries | None
    """None once a transform has rearranged the observation."""
    mask_in_observation: bool = False
    views: tuple[tuple[str, dict[str, Any]], ...] = ()
    """The names and options of the transforms so far."""

    @classmethod
    def of(cls, game: Game) -> "Layout":
        return cls(game, game.observation_space(), game.action_space(), game.symmetries())

    @property
    def mask_size(self) -> int:
        return mask_size(self.action_space)

    def observation_space(self) -> spaces.Space[Any]:
        features = self.features
        if self.views:
            features = copy.copy(features)
            setattr(features, VIEWS_ATTRIBUTE, self.views)
        return masked_space(features, self.mask_size) if self.mask_in_observation else features

    def pack(self, observed: Observed, row: int | slice = slice(None)) -> Any:
        if self.mask_in_observation:
            return {"observation": observed.observations[row].copy(), "action_mask": observed.masks[row].copy()}
        return observed.observations[row].copy()

    def behind_other_library(self) -> "Layout":
        note: tuple[str, dict[str, Any]] = OTHER_LIBRARY, {}
        return self if self.views[-1:] == (note,) else replace(self, views=(*self.views, note))

    def with_features(self, low: Array, high: Array, symmetries: Symmetries | None) -> "Layout":
        return replace(self, features=spaces.Box(low, high, dtype=low.dtype.type), symmetries=symmetries)


class Transform:
    """The transform that changes nothing. `see` is called once for each position that a row reaches."""

    remembers = False
    """Whether what it shows depends on earlier positions."""

    def __init__(self, inner: Layout, size: int) -> None:
        self.layout = inner

    @property
    def changes_actions(self) -> bool:
        return type(self).act is not Transform.act

    def seed(self, seeds: Sequence[int | None]) -> None:
        pass

    def restart(self, rows: Array) -> None:
        pass

    def see(self, observed: Observed, rows: Array) -> Observed:
        return observed

    def act(self, actions: Array, rows: Array) -> Array:
        """The inner actions that this transform's stand for."""
        return actions


TransformFactory = Callable[[Layout, int], Transform]


@dataclass(frozen=True)
class View:
    """A registered transform. Stored Gymnasium specs and SB3 models hold its name and options, so both are fixed."""

    name: str
    options: dict[str, Any]

    def __call__(self, inner: Layout, size: int) -> Transform:
        transform: Transform = TRANSFORMS[self.name](inner, size, **self.options)
        transform.layout = replace(transform.layout, views=(*inner.views, (self.name, self.plain_options())))
        return transform

    def plain_options(self) -> dict[str, Any]:
        """The options in a form that JSON can hold."""
        return {name: np.asarray(value).tolist() for name, value in self.options.items()}


class TransformStack:
    """Transforms for `size` rows, one over another."""

    def __init__(self, game: Game, size: int, factories: Sequence[TransformFactory] = ()) -> None:
        self.size = size
        self.layout = Layout.of(game)
        self.remembers = False
        self.changes_actions = False
        self.factories: tuple[TransformFactory, ...] = ()
        self.transforms: tuple[Transform, ...] = ()
        for factory in factories:
            self._add(factory)

    def extended(self, factory: TransformFactory) -> "TransformStack":
        """A stack that shares these transforms, and has one more on top."""
        outer = copy.copy(self)
        outer._add(factory)
        return outer

    def _add(self, factory: TransformFactory) -> None:
        top = factory(self.layout, self.size)
        self.factories += (factory,)
        self.transforms += (top,)
        self.layout = top.layout
        self.remembers |= top.remembers
        self.changes_actions |= top.changes_actions

    def seed(self, seeds: Sequence[int | None]) -> None:
        for transform in self.transforms:
            transform.seed(seeds)

    def restart(self, rows: Array) -> None:
        for transform in self.transforms:
            transform.restart(rows)

    def see(self, observed: Observed, rows: Array) -> Observed:
        for transform in self.transforms:
            observed = transform.see(observed, rows)
        return observed

    def act(self, actions: Array, rows: Array) -> Array:
        for transform in reversed(self.transforms):
            actions = transform.act(actions, rows)
        return actions
