"""A batch of games seen from one seat, with the opponent inside: the core of the Gymnasium and SB3 envs."""

import copy
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from bonspiel.agents.registry import AgentSpec, make_agent
from bonspiel.envs.compiling import Array
from bonspiel.envs.contract import ENDING, checked_actions, sign_of
from bonspiel.envs.errors import InputError, unknown
from bonspiel.envs.games import ATTEMPTS, Games, Start, Trail, parse_start
from bonspiel.envs.registry import GameSpec, make_game
from bonspiel.envs.streams import Seed, draw_below, seeds_for
from bonspiel.wrappers.views import Layout, Sight, View

ViewFactory = Callable[[Layout, int], View]
_SEATS = {"0": 0, "1": 1, "player_0": 0, "player_1": 1, "first": 0, "second": 1, "random": None}


class Glimpse(NamedTuple):
    """What the learner is told of some games."""

    sight: Sight
    endings: Array

    def info(self) -> dict[str, Array]:
        info = {"seat": self.sight.players.copy(), "ending": self.endings.copy()}
        return info | {"action_mask": self.sight.masks.copy()} if self.sight.masks.shape[1] else info

    def infos(self) -> list[dict[str, Any]]:
        columns = {key: values.tolist() if values.ndim == 1 else values for key, values in self.info().items()}
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]

    def take(self, rows: Array) -> "Glimpse":
        return Glimpse(Sight(*(part[rows] for part in self.sight)), self.endings[rows])

    def put(self, rows: Array, other: "Glimpse") -> None:
        for whole, part in zip((*self.sight, self.endings), (*other.sight, other.endings), strict=True):
            whole[rows] = part


class OnePlayerGames:
    """Options that are not named here go to the game."""

    def __init__(
        self,
        game: GameSpec,
        size: int,
        /,
        *,
        opponent: AgentSpec = "random",
        seat: int | str = 0,
        strict: bool = False,
        opening_plies: int = 0,
        batched: bool = True,
        **options: Any,
    ) -> None:
        if str(seat) not in _SEATS:
            raise unknown("seat", seat, _SEATS)
        self.game = make_game(game, **options)
        self.games = Games(self.game, size, strict=strict, batched=batched)
        self.rows = self.games.rows
        self.seats = np.zeros_like(self.rows)
        self.layout = Layout.of(self.game)
        self.views: tuple[View, ...] = ()
        self._seat = _SEATS[str(seat)]
        self._start = parse_start(self.game, None, opening_plies)
        self._latest: Glimpse | None = None
        self.set_opponent(opponent)

    def set_opponent(self, opponent: AgentSpec) -> None:
        self.opponent = make_agent(opponent, self.game)
        if (self.opponent.needs_trail or self.opponent.reads_trail) and not self.games.trails:
            self.games.trails = [Trail(state.copy()) for state in self.games.states]

    def viewed(self, make_view: ViewFactory) -> "OnePlayerGames":
        """The same games through one more view, ready to be reset."""
        outer, view = copy.copy(self), make_view(self.layout, len(self.rows))
        outer.views, outer.layout, outer._latest = (*self.views, view), view.layout, None
        return outer

    @property
    def latest(self) -> Glimpse:
        """Where every game stands. It belongs to this object: hand out copies."""
        if self._latest is None:
            raise InputError("no game is in progress; call reset() first")
        return self._latest

    def reset(self, seed: Seed = None, options: Mapping[str, Any] | None = None, rows: Array | None = None) -> None:
        start = parse_start(self.game, options, self._start.opening_plies) if options else self._start
        seeds = seeds_for(seed, len(self.rows))
        if rows is not None:
            chosen = set(rows.tolist())
            seeds = [each if row in chosen else None for row, each in enumerate(seeds)]
        self.games.seed(seeds)
        for view in self.views:
            view.seed(seeds)
        if rows is None:
            self._latest = self._restart(self.rows, start)
        else:
            self.latest.put(rows, self._restart(rows, start))

    def restart(self, rows: Array) -> None:
        """Begin new games from the usual start."""
        if len(rows):
            self.latest.put(rows, self._restart(rows, self._start))

    def step(self, actions: Any, rows: Array | None = None) -> Array:
        """Play the learner's moves and the replies in `rows`, given an action for every game; return rewards."""
        actions = checked_actions(self.layout.action_space, actions, self.rows.shape)
        rows, rewards = self.rows if rows is None else rows, np.zeros(len(self.rows))
        if self.latest.endings[rows].any():
            raise InputError("that game is over; call reset() first")
        actions = actions[rows]
        for view in reversed(self.views):
            actions = view.act(actions, rows)
        rewards[rows] = self.play(rows, actions)
        if len(rows) == len(self.rows):
            self._latest = self._look(rows)
        else:
            self.latest.put(rows, self._look(rows))
        return rewards

    def play(self, rows: Array, actions: Array) -> Array:
        return (self.games.play(rows, actions) + self._reply(rows)) * sign_of(self.seats[rows]) + 0.0

    def begin(self, rows: Array, start: Start) -> None:
        """Seat the learner and set up the boards. The opponent may still have to move."""
        self.games.restart(rows, start)
        self.seats[rows] = draw_below(self.games.choice, rows, 2) if self._seat is None else self._seat

    def _restart(self, rows: Array, start: Start) -> Glimpse:
        before, trails, waiting = (self.games.states[rows], self.seats[rows]), list(self.games.trails), rows
        for _ in range(ATTEMPTS):
            self.begin(waiting, start)
            self._reply(waiting)
            waiting = waiting[self.games.over(waiting)]
            if not len(waiting):
                for view in self.views:
                    view.restart(rows)
                return self._look(rows)
        (self.games.states[rows], self.seats[rows]), self.games.trails = before, trails
        raise InputError("from this start the opponent ends the game before the learner has a move")

    def _reply(self, rows: Array) -> Array:
        """Let the opponent move until it is the learner's turn, and return player 0's rewards."""
        games, rewards = self.games, np.zeros(len(rows))
        while (due := (games.movers(rows) != self.seats[rows]) & ~games.over(rows)).any():
            rewards[due] += games.play(rows[due], self.opponent.act(games, rows[due]), by_caller=False)
        return rewards

    def _look(self, rows: Array) -> Glimpse:
        sight = Sight.of(self.games, rows, self.seats[rows])
        for view in self.views:
            sight = view.see(sight, rows)
        return Glimpse(sight, self.games.states[rows, ENDING].astype(np.int64))
