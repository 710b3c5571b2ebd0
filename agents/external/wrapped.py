"""The wrappers that a model was trained behind, as transforms that an agent can put between it and a game."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from bonspiel.envs.core import Array, Game, InputError, WrongGameError, game_spec
from bonspiel.envs.core.views import (
    OTHER_LIBRARY,
    VIEWS_ATTRIBUTE,
    Layout,
    Observed,
    Transform,
    TransformFactory,
    TransformStack,
    View,
)
from bonspiel.envs.importing import import_object

Wrapper = Callable[[Any], Any]
Wrappers = Wrapper | Sequence[Wrapper] | None
"""A function from a Gymnasium env to a wrapped one, or several, innermost first."""
_IN_OBSERVATION = View("mask_place", {"in_observation": True})


class BlankEnv(gymnasium.Env[Any, Any]):
    """An env with no game in it, which only notes the wrappers that it is given."""

    def __init__(self, stack: TransformStack) -> None:
        self.stack = stack
        self.observation_space = stack.layout.observation_space()
        self.action_space = stack.layout.action_space

    def transformed(self, make_transform: TransformFactory) -> "BlankEnv":
        return BlankEnv(self.stack.extended(make_transform))

    def action_masks(self) -> Array:
        """ActionMasker looks for this."""
        return np.ones(self.stack.layout.mask_size, bool)

    @classmethod
    def like(cls, env: object) -> "BlankEnv":
        """A blank env whose transforms do the work of the other libraries' wrappers around the given one."""
        if isinstance(env, BlankEnv):
            return env
        if not isinstance(env, gymnasium.Wrapper):
            raise InputError(f"a wrapper takes a Gymnasium env and returns one, not {env!r:.80}")
        inner = cls.like(env.env)
        changes_observations = isinstance(env, gymnasium.ObservationWrapper)
        has_running_statistics = hasattr(env, "obs_rms")  # a new wrapper would lack those that it had in training
        if changes_observations and isinstance(env.observation_space, spaces.Box) and not has_running_statistics:
            return inner.transformed(partial(_OtherObservations, wrapper=env))
        changes_actions = isinstance(env, gymnasium.ActionWrapper)
        if changes_actions and isinstance(env.action_space, spaces.Box):
            return inner.transformed(partial(_OtherActions, wrapper=env))
        has_same_spaces = env.observation_space == inner.observation_space and env.action_space == inner.action_space
        if changes_observations or not has_same_spaces:
            raise _unplayable(env)
        if changes_actions:
            return inner.transformed(partial(_RenumberedActions, inner_actions=_renumbering(env)))
        return inner


def _unplayable(wrapper: object) -> InputError:
    return InputError(f"an agent cannot play behind {type(wrapper).__name__}; do its work in a batched() policy")


def _renumbering(wrapper: Any) -> Array:
    """The inner action for each of the wrapper's. It must only give the actions other numbers, and always the same."""
    actions = list(range(wrapper.action_space.n))
    try:
        inner_actions = [int(wrapper.action(action)) for action in actions]
        again = [int(wrapper.action(action)) for action in reversed(actions)]
    except Exception as error:  # as when it looks at a game, which a blank env does not have
        raise _unplayable(wrapper) from error
    if sorted(inner_actions) != actions or again[::-1] != inner_actions:
        raise _unplayable(wrapper)
    return np.array(inner_actions)


class _OtherObservations(Transform):
    def __init__(self, inner: Layout, size: int, wrapper: Any) -> None:
        self._inner = inner
        self._wrapper = wrapper
        self.layout = replace(inner, features=wrapper.observation_space, symmetries=None, mask_in_observation=False)

    def see(self, observed: Observed, rows: Array) -> Observed:
        changed = [self._wrapper.observation(self._inner.pack(observed, row)) for row in range(len(rows))]
        return observed._replace(observations=np.array(changed))


class _OtherActions(Transform):
    def __init__(self, inner: Layout, size: int, wrapper: Any) -> None:
        self.layout = replace(inner, action_space=wrapper.action_space, symmetries=None)
        self._wrapper = wrapper

    def act(self, actions: Array, rows: Array) -> Array:
        return np.array([self._wrapper.action(action) for action in actions])


class _RenumberedActions(Transform):
    def __init__(self, inner: Layout, size: int, inner_actions: Array) -> None:
        self.layout = replace(inner, symmetries=None)
        self._inner_actions = inner_actions

    def see(self, observed: Observed, rows: Array) -> Observed:
        return observed._replace(masks=observed.masks[:, self._inner_actions])

    def act(self, actions: Array, rows: Array) -> Array:
        return self._inner_actions[actions]


def wrappers_named(references: str) -> list[Wrapper] | None:
    """Import the wrappers that a spec names, as `module:name` or as several of those joined by +."""
    return [import_object(each) for each in references.split("+")] if references else None


def stack_for(game: Game, wrappers: Wrappers, space: spaces.Space[Any] | None = None) -> TransformStack:
    """The transforms that turn the game's observations into those of a model whose observation space is `space`.

    Without `wrappers` they are those that the space has noted, or else the plain changes of shape that lead to it.
    """
    features = space.get("observation") if isinstance(space, spaces.Dict) else space
    noted = getattr(features, VIEWS_ATTRIBUTE, None)
    if wrappers is not None:
        stack = _given_stack(game, wrappers if isinstance(wrappers, Sequence) else [wrappers])
    elif noted:
        stack = _noted_stack(game, noted)
    else:
        stack = _reshaped_to(TransformStack(game, 1), None if features is None else features.shape)
    if isinstance(space, spaces.Dict) and stack.layout.mask_size and not stack.layout.mask_in_observation:
        stack = stack.extended(_IN_OBSERVATION)
    if stack.layout.mask_in_observation and any(isinstance(each, _RenumberedActions) for each in stack.transforms):
        raise InputError("the mask in the observation does not follow an action wrapper; use a batched() policy")
    if space is not None and shapes_of(space) != shapes_of(stack.layout.observation_space()):
        raise WrongGameError(
            f"the model takes observations of shape {shapes_of(space)}, and {game_spec(game)} gives "
            f"{shapes_of(stack.layout.observation_space())}; name the game and the wrappers that it was trained with"
        )
    return stack


def _given_stack(game: Game, wrappers: Sequence[Wrapper]) -> TransformStack:
    env: Any = BlankEnv(TransformStack(game, 1))
    for wrapper in wrappers:
        if not callable(wrapper):
            raise InputError(f"a wrapper is a function of an env, such as wrappers.flatten, not {wrappers!r:.80}")
        with _fitting(game):
            env = wrapper(env)
    return BlankEnv.like(env).stack


def _noted_stack(game: Game, noted: Sequence[tuple[str, dict[str, Any]]]) -> TransformStack:
    if any(name == OTHER_LIBRARY for name, _ in noted):
        raise InputError("the model was trained behind another library's wrapper; give all its wrappers as `wrappers`")
    with _fitting(game):
        return TransformStack(game, 1, [View(*each) for each in noted])


@contextlib.contextmanager
def _fitting(game: Game) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise WrongGameError(f"the model's wrappers do not fit {game_spec(game)}: {error}") from None


def _reshaped_to(stack: TransformStack, shape: tuple[int, ...] | None) -> TransformStack:
    own_shape = stack.layout.features.shape
    if len(own_shape) != 3 or shape == own_shape:
        return stack
    rows, columns, channels = own_shape
    if shape == (channels, rows, columns):
        return stack.extended(View("channels_first", {}))
    if shape == (rows * columns * channels,):
        return stack.extended(View("flatten", {}))
    return stack


def shapes_of(space: spaces.Space[Any]) -> object:
    """The shape of a space, or of each part of a dict of spaces, to compare and to show."""
    return {key: each.shape for key, each in space.items()} if isinstance(space, spaces.Dict) else space.shape
