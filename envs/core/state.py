"""One position as an object, with OpenSpiel's method names, for a search of your own."""

import json
import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bonspiel.envs.core.batch import Batch, Trail, replayed
from bonspiel.envs.core.contract import Game, checked_actions
from bonspiel.envs.core.header import ENDING, MOVER
from bonspiel.envs.core.single import SingleGame, single_game
from bonspiel.envs.core.specs import GameSpec, game_spec, make_game
from bonspiel.envs.errors import InputError
from bonspiel.envs.kernels import Array, Purpose, new_streams, reseed, seeds_for
from bonspiel.envs.render.notebook import png_of

TERMINAL = -4
"""OpenSpiel's player at the end of a game."""
_OTHER_LUCK = np.uint64(0xA0761D6478BD642F)
"""A snapshot's stream is its env's with these bits flipped, so that it cannot foretell the env's luck."""


class State:
    """A position and the moves that led to it. Get one from `initial_state`, or from an env's `snapshot()`."""

    # No array is ever written to once it is here, so a clone shares them all. The moves are a linked list.
    __slots__ = ("_array", "_chance", "_moves", "_origin", "_reward", "_rules")

    def __init__(self, rules: SingleGame, array: Array, chance: Array, trail: Trail, reward: float = 0.0) -> None:
        self._rules = rules
        self._array = array
        self._chance = chance
        self._origin = trail.start
        self._reward = reward
        self._moves: tuple[Any, ...] = ()
        for action in trail.moves:
            self._moves = self._moves, action

    @classmethod
    def of(cls, games: Batch, row: int) -> "State":
        """A copy of one game of a batch. Its luck follows from that game's, but does not foretell it."""
        array = games.states[row].copy()
        trail = games.trails[row] if games.trails else Trail(array)
        return cls(single_game(games.game, True), array, games.chance[row] ^ _OTHER_LUCK, trail)

    def __reduce__(self) -> tuple[object, ...]:
        return State, (self._rules, self._array, self._chance, self.trail(), self._reward)

    def clone(self) -> "State":
        """A copy, which has the same luck."""
        twin = object.__new__(State)
        twin._rules = self._rules
        twin._array = self._array
        twin._chance = self._chance
        twin._origin = self._origin
        twin._moves = self._moves
        twin._reward = self._reward
        return twin

    __copy__ = clone

    def __deepcopy__(self, _: object) -> "State":
        return self.clone()

    def child(self, action: ArrayLike) -> "State":
        """The state after a move."""
        twin = self.clone()
        twin.apply_action(action)
        return twin

    def apply_action(self, action: ArrayLike) -> None:
        """Make a move. An illegal one raises InputError, and changes nothing."""
        rules = self._rules
        if type(action) is not int or not 0 <= action < rules.mask_size:
            checked = checked_actions(rules.action_space, action, ())
            action = int(checked) if rules.mask_size else checked
        array = self._array.copy()
        chance = self._chance.copy()
        reward = rules.play(array, action, chance)
        if math.isnan(reward):
            problem = "the game is already over" if self.is_terminal() else f"it is illegal in the position {self}"
            raise InputError(f"cannot play action {action}: {problem}")
        self._array = array
        self._chance = chance
        self._reward = reward
        self._moves = self._moves, action

    def reseed(self, seed: int | None = None) -> "State":
        """Give this state other luck from here on, and return it."""
        self._chance = new_luck(seed)
        return self

    def current_player(self) -> int:
        """0 or 1, and -4 once the game is over."""
        return TERMINAL if self._array[ENDING] else int(self._array[MOVER])

    def is_terminal(self) -> bool:
        return bool(self._array[ENDING])

    def is_chance_node(self) -> bool:
        """Always false: any luck is drawn inside `apply_action`."""
        return False

    def legal_actions(self, player: int | None = None) -> list[int]:
        """In rising order. A player who is not to move has none."""
        if not self._rules.mask_size:
            raise InputError(f"{game_spec(self.game)} has continuous actions: any of {self._rules.action_space}")
        if player is not None and player != self._array[MOVER]:
            return []
        return self._rules.legal_actions(self._array)

    def action_mask(self) -> Array | None:
        """The mover's mask, as the AEC env gives it. It is None where actions are continuous."""
        if not self._rules.mask_size:
            return None
        _, mask = self._rules.observe(self._array, int(self._array[MOVER]))
        return mask

    def legal_actions_mask(self) -> list[int]:
        legal = set(self.legal_actions())
        return [int(action in legal) for action in range(self._rules.mask_size)]

    def observation(self, player: int | None = None) -> Array:
        """What the AEC env shows a player, by default the mover."""
        return self._rules.observe(self._array, self._player(player))[0]

    def observation_tensor(self, player: int | None = None) -> list[float]:
        """The observation as a flat list."""
        return self.observation(player).ravel().astype(float).tolist()

    def returns(self) -> list[float]:
        """Each player's rewards so far, added up."""
        payoff = float(self.game.payoff(self._array))
        return [payoff, 0.0 - payoff]

    def player_return(self, player: int) -> float:
        return self.returns()[self._player(player)]

    def rewards(self) -> list[float]:
        """Each player's reward for the last move that was applied to this state."""
        return [self._reward, 0.0 - self._reward]

    def history(self) -> list[Any]:
        """The actions so far, as far back as they are known."""
        actions = []
        link = self._moves
        while link:
            link, action = link
            actions.append(action if type(action) is int else np.asarray(action).tolist())
        return actions[::-1]

    def move_number(self) -> int:
        return len(self.history())

    def action_to_string(self, *player_and_action: ArrayLike) -> str:
        """An action in the game's notation. As in OpenSpiel, a player may be given first."""
        action = checked_actions(self._rules.action_space, player_and_action[-1], ())
        return str(self.game.format_move(action))

    def string_to_action(self, *player_and_text: int | str) -> Any:
        return self.game.parse_move(player_and_text[-1])

    def num_players(self) -> int:
        return 2

    def num_distinct_actions(self) -> int:
        return self._rules.mask_size

    @property
    def game(self) -> Game:
        return self._rules.game

    @property
    def game_state(self) -> Array:
        """A copy of the array that the rules work on."""
        return self._array.copy()

    def trail(self) -> Trail:
        return Trail(self._origin, self.history())

    def _player(self, player: int | None) -> int:
        if player not in (None, 0, 1):
            raise InputError(f"a player is 0 or 1, not {player!r:.40}")
        return int(self._array[MOVER] if player is None else player)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, State):
            return False
        return self.game == other.game and self._array.tobytes() == other._array.tobytes()

    def __str__(self) -> str:
        position = self.game.format_position(self._array)
        return position if isinstance(position, str) else json.dumps(position)

    def __repr__(self) -> str:
        return f"<State of {game_spec(self.game)}: {self}>"

    def _repr_png_(self) -> bytes:
        return png_of(self.game, self._array)


def initial_state(
    game: GameSpec, *, position: object = None, moves: object = None, seed: int | None = None, **options: Any
) -> State:
    """The state at the usual start or at `position`, after any `moves`. Other keywords go to the game.

    `seed` fixes its luck, in a game that has any.
    """
    rules = single_game(make_game(game, **options), True)
    if position is None and moves is None:
        return State(rules, rules.start, new_luck(seed), Trail(rules.start))
    games = replayed(rules.game, position, moves, seed)
    rules.game.check_start(games.trails[0].start)
    return State(rules, games.states[0], games.chance[0], games.trails[0])


def new_luck(seed: int | None) -> Array:
    streams = new_streams(1)
    reseed(streams, seeds_for(seed, 1), Purpose.CHANCE)
    return streams[0]


def arrays_of(game: Game, states: object) -> Array:
    """The arrays of a list of unfinished states, which must all be of `game`."""
    if not isinstance(states, list | tuple):
        raise InputError(f"expected a list of states, not {states!r:.80}")
    for number, state in enumerate(states):
        if not isinstance(state, State):
            raise InputError(f"expected a State, from initial_state() or snapshot(), not {state!r:.80}")
        if state.game != game:
            raise InputError(f"state {number} is of {game_spec(state.game)}, not {game_spec(game)}")
        if state.is_terminal():
            raise InputError(f"state {number} is of a game that is already over")
    start = single_game(game, True).start
    return np.array([state._array for state in states], start.dtype).reshape(len(states), len(start))
