"""Many games of one kind, stepped together: the one way from Python to the compiled rules."""

import contextlib
import copy
import math
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from bonspiel.envs.core.checking import Option, Range, check_memory
from bonspiel.envs.core.contract import Game, check_chance_is_declared, checked_actions, mask_size
from bonspiel.envs.core.header import ENDING, MOVER, Ending, copy_state, finish, sign_of
from bonspiel.envs.core.single import may_play, observe_with_mask, reward_of_move, single_game
from bonspiel.envs.errors import InputError
from bonspiel.envs.kernels import NO_THREADS, Array, Purpose, Seed, jit, kernel, new_streams, reseed, seeds_for, u64

BATCH_SIZE = Option("the number of games", int, 1, Range(1, 2**23))
OPENING_PLIES = Option("opening_plies", int, 0, Range(0, 400))
ATTEMPTS = 100
"""How often a random start is drawn again because it ended the game."""
_MOVES_AT_ONCE = 512
"""The most moves of a list that are played in one compiled call, which needs room for a state after each."""


@dataclass(frozen=True)
class IllegalReply:
    """An answer that named no legal move."""

    ply: int
    """The number of moves before it."""
    player: int
    reply: str
    """As the player gave it."""
    reason: str


@dataclass
class Trail:
    """How one game got to where it is."""

    start: Array
    moves: list[Any] = field(default_factory=list)
    illegal_replies: tuple[IllegalReply, ...] = ()


class Batch:
    """Many games of one kind, which is what an agent is given. `states` has a row for each game.

    Methods take `rows`, an int64 array of the games meant. They do not check it, or the shapes of other arrays.
    """

    threads = NO_THREADS
    """They share the rows of each call. Every game has its own random streams, so the results stay the same."""

    def __init__(
        self, game: Game, size: int = 1, *, strict: bool = False, trails: bool = False, batched: bool = True
    ) -> None:
        size = BATCH_SIZE.parse(size)
        self.game = game
        self.strict = strict
        self.observation_space = game.observation_space()
        self.action_space = game.action_space()
        self.mask_size = mask_size(self.action_space)
        self.start = game.start()
        observation_bytes = math.prod(self.observation_space.shape) * self.observation_space.dtype.itemsize
        bytes_a_game = self.start.nbytes + 2 * (observation_bytes + self.mask_size)
        check_memory(f"a batch of {size:,} games", size * bytes_a_game)
        self.states = np.tile(self.start, (size, 1))
        self.rows = np.arange(size)
        self.chance = new_streams(size)
        """The game's own luck. It is kept apart from `choice`, so that a list of moves replays whoever chose them."""
        self.choice = new_streams(size)
        """The random streams for agents, seats and openings."""
        self.trails = [Trail(self.start) for _ in range(size)] if trails else []
        self._warned = False
        self.single = single_game(game, batched)
        self.has_python_rules = game.python_rules(batched) is not None

    @classmethod
    def holding(cls, game: Game, states: Array, seed: Seed = 0) -> "Batch":
        """A batch of copies of some states, for looking ahead."""
        games = cls(game, len(states))
        games.states[:] = states
        games.seed(seed)
        return games

    def copy(self) -> "Batch":
        """The same games, to be played on apart from these."""
        other = copy.copy(self)
        other.states = self.states.copy()
        other.chance = self.chance.copy()
        other.choice = self.choice.copy()
        other.trails = [Trail(trail.start, list(trail.moves)) for trail in self.trails]
        return other

    def __len__(self) -> int:
        return len(self.states)

    def seed(self, seed: Seed) -> None:
        seeds = seeds_for(seed, len(self))
        reseed(self.chance, seeds, Purpose.CHANCE)
        reseed(self.choice, seeds, Purpose.CHOICE)

    def movers(self, rows: Array) -> Array:
        return self.states[rows, MOVER].astype(np.int64)

    def masks(self, rows: Array) -> Array:
        """For each game, 1 for each action that its mover may take."""
        return self.observe(rows, self.movers(rows))[1]

    def unfinished(self) -> Array:
        """The rows of the games that go on."""
        return np.flatnonzero(self.states[:, ENDING] == 0)

    def over(self, rows: Array) -> Array:
        return self.states[rows, ENDING] != 0

    def restart(self, rows: Array, start: "Start | None" = None) -> None:
        """Begin new games. If no opening can be found this raises, and leaves the games as they were."""
        if start is None or not start.opening_plies:
            self._place(rows, start or Start(self.start))
            return
        states_before = self.states[rows]
        trails_before = list(self.trails)
        waiting = rows
        for _ in range(ATTEMPTS):
            self._place(waiting, start)
            for _ in range(start.opening_plies):
                playing = waiting[~self.over(waiting)]
                self.play(playing, self.random_actions(playing, quiet=True))
            waiting = waiting[self.over(waiting)]
            if not len(waiting):
                return
        self.states[rows] = states_before
        self.trails = trails_before
        raise InputError(f"found no opening of {start.opening_plies} plies that leaves the game unfinished")

    def _place(self, rows: Array, start: "Start") -> None:
        if start.state.ndim == 1:
            _place(self.game, self.states, rows, start.state)
        else:
            self.states[rows] = start.state[rows]
        if self.trails:
            for row in rows:
                trail = start.trail[row] if isinstance(start.trail, list) else start.trail
                self.trails[row] = Trail(trail.start, list(trail.moves)) if trail else Trail(self.states[row].copy())

    def play(self, rows: Array, actions: Array, by_caller: bool = True) -> Array:
        """Make one move in each unfinished game, and return player 0's rewards.

        An illegal move forfeits. If it is the caller's own, and not an agent's, it also warns once or raises.
        """
        if self.strict and by_caller:
            self._check_legal(rows, actions)
        rewards = np.empty(len(rows))
        if self.has_python_rules:
            forfeits = self._play_in_python(rows, actions, rewards)
        else:
            forfeits = sum(self.shared(_play, [self.states, self.chance], [rows, actions, rewards]))
        if self.trails:
            for row, action in zip(rows.tolist(), actions.tolist(), strict=True):
                if self.states.item(row, ENDING) != Ending.FORFEIT:
                    self.trails[row].moves.append(action)
        if forfeits and by_caller:
            self.warn_of_a_forfeit()
        return rewards

    def shared(self, entry_point: Callable[..., Any], whole: list[Any], by_row: list[Array]) -> list[Any]:
        """Call a kernel with the arguments `whole`, and then with each thread's part of the arrays `by_row`."""
        if self.threads.count == 1:
            return [entry_point(self.game, *whole, *by_row)]

        def run(part: slice) -> Any:
            return entry_point(self.game, *whole, *(array[part] for array in by_row))

        return self.threads.in_parts(run, len(by_row[0]), entry_point)

    def warn_of_a_forfeit(self) -> None:
        if not self._warned:
            self._warned = True
            warnings.warn(
                "An illegal move forfeited a game. Most likely the action mask was not used: pass action_masks "
                "to predict(), and evaluate with MaskableEvalCallback. strict=True raises instead.",
                stacklevel=4,
            )

    def _check_legal(self, rows: Array, actions: Array) -> None:
        legal = self.legal(rows, actions)
        if not legal.all():
            first = legal.argmin()
            position = self.game.format_position(self.states[rows[first]])
            raise InputError(f"action {actions[first]} is illegal in the position {position}")

    def _play_in_python(self, rows: Array, actions: Array, rewards: Array) -> int:
        for index, row in enumerate(rows):
            rewards[index] = self.single.play(self.states[row], actions[index], self.chance[row])
        illegal = np.isnan(rewards)
        if not illegal.any():
            return 0
        # The compiled rules make the forfeits, since those need no physics.
        penalties = rewards[illegal]
        forfeits = _play(self.game, self.states, self.chance, rows[illegal], actions[illegal], penalties)
        rewards[illegal] = penalties
        return forfeits

    def legal(self, rows: Array, actions: Array) -> Array:
        legal = np.empty(len(rows), bool)
        _legal(self.game, self.states, rows, actions, legal)
        return legal

    def observe(self, rows: Array, players: Array) -> tuple[Array, Array]:
        """New arrays of observations and masks. A mask is all zero unless its player is to move."""
        space = self.observation_space
        observations = np.empty((len(rows), *space.shape), space.dtype)
        masks = np.empty((len(rows), self.mask_size), np.int8)
        self.shared(_observe, [self.states], [rows, players, observations, masks])
        return observations, masks

    def new_actions(self, count: int) -> Array:
        shape = self.action_space.shape or ()
        dtype = np.int64 if self.mask_size else np.float64
        return np.zeros((count, *shape), dtype)

    def random_actions(self, rows: Array, quiet: bool = False) -> Array:
        """A uniformly random legal move for each game; if `quiet`, one that does not end it, where possible."""
        actions = self.new_actions(len(rows))
        if quiet:
            _quiet_random(self.game, self.states, self.choice, rows, actions, np.empty_like(self.start))
        else:
            self.shared(_random, [self.states, self.choice], [rows, actions])
        return actions

    def play_randomly(self, plies: Array) -> None:
        """Make `plies[row]` random moves in each game, avoiding those that end it where possible."""
        for ply in range(plies.max()):
            rows = self.rows[(plies > ply) & ~self.over(self.rows)]
            self.play(rows, self.random_actions(rows, quiet=True))

    def play_listed(self, row: int, moves: object, visited: list[Array] | None = None, first_number: int = 1) -> None:
        """Play moves given as text or as a list, filling in forced passes. A wrong one raises, by name.

        `visited` gets the state after each.
        """
        if isinstance(moves, str):
            moves = self.game.split_moves(moves)
        if not isinstance(moves, list | tuple | np.ndarray):
            raise InputError(f"moves are a string or a list, not {moves!r:.80}")
        taken = self._play_named_moves(row, moves[:_MOVES_AT_ONCE], visited)
        for number, move in enumerate(moves[taken:], first_number + taken):
            try:
                self._play_listed_move(row, move, visited)
            except InputError as error:
                raise InputError(f"cannot play move {number}, {move!r:.40}: {error}") from None

    def _play_listed_move(self, row: int, move: object, visited: list[Array] | None) -> None:
        is_text = isinstance(move, str)
        action = self.game.parse_move(move) if is_text else checked_actions(self.action_space, move, ())
        if self._play_if_legal(row, action, visited):
            return
        has_passed = self._play_if_legal(row, self.game.pass_action(), visited)
        if has_passed and self._play_if_legal(row, action, visited):
            return
        raise InputError("the game is already over" if self.states[row, ENDING] else "it is illegal there")

    def _play_if_legal(self, row: int, action: Any, visited: list[Array] | None) -> bool:
        if action is None:
            return False
        state = self.states[row]
        action = int(action) if self.mask_size else np.array(action, np.float64)
        if math.isnan(self.single.play(state, action, self.chance[row])):
            return False
        if self.trails:
            self.trails[row].moves.append(action if self.mask_size else action.tolist())
        if visited is not None:
            visited.append(state.copy())
        return True

    def _play_named_moves(self, row: int, moves: Sequence[Any] | Array, visited: list[Array] | None) -> int:
        """Play moves that are all text in one compiled call. Return how many it took, which is up to any wrong one."""
        actions = []
        if self.mask_size and not self.has_python_rules and set(map(type, moves)) == {str}:
            with contextlib.suppress(InputError):
                actions = list(map(self.single.parse_move, moves))
        if not actions:
            return 0
        taken, played, states = self.single.play_while_legal(self.states[row], actions, self.chance[row])
        if self.trails:
            self.trails[row].moves += played
        if visited is not None:
            visited.extend(states)
        return taken


@dataclass(frozen=True)
class Start:
    """Where games begin: a position, and a number of random plies to play from it."""

    state: Array
    """One for all the games, or a row for each game of the batch."""
    opening_plies: int = 0
    trail: Trail | list[Trail] | None = None


def children_of(game: Game, states: Array, masks: Array) -> tuple[Batch, Array, Array]:
    """A game for each marked move of each state, after that move; and for each, its state's row and the move."""
    parents, actions = (np.ascontiguousarray(part) for part in np.nonzero(masks))
    children = Batch.holding(game, states[parents], seed=None)
    unused_luck = children.chance.copy()
    children.play(children.rows, actions)
    check_chance_is_declared(game, has_drawn=bool((children.chance != unused_luck).any()))
    return children, parents, actions


def replayed(game: Game, position: object = None, moves: object = None, seed: int | None = 0) -> Batch:
    """A batch of one game, played from `position`, or from the usual start, through `moves`."""
    games = Batch(game, trails=True)
    games.seed(seed)
    if position is not None:
        games.restart(games.rows, Start(game.parse_position(position)))
    if moves is not None:
        games.play_listed(0, moves)
    return games


@kernel
def _place(game: Game, states: Array, rows: Array, state: Array) -> None:
    for row in rows:
        copy_state(state, states[row])


@kernel
def _legal(game: Game, states: Array, rows: Array, actions: Array, legal: Array) -> None:
    for index in range(len(rows)):
        legal[index] = may_play(game, states[rows[index]], actions[index])


@kernel
def _play(game: Game, states: Array, chance: Array, rows: Array, actions: Array, rewards: Array) -> int:
    forfeits = 0
    for index in range(len(rows)):
        rewards[index], has_forfeited = play_or_forfeit(game, states[rows[index]], actions[index], chance[rows[index]])
        forfeits += has_forfeited
    return forfeits


@jit
def play_or_forfeit(game: Game, state: Array, action: Any, chance: Array) -> tuple[float, bool]:
    """Player 0's reward, and whether the move forfeited the game."""
    if may_play(game, state, action):
        return float(reward_of_move(game, state, action, chance)), False
    if state[ENDING]:
        return 0.0, False
    result = -sign_of(int(state[MOVER]))
    finish(state, result, Ending.FORFEIT)
    return float(result), True


@kernel
def _observe(game: Game, states: Array, rows: Array, players: Array, observations: Array, masks: Array) -> None:
    for index in range(len(rows)):
        observe_with_mask(game, states[rows[index]], players[index], observations[index], masks[index])


@kernel
def _random(game: Game, states: Array, streams: Array, rows: Array, actions: Array) -> None:
    for index in range(len(rows)):
        state = states[u64(rows[index])]
        if not state[ENDING]:
            game.random_move(state, streams[u64(rows[index])], actions, index)


@kernel
def _quiet_random(game: Game, states: Array, streams: Array, rows: Array, actions: Array, scratch: Array) -> None:
    for index in range(len(rows)):
        state = states[rows[index]]
        stream = streams[rows[index]]
        if state[ENDING]:
            continue
        for _ in range(ATTEMPTS):
            game.random_move(state, stream, actions, index)
            copy_state(state, scratch)
            game.play(scratch, actions[index], stream)
            if not scratch[ENDING]:
                break
