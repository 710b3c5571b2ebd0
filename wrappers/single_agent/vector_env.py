"""Many games against an opponent, as a native Gymnasium vector environment."""

import copy
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from bonspiel.envs.core import GameSpec, InputError, Option, Range, State, check_memory, unknown
from bonspiel.envs.core.starts import take_reset_mask
from bonspiel.envs.core.views import TransformFactory
from bonspiel.envs.kernels import Array, Seed, seeds_for
from bonspiel.envs.render.renderer import RENDER_METADATA, Renderer
from bonspiel.wrappers.single_agent.opponent_batch import AgainstOpponent, OpponentBatch

_EPISODE_STEPS = Option("max_episode_steps", int, None, Range(1, 10**18))
_Info = dict[str, Any]


class OpponentVectorEnv(VectorEnv[Any, Any, Any], AgainstOpponent):
    """Equal, step for step, to a SyncVectorEnv of `OpponentEnv`, whose options it takes."""

    metadata = {**RENDER_METADATA, "autoreset_mode": AutoresetMode.NEXT_STEP}
    batch_class: Callable[..., OpponentBatch] = OpponentBatch

    def __init__(
        self,
        game: GameSpec,
        num_envs: int = 1,
        *,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        max_episode_steps: int | None = None,
        render_mode: str | None = None,
        **options: Any,
    ) -> None:
        try:
            self.autoreset_mode = AutoresetMode(autoreset_mode)
        except ValueError:
            raise unknown("autoreset_mode", autoreset_mode, (mode.value for mode in AutoresetMode)) from None
        self.metadata = {**self.metadata, "autoreset_mode": self.autoreset_mode}
        self._adopt(self.batch_class(game, num_envs, **options))
        self.game = self.batch.game
        self.render_mode = render_mode
        self._most_steps = math.inf if max_episode_steps in (None, -1) else _EPISODE_STEPS.parse(max_episode_steps)
        self._steps = np.zeros(self.num_envs, np.int64)
        self._renderer = Renderer(self.game, render_mode)

    def _adopt(self, batch: OpponentBatch) -> None:
        self.batch = batch
        self.num_envs = len(batch.rows)
        self.single_observation_space = batch.layout.observation_space()
        self.single_action_space = batch.layout.action_space
        # Gymnasium's batched space holds four arrays of bounds, each as large as a batch of observations.
        check_memory(f"a batch of {self.num_envs:,} games", 8 * self.num_envs * batch.layout.features.low.nbytes)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)

    def transformed(self, make_transform: TransformFactory) -> "OpponentVectorEnv":
        outer = copy.copy(self)
        outer._adopt(self.batch.transformed(make_transform))
        return outer

    def call(self, name: str, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
        """A method's result or an attribute, for each game. `set_opponent` acts once, on the whole batch."""
        batch = self.batch
        match name:
            case "action_masks":
                return tuple(self.action_masks())
            case "position":
                return tuple(map(self.game.format_position, batch.games.states))
            case "game_state":
                return tuple(batch.games.states.copy())
            case "snapshot":
                return tuple(batch.snapshots())
            case "render":
                return self.render()
            case "observation_space" | "action_space":
                name = f"single_{name}"
            case "reset" | "step":
                raise InputError(f"call {name} on the vector env itself")
        attribute = getattr(self, name)
        result = attribute(*args, **kwargs) if callable(attribute) else attribute
        return (result,) * self.num_envs

    def snapshots(self) -> list[State]:
        """Each game's position as a `State`."""
        return self.batch.snapshots()

    def get_attr(self, name: str) -> tuple[Any, ...]:
        return self.call(name)

    def set_attr(self, name: str, values: Any) -> None:
        if name != "opponent" or isinstance(values, list | tuple):
            raise InputError(f"cannot set {name!r} for each game; only the one opponent of a batch can change")
        self.set_opponent(values)

    def reset(self, *, seed: Seed = None, options: dict[str, Any] | None = None) -> tuple[Any, _Info]:
        other_options, rows = take_reset_mask(options, self.num_envs)
        chosen = np.ones(self.num_envs, bool) if rows is None else np.isin(self.batch.rows, rows)
        self.batch.reset(seed, other_options, rows)
        self._steps[chosen] = 0
        first_seed = seeds_for(seed, self.num_envs)[0]
        super().reset(seed=None if first_seed is None else int(first_seed))
        return self._report(chosen)

    def step(self, actions: Any) -> tuple[Any, Array, Array, Array, _Info]:
        batch = self.batch
        if self.autoreset_mode == AutoresetMode.NEXT_STEP:
            finished = (batch.latest.endings != 0) | (self._steps >= self._most_steps)
            rewards = batch.step(actions, np.flatnonzero(~finished))
            self._steps += 1
            self._restart(finished)
        else:
            rewards = batch.step(actions)
            self._steps += 1
        terminated = batch.latest.endings != 0
        truncated = self._steps >= self._most_steps
        final_info = {}
        if self.autoreset_mode == AutoresetMode.SAME_STEP:
            finished = terminated | truncated
            if finished.any():
                final_info = self._final_info(finished)
                self._restart(finished)
        observations, info = self._report(np.ones(self.num_envs, bool))
        return observations, rewards, terminated, truncated, info | final_info

    def _final_info(self, finished: Array) -> _Info:
        """The last observations and infos of the games that are about to be replaced."""
        observations = np.full(self.num_envs, None)
        for row in np.flatnonzero(finished).tolist():
            observations[row] = self.batch.layout.pack(self.batch.latest.observed, row)
        return {
            "final_obs": observations,
            "final_info": self._info(finished),
            "_final_obs": finished.copy(),
            "_final_info": finished.copy(),
        }

    def _restart(self, finished: Array) -> None:
        self.batch.restart(np.flatnonzero(finished))
        self._steps[finished] = 0

    def _report(self, present: Array) -> tuple[Any, _Info]:
        if self.render_mode == "human":
            self.render()
        return self.batch.layout.pack(self.batch.latest.observed), self._info(present)

    def _info(self, present: Array) -> _Info:
        """As in Gymnasium, each key has a twin that starts with an underscore, and marks the games that have it."""
        info = self.batch.latest.info()
        for values in info.values():
            values[~present] = 0
        return info | {f"_{key}": present.copy() for key in info}

    def render(self) -> Any:
        """A frame for each game; the `human` window shows the first."""
        states = self.batch.games.states
        if self.render_mode == "human":
            states = states[:1]
        return tuple(self._renderer.render(state) for state in states)

    close_extras = AgainstOpponent.close
