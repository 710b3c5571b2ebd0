"""One game against an opponent, as a Gymnasium environment."""

from collections.abc import Callable
from typing import Any

import gymnasium

from bonspiel.envs.core import GameSpec, State, checked_actions
from bonspiel.envs.core.views import Observed
from bonspiel.envs.kernels import Array, seeds_for
from bonspiel.envs.render.renderer import RENDER_METADATA, Renderer
from bonspiel.wrappers.single_agent.opponent_batch import AgainstOpponent, OpponentBatch


class OpponentEnv(AgainstOpponent, gymnasium.Env[Any, Any]):
    """Takes `opponent`, `seat`, `strict`, `opening_plies` and the game's own options."""

    metadata = RENDER_METADATA
    batch_class: Callable[..., OpponentBatch] = OpponentBatch

    def __init__(self, game: GameSpec, *, render_mode: str | None = None, **options: Any) -> None:
        self.batch = self.batch_class(game, 1, batched=False, **options)
        self.game = self.batch.game
        self.layout = self.batch.layout
        self.render_mode = render_mode
        self.observation_space = self.layout.observation_space()
        self.action_space = self.layout.action_space
        self._renderer = Renderer(self.game, render_mode)
        self.games_begun = 0
        """Lets a wrapper see a reset that it did not make."""

    @property
    def position(self) -> Any:
        """The position, in the form that `reset` takes."""
        return self.game.format_position(self.batch.games.states[0])

    @property
    def game_state(self) -> Array:
        """A copy of the array that the rules work on."""
        return self.batch.games.states[0].copy()

    def snapshot(self) -> State:
        """The position as a `State`, which the env's later moves leave alone."""
        return self.batch.snapshots()[0]

    @property
    def observed(self) -> Observed:
        return self.batch.latest.observed

    def action_masks(self) -> Array:
        return self.observed.masks[0].astype(bool)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        self.batch.reset(seed, options)
        self.games_begun += 1
        super().reset(seed=None if seed is None else seeds_for(seed, 1)[0])
        return self._report()

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        checked = checked_actions(self.action_space, action, ())
        rewards = self.batch.step_checked(checked[None])
        observation, info = self._report()
        return observation, float(rewards[0]), info["ending"] != 0, False, info

    def _report(self) -> tuple[Any, dict[str, Any]]:
        if self.render_mode == "human":
            self.render()
        return self.layout.pack(self.observed, 0), self.batch.latest.infos()[0]

    def render(self) -> Any:
        return self._renderer.render(self.batch.games.states[0])
