"""The one adapter for Python games. Its state is a list of moves, so it can be copied and stored as any other."""

import functools
import itertools
import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np
from gymnasium import spaces

from bonspiel.envs.core import (
    EMPTY,
    HEADER,
    LAST_MOVE,
    MOVER,
    Array,
    BoardGame,
    Ending,
    InputError,
    NoOptions,
    Option,
    Range,
    finish,
    game_spec,
    located,
    make_game,
    new_state,
)
from bonspiel.envs.core.hidden import shows_everything
from bonspiel.envs.foreign.outline import MOST_ACTIONS, MOST_PLIES, Outline, outline_of
from bonspiel.envs.foreign.replaying import CHANCE, FINISHED, Facts, Line, Replayer
from bonspiel.envs.kernels import random_below, random_uniform
from bonspiel.envs.registry import GAMES

if TYPE_CHECKING:
    from PIL.Image import Image

PLIES = HEADER
MOVES = HEADER + 1
_START = "start"
"""The name of the one move of a game that begins with luck, such as a roll for the first turn."""
_MOST_ENTRIES = 2**20
_ACTIONS = Option("actions", int, 0, Range(0, MOST_ACTIONS))
_PLIES = Option("most_plies", int, 0, Range(0, MOST_PLIES))


class _Source(NamedTuple):
    outline: Outline
    replayer: Replayer
    start_action: int | None
    """It follows the game's own actions."""


class ForeignGame(BoardGame):
    """A subclass says how to make the first position, and what the game is like."""

    compiled = False
    has_ownership = False
    match_opening_plies = 2
    side_names = ("Player 0", "Player 1")

    def new_position(self) -> Any:
        raise NotImplementedError

    def outline(self) -> Outline:
        raise NotImplementedError

    @property
    def has_chance(self) -> bool:  # type: ignore[override]
        return _source_of(self).outline.has_chance

    def check_options(self) -> None:
        _source_of(self)

    # The rules.

    def board_shape(self) -> tuple[int, int]:
        rows, columns, _ = _planes_shape(_source_of(self).outline.shape)
        return rows, columns

    def action_count(self) -> int:
        source = _source_of(self)
        return source.outline.actions + (source.start_action is not None)

    def legal_actions(self, state: Array) -> tuple[int, ...]:
        source = _source_of(self)
        facts = source.replayer.facts(_line_of(state))
        if source.start_action is not None and facts.player == CHANCE:
            return (source.start_action,)
        if facts.actions and not 0 <= facts.actions[0] <= facts.actions[-1] < source.outline.actions:
            raise InputError(
                f"{game_spec(self)} has the legal actions {list(facts.actions)!r:.80}, which are not all from 0 to "
                f"{source.outline.actions - 1}; give their number as actions= or num_distinct_actions()"
            )
        return facts.actions

    def is_legal(self, state: Array, action: int) -> bool:
        return action in self.legal_actions(state)

    def legal_mask(self, state: Array, mask: Array) -> None:
        mask[:] = 0
        mask[list(self.legal_actions(state))] = 1

    def legal_moves(self, state: Array, moves: Array) -> int:
        actions = self.legal_actions(state)
        moves[: len(actions)] = actions
        return len(actions)

    def random_move(self, state: Array, stream: Array, actions: Array, index: int) -> None:
        legal = self.legal_actions(state)
        actions[index] = legal[random_below(stream, len(legal))]

    def play(self, state: Array, action: int, chance: Array) -> None:
        """A move takes in whatever chance decides after it."""
        source = _source_of(self)
        line = _line_of(state) if action == source.start_action else (*_line_of(state), action)
        facts = source.replayer.facts(line)
        while facts.player == CHANCE and len(line) < source.outline.most_plies:
            line = (*line, _drawn_outcome(facts, chance))
            facts = source.replayer.facts(line)

        state[PLIES] = len(line)
        state[MOVES : MOVES + len(line)] = line
        state[LAST_MOVE] = action
        state[MOVER] = facts.player if facts.player >= 0 else 1 - state[MOVER]
        if facts.player == FINISHED:
            finish(state, facts.result, Ending.NO_MOVES)
        elif len(line) == source.outline.most_plies:
            finish(state, 0, Ending.PLY_LIMIT)

    def observe(self, state: Array, player: int, observation: Array) -> None:
        source = _source_of(self)
        line = _line_of(state)
        if source.replayer.facts(line).player == CHANCE:  # at which a game need not have an observation
            observation[:] = 0
            return
        tensor = source.replayer.observation(line, player).reshape(source.outline.shape)
        observation[:] = tensor.transpose(1, 2, 0) if tensor.ndim == 3 else tensor.reshape(observation.shape)

    def start(self) -> Array:
        source = _source_of(self)
        state = new_state(1 + source.outline.most_plies, np.int16)
        state[MOVER] = max(source.replayer.facts(()).player, 0)
        return state

    def observation_space(self) -> spaces.Box:
        return spaces.Box(-np.inf, np.inf, _planes_shape(_source_of(self).outline.shape), np.float32)

    def longest_game(self) -> int:
        return _source_of(self).outline.most_plies

    def is_worth_solving(self) -> bool:
        """Its observation need not be a board, and no two orders of moves are known to be one position."""
        return _source_of(self).outline.most_plies <= 12

    # Text and pictures.

    def cells(self, state: Array) -> str:
        return EMPTY * math.prod(self.board_shape())

    def cell_of(self, action: int) -> None:
        return None

    def format_move(self, action: int) -> str:
        return _START if action == _source_of(self).start_action else str(int(action))

    def parse_move(self, move: str) -> int:
        source = _source_of(self)
        if source.start_action is not None and move.lower() == _START:
            return source.start_action
        return Option("a move", int, 0, Range(0, source.outline.actions - 1)).parse(move)

    def format_position(self, state: Array) -> str:
        return " ".join(["after", *map(str, _line_of(state))])

    def parse_position(self, position: object) -> Array:
        """A position is the word "after", and then the moves and the outcomes of chance."""
        source = _source_of(self)
        words = position.lower().replace(",", " ").split() if isinstance(position, str) else []
        if words[:1] != ["after"] or len(words) > 1 + source.outline.most_plies:
            raise InputError(f'a position is "after" and the numbers of its moves, not {position!r:.80}')
        line: Line = ()
        for word in words[1:]:
            if word not in map(str, source.replayer.facts(line).actions):
                raise InputError(f"move {len(line) + 1} of the position, {word!r:.40}, is illegal")
            line = (*line, int(word))
        state = self.start()
        if line:
            if source.replayer.facts(line).player == CHANCE:
                raise InputError("the position lacks the outcome of chance after its last move")
            state[PLIES] = len(line) - 1
            state[MOVES : MOVES + len(line)] = line
            self.play(state, line[-1], np.zeros(1, np.uint64))
        return state

    def describe(self, state: Array) -> str:
        text = _source_of(self).replayer.text(_line_of(state)).rstrip()
        return f"{text or self.format_position(state)}\n{self.status(state)}"

    def describe_rules(self) -> str:
        return f"The game is {game_spec(self)}. A move is written as its number."

    def describe_move(self, state: Array, action: int) -> str:
        source = _source_of(self)
        return _START if action == source.start_action else source.replayer.move_text(_line_of(state), action)

    def draw(self, state: Array) -> "Image":
        from bonspiel.envs.render.canvas import picture_of_text

        return picture_of_text(self.describe(state))


@functools.cache
def _source_of(game: ForeignGame) -> _Source:
    outline = game.outline()
    if outline.actions > MOST_ACTIONS or math.prod(outline.shape) > _MOST_ENTRIES:
        raise InputError(f"a game may have {MOST_ACTIONS:,} actions, and {_MOST_ENTRIES:,} numbers in an observation")
    replayer = Replayer(game.new_position)
    return _Source(outline, replayer, outline.actions if replayer.facts(()).player == CHANCE else None)


def _line_of(state: Array) -> Line:
    return tuple(state[MOVES : MOVES + state[PLIES]].tolist())


def _planes_shape(shape: tuple[int, ...]) -> tuple[int, int, int]:
    if len(shape) == 3:
        return shape[1], shape[2], shape[0]
    if len(shape) == 2:
        return shape[0], shape[1], 1
    return 1, 1, math.prod(shape)


def _drawn_outcome(facts: Facts, chance: Array) -> int:
    drawn = random_uniform(chance) * sum(facts.chances)
    passed = sum(total < drawn for total in itertools.accumulate(facts.chances))
    return facts.actions[min(passed, len(facts.actions) - 1)]


class PythonGame(ForeignGame, NoOptions):
    """The base of the classes that `from_python` makes."""

    new_state: ClassVar[Callable[[], Any]]
    given_actions: ClassVar[int]
    given_most_plies: ClassVar[int]

    def new_position(self) -> Any:
        return type(self).new_state()

    def outline(self) -> Outline:
        with located(f"cannot use {game_spec(self)}"):
            return outline_of(self.new_position, self.given_actions, self.given_most_plies)

    def check_options(self) -> None:
        _refuse_hidden_information(self)

    def __reduce__(self) -> tuple[Any, ...]:
        """Its class has no name in any module, so a copy finds it by its registered name or makes it again."""
        if GAMES.name_of(type(self)):
            return make_game, (game_spec(self),)
        return _python_game, (type(self).new_state, self.given_actions, self.given_most_plies)


@functools.cache
def _refuse_hidden_information(game: PythonGame) -> None:
    if not shows_everything(game):
        raise InputError(f"{game_spec(game)} has hidden information, and Bonspiel needs both players to see everything")


def from_python(new_state: Callable[[], Any], *, actions: int = 0, most_plies: int = 0) -> type[PythonGame]:
    """A class for `register_game`, from a function or a class that makes a first position.

    A position has the methods of OpenSpiel's `State`. `actions` is their number, if it has no `num_distinct_actions`.
    A game is drawn after `most_plies`: by default four times the longest of some random games, and at least 200.
    """
    if not callable(new_state):
        raise InputError(f"from_python takes a function or a class that makes a first position, not {new_state!r:.80}")
    return _python_class(new_state, _ACTIONS.parse(actions), _PLIES.parse(most_plies))


@functools.cache
def _python_class(new_state: Callable[[], Any], actions: int, most_plies: int) -> type[PythonGame]:
    members = dict(new_state=staticmethod(new_state), given_actions=actions, given_most_plies=most_plies)
    return type(PythonGame.__name__, (PythonGame,), members)


def _python_game(new_state: Callable[[], Any], actions: int, most_plies: int) -> PythonGame:
    return _python_class(new_state, actions, most_plies)()
