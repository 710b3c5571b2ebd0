"""One game against an opponent, as a Gymnasium environment."""

from typing import Any

import gymnasium

from bonspiel.agents.registry import AgentSpec
from bonspiel.envs.compiling import Array
from bonspiel.envs.contract import checked_actions
from bonspiel.envs.registry import GameSpec
from bonspiel.envs.rendering import RENDER_METADATA, Renderer
from bonspiel.envs.streams import seeds_for
from bonspiel.wrappers.one_player import OnePlayerGames
from bonspiel.wrappers.views import Sight


class OpponentEnv(gymnasium.Env[Any, Any]):
    """Takes `opponent`, `seat`, `strict`, `opening_plies` and the game's own options."""

    metadata = RENDER_METADATA

    def __init__(self, game: GameSpec, *, render_mode: str | None = None, **options: Any) -> None:
        self._batch = OnePlayerGames(game, 1, batched=False, **options)
        self.game, self.layout, self.render_mode = self._batch.game, self._batch.layout, render_mode
        self.observation_space, self.action_space = self.layout.observation_space(), self.layout.action_space
        self._renderer = Renderer(self.game, render_mode)
        self.games_begun = 0
        """Lets a wrapper see a reset that it did not make."""

    @property
    def position(self) -> Any:
        """The position, in the form that `reset` takes."""
        return self.game.format_position(self._batch.games.states[0])

    @property
    def game_state(self) -> Array:
        """A copy of the array that the rules work on."""
        return self._batch.games.states[0].copy()

    @property
    def sight(self) -> Sight:
        return self._batch.latest.sight

    def set_opponent(self, opponent: AgentSpec) -> None:
        self._batch.set_opponent(opponent)

    def action_masks(self) -> Array:
        return self.sight.masks[0].astype(bool)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        self._batch.reset(seed, options)
        self.games_begun += 1
        super().reset(seed=None if seed is None else seeds_for(seed, 1)[0])
        return self._report()

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        rewards = self._batch.step(checked_actions(self.action_space, action, ())[None])
        observation, info = self._report()
        return observation, float(rewards[0]), info["ending"] != 0, False, info

    def _report(self) -> tuple[Any, dict[str, Any]]:
        if self.render_mode == "human":
            self.render()
        return self.layout.pack(self.sight, 0), self._batch.latest.infos()[0]

    def render(self) -> Any:
        return self._renderer.render(self._batch.games.states[0])

    def close(self) -> None:
        self._renderer.close()
        self._batch.opponent.close()
