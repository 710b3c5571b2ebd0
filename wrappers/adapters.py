"""A view as a wrapper of an AEC or a Gymnasium environment."""

from dataclasses import replace
from typing import Any, SupportsFloat

import gymnasium
import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv
from pettingzoo.utils import BaseWrapper

from bonspiel.envs.aec import GameEnv
from bonspiel.envs.compiling import Array
from bonspiel.envs.contract import PLAYERS, checked_actions
from bonspiel.envs.errors import InputError, unknown
from bonspiel.envs.streams import seeds_for
from bonspiel.wrappers.gymnasium_env import OpponentEnv
from bonspiel.wrappers.one_player import ViewFactory
from bonspiel.wrappers.views import Layout, Sight

_ONE, _BOTH = np.arange(1), np.arange(2)


def wrap(env: Any, make_view: ViewFactory) -> Any:
    if isinstance(env, AECEnv) and isinstance(env.unwrapped, GameEnv):
        return AECView(env, make_view)
    if isinstance(env, gymnasium.Env) and isinstance(env.unwrapped, OpponentEnv):
        return GymnasiumView(env, make_view)
    if hasattr(type(env), "viewed"):
        return env.viewed(make_view)
    raise InputError(
        f"cannot wrap {type(env).__name__}: these wrappers take a Bonspiel AEC or Gymnasium env, or its "
        "vector env or VecEnv before other libraries' wrappers"
    )


def _as_it_arrives(layout: Layout, space: spaces.Space[Any]) -> Layout:
    """Another library's wrapper may stand between two of ours, and have changed the observation."""
    features = space["observation"] if isinstance(space, spaces.Dict) else space
    if not isinstance(features, spaces.Box):
        raise InputError(f"cannot wrap observations of {space}")
    symmetries = layout.symmetries if features.shape == layout.features.shape else None
    return replace(layout, features=features, symmetries=symmetries, mask_in_observation=features is not space)


def _features(observation: Any) -> Array:
    return observation["observation"] if isinstance(observation, dict) else observation


class GymnasiumView(gymnasium.Wrapper[Any, Any, Any, Any], gymnasium.utils.RecordConstructorArgs):
    def __init__(self, env: gymnasium.Env[Any, Any], make_view: ViewFactory) -> None:
        gymnasium.utils.RecordConstructorArgs.__init__(self, make_view=make_view)
        super().__init__(env)
        self._view = make_view(_as_it_arrives(env.get_wrapper_attr("layout"), env.observation_space), 1)
        self.layout = self._view.layout
        self.observation_space, self.action_space = self.layout.observation_space(), self.layout.action_space

    def action_masks(self) -> Array:
        self.env.get_wrapper_attr("sight")  # raises before the first reset
        return self.sight.masks[0].astype(bool)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        observation, info = self.env.reset(seed=seed, options=options)
        self._view.seed(seeds_for(seed, 1))
        self._view.restart(_ONE)
        return self._see(observation, info)

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        inner_action = self._view.act(checked_actions(self.action_space, action, ())[None], _ONE)[0]
        observation, reward, terminated, truncated, info = self.env.step(inner_action)
        observation, info = self._see(observation, info)
        return observation, reward, terminated, truncated, info

    def _see(self, observation: Any, info: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
        inner = self.env.get_wrapper_attr("sight")._replace(observations=_features(observation)[None])
        self.sight: Sight = self._view.see(inner, _ONE)
        if self.layout.mask_size:
            info = info | {"action_mask": self.sight.masks[0].copy()}
        return self.layout.pack(self.sight, 0), info


class AECView(BaseWrapper):
    """Each player has a row of the view. A mask that is not in the observation is in the info."""

    def __init__(self, env: AECEnv, make_view: ViewFactory) -> None:
        super().__init__(env)
        inner = getattr(env, "layout", None) or Layout.of(env.unwrapped.game)
        self._view = make_view(_as_it_arrives(inner, env.observation_space(PLAYERS[0])), 2)
        self.layout = self._view.layout
        self._observation_space = self.layout.observation_space()
        self.sight: Sight | None = None

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        return self._observation_space

    def action_space(self, agent: str) -> spaces.Space[Any]:
        same = self.layout.action_space == self.env.action_space(agent)
        return self.env.action_space(agent) if same else self.layout.action_space

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        self.env.reset(seed=seed, options=options)
        self._view.seed([seed, seed])
        self._view.restart(_BOTH)
        self._see()

    def step(self, action: Any) -> None:
        if not self.agents or self.terminations[self.agent_selection]:
            self.env.step(action)
            return
        mover = np.array([PLAYERS.index(self.agent_selection)])
        self.env.step(self._view.act(checked_actions(self.layout.action_space, action, ())[None], mover)[0])
        self._see()

    def _see(self) -> None:
        inner = getattr(self.env, "sight", None) or Sight.of(self.unwrapped.games, _BOTH * 0, _BOTH)
        observations = np.stack([_features(self.env.observe(agent)) for agent in PLAYERS])
        self.sight = self._view.see(inner._replace(observations=observations), _BOTH)
        self._info_masks = list(self.sight.masks.copy())

    def _seen(self) -> Sight:
        if self.sight is None:
            raise InputError("no game is in progress; call reset() first")
        return self.sight

    def observe(self, agent: str) -> Any:
        if agent not in PLAYERS:
            raise unknown("agent", agent, PLAYERS)
        return self.layout.pack(self._seen(), PLAYERS.index(agent))

    def action_masks(self) -> Array:
        """The mask of the player whose turn it is."""
        return self._seen().masks[PLAYERS.index(self.agent_selection)].astype(bool)

    @property
    def infos(self) -> dict[str, dict[str, Any]]:
        infos = {agent: dict(info) for agent, info in self.env.infos.items()}
        for agent, info in infos.items():
            info.pop("action_mask", None)
            if self.layout.mask_size and not self.layout.mask_in_observation:
                info["action_mask"] = self._info_masks[PLAYERS.index(agent)]
        return infos
