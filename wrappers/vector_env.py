"""Many games against an opponent, as a native Gymnasium vector environment."""

import copy
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from bonspiel.agents.registry import AgentSpec
from bonspiel.envs.compiling import Array
from bonspiel.envs.errors import InputError, unknown
from bonspiel.envs.registry import GameSpec
from bonspiel.envs.rendering import RENDER_METADATA, Renderer
from bonspiel.envs.streams import Seed
from bonspiel.wrappers.one_player import OnePlayerGames, ViewFactory


class OpponentVectorEnv(VectorEnv[Any, Any, Any]):
    """Equal, step for step, to a SyncVectorEnv of `OpponentEnv`, whose options it takes."""

    metadata = {**RENDER_METADATA, "autoreset_mode": AutoresetMode.NEXT_STEP}

    def __init__(
        self,
        game: GameSpec,
        num_envs: int = 1,
        *,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        render_mode: str | None = None,
        **options: Any,
    ) -> None:
        try:
            self.autoreset_mode = AutoresetMode(autoreset_mode)
        except ValueError:
            raise unknown("autoreset_mode", autoreset_mode, (mode.value for mode in AutoresetMode)) from None
        self.metadata = {**self.metadata, "autoreset_mode": self.autoreset_mode}
        self._adopt(OnePlayerGames(game, num_envs, **options))
        self.game, self.render_mode = self._batch.game, render_mode
        self._renderer = Renderer(self.game, render_mode)

    def _adopt(self, batch: OnePlayerGames) -> None:
        self._batch, self.num_envs = batch, len(batch.rows)
        self.single_observation_space = batch.layout.observation_space()
        self.single_action_space = batch.layout.action_space
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)

    def viewed(self, make_view: ViewFactory) -> "OpponentVectorEnv":
        outer = copy.copy(self)
        outer._adopt(self._batch.viewed(make_view))
        return outer

    def set_opponent(self, opponent: AgentSpec) -> None:
        self._batch.set_opponent(opponent)

    def action_masks(self) -> Array:
        return self._batch.latest.sight.masks.astype(bool)

    def reset(self, *, seed: Seed = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        chosen = (options or {}).get("reset_mask")
        if chosen is None:
            self._batch.reset(seed, options)
            return self._report(np.ones(self.num_envs, bool))
        chosen = np.asarray(chosen)
        if chosen.dtype != bool or chosen.shape != (self.num_envs,) or not chosen.any():
            raise InputError(f"reset_mask is an array of {self.num_envs} bools, at least one of them true")
        self._batch.reset(seed, options, np.flatnonzero(chosen))
        return self._report(chosen)

    def step(self, actions: Any) -> tuple[Any, Array, Array, Array, dict[str, Any]]:
        batch, extra = self._batch, {}
        if self.autoreset_mode == AutoresetMode.NEXT_STEP:
            finished = batch.latest.endings != 0
            rewards = batch.step(actions, np.flatnonzero(~finished))
            batch.restart(np.flatnonzero(finished))
        else:
            rewards = batch.step(actions)
        ended = batch.latest.endings != 0
        if self.autoreset_mode == AutoresetMode.SAME_STEP and ended.any():
            final = np.full(self.num_envs, None)
            for row in np.flatnonzero(ended).tolist():
                final[row] = batch.layout.pack(batch.latest.sight, row)
            extra = {"final_obs": final, "final_info": self._info(ended)}
            extra |= {"_final_obs": ended.copy(), "_final_info": ended.copy()}
            batch.restart(np.flatnonzero(ended))
        observations, info = self._report(np.ones(self.num_envs, bool))
        return observations, rewards, ended, np.zeros_like(ended), info | extra

    def _report(self, present: Array) -> tuple[Any, dict[str, Any]]:
        if self.render_mode == "human":
            self.render()
        return self._batch.layout.pack(self._batch.latest.sight), self._info(present)

    def _info(self, present: Array) -> dict[str, Any]:
        info = self._batch.latest.info()
        for values in info.values():
            values[~present] = 0
        return info | {f"_{key}": present.copy() for key in info}

    def render(self) -> Any:
        """A frame for each game; the `human` window shows the first."""
        states = self._batch.games.states
        return tuple(self._renderer.render(state) for state in (states[:1] if self.render_mode == "human" else states))

    def close_extras(self, **kwargs: Any) -> None:
        self._renderer.close()
        self._batch.opponent.close()
