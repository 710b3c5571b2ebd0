"""A batch of games seen from one seat, with the opponent inside: the core of the Gymnasium and SB3 envs."""

from collections.abc import Mapping
from typing import Any, NamedTuple, NoReturn, Self

import numpy as np

from bonspiel.agents import AgentSpec, make_agent
from bonspiel.envs.core import ENDING, Ending, GameSpec, InputError, checked_actions, sign_of, unknown
from bonspiel.envs.core.batch import ATTEMPTS, Start, Trail
from bonspiel.envs.core.views import Observed, TransformFactory
from bonspiel.envs.kernels import Array, Seed, draw_below
from bonspiel.envs.render.notebook import png_of
from bonspiel.envs.render.renderer import Renderer
from bonspiel.wrappers.single_agent.threaded import on_threads
from bonspiel.wrappers.viewed_batch import ViewedBatch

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
        self.observed.put(rows, other.observed)
        self.endings[rows] = other.endings


class OpponentBatch(ViewedBatch):
    def __init__(
        self, game: GameSpec, size: int, /, *, opponent: AgentSpec = "random", seat: int | str = 0, **options: Any
    ) -> None:
        if str(seat) not in _SEATS:
            raise unknown("seat", seat, _SEATS)
        super().__init__(game, size, **options)
        self.seats = np.zeros_like(self.rows)
        self._seat = _SEATS[str(seat)]
        self._latest: TimeStep | None = None
        self.set_opponent(opponent)

    def set_opponent(self, opponent: AgentSpec) -> None:
        self.opponent = on_threads(make_agent(opponent, self.game), self.games.threads).new_session()
        if self.opponent.may_read_trail() and not self.games.trails:
            self.games.trails = [Trail(state.copy()) for state in self.games.states]

    def transformed(self, make_transform: TransformFactory) -> Self:
        outer = super().transformed(make_transform)
        outer._latest = None
        return outer

    def close(self) -> None:
        self.opponent.close()

    @property
    def latest(self) -> TimeStep:
        """Where every game stands. It belongs to this object: hand out copies."""
        if self._latest is None:
            raise InputError("no game is in progress; call reset() first")
        return self._latest

    def reset(self, seed: Seed = None, options: Mapping[str, Any] | None = None, rows: Array | None = None) -> None:
        start = self.seeded_start(seed, options, rows)
        if rows is None:
            self._latest = self._restart(self.rows, start)
        else:
            self.latest.put(rows, self._restart(rows, start))

    def restart(self, rows: Array) -> None:
        """Begin new games from the usual start."""
        if len(rows):
            self.latest.put(rows, self._restart(rows, self.usual_start))

    def step(self, actions: Any, rows: Array | None = None) -> Array:
        """Play the learner's moves and the replies in `rows`, given an action for every game; return rewards."""
        return self.step_checked(checked_actions(self.layout.action_space, actions, self.rows.shape), rows)

    def step_checked(self, actions: Array, rows: Array | None = None) -> Array:
        if rows is None:
            rows = self.rows
        rewards = np.zeros(len(self.rows))
        if self.latest.endings[rows].any():
            raise InputError("that game is over; call reset() first")
        rewards[rows] = self.play(rows, self.inner_actions(actions[rows], rows))
        if len(rows) == len(self.rows):
            self._latest = self._time_step(rows)
        else:
            self.latest.put(rows, self._time_step(rows))
        return rewards

    def resign(self) -> Array:
        """The learner forfeits every game. It returns the rewards."""
        actions = self.games.new_actions(len(self.rows))
        actions[:] = self.opponent.resignation()
        rewards = self.games.play(self.rows, actions, by_caller=False) * sign_of(self.seats)
        self._latest = self._time_step(self.rows)
        return rewards

    def play(self, rows: Array, actions: Array) -> Array:
        for_player_0 = self.games.play(rows, actions) + self._reply(rows)
        return for_player_0 * sign_of(self.seats[rows]) + 0.0  # adding zero turns -0.0 into 0.0

    def begin(self, rows: Array, start: Start) -> None:
        """Seat the learner and set up the boards. The opponent may still have to move."""
        self.games.restart(rows, start)
        self.seats[rows] = draw_below(self.games.choice, rows, 2) if self._seat is None else self._seat

    def _restart(self, rows: Array, start: Start) -> TimeStep:
        self.begin_games(rows, start)
        return self._time_step(rows)

    def begin_games(self, rows: Array, start: Start) -> None:
        states_before = self.games.states[rows]
        seats_before = self.seats[rows]
        trails_before = list(self.games.trails)
        waiting = rows
        for _ in range(ATTEMPTS):
            self.begin(waiting, start)
            self._reply(waiting)
            waiting = waiting[self.games.over(waiting)]
            if not len(waiting):
                self.stack.restart(rows)
                return
        self.games.states[rows] = states_before
        self.seats[rows] = seats_before
        self.games.trails = trails_before
        raise InputError("from this start the opponent ends the game before the learner has a move")

    def _reply(self, rows: Array) -> Array:
        """Let the opponent move until it is the learner's turn, and return player 0's rewards."""
        games = self.games
        rewards = np.zeros(len(rows))
        while (due := self.opponent_is_due(rows)).any():
            moving = rows[due]
            actions = self.opponent.act(games, moving)
            rewards[due] += games.play(moving, actions, by_caller=False)
            forfeited = games.states[moving, ENDING] == Ending.FORFEIT
            if forfeited.any():
                self._refuse_forfeit(moving[forfeited][0], actions[forfeited][0])
        return rewards

    def _refuse_forfeit(self, row: int, action: Array) -> NoReturn:
        """A learner that was paid for its opponent's faults would learn to cause them."""
        self._latest = None
        position = self.game.format_position(self.games.states[row])
        raise InputError(
            f"the opponent {self.opponent.name} made no legal move in the position {position}: its action was "
            f"{action}. An opponent must keep to the action mask"
        )

    def opponent_is_due(self, rows: Array) -> Array:
        return (self.games.movers(rows) != self.seats[rows]) & ~self.games.over(rows)

    def look(self, rows: Array) -> Observed:
        return self.stack.see(Observed.of(self.games, rows, self.seats[rows]), rows)

    def endings(self, rows: Array) -> Array:
        return self.games.states[rows, ENDING].astype(np.int64)

    def _time_step(self, rows: Array) -> TimeStep:
        return TimeStep(self.look(rows), self.endings(rows))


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
        self.batch.close()

    def _repr_png_(self) -> bytes:
        return png_of(self.batch.game, *self.batch.games.states[:4])
