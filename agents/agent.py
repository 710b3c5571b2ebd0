"""What every agent is, and the two simplest ones."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from gymnasium import spaces

from bonspiel.agents.limits import NO_LIMITS, Limits
from bonspiel.envs.core import Array, Batch, BoardGame, Game, Range, checked_actions, located
from bonspiel.envs.core.checking import ShownDefault
from bonspiel.envs.kernels.streams import draw_uniform

Policy = Callable[[Array, Array | None], Any]
_REHEARSED_MOVES = 3
"""Enough for a search to reuse its tree once."""
MOST_SIMS = 100_000
Sims = Annotated[int, Range(0, MOST_SIMS)]
"""Simulations for each move, where 0 is no search."""
OptionalSims = Annotated[Sims, ShownDefault("usual")] | None
"""The same, where None leaves them to the agent's own style."""


@dataclass(frozen=True)
class Analysis:
    """What an agent thinks of a position."""

    best: Any
    value: float | None = None
    """For the mover, on the agent's own scale."""
    plies: int | None = None
    """To the end of the game, where a win or a loss is proved."""
    policy: Array | None = None
    """A board game: how much the agent favours each action. The sum is 1."""
    move_values: Array | None = None
    """A board game: the mover's value after each action, or NaN where the agent did not look."""
    scores: Array | None = None
    """A game played in scored ends: the probability of each score for the mover in this one, lowest first."""
    runners_up: tuple[Any, ...] = ()
    """A game with continuous actions: other actions that it took seriously, the likelier first."""
    is_margin: bool = False
    """Whether the values are the margins by which the game will end, such as discs."""
    is_exact: bool = False
    """Whether all its values are the results of perfect play."""

    def __post_init__(self) -> None:
        # Adding zero turns -0.0 into 0.0.
        if self.value is not None:
            object.__setattr__(self, "value", self.value + 0)
        if self.move_values is not None:
            object.__setattr__(self, "move_values", np.add(self.move_values, 0))


class Guide:
    """What judges positions for an agent: a network, a table, or rollouts."""

    def exportable(self) -> Any:
        """The torch network that `export` can write for it, or None."""
        return None


class Agent:
    """Picks moves in one game. Keyword-only arguments of `__init__` are the options of its spec."""

    name = "agent"
    game_class: ClassVar[type] = BoardGame
    """The games that it plays, unless it overrides `plays`."""
    deterministic = False
    """Whether a position always gets the same move."""
    needs_trail = False
    """Whether it must be told the moves that led to a position."""
    reads_trail = False
    """Whether it uses them where they are known."""
    threadsafe = True
    """Whether several threads may call it at once."""
    least_batch = 1
    """The games that it needs at a time to run near its full speed."""
    plays_one_game = False
    """Whether it keeps what it knows of a game between moves, so that a match should give it one at a time."""
    calls_at_once = 0
    """For a player that we wait for, such as a language model: how many of its moves may be under way at once."""
    is_slow = False
    """Whether a move takes many passes of a network, so that an exam can ask it about fewer positions."""
    is_exact = False
    """Whether its analyses give the true result of the game."""
    takes_depth = False
    """Whether a protocol that gives a depth in place of a clock is to limit it by that."""
    search_limits = NO_LIMITS
    """What its search may spend on a move."""
    code_options: ClassVar[tuple[str, ...]] = ()
    """The options of its spec that make it run code. A file of settings may not give them."""

    def __init__(self, game: Game) -> None:
        self.game = game

    @classmethod
    def plays(cls, game: Game) -> bool:
        """Whether it can play a game with these options."""
        return isinstance(game, cls.game_class)

    def may_read_trail(self) -> bool:
        """Whether its games must keep their trails. A user's class gets them everywhere, without having to ask."""
        is_ours = type(self).__module__.startswith("bonspiel.")
        return self.needs_trail or self.reads_trail or not is_ours

    def act(self, games: Batch, rows: Array) -> Array:
        """An action for each of some unfinished games. Any randomness comes from `games.choice`."""
        raise NotImplementedError

    def analyse(self, games: Batch, row: int) -> Analysis:
        """Its view of one game. By default that is only its move."""
        return Analysis(self.act(games, np.array([row]))[0].tolist())

    def analyse_move(self, games: Batch, row: int, action: Any) -> Analysis:
        """An analysis that looks as hard at one given move as at the best, where its search can. It may skip others."""
        return self.analyse(games, row)

    def outlook(self, analysis: Analysis) -> float | None:
        """The value of one of its analyses as an expected result, from -1 to 1."""
        return None if analysis.value is None else float(np.clip(analysis.value, -1, 1))

    def resignation(self) -> float:
        """An action outside the action space, which forfeits the game."""
        return -1 if isinstance(self.game, BoardGame) else np.nan

    def guide(self) -> Guide | None:
        """The network, or whatever else judges positions for it."""
        return None

    def limit_time(self, seconds: float) -> None:
        """Ask for each move within this time. An agent that makes no search ignores it."""

    def with_limits(self, limits: Limits) -> "Agent":
        """The same agent, searching to these limits in place of its own.

        A built-in search returns a copy. By default an agent is told the time through `limit_time`.
        """
        self.limit_time(limits.usual_ms / 1000)
        return self

    def within(self, limits: Limits) -> "Agent":
        """The same agent, held to these limits as well as to its own."""
        return self.with_limits(self.search_limits.within(limits))

    def new_session(self) -> "Agent":
        """The same agent, for one thread to play move after move with. On a clock, it then reuses its searches."""
        return self

    def prepare(self) -> None:
        """Compile and load what its moves need, before any clock runs."""

    def rehearse(self) -> None:
        """For `prepare`: make the first moves of a game of no account."""
        games = Batch(self.game, trails=True)
        games.seed(0)
        for _ in range(_REHEARSED_MOVES):
            rows = games.unfinished()
            if len(rows):
                games.play(rows, self.act(games, rows), by_caller=False)

    def close(self) -> None:
        """Stop any process that the agent started."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class RandomAgent(Agent):
    game_class = Game

    def prepare(self) -> None:
        self.rehearse()

    def act(self, games: Batch, rows: Array) -> Array:
        return games.random_actions(rows)


class FunctionAgent(Agent):
    """A user's `f(observation, action_mask) -> action`. The mask is None where actions are continuous."""

    threadsafe = False

    def __init__(self, game: Game, function: Policy) -> None:
        super().__init__(game)
        self.function = function
        self.name = function_name(function)

    def act(self, games: Batch, rows: Array) -> Array:
        actions = games.new_actions(len(rows))
        observations, masks = games.observe(rows, games.movers(rows))
        for index, observation in enumerate(observations):
            action = self.function(observation, masks[index] if games.mask_size else None)
            actions[index] = self.checked(games.action_space, action, ())
        return actions

    def checked(self, space: spaces.Space[Any], actions: object, shape: tuple[int, ...]) -> Array:
        with located(f"the agent {self.name} went wrong"):
            return checked_actions(space, actions, shape)


@dataclass(frozen=True)
class AgentFactory:
    """An agent that is yet to be told its game. It goes wherever a spec does."""

    name: str
    build: Callable[[Game], Agent] = field(repr=False)


def function_name(function: Policy) -> str:
    return getattr(function, "__name__", type(function).__name__)


def sample_actions(weights: Array, streams: Array, rows: Array) -> Array:
    """One column for each row of `weights`, with a chance in proportion to its weight."""
    totals = np.cumsum(weights, axis=1, dtype=np.float64)
    drawn = draw_uniform(streams, rows) * totals[:, -1]
    return (totals < drawn[:, None]).sum(axis=1)
