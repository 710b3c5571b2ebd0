"""The planes and the grid of shots of the KR-DL-UCT study."""

from dataclasses import replace
from typing import Any

import numpy as np
from gymnasium import spaces

from bonspiel.envs.core import Array, InputError
from bonspiel.envs.core.views import Layout, Observed, Transform
from bonspiel.envs.curling.encodings import GRID, PLANES, grid_actions, study_planes
from bonspiel.envs.curling.game import Curling
from bonspiel.envs.curling.sheet import Physics
from bonspiel.wrappers.adapters import wrap


def _physics(layout: Layout, wrapper: str) -> Physics:
    if not isinstance(layout.game, Curling):
        raise InputError(f"{wrapper} is for curling")
    return layout.game.ice()


class CurlingPlanes(Transform):
    def __init__(self, inner: Layout, size: int) -> None:
        self._physics = _physics(inner, "curling_planes")
        if inner.features != inner.game.observation_space():
            raise InputError("curling_planes needs curling's own flat observation")
        low = np.zeros((GRID, GRID, PLANES), np.int8)
        self.layout = inner.with_features(low, low + 1, None)

    def see(self, observed: Observed, rows: Array) -> Observed:
        return observed._replace(observations=study_planes(self._physics, observed.observations))


class CurlingGrid(Transform):
    def __init__(self, inner: Layout, size: int) -> None:
        self._actions = grid_actions(_physics(inner, "curling_grid"))
        if inner.action_space != inner.game.action_space():
            raise InputError("curling_grid needs curling's own continuous actions")
        self.layout = replace(inner, action_space=spaces.Discrete(len(self._actions)), symmetries=None)

    def see(self, observed: Observed, rows: Array) -> Observed:
        is_thrower = observed.to_move[:, None].astype(np.int8)
        return observed._replace(masks=np.repeat(is_thrower, len(self._actions), axis=1))

    def act(self, actions: Array, rows: Array) -> Array:
        return self._actions[actions]


def curling_planes(env: Any) -> Any:
    """The 32x32x29 planes of the KR-DL-UCT study."""
    return wrap(env, "curling_planes")


def curling_grid(env: Any) -> Any:
    """The study's 32x32x2 grid of shots as 2,048 numbered actions, all legal for the thrower."""
    return wrap(env, "curling_grid")
