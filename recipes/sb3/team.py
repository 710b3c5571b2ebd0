"""PPO on several cores. SB3's loops spend most of their time in Python, so this takes processes and not threads.

Each process plays its share of the games, and finds the gradients for its share of each batch. The leader averages
them and steps. A helper is told all that it needs at each iteration, so the leader's state is the whole run's.
"""

import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from bonspiel.agents.registry import needs_options, parse_agent_spec
from bonspiel.agents.torch_threads import no_library_threads
from bonspiel.envs.core import AGENTS, NETWORKS, Array, Game
from bonspiel.recipes.run.helpers import Helper, Leader
from bonspiel.recipes.sb3.learner import Learner
from bonspiel.recipes.sb3.settings import Settings

_LEAST_SHARE = 128
"""Of the envs and of a batch. A process with fewer would mostly repeat the others' work in Python."""


class _Orders(NamedTuple):
    seed: int
    entropy: float
    rung: int
    pool: list[dict[str, Array]] | None
    """None while it has not changed."""
    games: list[Array]


class _SharedMemory:
    """A first row for the leader's weights, and a row for each helper's gradients. A pipe is too slow for them."""

    def __init__(self, network: nn.Module, count: int, file: Path) -> None:
        self._own = list(network.state_dict(keep_vars=True).values())
        sizes = [each.numel() for each in self._own]
        mapped = np.memmap(file, np.float32, "r+" if file.exists() else "w+", shape=(count, sum(sizes)))
        self._rows: list[list[Tensor]] = [
            [part.view(own.shape) for part, own in zip(row.split(sizes), self._own, strict=True)]
            for row in torch.from_numpy(mapped)
        ]

    @torch.no_grad()
    def write_weights(self) -> None:
        for own, shared in zip(self._own, self._rows[0], strict=True):
            shared.copy_(own)

    @torch.no_grad()
    def read_weights(self) -> None:
        for own, shared in zip(self._own, self._rows[0], strict=True):
            own.copy_(shared)

    def write_gradients(self, number: int) -> None:
        for own, shared in zip(self._own, self._rows[number], strict=True):
            if own.grad is None:
                shared.zero_()
            else:
                shared.copy_(own.grad)

    def average_gradients(self) -> None:
        for own, *of_helpers in zip(self._own, *self._rows[1:], strict=True):
            if own.grad is not None:
                for gradient in of_helpers:
                    own.grad += gradient
                own.grad /= len(self._rows)


def process_count(game: Game, settings: Settings) -> int:
    """It does not depend on the cores, so that a run repeats on any machine. A GPU is fastest with whole batches."""
    if settings.uses_device() or not _is_all_built_in(game, settings):
        return 1
    most = min(settings.workers, settings.envs // _LEAST_SHARE, settings.batch_size // _LEAST_SHARE)
    return max((n for n in range(2, most + 1) if settings.envs % n == settings.batch_size % n == 0), default=1)


def _is_all_built_in(game: Game, settings: Settings) -> bool:
    """Another process does not have what the user's program has defined or registered."""

    def is_built_in(spec: str) -> bool:
        _, name, options = parse_agent_spec(spec)
        return spec == "self" or (name in AGENTS.built_in and not needs_options(name) and "path" not in options)

    has_our_rules = type(game).__module__.startswith("bonspiel.") and game.compiled
    return has_our_rules and settings.network.kind in NETWORKS.built_in and all(map(is_built_in, settings.rungs()))


class Team:
    """The leader's side. It may have no helpers."""

    def __init__(self, game: Game, settings: Settings) -> None:
        count = process_count(game, settings)
        # The agents that a helper does not meet may be the user's own.
        plain = replace(settings, yardsticks=(), opponent="ladder", ladder=settings.rungs())
        self.helpers = [Helper(partial(_help, game, plain, number, count)) for number in range(1, count)]
        self._memory: _SharedMemory | None = None
        self._pool_additions = 0

    def learn(self, learner: Learner, iteration: int) -> None:
        if learner.policy.added_loss:  # a callback is owed the whole batch, in its own process
            self.close()
        if not self.helpers:
            learner.learn(learner.optimiser.step)
            return
        memory = self._memory = self._memory or self._meet(learner)
        memory.write_weights()
        count = len(self.helpers) + 1
        shares = [learner.rows_of_share(number, count) for number in range(1, count)]
        seeds = np.random.default_rng([learner.settings.seed, iteration]).integers(2**32, size=len(shares))
        pool = learner.pool.arrays() if learner.pool.additions != self._pool_additions else None
        self._pool_additions = learner.pool.additions
        for helper, rows, seed in zip(self.helpers, shares, seeds, strict=True):
            helper.tell(_Orders(int(seed), learner.model.ent_coef, learner.rung, pool, learner.games.take(rows)))

        learner.learn(partial(self._step, learner, memory))

        for helper, rows in zip(self.helpers, shares, strict=True):
            games, results = helper.hear()
            learner.games.put(rows, games)
            learner.games.results += results

    def _meet(self, learner: Learner) -> _SharedMemory:
        count = len(self.helpers) + 1
        learner.take_share(0, count)
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:  # the memory outlives its file's name
            file = Path(folder, "weights")
            memory = _SharedMemory(learner.network, count, file)
            self._tell_all(file)
            self._wait_for_all()
        return memory

    def _step(self, learner: Learner, memory: _SharedMemory) -> None:
        self._wait_for_all()
        memory.average_gradients()
        learner.optimiser.step()
        memory.write_weights()
        self._tell_all(None)

    def _tell_all(self, message: object) -> None:
        for helper in self.helpers:
            helper.tell(message)

    def _wait_for_all(self) -> None:
        for helper in self.helpers:
            helper.hear()

    def close(self) -> None:
        while self.helpers:
            self.helpers.pop().close()


def _help(game: Game, settings: Settings, number: int, count: int, leader: Leader) -> None:
    def step() -> None:
        memory.write_gradients(number)
        leader.tell(None)
        leader.hear()
        memory.read_weights()

    with no_library_threads():
        learner = Learner(game, settings)
        learner.take_share(number, count)
        memory = _SharedMemory(learner.network, count, leader.hear())
        leader.tell(None)
        while True:
            _follow(leader.hear(), learner)
            memory.read_weights()
            learner.learn(step)
            leader.tell((learner.games.take(learner.rows), learner.games.results))


def _follow(orders: _Orders, learner: Learner) -> None:
    if orders.pool is not None:
        learner.fill_pool(orders.pool)
    learner.climb_to(orders.rung)
    learner.games.put(learner.rows, orders.games)
    learner.games.results.clear()
    learner.model.ent_coef = orders.entropy
    torch.default_generator.manual_seed(orders.seed)
    np.random.seed(orders.seed)
