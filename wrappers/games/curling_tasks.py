"""Curling's one-shot tasks as Gymnasium environments."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from bonspiel.agents.games.curling.task_search import best_shot
from bonspiel.envs.core import Array, Ending, InputError, Start, unknown
from bonspiel.envs.core.starts import RESET_OPTIONS
from bonspiel.envs.core.views import Observed
from bonspiel.envs.curling.entries import SHOT, sheet_of
from bonspiel.envs.curling.game import Curling
from bonspiel.envs.curling.options import CONDITIONS, ENGINES
from bonspiel.envs.curling.tasks import FARTHEST, SEEN, TASKS, THROWN, deal_stones, observations_of
from bonspiel.envs.kernels.streams import Seed, draw_uniform
from bonspiel.wrappers.single_agent.gymnasium_env import OpponentEnv
from bonspiel.wrappers.single_agent.opponent_batch import OpponentBatch
from bonspiel.wrappers.single_agent.vector_env import OpponentVectorEnv

_OPTIONS = ("physics", "engine", *CONDITIONS)


class TaskBatch(OpponentBatch):
    """An episode is over before the opponent has a turn."""

    game: Curling

    def __init__(self, task: str, size: int, /, *, batched: bool = True, **options: Any) -> None:
        if task not in TASKS:
            raise unknown("task", task, TASKS)
        for name in options.keys() - _OPTIONS:
            raise unknown("option of a curling task", name, _OPTIONS)
        super().__init__("curling:ends=1", size, seat=THROWN % 2, batched=batched, **options)
        self.task = TASKS[task]
        self.targets = np.zeros((len(self.rows), 2))
        high = np.full(SEEN, FARTHEST, np.float32)
        self.stack.layout = self.layout.with_features(-high, high, None)

    def seeded_start(self, seed: Seed, options: Mapping[str, Any] | None, rows: Array | None) -> Start:
        if isinstance(options, Mapping) and options.keys() & set(RESET_OPTIONS):
            raise InputError("a curling task deals its own stones, so reset takes only a seed")
        return super().seeded_start(seed, options, rows)

    def begin(self, rows: Array, start: Start) -> None:
        super().begin(rows, start)
        games = self.games
        deal_stones(self.game, self.task.deal, games.states, games.choice, rows)
        shares = np.column_stack([draw_uniform(games.choice, rows) for _ in range(2)])
        self.targets[rows] = self.task.targets(sheet_of(games.states[rows]), shares)
        games.restart(rows, Start(games.states))  # so that a snapshot's moves start from the dealt stones

    def play(self, rows: Array, actions: Array) -> Array:
        self.games.play(rows, actions)
        return self.task.rewards(self.game, sheet_of(self.games.states[rows]), self.targets[rows])

    def endings(self, rows: Array) -> Array:
        return np.where(self.games.states[rows, SHOT] > THROWN, Ending.LAST_END.value, 0)

    def look(self, rows: Array) -> Observed:
        seen = observations_of(sheet_of(self.games.states[rows]), self.targets[rows])
        observed = Observed.of(self.games, rows, self.seats[rows])
        return self.stack.see(observed._replace(observations=seen), rows)

    def reference_actions(self, seed: int | None) -> Array:
        if self.latest.endings.any():
            raise InputError("that episode is over; call reset() first")
        rng = np.random.default_rng(seed)
        game = self.game._replace(engine=ENGINES.names.index("compiled"))
        episodes = zip(self.games.states, self.targets, strict=True)
        shots = [best_shot(game, self.task, state, target, rng) for state, target in episodes]
        return np.array(shots, np.float32)


class CurlingTaskEnv(OpponentEnv):
    """Takes `physics`, `engine`, and the game's options for the noise and the ice. The thrower is player 1."""

    batch: TaskBatch
    batch_class = TaskBatch

    def __init__(self, task: str, **options: Any) -> None:
        super().__init__(task, **options)

    def reference_action(self, seed: int | None = 0) -> Array:
        """The shot that a search on the simulator finds. It leaves the env's own luck alone."""
        return self.batch.reference_actions(seed)[0]


class CurlingTaskVectorEnv(OpponentVectorEnv):
    batch: TaskBatch
    batch_class = TaskBatch

    def __init__(self, task: str, **options: Any) -> None:
        super().__init__(task, **options)

    def reference_actions(self, seed: int | None = 0) -> Array:
        """For each episode, the shot that a search on the simulator finds. It leaves the env's own luck alone."""
        return self.batch.reference_actions(seed)
