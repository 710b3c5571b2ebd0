"""Any game as a PettingZoo Parallel environment."""

from collections.abc import Mapping
from typing import Any

from gymnasium import spaces
from pettingzoo import ParallelEnv

from bonspiel.envs.core.aec import GameEnv
from bonspiel.envs.core.contract import PLAYERS
from bonspiel.envs.core.specs import GameSpec
from bonspiel.envs.errors import InputError
from bonspiel.envs.kernels import Array

_ByAgent = dict[str, Any]


class ParallelGameEnv(ParallelEnv):
    """A step is one move, and the waiting player's action is ignored. It takes the options of the AEC env.

    With `idle_action`, a mask that would be all zero allows action 0, for a library that must sample for every agent.
    """

    def __init__(self, game: GameSpec, *, idle_action: bool = False, **options: Any) -> None:
        self.aec_env = GameEnv(game, **options)
        self.idle_action = idle_action and bool(self.aec_env.games.mask_size)
        self.metadata = dict(self.aec_env.metadata)
        self.render_mode = self.aec_env.render_mode
        self.possible_agents = list(PLAYERS)
        self.agents: list[str] = []
        self.observation_spaces = self.aec_env.observation_spaces
        self.action_spaces = self.aec_env.action_spaces
        self.state_space = self.aec_env.state_space

    @property
    def unwrapped(self) -> GameEnv:
        """The AEC env, as in PettingZoo's own Parallel envs."""
        return self.aec_env

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[_ByAgent, _ByAgent]:
        self.aec_env.reset(seed, options)
        self.agents = list(PLAYERS)
        return self._observations(), self._infos()

    def step(self, actions: Mapping[str, Any]) -> tuple[_ByAgent, _ByAgent, _ByAgent, _ByAgent, _ByAgent]:
        env = self.aec_env
        if not self.agents:
            raise InputError("no game is in progress; call reset() first")
        mover = env.agent_selection
        if not isinstance(actions, Mapping) or mover not in actions:
            raise InputError(f"{mover} is to move, so the actions are a dict with that key, not {actions!r:.80}")
        env.step(actions[mover])
        if env.terminations[mover]:
            self.agents = []
        return self._observations(), dict(env.rewards), dict(env.terminations), dict(env.truncations), self._infos()

    def _observations(self) -> _ByAgent:
        observations = {agent: self.aec_env.observe(agent) for agent in PLAYERS}
        if self.idle_action:
            for observation in observations.values():
                if not observation["action_mask"].any():
                    observation["action_mask"][0] = 1
        return observations

    def _infos(self) -> _ByAgent:
        # The mover is a number, since some libraries turn every entry of an info into a tensor.
        mover = PLAYERS.index(self.aec_env.agent_selection)
        return {agent: self.aec_env.infos[agent] | {"mover": mover} for agent in PLAYERS}

    def state(self) -> Array:
        return self.aec_env.state()

    def render(self) -> Any:
        return self.aec_env.render()

    def close(self) -> None:
        self.aec_env.close()
