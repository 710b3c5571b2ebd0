"""A batch in which the caller moves for both players, for self-play."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from bonspiel.envs.core import ENDING, MOVER, Batch, GameSpec, checked_actions, make_game, parse_start, sign_of
from bonspiel.envs.kernels import Array, Seed


class Step(NamedTuple):
    """A row for each game. A game that ends is replaced at once, so the first three describe the new one."""

    observation: Array
    """From the side of the player to move."""
    action_mask: Array
    mover: Array
    reward: Array
    """For the player who just moved. The other player's is its negative."""
    terminated: Array
    ending: Array


class TwoSidedBatch:
    """Options that are not named here go to the game."""

    def __init__(
        self, game: GameSpec, num_envs: int, *, strict: bool = False, opening_plies: int = 0, **options: Any
    ) -> None:
        self.game = make_game(game, **options)
        self._games = Batch(self.game, num_envs, strict=strict)
        self._start = parse_start(self.game, None, opening_plies)
        self.num_envs = len(self._games)
        self.single_observation_space = self._games.observation_space
        self.single_action_space = self._games.action_space

    def reset(self, seed: Seed = None, options: Mapping[str, Any] | None = None) -> Step:
        start = parse_start(self.game, options, self._start.opening_plies)
        self._games.seed(seed)
        self._games.restart(self._games.rows, start)
        return self._report(np.zeros(self.num_envs), np.zeros(self.num_envs, np.int64))

    def step(self, actions: Any) -> Step:
        games = self._games
        signs = sign_of(games.states[:, MOVER])
        rewards = games.play(games.rows, checked_actions(games.action_space, actions, (self.num_envs,)))
        return self._report(rewards * signs + 0.0, games.states[:, ENDING].astype(np.int64))

    def random_actions(self) -> Array:
        """A uniformly random legal move for each game, from the batch's own seeded streams."""
        return self._games.random_actions(self._games.rows)

    def positions(self) -> list[Any]:
        return [self.game.format_position(state) for state in self._games.states]

    def _report(self, rewards: Array, endings: Array) -> Step:
        games, ended = self._games, endings != 0
        games.restart(np.flatnonzero(ended), self._start)
        movers = games.states[:, MOVER].astype(np.int64)
        return Step(*games.observe(games.rows, movers), movers, rewards, ended, endings)
