"""Any game as a PettingZoo AEC environment."""

import math
from typing import Any

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv

from bonspiel.envs.core.batch import OPENING_PLIES, Batch, Trail
from bonspiel.envs.core.contract import PLAYERS, checked_actions
from bonspiel.envs.core.header import ENDING, MOVER
from bonspiel.envs.core.specs import GameSpec, game_name, make_game
from bonspiel.envs.core.starts import parse_start
from bonspiel.envs.core.state import State
from bonspiel.envs.errors import InputError, unknown
from bonspiel.envs.kernels import Array
from bonspiel.envs.render.notebook import png_of
from bonspiel.envs.render.renderer import RENDER_METADATA, Renderer

_SEATS = {name: seat for seat, name in enumerate(PLAYERS)}
_WHOLE_NUMBERS = int, np.int64


def masked_space(observation_space: spaces.Space[Any], action_count: int) -> spaces.Dict:
    # Keywords keep their order, and PettingZoo's SB3 tutorial unpacks the observation by position.
    return spaces.Dict(observation=observation_space, action_mask=spaces.Box(0, 1, (action_count,), np.int8))


class GameEnv(AECEnv):
    """Both players' side of one game. Options that are not named here go to the game."""

    def __init__(
        self,
        game: GameSpec,
        *,
        render_mode: str | None = None,
        strict: bool = False,
        opening_plies: int = 0,
        **options: Any,
    ) -> None:
        super().__init__()
        self.game = make_game(game, **options)
        self.games = Batch(self.game, strict=strict, trails=True, batched=False)
        self.render_mode = render_mode
        name = f"{game_name(self.game)}_v{self.game.version}"
        self.metadata = {**RENDER_METADATA, "name": name, "is_parallelizable": False}
        self.possible_agents = list(PLAYERS)
        self.agents: list[str] = []
        self.action_spaces = {agent: self.game.action_space() for agent in PLAYERS}
        self.observation_spaces = {agent: self._new_observation_space() for agent in PLAYERS}
        planes = self.games.observation_space
        self.state_space = spaces.Box(np.append(planes.low, np.float32(0)), np.append(planes.high, np.float32(1)))
        self._renderer = Renderer(self.game, render_mode)
        self._start = parse_start(self.game, None, OPENING_PLIES.parse(opening_plies))
        self._take_views()
        self.games_begun = 0
        """Lets a wrapper see a reset that it did not make."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        self._take_views()  # a copy of a view is no longer a view

    def _take_views(self) -> None:
        self._state = self.games.states[0]
        self._chance = self.games.chance[0]

    def _new_observation_space(self) -> spaces.Space[Any]:
        planes = self.game.observation_space()
        return masked_space(planes, self.games.mask_size) if self.games.mask_size else planes

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self.action_spaces[agent]

    @property
    def position(self) -> Any:
        """The position, in the form that `reset` takes."""
        return self.game.format_position(self._state)

    @property
    def game_state(self) -> Array:
        """A copy of the array that the rules work on."""
        return self._state.copy()

    def snapshot(self) -> State:
        """The position as a `State`, which the env's later moves leave alone."""
        return State.of(self.games, 0)

    def _repr_png_(self) -> bytes:
        return png_of(self.game, self._state)

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        start = parse_start(self.game, options, self._start.opening_plies) if options else self._start
        if seed is not None:
            self.games.seed(seed)
        if start.opening_plies or start.trail:
            self.games.restart(self.games.rows, start)
        else:
            self._state[:] = start.state
            self.games.trails[0] = Trail(start.state)
        self.games_begun += 1
        first, second = PLAYERS
        self.agents = [first, second]
        self.agent_selection = PLAYERS[int(self._state[MOVER])]
        self.rewards = {first: 0.0, second: 0.0}
        self._cumulative_rewards = {first: 0.0, second: 0.0}
        self.terminations = {first: False, second: False}
        self.truncations = {first: False, second: False}
        self.infos = {first: {"ending": 0}, second: {"ending": 0}}
        if self.render_mode == "human":
            self.render()

    def observe(self, agent: str) -> Any:
        if agent not in _SEATS:
            raise unknown("agent", agent, PLAYERS)
        observation, mask = self.games.single.observe(self._state, _SEATS[agent])
        return {"observation": observation, "action_mask": mask} if len(mask) else observation

    def state(self) -> Array:
        """Player 0's observation, flattened, and then the number of the player to move."""
        return np.append(self.games.single.observe(self._state, 0)[0], self._state[MOVER]).astype(np.float32)

    def step(self, action: Any) -> None:
        if not self.agents:
            raise InputError("no game is in progress; call reset() first")
        mover = self.agent_selection
        if self.terminations[mover]:
            self._was_dead_step(action)
            return

        # A legal whole number takes a fast path. The batch checks anything else, and makes the forfeits.
        games = self.games
        reward = math.nan
        if type(action) in _WHOLE_NUMBERS:
            action = int(action)
            if 0 <= action < games.mask_size:
                reward = games.single.play(self._state, action, self._chance)
        if math.isnan(reward):
            checked = checked_actions(games.action_space, action, ())
            reward = games.play(games.rows, checked[None]).item()
        else:
            games.trails[0].moves.append(action)

        first, second = PLAYERS
        self.rewards = {first: reward, second: 0.0 - reward}
        self._cumulative_rewards[mover] = 0.0
        if reward:
            self._accumulate_rewards()
        ending = int(self._state[ENDING])
        if ending:
            self.terminations = {first: True, second: True}
            self.infos = {first: {"ending": ending}, second: {"ending": ending}}
            self.agent_selection = second if mover == first else first
        else:
            self.agent_selection = second if self._state[MOVER] else first
        if self.render_mode == "human":
            self.render()

    def render(self) -> Any:
        return self._renderer.render(self._state)

    def close(self) -> None:
        self._renderer.close()
