"""A PettingZoo AEC env, behind the methods of OpenSpiel's `State`."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv

from bonspiel.envs.core import Array, InputError
from bonspiel.envs.foreign.game import PythonGame, from_python

_seeds = itertools.count()
"""Each env gets another, so that one with luck of its own is found out."""


def from_pettingzoo(make_env: Callable[[], Any], *, most_plies: int = 0) -> type[PythonGame]:
    """A class for `register_game`, from a function that makes a two-player AEC env with numbered actions.

    A game is drawn after `most_plies`, as in `from_python`.
    """
    if not callable(make_env):
        raise InputError(f"from_pettingzoo takes a function that makes an env, not {make_env!r:.80}")
    return from_python(_Starter(make_env), most_plies=most_plies)


@dataclass(frozen=True)
class _Starter:
    make_env: Callable[[], Any]

    def __call__(self) -> "_Position":
        return _Position(self.make_env())


class _Position:
    """It has no `clone`, since a copy of many an env is only a new one with the same arguments."""

    def __init__(self, env: Any) -> None:
        if not isinstance(env, AECEnv):
            raise InputError(f"from_pettingzoo needs an AEC env, and got {env!r:.80}")
        self._agents = list(env.possible_agents)
        if len(self._agents) != 2:
            raise InputError(f"a game has two players, and this env has {len(self._agents)}")
        for space in map(env.action_space, self._agents):
            if not isinstance(space, spaces.Discrete) or space.start:
                raise InputError(f"the actions must be numbered from 0, and this env has {space}")
        env.reset(seed=next(_seeds))
        self._env = env
        self._returns = np.zeros(2)

    def num_distinct_actions(self) -> int:
        return max(int(self._env.action_space(agent).n) for agent in self._agents)

    def current_player(self) -> int:
        return self._agents.index(self._env.agent_selection)

    def legal_actions(self) -> Array:
        """PettingZoo's mask is in the observation or in the info. Without one, every action is legal."""
        agent = self._env.agent_selection
        for holder in (self._env.observe(agent), self._env.infos[agent]):
            if isinstance(holder, dict) and "action_mask" in holder:
                return np.flatnonzero(holder["action_mask"])
        return np.arange(self._env.action_space(agent).n)

    def apply_action(self, action: int) -> None:
        self._env.step(action)
        self._returns += [self._env.rewards[agent] for agent in self._agents]

    def is_terminal(self) -> bool:
        return any(self._env.terminations.values()) or any(self._env.truncations.values())

    def returns(self) -> Array:
        return self._returns

    def observation_tensor(self, player: int) -> Array:
        """PettingZoo has the planes last, and OpenSpiel has them first."""
        agent = self._agents[player]
        seen = self._env.observe(agent)
        space = self._env.observation_space(agent)
        if isinstance(seen, dict) and "observation" in seen:
            seen = seen["observation"]
            space = space["observation"]
        if not isinstance(space, spaces.Box):
            return np.asarray(spaces.flatten(space, seen))
        return np.moveaxis(seen, -1, 0) if np.ndim(seen) == 3 else seen
