"""A batch of games seen from one seat, with the opponent inside: the core of the Gymnasium and SB3 envs."""

import copy
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from bonspiel.agents import AgentSpec, make_agent
from bonspiel.envs.core import ENDING, GameSpec, InputError, checked_actions, make_game, sign_of, unknown
from bonspiel.envs.core.batch import ATTEMPTS, Batch, Start, Trail, parse_start
from bonspiel.envs.kernels import Array, Seed, draw_below, seeds_for
from bonspiel.envs.render.renderer import Renderer
from bonspiel.wrappers.transforms.batched import Layout, Observed, Transform, TransformFactory

_SEATS = {"0": 0, "1": 1, "player_0": 0, "player_1": 1, "first": 0, "second": 1, "random": None}


class TimeStep(NamedTuple):
    """What the learner is told of some games."""

    observed: Observed
    endings: Array

    def info(self) -> dict[str, Array]:
        info = {"seat": self.observed.players.copy(), "ending": self.endings.copy()}
        return info | {"action_mask": self.observed.masks.copy()} if self.observed.masks.shape[1] else info

    def infos(self) -> list[dict[str, Any]]:
        columns = {key: values.tolist() if values.ndim == 1 else values for key, values in self.info().items()}
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]

    def take(self, rows: Array) -> "TimeStep":
        return TimeStep(Observed(*(part[rows] for part in self.observed)), self.endings[rows])

    def put(self, rows: Array, other: "TimeStep") -> None:
        for whole, part in zip((*self.observed, self.endings), (*other.observed, other.endings), strict=True):
            whole[rows] = part


class OpponentBatch:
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
        self.games = Batch(self.game, size, strict=strict, batched=batched)
        self.rows = self.games.rows
        self.seats = np.zeros_like(self.rows)
        self.layout = Layout.of(self.game)
        self.transforms: tuple[Transform, ...] = ()
        self._seat = _SEATS[str(seat)]
        self._start = parse_start(self.game, None, opening_plies)
        self._latest: TimeStep | None = None
        self.set_opponent(opponent)

    def set_opponent(self, opponent: AgentSpec) -> None:
        self.opponent = make_agent(opponent, self.game)
        if (self.opponent.needs_trail or self.opponent.reads_trail) and not self.games.trails:
            self.games.trails = [Trail(state.copy()) for state in self.games.states]

    def transformed(self, make_transform: TransformFactory) -> "OpponentBatch":
        """The same games through one more transform, ready to be reset."""
        outer, transform = copy.copy(self), make_transform(self.layout, len(self.rows))
        outer.transforms, outer.layout, outer._latest = (*self.transforms, transform), transform.layout, None
        return outer

    @property
    def latest(self) -> TimeStep:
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
        for transform in self.transforms:
            transform.seed(seeds)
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
        for transform in reversed(self.transforms):
            actions = transform.act(actions, rows)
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

    def _restart(self, rows: Array, start: Start) -> TimeStep:
        before, trails, waiting = (self.games.states[rows], self.seats[rows]), list(self.games.trails), rows
        for _ in range(ATTEMPTS):
            self.begin(waiting, start)
            self._reply(waiting)
            waiting = waiting[self.games.over(waiting)]
            if not len(waiting):
                for transform in self.transforms:
                    transform.restart(rows)
                return self._look(rows)
        (self.games.states[rows], self.seats[rows]), self.games.trails = before, trails
        raise InputError("from this start the opponent ends the game before the learner has a move")

    def _reply(self, rows: Array) -> Array:
        """Let the opponent move until it is the learner's turn, and return player 0's rewards."""
        games, rewards = self.games, np.zeros(len(rows))
        while (due := (games.movers(rows) != self.seats[rows]) & ~games.over(rows)).any():
            rewards[due] += games.play(rows[due], self.opponent.act(games, rows[due]), by_caller=False)
        return rewards

    def _look(self, rows: Array) -> TimeStep:
        observed = Observed.of(self.games, rows, self.seats[rows])
        for transform in self.transforms:
            observed = transform.see(observed, rows)
        return TimeStep(observed, self.games.states[rows, ENDING].astype(np.int64))


class AgainstOpponent:
    """What the Gymnasium, vector and SB3 envs share."""

    batch: OpponentBatch
    _renderer: Renderer

    def set_opponent(self, opponent: AgentSpec) -> None:
        """Change the opponent, in the games in progress too."""
        self.batch.set_opponent(opponent)

    def action_masks(self) -> Array:
        """True for each legal action."""
        return self.batch.latest.observed.masks.astype(bool)

    def close(self, **_: Any) -> None:
        self._renderer.close()
        self.batch.opponent.close()
