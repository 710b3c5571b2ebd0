"""One process's part in PPO: it plays its share of the games, and learns from those moves."""

import contextlib
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple, cast

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3 import PPO as PlainPPO  # noqa: N811
from stable_baselines3.common.callbacks import CallbackList
from stable_baselines3.common.logger import Logger
from torch import nn

from bonspiel.agents import Agent, AgentSpec, Weights
from bonspiel.agents.networks.stored import checked_device
from bonspiel.agents.torch_threads import single_core_threads
from bonspiel.arena.matches import opened_agents
from bonspiel.envs.core import Array, Game, InputError
from bonspiel.recipes.run.muon import Muon
from bonspiel.recipes.run.placement import Placement
from bonspiel.recipes.run.shards import Shards
from bonspiel.recipes.sb3.internals import continue_episodes
from bonspiel.recipes.sb3.opponents import OpponentPool
from bonspiel.recipes.sb3.policies import ContinuousPolicy, MaskedPolicy, OnOurNetwork
from bonspiel.recipes.sb3.rollouts import FixedNetwork, SomeGames
from bonspiel.recipes.sb3.settings import Settings
from bonspiel.recipes.sb3.task import task_for
from bonspiel.recipes.sb3.two_sided import MaskableTwoSidedBuffer, TwoSidedBuffer
from bonspiel.wrappers.single_agent.threaded import on_threads


class _Optimiser(NamedTuple):
    """As much of one as SB3 uses."""

    param_groups: list[dict[str, Any]]
    zero_grad: Callable[[], None]
    step: Callable[[], object]


class Learner:
    def __init__(self, game: Game, settings: Settings) -> None:
        self.settings = settings
        torch.distributions.Distribution.set_default_validate_args(False)  # they scan every batch of logits
        torch.manual_seed(settings.seed)
        task = task_for(game, settings)
        self.network = task.new_network().to(checked_device(settings.device))
        self.placement = Placement(self.network, settings)
        self.pool = OpponentPool(game, settings.pool_size, self.placement)
        self.pool.add(self.weights())
        self._opened = contextlib.ExitStack()
        self.rungs = self._open_rungs(game)
        self.threads = self._opened.enter_context(contextlib.closing(single_core_threads(settings.local_cores())))
        self.rung = 0

        self.games = task.new_batch()
        self.model = self._new_model(self.network, settings.device, self.games.rows)
        self.policy = cast(OnOurNetwork, self.model.policy)
        self.optimiser = self.policy.optimizer
        if settings.optimiser == "muon":
            self.optimiser = Muon(self.network, weight_decay=0, bfloat16=settings.bfloat16)
        self._fixed_network = FixedNetwork(self.network)
        self.take_share(0, 1)
        self.games.reset(settings.seed)
        np.random.seed(settings.seed)  # SB3 shuffles by the global generator

    def _open_rungs(self, game: Game) -> list[Agent]:
        specs: list[AgentSpec] = [self.pool if spec == "self" else spec for spec in self.settings.rungs()]
        rungs = self._opened.enter_context(opened_agents(game, specs))
        if not rungs or any(rung.needs_trail for rung in rungs):
            raise InputError("PPO needs at least one opponent, and none that must be told a game's moves")
        for rung in rungs:
            rung.prepare()  # before the run's clock starts
        return rungs

    def _new_model(self, network: nn.Module, device: str, rows: Array) -> Any:
        settings = self.settings
        new_model: Callable[..., MaskablePPO | PlainPPO]
        if self.games.layout.mask_size:
            new_model = partial(MaskablePPO, MaskedPolicy, rollout_buffer_class=MaskableTwoSidedBuffer)
        else:
            new_model = partial(PlainPPO, ContinuousPolicy, rollout_buffer_class=TwoSidedBuffer)
        model = new_model(
            SomeGames(self.games, rows),
            learning_rate=settings.learning_rate,
            n_steps=settings.steps,
            batch_size=settings.batch_size * len(rows) // settings.envs,
            n_epochs=settings.epochs,
            gamma=settings.gamma,
            gae_lambda=settings.gae_lambda,
            vf_coef=settings.value_weight,
            rollout_buffer_kwargs={"games": self.games, "rows": rows},
            policy_kwargs={"network": network},
            device=device,
        )
        model.set_logger(Logger(None, []))
        return model

    def rows_of_share(self, number: int, count: int) -> Array:
        """Every so-manyth game, so that all shares get the same mix of starts."""
        return self.games.rows[number::count].copy()

    def take_share(self, number: int, count: int) -> None:
        """Be one of `count` processes. Only a process that is alone divides its own work among threads."""
        settings = self.settings
        self._is_alone = count == 1
        self.rows = self.rows_of_share(number, count)
        self._actor = self._new_model(self._fixed_network, "cpu", self.rows)
        self.model.batch_size = self._actor.batch_size
        self.model.rollout_buffer = self._actor.rollout_buffer
        self.model.rollout_buffer.device = self.model.device
        shards = settings.workers if self._is_alone else 1
        self.policy.shards = Shards(self.network, self.threads, shards, settings.bfloat16)
        self.climb_to(self.rung)

    def climb_to(self, rung: int) -> None:
        self.rung = rung
        opponent = self.rungs[rung]
        self.games.play_both_sides(self.settings.both_sides if opponent is self.pool else 0)
        self.games.set_opponent(on_threads(opponent, self.threads) if self._is_alone else opponent)

    def fill_pool(self, members: Sequence[dict[str, Array]]) -> None:
        weights = self.weights()
        self.pool.members.clear()
        for arrays in members:
            self.pool.add(replace(weights, arrays=arrays))

    def learn(self, step: Callable[[], object]) -> None:
        """One iteration, in which `step` is called whenever the network holds the gradients of a batch.

        Play does not overlap with learning, since PPO learns far less from the moves of an older policy.
        """
        self._collect_rollout()
        self.model.policy.optimizer = _Optimiser(self.optimiser.param_groups, self.optimiser.zero_grad, step)
        self.model.train()

    def _collect_rollout(self) -> None:
        actor = self._actor
        weights = self.weights()
        self._fixed_network.take(weights, self.placement.pass_of(weights))
        continue_episodes(actor, actor.env.observations())
        no_callbacks = CallbackList([])
        no_callbacks.init_callback(actor)
        actor.collect_rollouts(actor.env, no_callbacks, actor.rollout_buffer, actor.n_steps)

    def weights(self) -> Weights:
        return replace(self.network.weights(), tactics=True)

    def close(self) -> None:
        self._opened.close()
