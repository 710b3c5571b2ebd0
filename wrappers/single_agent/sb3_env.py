"""Many games against an opponent, as a native Stable-Baselines3 VecEnv."""

import copy
from collections.abc import Sequence
from typing import Any

import numpy as np
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvObs, VecEnvStepReturn

from bonspiel.envs.core import Array, GameSpec, InputError, State
from bonspiel.envs.core.views import TransformFactory
from bonspiel.envs.render.renderer import RENDER_METADATA, Renderer
from bonspiel.wrappers.single_agent.opponent_batch import AgainstOpponent, OpponentBatch


def sb3_vec_env(
    game: GameSpec, num_envs: int, *, seed: int | None = None, render_mode: str | None = None, **options: Any
) -> "OpponentVecEnv":
    """A batch for MaskablePPO. Takes `opponent`, `seat`, `strict`, `opening_plies` and the game's options."""
    env = OpponentVecEnv(OpponentBatch(game, num_envs, **options), render_mode)
    if seed is not None:
        env.seed(seed)
    return env


class OpponentVecEnv(AgainstOpponent, VecEnv):
    """Equal, step for step, to a DummyVecEnv of `OpponentEnv`."""

    _next_seeds: list[int | None]
    _next_options: list[dict[str, Any]]

    def __init__(self, batch: OpponentBatch, render_mode: str | None = None) -> None:
        self.batch = batch
        self.game = batch.game
        self.render_mode = render_mode
        self._renderer = Renderer(batch.game, render_mode)
        super().__init__(len(batch.rows), batch.layout.observation_space(), batch.layout.action_space)
        self.metadata = RENDER_METADATA | self.metadata
        self._forget_next_reset()

    def transformed(self, make_transform: TransformFactory) -> "OpponentVecEnv":
        outer = OpponentVecEnv(self.batch.transformed(make_transform), self.render_mode)
        outer._next_seeds = self._next_seeds
        outer._next_options = self._next_options
        return outer

    def seed(self, seed: int | None = None) -> Sequence[int | None]:
        """For the next reset only."""
        self._next_seeds = list(super().seed(seed))
        return self._next_seeds

    def set_options(self, options: list[dict[str, Any]] | dict[str, Any] | None = None) -> None:
        """For the next reset only: one dict for all the games, or a list with one for each."""
        if isinstance(options, dict):
            options = [options] * self.num_envs
        self._next_options = copy.deepcopy(options or [])

    def _forget_next_reset(self) -> None:
        self._next_seeds = [None] * self.num_envs
        self._next_options = []

    def reset(self) -> VecEnvObs:
        self.batch.reset(self._next_seeds)
        if any(self._next_options):
            for row, options in enumerate(self._next_options):
                self.batch.reset(self._next_seeds, options, np.array([row]))
        self._forget_next_reset()
        self.reset_infos = self.batch.latest.infos()
        return self.batch.layout.pack(self.batch.latest.observed)

    def step_async(self, actions: Array) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        batch = self.batch
        rewards = batch.step(self._actions)
        infos = batch.latest.infos()
        ended = batch.latest.endings != 0
        for info in infos:
            info["TimeLimit.truncated"] = False
        rows = np.flatnonzero(ended)
        for row in rows.tolist():
            infos[row]["terminal_observation"] = batch.layout.pack(batch.latest.observed, row)
        batch.restart(rows)
        for row, info in zip(rows.tolist(), batch.latest.take(rows).infos(), strict=True):
            self.reset_infos[row] = info
        return batch.layout.pack(batch.latest.observed), rewards.astype(np.float32), ended, infos

    def get_images(self) -> list[Array | None]:
        return [np.array(self.game.draw(state)) for state in self.batch.games.states]

    def render(self, mode: str | None = None) -> Any:
        """All games tiled in `rgb_array` mode, and otherwise the first."""
        if self.render_mode == "rgb_array":
            return super().render(mode)
        return self._renderer.render(self.batch.games.states[0])

    def _rows(self, indices: VecEnvIndices) -> list[int]:
        if indices is None:
            return list(range(self.num_envs))
        return [indices] if isinstance(indices, int) else list(indices)

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        if attr_name == "position":
            return [self.game.format_position(self.batch.games.states[row]) for row in self._rows(indices)]
        return [getattr(self, attr_name) for _ in self._rows(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        if attr_name != "opponent":
            raise InputError(f"cannot set {attr_name!r}; only the opponent of a batch can change")
        self.env_method("set_opponent", value, indices=indices)

    def env_method(self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any) -> Any:
        if method_name == "action_masks":
            return self.action_masks() if indices is None else self.action_masks()[self._rows(indices)]
        if method_name == "snapshot":
            return [State.of(self.batch.games, row) for row in self._rows(indices)]
        if indices is not None:
            raise InputError(f"{method_name} acts on the whole batch, so it takes no indices")
        return [getattr(self, method_name)(*args, **kwargs)] * self.num_envs

    def env_is_wrapped(self, wrapper_class: type, indices: VecEnvIndices = None) -> list[bool]:
        return [False for _ in self._rows(indices)]
