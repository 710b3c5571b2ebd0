"""What the recipes that learn from their own search share: workers, the buffer, the updates and the rating."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated, Any, Generic, NamedTuple, TypeVar

import numpy as np
import torch
import tyro
from torch import Tensor

from bonspiel.agents import Agent, Weights
from bonspiel.agents.agent import Sims
from bonspiel.agents.loading import agent_from
from bonspiel.agents.networks.stored import StoredNetwork, checked_device, generator_lock
from bonspiel.agents.torch_threads import single_core_threads
from bonspiel.arena import match
from bonspiel.arena.statistics import ELO_PER_LOGIT
from bonspiel.envs.core import Amount, Array, Count, CountOrZero, Range, Share, check_memory
from bonspiel.recipes.run.budget import interpolated
from bonspiel.recipes.run.history import rating_opening_plies
from bonspiel.recipes.run.muon import Muon
from bonspiel.recipes.run.overlap import Rounds
from bonspiel.recipes.run.placement import Placement
from bonspiel.recipes.run.settings import DeviceSettings, RaySetting
from bonspiel.recipes.run.shards import Forward, Outputs, Shards
from bonspiel.recipes.run.torch_state import (
    check_network_size,
    device_generator,
    restore_device_generator,
    restore_optimiser,
)
from bonspiel.recipes.run.trainer import GameT, Measures, Metrics, Trainer, mean_of
from bonspiel.recipes.selfplay.replay_buffer import ReplayBuffer, SampleSource
from bonspiel.recipes.selfplay.workers import LocalWorkers, new_workers
from bonspiel.storage.checkpoint import Tree

_MOST_RATING_SIMS = 16
_FEWEST_BATCHES_IN_WINDOW = 20
"""Early in a run, the window of recent samples is widened to hold this many batches."""
_MASKED_LOGIT = -1e4
"""It is finite, since its log-probability is multiplied by a target of zero."""
_COPIES_OF_THE_BUFFER = 4
"""Saving a checkpoint makes three more."""


@dataclass(frozen=True)
class SelfPlaySettings(DeviceSettings):
    games: Count = 64
    """That each worker finishes in one iteration."""
    value_lambda: Share = 0.92
    """1 trains values on results alone; less mixes in the search's values along the way."""
    warm_start: Annotated[tuple[str, ...], tyro.conf.arg(metavar="[FILE ...]")] = ()
    """Files of recorded games to learn from before self-play."""
    supervised_iterations: CountOrZero = 4
    """The first iterations, which learn from those games, or from the recipe's teacher if it has one."""

    buffer: Annotated[int, Range(1, 10**8)] = 300_000
    window_share: Share = 0.4
    """Training draws on this most recent share of all samples so far, as far as the buffer holds them."""
    batch_size: Annotated[int, Range(2, 2**20)] = 256
    reuse: Amount = 2.0
    """How often a sample is trained on, on average."""
    learning_rate: Amount = 2e-3
    final_learning_rate: Amount = 5e-5
    weight_decay: Amount = 1e-2

    sims: Sims = 400
    """The trained agent's simulations a move, unless its spec says otherwise."""
    evaluation_sims: Sims = 16
    overlap: bool = True
    """With several workers or a GPU, learn from one round of games while the next is played."""
    ray: RaySetting = ""
    """The address of a Ray cluster to play on."""

    def job_count(self) -> int:
        """In one round."""
        return self.workers


SettingsT = TypeVar("SettingsT", bound=SelfPlaySettings)
NetworkT = TypeVar("NetworkT", bound=StoredNetwork)
JobSettingsT = TypeVar("JobSettingsT")


class SelfPlayJob(NamedTuple, Generic[JobSettingsT]):
    """What all workers are given for one round."""

    weights: Weights
    bfloat16: bool
    settings: JobSettingsT
    """Only those that play needs. The run's own may hold a user's agents, which cannot be sent to a cluster."""


def log_policy_of(logits: Tensor, legal: Tensor) -> Tensor:
    return logits.masked_fill(~legal, _MASKED_LOGIT).log_softmax(dim=1)


class SelfPlayTrainer(Trainer[GameT, SettingsT], Generic[GameT, SettingsT, NetworkT]):
    takes_losses = True
    file_settings = ("warm_start",)
    network: NetworkT

    def __init__(self, game: GameT, settings: SettingsT) -> None:
        super().__init__(game, settings)
        torch.manual_seed(settings.seed)
        self.network = self.new_network(game, settings).to(checked_device(settings.device))
        self.optimiser = self.new_optimiser()
        self.recorded: ReplayBuffer | None = None
        if settings.warm_start:
            samples = self.read_samples()
            self.recorded = ReplayBuffer(len(samples[0]))
            self.recorded.add(samples)
        self.buffer = ReplayBuffer(settings.buffer)
        self.rng = np.random.default_rng(settings.seed)
        self.counters: dict[str, float] = {"iterations": 0, "games": 0, "elo": 0.0, "frames": 0}
        self.last_rated = self.weights()
        self.placement = Placement(self.network, settings)
        # On a device each job waits for the others' positions, and the learner for none of them.
        is_on_device = self.placement.is_on_device(self.last_rated)
        self.threads = single_core_threads(settings.job_count() + 1 if is_on_device else settings.local_cores())
        self.shards = Shards(self.network, self.threads, settings.workers, settings.bfloat16)
        self.rounds: Rounds[Any] = Rounds(settings.overlap and (settings.workers > 1 or settings.uses_device()))
        self.workers = new_workers(settings.ray, self.threads)

    @classmethod
    def check_new_run(cls, game: GameT, settings: SettingsT) -> None:
        check_network_size(lambda: cls.new_network(game, settings))
        needed = _COPIES_OF_THE_BUFFER * settings.buffer * cls.sample_bytes(game)
        check_memory(f"a buffer of {settings.buffer:,} samples", needed)

    @classmethod
    def new_network(cls, game: GameT, settings: SettingsT) -> NetworkT:
        raise NotImplementedError

    @classmethod
    def sample_bytes(cls, game: GameT) -> int:
        raise NotImplementedError

    def new_optimiser(self) -> torch.optim.Optimizer:
        return Muon(self.network, self.settings.weight_decay, self.settings.bfloat16)

    def read_samples(self) -> Sequence[Array]:
        """From the files of `warm_start`."""
        raise NotImplementedError

    def losses(self, samples: Sequence[Array]) -> tuple[dict[str, Tensor], Tensor]:
        """The terms of the loss on a batch, and the log-policy."""
        raise NotImplementedError

    def start_from(self, weights: Weights) -> None:
        super().start_from(weights)
        self.last_rated = self.weights()

    def is_supervised(self) -> bool:
        return self.counters["iterations"] < self.settings.supervised_iterations

    def job_of(self, weights: Weights, settings: JobSettingsT) -> SelfPlayJob[JobSettingsT]:
        """The nodes of a cluster play on their own CPUs."""
        if isinstance(self.workers, LocalWorkers) and self.placement.is_on_device(weights):
            weights = self.workers.with_joint_passes(self.placement.placed(weights))
        return SelfPlayJob(weights, self.placement.bfloat16, settings)

    def outputs(self, forward: Forward, inputs: Tensor) -> Outputs:
        """For a gradient step. A callback's loss may read what the network kept of its pass, so it needs it whole."""
        return self.shards.run(forward, inputs, whole=bool(self.callbacks.with_losses))

    def learn(self, source: SampleSource, new_samples: int, progress: float) -> Metrics:
        """End an iteration by training on the recorded games, or on the newest part of the replay buffer."""
        settings = self.settings
        if source is self.recorded:
            window = len(source)
        else:
            window = max(round(settings.window_share * source.added), _FEWEST_BATCHES_IN_WINDOW * settings.batch_size)
        draw = partial(source.sample, settings.batch_size, window, self.rng)
        self.counters["iterations"] += 1
        steps = self.update(draw, new_samples, progress) if len(source) else [{}]
        return mean_of(steps)

    def update(self, draw: Callable[[], Sequence[Array]], new_samples: int, progress: float) -> Sequence[Measures]:
        settings = self.settings
        rate = interpolated(settings.learning_rate, settings.final_learning_rate, progress)
        steps = max(1, math.ceil(settings.reuse * new_samples / settings.batch_size))
        return [self.step(draw(), rate)[0] for _ in range(steps)]

    def step(self, samples: Sequence[Array], rate: float) -> tuple[Measures, Tensor]:
        """Also returns the log-policy from before the step. Nothing here waits for a GPU."""
        with generator_lock:
            losses, log_policy = self.losses(samples)
        for group in self.optimiser.param_groups:
            group["lr"] = rate
        self.optimiser.zero_grad()
        torch.stack(list(losses.values())).sum().backward()
        self.optimiser.step()
        log_policy = log_policy.detach()
        entropy = -(log_policy.softmax(dim=1) * log_policy).sum(dim=1).mean()
        measures = {f"loss/{name}": loss.detach() for name, loss in losses.items()}
        return {**measures, "entropy": entropy, "learning_rate": rate}, log_policy

    def weights(self) -> Weights:
        return replace(self.network.weights(), sims=self.settings.sims)

    def player(self) -> Agent:
        return agent_from(self.weights(), self.settings.evaluation_sims)

    def player_on_device(self) -> Agent:
        return agent_from(self.placement.placed(self.weights()), self.settings.evaluation_sims)

    def measure(self, seed: int) -> Metrics:
        """Elo over the untrained network, as a chain of matches that each play the last evaluation's network."""
        games = self.settings.evaluation_games
        sims = min(self.settings.evaluation_sims, _MOST_RATING_SIMS)
        result = match(
            self.game,
            agent_from(self.placement.placed(self.weights()), sims),
            agent_from(self.placement.placed(self.last_rated), sims),
            games=games,
            seed=seed,
            opening_plies=rating_opening_plies(self.game),
            workers=self.settings.local_cores(),
        )
        score = (result.score * games + 0.5) / (games + 1)  # one drawn game more keeps a clean sweep finite
        self.counters["elo"] += ELO_PER_LOGIT * math.log(score / (1 - score))
        self.last_rated = self.weights()
        return {"chained_elo": self.counters["elo"]}

    def state(self) -> Tree:
        return {
            "network": self.network.state_dict(),
            "optimiser": self.optimiser.state_dict(),
            "buffer": self.buffer.state(),
            "generator": self.rng.bit_generator.state,
            "counters": self.counters,
            "last_rated": self.last_rated.arrays,
            "torch_generator": torch.get_rng_state(),  # for a user's network with dropout
            "device_generator": device_generator(self.network.device()),
            "ahead": self.rounds.ahead,
        }

    def restore(self, state: Tree) -> None:
        self.network.load_state_dict(state["network"])
        restore_optimiser(self.optimiser, state["optimiser"])
        self.buffer.restore(state["buffer"])
        self.rng.bit_generator.state = state["generator"]
        self.counters = state["counters"]
        self.last_rated = replace(self.last_rated, arrays=state["last_rated"])
        torch.set_rng_state(state["torch_generator"])
        restore_device_generator(self.network.device(), state["device_generator"])
        self.rounds.ahead = state["ahead"]

    def close(self) -> None:
        self.workers.close()
        self.threads.close()
