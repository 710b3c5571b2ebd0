"""A transform as a wrapper of an AEC or a Gymnasium environment."""

from dataclasses import replace
from typing import Any, Protocol, Self, SupportsFloat, cast, runtime_checkable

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

# The rows of a transform. A Gymnasium env has one, and an AEC env has one for each player.
_ONE_ROW = np.arange(1)
_BOTH_ROWS = np.arange(2)

_Space = spaces.Space[Any]
_GymnasiumEnv = gymnasium.Env[Any, Any]
_Info = dict[str, Any]


@runtime_checkable
class Transformable(Protocol):
    """An env that takes a transform into its own stack, as every batched one does, and so needs no wrapper."""

    def transformed(self, make_transform: TransformFactory) -> Self: ...


def wrap(env: Any, view: str, **options: Any) -> Any:
    if isinstance(env, AECEnv) and isinstance(env.unwrapped, GameEnv):
        return AECView(env, View(view, options))
    if isinstance(env, gymnasium.Env) and isinstance(env.unwrapped, OpponentEnv):
        return GymnasiumView(env, view, **options)
    if isinstance(env, gymnasium.Env) and isinstance(env.unwrapped, BlankEnv):
        env = BlankEnv.like(env)
    # The class must have the method, since another library's wrapper may pass on that of the env inside it.
    if issubclass(type(env), Transformable):
        return env.transformed(View(view, options))
    raise InputError(
        f"cannot wrap {type(env).__name__}: these wrappers take a Bonspiel AEC or Gymnasium env, or its "
        "vector env, VecEnv or two-sided batch before other libraries' wrappers"
    )


def _as_it_arrives(layout: Layout, space: _Space, actions: _Space) -> Layout:
    """Another library's wrapper may stand between two of ours, and have changed the observation or the actions."""
    features, is_masked = _features_space(space)
    if features != layout.features or actions != layout.action_space:
        layout = layout.behind_other_library()
    symmetries = layout.symmetries if _symmetries_hold(layout, features) else None
    layout = replace(layout, features=features, symmetries=symmetries, mask_in_observation=is_masked)
    return _with_actions(layout, actions)


def _features_space(space: _Space) -> tuple[spaces.Box, bool]:
    """The part of an observation space that is not the mask, and whether there is a mask beside it."""
    features = space
    is_masked = False
    if isinstance(space, spaces.Dict) and set(space) == {"observation", "action_mask"}:
        features = space["observation"]
        is_masked = True
    if not isinstance(features, spaces.Box):
        raise InputError(f"cannot wrap observations of {space}; apply this wrapper first")
    return features, is_masked


def _symmetries_hold(layout: Layout, features: spaces.Box) -> bool:
    if features.shape != layout.features.shape:
        return False
    # Permutations only move entries about, but a mirror also changes their signs.
    return isinstance(layout.symmetries, Permutations) or np.array_equal(features.low, -features.high)


def _with_actions(layout: Layout, actions: _Space) -> Layout:
    if actions == layout.action_space:
        return layout
    if layout.mask_size or not isinstance(actions, spaces.Box):
        raise InputError(f"the mask cannot follow actions of {actions}; apply this wrapper first")
    if not actions.is_bounded():  # the wrapper only clips them
        return layout
    return replace(layout, action_space=actions, symmetries=None)


def _has_other_librarys_change(env: _GymnasiumEnv) -> bool:
    """Whether a wrapper above the last of ours changes observations or actions, though their spaces may not show it."""
    while isinstance(env, gymnasium.Wrapper) and not isinstance(env, GymnasiumView):
        if isinstance(env, gymnasium.ObservationWrapper | gymnasium.ActionWrapper):
            return True
        env = env.env
    return False


def _inner_action(transform: Transform, action: Any, row: Array) -> Any:
    """An action that the transform leaves alone goes on unchecked, since a wrapper below may be there to mend it."""
    if not transform.changes_actions:
        return action
    checked = checked_actions(transform.layout.action_space, action, ())
    return transform.act(checked[None], row)[0]


def _features(observation: Array | dict[str, Array]) -> Array:
    return observation["observation"] if isinstance(observation, dict) else observation


class GymnasiumView(gymnasium.Wrapper[Any, Any, Any, Any], gymnasium.utils.RecordConstructorArgs):
    """What the wrapper functions make of a Gymnasium env. Gymnasium can rebuild it from its `spec` as JSON."""

    __module__ = "bonspiel.wrappers"  # stored specs name the class by this

    def __init__(self, env: _GymnasiumEnv, view: str, **options: Any) -> None:
        make_transform = View(view, options)
        gymnasium.utils.RecordConstructorArgs.__init__(self, view=view, **make_transform.plain_options())
        super().__init__(env)
        inner = _as_it_arrives(env.get_wrapper_attr("layout"), env.observation_space, env.action_space)
        if _has_other_librarys_change(env):
            inner = inner.behind_other_library()
        self._transform = make_transform(inner, len(_ONE_ROW))
        self._game_seen = 0
        self.layout = self._transform.layout
        self.observation_space = self.layout.observation_space()
        self.action_space = self.layout.action_space

    def action_masks(self) -> Array:
        self.env.get_wrapper_attr("observed")  # raises before the first reset
        return self.observed.masks[0].astype(bool)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, _Info]:
        observation, info = self.env.reset(seed=seed, options=options)
        self._transform.seed(seeds_for(seed, 1))
        return self._see(observation, info)

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, _Info]:
        inner_action = _inner_action(self._transform, action, _ONE_ROW)
        observation, reward, terminated, truncated, info = self.env.step(inner_action)
        observation, info = self._see(observation, info)
        return observation, reward, terminated, truncated, info

    def _see(self, observation: Array | dict[str, Array], info: _Info) -> tuple[Any, _Info]:
        games_begun = cast(OpponentEnv, self.unwrapped).games_begun
        if games_begun != self._game_seen:  # a game has begun, by a reset or inside a step
            self._game_seen = games_begun
            self._transform.restart(_ONE_ROW)
        inner: Observed = self.env.get_wrapper_attr("observed")
        inner = inner._replace(observations=_features(observation)[None])
        self.observed: Observed = self._transform.see(inner, _ONE_ROW)
        if self.layout.mask_size:
            info = info | {"action_mask": self.observed.masks[0].copy()}
        return self.layout.pack(self.observed, 0), info


class AECView(BaseWrapper):
    """Each player has a row of the transform. A mask that is not in the observation is in the info."""

    def __init__(self, env: AECEnv, make_transform: TransformFactory) -> None:
        super().__init__(env)
        # Other libraries' wrappers may lie in between, and they pass on the attributes of those inside them.
        self._view_below: AECView | None = getattr(env, "outermost_view", None)
        self.outermost_view = self
        inner = Layout.of(env.unwrapped.game) if self._view_below is None else self._view_below.layout
        inner = _as_it_arrives(inner, env.observation_space(PLAYERS[0]), env.action_space(PLAYERS[0]))
        self._transform = make_transform(inner, len(_BOTH_ROWS))
        self._game_seen = 0
        self.layout: Layout = self._transform.layout
        self._observation_space = self.layout.observation_space()
        self.observed: Observed | None = None

    def observation_space(self, agent: str) -> _Space:
        return self._observation_space

    def action_space(self, agent: str) -> _Space:
        """An unchanged space stays the agent's own object, which may have been seeded."""
        inner = self.env.action_space(agent)
        return inner if self.layout.action_space == inner else self.layout.action_space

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
        if self.unwrapped.games_begun != self._game_seen:  # a game has begun, by a reset or inside a step
            self._game_seen = self.unwrapped.games_begun
            self._transform.restart(_BOTH_ROWS)
        inner = self._observed_below()
        observations = np.stack([_features(self.env.observe(agent)) for agent in PLAYERS])
        self.observed = self._transform.see(inner._replace(observations=observations), _BOTH_ROWS)
        self._info_masks = list(self.observed.masks.copy())

    def _observed_below(self) -> Observed:
        if self._view_below is not None and self._view_below.observed is not None:
            return self._view_below.observed
        return Observed.of(self.unwrapped.games, rows=np.zeros_like(_BOTH_ROWS), players=_BOTH_ROWS)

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
