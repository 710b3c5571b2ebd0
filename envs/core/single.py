"""The compiled rules for one position at a time, at the least cost for each call from Python."""

import math
from collections.abc import Callable
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from bonspiel.envs.core.board import BoardGame
from bonspiel.envs.core.contract import Game, mask_size
from bonspiel.envs.core.header import ENDING, MOVER, copy_state
from bonspiel.envs.kernels import Array, jit, kernel, new_streams
from bonspiel.envs.kernels.compiling import bound

_CACHED_MOVES = 4096
"""This many moves of a game are kept in notation and as actions, since files of records repeat them."""


class SingleGame:
    """Each kernel is compiled when it is first used. None checks its arguments."""

    def __init__(self, game: Game, batched: bool) -> None:
        self.game = game
        self.batched = batched
        self.start = game.start()
        self.action_space = game.action_space()
        self.mask_size = mask_size(self.action_space)
        observation_space = game.observation_space()
        self._shape = observation_space.shape
        self._dtype = observation_space.dtype
        self._an_action = 0 if self.mask_size else np.zeros(self.action_space.shape or ())
        self.parse_move = lru_cache(_CACHED_MOVES)(game.parse_move)
        self.format_move = lru_cache(_CACHED_MOVES)(game.format_move) if self.mask_size else game.format_move

    def __reduce__(self) -> tuple[Any, ...]:
        return single_game, (self.game, self.batched)

    @cached_property
    def play(self) -> Callable[[Array, Any, Array], float]:
        """A function of a state, an action and a stream, which makes the move and returns player 0's reward.

        For an illegal move it does nothing, and returns NaN.
        """
        game = self.game
        rules = game.python_rules(self.batched)
        if rules is None:
            return bound(_play, game, self.start, self._an_action, new_streams(1)[0])

        def play_in_python(state: Array, action: Any, chance: Array) -> float:
            if not _may_play(game, state, action):
                return math.nan
            before = game.payoff(state)
            rules(state, action, chance)
            return float(game.payoff(state) - before)

        return play_in_python

    def play_while_legal(self, state: Array, actions: list[int], chance: Array) -> tuple[int, list[int], Array]:
        """Play numbered actions up to the first illegal one, filling in forced passes.

        It returns how many of `actions` it took, the plies that it played, and the state after each.
        """
        passing = self.game.pass_action()
        if passing is None:
            passing = -1  # this is never legal
        most_plies = 2 * len(actions)
        played = np.empty(most_plies, np.int64)
        visited = np.empty((most_plies, len(state)), state.dtype)
        taken, plies = self._play_list(state, np.array(actions, np.int64), passing, chance, played, visited)
        return taken, played[:plies].tolist(), visited[:plies]

    def observe(self, state: Array, player: int) -> tuple[Array, Array]:
        observation = np.empty(self._shape, self._dtype)
        mask = np.empty(self.mask_size, np.int8)
        self._observe(state, player, observation, mask)
        return observation, mask

    def legal_actions(self, state: Array) -> list[int]:
        actions = np.empty(self.mask_size + 1, np.int64)
        count = self._legal_actions(state, actions)
        return actions[:count].tolist()

    @cached_property
    def _play_list(self) -> Callable[..., tuple[int, int]]:
        actions = np.empty(0, np.int64)
        return bound(_play_list, self.game, self.start, actions, 0, new_streams(1)[0], actions, self.start[None])

    @cached_property
    def _observe(self) -> Callable[..., None]:
        observation = np.empty(self._shape, self._dtype)
        return bound(_observe, self.game, self.start, 0, observation, np.empty(0, np.int8))

    @cached_property
    def _legal_actions(self) -> Callable[..., int]:
        return bound(_legal_actions, self.game, self.start, np.empty(0, np.int64))


@lru_cache(256)
def single_game(game: Game, batched: bool) -> SingleGame:
    return SingleGame(game, batched)


@jit
def may_play(game: Game, state: Array, action: Any) -> bool:
    return state[ENDING] == 0 and game.in_action_space(action) and game.is_legal(state, action)


@jit
def reward_of_move(game: Game, state: Array, action: Any, chance: Array) -> float:
    """Make a legal move, and return player 0's reward."""
    before = game.payoff(state)
    game.play(state, action, chance)
    return game.payoff(state) - before


@jit
def observe_with_mask(game: Game, state: Array, player: int, observation: Array, mask: Array) -> None:
    game.observe(state, player, observation)
    if state[ENDING] == 0 and state[MOVER] == player:
        game.legal_mask(state, mask)
    else:
        for action in range(len(mask)):
            mask[action] = 0


@kernel
def _may_play(game: Game, state: Array, action: Any) -> bool:
    return may_play(game, state, action)


@kernel
def _play(game: Game, state: Array, action: Any, chance: Array) -> float:
    return reward_of_move(game, state, action, chance) if may_play(game, state, action) else math.nan


@kernel
def _play_list(
    game: Game, state: Array, actions: Array, passing: int, chance: Array, played: Array, visited: Array
) -> tuple[int, int]:
    taken = plies = 0
    while taken < len(actions) and plies < len(played):
        is_listed = may_play(game, state, actions[taken])
        if not (is_listed or may_play(game, state, passing)):
            break
        played[plies] = actions[taken] if is_listed else passing
        game.play(state, played[plies], chance)
        copy_state(state, visited[plies])
        plies += 1
        if is_listed:
            taken += 1
    return taken, plies


@kernel
def _observe(game: Game, state: Array, player: int, observation: Array, mask: Array) -> None:
    observe_with_mask(game, state, player, observation, mask)


@kernel
def _legal_actions(game: BoardGame, state: Array, actions: Array) -> int:
    return 0 if state[ENDING] else game.legal_moves(state, actions)
