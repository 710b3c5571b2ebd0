"""A transform as a wrapper of an AEC or a Gymnasium environment."""

from dataclasses import replace
from typing import Any, SupportsFloat, cast

import gymnasium
import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv
from pettingzoo.utils import BaseWrapper

from bonspiel.agents.external.wrapped import BlankEnv
from bonspiel.envs.core import GameEnv, InputError, Permutations, checked_actions, unknown
from bonspiel.envs.core.contract import PLAYERS
from bonspiel.envs.core.views import Layout, Observed, Transform, TransformFactory, View
from bonspiel.envs.kernels import Array, seeds_for
from bonspiel.wrappers.single_agent.gymnasium_env import OpponentEnv

_ONE, _BOTH = np.arange(1), np.arange(2)


def wrap(env: Any, view: str, **options: Any) -> Any:
    if isinstance(env, AECEnv) and isinstance(env.unwrapped, GameEnv):
        return AECView(env, View(view, options))
    if isinstance(env, gymnasium.Env) and isinstance(env.unwrapped, OpponentEnv):
        return GymnasiumView(env, view, **options)
    if isinstance(env, gymnasium.Env) and isinstance(env.unwrapped, BlankEnv):
        env = BlankEnv.like(env)
    if hasattr(type(env), "transformed"):
        return env.transformed(View(view, options))
    raise InputError(
        f"cannot wrap {type(env).__name__}: these wrappers take a Bonspiel AEC or Gymnasium env, or its "
        "vector env, VecEnv or two-sided batch before other libraries' wrappers"
    )


def _as_it_arrives(layout: Layout, space: spaces.Space[Any], actions: spaces.Space[Any]) -> Layout:
    """Another library's wrapper may stand between two of ours, and have changed the observation or the actions."""
    is_masked = isinstance(space, spaces.Dict) and set(space) == {"observation", "action_mask"}
    features = space["observation"] if isinstance(space, spaces.Dict) and is_masked else space
    if not isinstance(features, spaces.Box):
        raise InputError(f"cannot wrap observations of {space}; apply this wrapper first")
    # Permutations only move entries about, but a mirror also changes their signs.
    is_alike = features.shape == layout.features.shape and (
        isinstance(layout.symmetries, Permutations) or np.array_equal(features.low, -features.high)
    )
    if features != layout.features or actions != layout.action_space:
        layout = layout.behind_other_library()
    layout = replace(
        layout, features=features, symmetries=layout.symmetries if is_alike else None, mask_in_observation=is_masked
    )
    is_continuous = isinstance(actions, spaces.Box) and not layout.mask_size
    if actions == layout.action_space or (is_continuous and not cast(spaces.Box, actions).is_bounded()):  # only clipped
        return layout
    if not is_continuous:
        raise InputError(f"the mask cannot follow actions of {actions}; apply this wrapper first")
    return replace(layout, action_space=cast(spaces.Box, actions), symmetries=None)


def _has_other_librarys_change(env: gymnasium.Env[Any, Any]) -> bool:
    """Whether a wrapper above the last of ours changes observations or actions, though their spaces may not show it."""
    while isinstance(env, gymnasium.Wrapper) and not isinstance(env, GymnasiumView):
        if isinstance(env, gymnasium.ObservationWrapper | gymnasium.ActionWrapper):
            return True
        env = env.env
    return False


def _inner_action(transform: Transform, action: Any, row: Array) -> Any:
    """One that the transform leaves alone goes on unchecked, since a wrapper below may be there to mend it."""
    if not transform.changes_actions:
        return action
    return transform.act(checked_actions(transform.layout.action_space, action, ())[None], row)[0]


def _features(observation: Any) -> Array:
    return observation["observation"] if isinstance(observation, dict) else observation


class GymnasiumView(gymnasium.Wrapper[Any, Any, Any, Any], gymnasium.utils.RecordConstructorArgs):
    """What the wrapper functions make of a Gymnasium env. Gymnasium can rebuild it from its `spec` as JSON."""

    __module__ = "bonspiel.wrappers"  # stored specs name the class by this

    def __init__(self, env: gymnasium.Env[Any, Any], view: str, **options: Any) -> None:
        make_transform = View(view, options)
        gymnasium.utils.RecordConstructorArgs.__init__(self, view=view, **make_transform.plain_options())
        super().__init__(env)
        inner = _as_it_arrives(env.get_wrapper_attr("layout"), env.observation_space, env.action_space)
        if _has_other_librarys_change(env):
            inner = inner.behind_other_library()
        self._transform, self._game_seen = make_transform(inner, 1), 0
        self.layout = self._transform.layout
        self.observation_space, self.action_space = self.layout.observation_space(), self.layout.action_space

    def action_masks(self) -> Array:
        self.env.get_wrapper_attr("observed")  # raises before the first reset
        return self.observed.masks[0].astype(bool)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        observation, info = self.env.reset(seed=seed, options=options)
        self._transform.seed(seeds_for(seed, 1))
        return self._see(observation, info)

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        observation, reward, terminated, truncated, info = self.env.step(_inner_action(self._transform, action, _ONE))
        observation, info = self._see(observation, info)
        return observation, reward, terminated, truncated, info

    def _see(self, observation: Any, info: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
        if (game := cast(OpponentEnv, self.unwrapped).games_begun) != self._game_seen:  # by reset, or inside a step
            self._game_seen = game
            self._transform.restart(_ONE)
        inner = self.env.get_wrapper_attr("observed")._replace(observations=_features(observation)[None])
        self.observed: Observed = self._transform.see(inner, _ONE)
        if self.layout.mask_size:
            info = info | {"action_mask": self.observed.masks[0].copy()}
        return self.layout.pack(self.observed, 0), info


class AECView(BaseWrapper):
    """Each player has a row of the transform. A mask that is not in the observation is in the info."""

    def __init__(self, env: AECEnv, make_transform: TransformFactory) -> None:
        super().__init__(env)
        inner = getattr(env, "layout", None) or Layout.of(env.unwrapped.game)
        inner = _as_it_arrives(inner, env.observation_space(PLAYERS[0]), env.action_space(PLAYERS[0]))
        self._transform, self._game_seen = make_transform(inner, 2), 0
        self.layout = self._transform.layout
        self._observation_space = self.layout.observation_space()
        self.observed: Observed | None = None

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        return self._observation_space

    def action_space(self, agent: str) -> spaces.Space[Any]:
        same = self.layout.action_space == self.env.action_space(agent)
        return self.env.action_space(agent) if same else self.layout.action_space

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        self.env.reset(seed=seed, options=options)
        self._transform.seed([seed, seed])
        self._see()

    def step(self, action: Any) -> None:
        agent = self.agents and self.agent_selection
        is_move = agent and not (self.terminations[agent] or self.truncations[agent])
        if is_move:
            action = _inner_action(self._transform, action, np.array([PLAYERS.index(self.agent_selection)]))
        self.env.step(action)
        if is_move or self.unwrapped.games_begun != self._game_seen:
            self._see()

    def _see(self) -> None:
        if self.unwrapped.games_begun != self._game_seen:  # by reset, or inside a step
            self._game_seen = self.unwrapped.games_begun
            self._transform.restart(_BOTH)
        inner = getattr(self.env, "observed", None) or Observed.of(self.unwrapped.games, _BOTH * 0, _BOTH)
        observations = np.stack([_features(self.env.observe(agent)) for agent in PLAYERS])
        self.observed = self._transform.see(inner._replace(observations=observations), _BOTH)
        self._info_masks = list(self.observed.masks.copy())

    def _seen(self) -> Observed:
        if self.observed is None:
            raise InputError("no game is in progress; call reset() first")
        return self.observed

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
