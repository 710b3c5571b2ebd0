"""A batch in which the caller moves for both players, for self-play."""

import copy
from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from bonspiel.agents import AgentSpec
from bonspiel.agents.agent import sample_actions
from bonspiel.envs.core import (
    ENDING,
    MOVER,
    Batch,
    Game,
    GameSpec,
    InputError,
    Start,
    State,
    checked_actions,
    copy_state,
    sign_of,
)
from bonspiel.envs.core.batch import play_or_forfeit
from bonspiel.envs.core.starts import take_reset_mask
from bonspiel.envs.core.views import Observed, TransformFactory
from bonspiel.envs.kernels import Array, Seed, kernel, u64
from bonspiel.envs.render.notebook import png_of
from bonspiel.wrappers.single_agent.opponent_batch import OpponentBatch
from bonspiel.wrappers.viewed_batch import ViewedBatch

_GAMES_AT_ONCE = 64
"""Their states stay in the processor's first cache from their moves to their observations."""


class Step(NamedTuple):
    """A row for each game. A game that ends is replaced at once, so the first three describe the new one."""

    observation: Any
    """From the side of the player to move."""
    action_mask: Array
    mover: Array
    reward: Array
    """For the player who just moved. The other player's is its negative."""
    terminated: Array
    ending: Array


class _SelfPlayBatch(ViewedBatch):
    """As in a wrapped AEC env, each player has a row of the transforms: all of player 0's, and then player 1's."""

    views_of_a_game = 2

    def _view_rows(self, rows: Array, players: Array) -> Array:
        return rows + len(self.rows) * players

    def begin_games(self, rows: Array, start: Start) -> None:
        self.games.restart(rows, start)
        if self.stack.transforms:
            self.stack.restart(np.concatenate([rows, rows + len(self.rows)]))

    def inner_actions(self, actions: Array, rows: Array) -> Array:
        if not self.stack.changes_actions:
            return actions
        return self.stack.act(actions, self._view_rows(rows, self.games.movers(rows)))

    def play(self, rows: Array, actions: Array) -> Array:
        signs = sign_of(self.games.states[:, MOVER])  # every game moves at once
        return self.games.play(rows, actions) * signs + 0.0  # adding zero turns -0.0 into 0.0

    def look(self, rows: Array) -> Observed:
        games = self.games
        movers = games.movers(rows)
        if self.stack.remembers:  # the waiting player's history must have this position too
            self.stack.see(Observed.of(games, rows, 1 - movers), self._view_rows(rows, 1 - movers))
        return self.stack.see(Observed.of(games, rows, movers), self._view_rows(rows, movers))


class TwoSidedBatch:
    """With an `opponent`, you play only `seat`. Options that are not named here go to the game."""

    def __init__(
        self,
        game: GameSpec,
        num_envs: int,
        *,
        opponent: AgentSpec | None = None,
        seat: int | str | None = None,
        strict: bool = False,
        opening_plies: int = 0,
        **options: Any,
    ) -> None:
        options |= {"strict": strict, "opening_plies": opening_plies}
        if opponent is not None:
            self._adopt(OpponentBatch(game, num_envs, opponent=opponent, seat=seat or 0, **options))
        elif seat is None:
            self._adopt(_SelfPlayBatch(game, num_envs, **options))
        else:
            raise InputError("a seat needs an opponent; without one you move for both players")

    def _adopt(self, batch: ViewedBatch) -> None:
        self._batch = batch
        self.game = batch.game
        self.num_envs = len(batch.rows)
        self.single_observation_space = batch.layout.observation_space()
        self.single_action_space = batch.layout.action_space
        self._latest: Observed | None = None  # a bare batch keeps none, and so copies nothing

    def transformed(self, make_transform: TransformFactory) -> Self:
        outer = copy.copy(self)
        outer._adopt(self._batch.transformed(make_transform))
        return outer

    def reset(self, seed: Seed = None, options: Mapping[str, Any] | None = None) -> Step:
        """With the option `reset_mask`, only the games that it marks begin again."""
        batch = self._batch
        options, rows = take_reset_mask(options, self.num_envs)
        if rows is not None:
            self._check_begun()
        start = batch.seeded_start(seed, options, rows)
        batch.begin_games(batch.rows if rows is None else rows, start)
        return self._report(np.zeros(self.num_envs), np.zeros(self.num_envs, np.int64), rows)

    def step(self, actions: ArrayLike) -> Step:
        batch = self._batch
        rows = batch.rows
        self._check_begun()
        actions = checked_actions(self.single_action_space, actions, rows.shape)
        if self._steps_in_one_pass():
            return _step_in_one_pass(batch.games, actions)
        rewards = batch.play(rows, batch.inner_actions(actions, rows))
        endings = batch.games.states[:, ENDING].astype(np.int64)
        batch.begin_games(np.flatnonzero(endings != 0), batch.usual_start)
        return self._report(rewards, endings)

    def random_actions(self) -> Array:
        """A uniformly random legal move for each game, from the batch's own seeded streams."""
        batch = self._batch
        self._check_begun()
        if self._latest and batch.stack.changes_actions and batch.layout.mask_size:
            return sample_actions(self._latest.masks, batch.games.choice, batch.rows)
        return batch.games.random_actions(batch.rows)

    def action_masks(self) -> Array:
        """True for each legal action."""
        self._check_begun()
        masks = self._latest.masks if self._latest else self._batch.games.masks(self._batch.rows)
        return masks.astype(bool)

    def positions(self) -> list[Any]:
        return [self.game.format_position(state) for state in self._batch.games.states]

    def snapshots(self) -> list[State]:
        """Each game's position as a `State`."""
        return self._batch.snapshots()

    def close(self) -> None:
        """Stop any process that the opponent started."""
        self._batch.close()

    def _repr_png_(self) -> bytes:
        return png_of(self.game, *self._batch.games.states[:4])

    def _is_bare(self) -> bool:
        """Whether the batch has neither an opponent nor a transform."""
        return isinstance(self._batch, _SelfPlayBatch) and not self._batch.stack.transforms

    def _steps_in_one_pass(self) -> bool:
        """Whether a step needs no Python between a game's move and its next observation."""
        games = self._batch.games
        return self._is_bare() and not (games.strict or games.has_python_rules or self._batch.usual_start.opening_plies)

    def _check_begun(self) -> None:
        if self._latest is None and not self._is_bare():
            raise InputError("no game is in progress; call reset() first")

    def _report(self, rewards: Array, endings: Array, changed: Array | None = None) -> Step:
        batch = self._batch
        if self._latest and changed is not None:
            self._latest.put(changed, batch.look(changed))
        elif not self._is_bare():
            self._latest = batch.look(batch.rows)
        if self._latest:
            observations = batch.layout.pack(self._latest)
            masks = self._latest.masks.copy()
            movers = self._latest.players.copy()
        else:
            movers = batch.games.states[:, MOVER].astype(np.int64)
            observations, masks = batch.games.observe(batch.rows, movers)
        return Step(observations, masks, movers, rewards, endings != 0, endings)


def _step_in_one_pass(games: Batch, actions: Array) -> Step:
    """Each state is read once, and threads meet only at the end."""
    count = len(games)
    space = games.observation_space
    step = Step(
        observation=np.empty((count, *space.shape), space.dtype),
        action_mask=np.empty((count, games.mask_size), np.int8),
        mover=np.empty(count, np.int64),
        reward=np.empty(count),
        terminated=np.empty(count, bool),
        ending=np.empty(count, np.int64),
    )
    if any(games.shared(_step, [games.start], [games.states, games.chance, actions, *step])):
        games.warn_of_a_forfeit()
    return step


@kernel
def _step(
    game: Game,
    start: Array,
    states: Array,
    chance: Array,
    actions: Array,
    observations: Array,
    masks: Array,
    movers: Array,
    rewards: Array,
    terminated: Array,
    endings: Array,
) -> int:
    """Returns the number of forfeits. Each step has a loop of its own, so that no game waits for a recent write."""
    forfeits = 0
    for first in range(0, len(states), _GAMES_AT_ONCE):
        rows = range(u64(first), u64(min(first + _GAMES_AT_ONCE, len(states))))
        for row in rows:
            sign = sign_of(states[row, MOVER])
            reward, has_forfeited = play_or_forfeit(game, states[row], actions[row], chance[row])
            forfeits += has_forfeited
            rewards[row] = reward * sign + 0.0  # adding zero turns -0.0 into 0.0
            endings[row] = states[row, ENDING]
            terminated[row] = states[row, ENDING] != 0
            if terminated[row]:
                copy_state(start, states[row])
        for row in rows:
            movers[row] = states[row, MOVER]
            game.observe(states[row], movers[row], observations[row])
            game.legal_mask(states[row], masks[row])
    return forfeits
