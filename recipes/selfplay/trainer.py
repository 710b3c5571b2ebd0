"""What the recipes that learn from their own search share: workers, the buffer, the updates and the rating."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated, Generic, NamedTuple, TypeVar

import numpy as np
import torch
import tyro
from torch import Tensor

from bonspiel.agents import Agent, Weights
from bonspiel.agents.agent import Sims
from bonspiel.agents.loading import agent_from
from bonspiel.agents.networks.stored import StoredNetwork, checked_device
from bonspiel.arena import match
from bonspiel.arena.statistics import ELO_PER_LOGIT
from bonspiel.envs.core import Amount, Array, Count, CountOrZero, Range, Share, check_memory
from bonspiel.recipes.run.budget import interpolated
from bonspiel.recipes.run.history import rating_opening_plies
from bonspiel.recipes.run.muon import Muon
from bonspiel.recipes.run.settings import DeviceSetting, RaySetting, RunSettings
from bonspiel.recipes.run.torch_state import check_network_size, restore_optimiser
from bonspiel.recipes.run.trainer import GameT, Metrics, Trainer, mean_of
from bonspiel.recipes.selfplay.replay_buffer import ReplayBuffer, SampleSource
from bonspiel.recipes.selfplay.workers import new_workers
from bonspiel.storage.checkpoint import Tree

_MOST_RATING_SIMS = 16
_FEWEST_BATCHES_IN_WINDOW = 20
"""Early in a run, the window of recent samples is widened to hold this many batches."""
_MASKED_LOGIT = -1e4
"""It is finite, since its log-probability is multiplied by a target of zero."""
_COPIES_OF_THE_BUFFER = 4
"""Saving a checkpoint makes three more."""


@dataclass(frozen=True)
class SelfPlaySettings(RunSettings):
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
    workers: Annotated[int, Range(1, 4096)] = 2
    """Self-play jobs at a time: local threads as far as there are cores, or tasks on the Ray cluster."""
    device: DeviceSetting = "cpu"
    ray: RaySetting = ""
    """The address of a Ray cluster to play on."""

    def worker_count(self) -> int:
        return self.workers


SettingsT = TypeVar("SettingsT", bound=SelfPlaySettings)
NetworkT = TypeVar("NetworkT", bound=StoredNetwork)
JobSettingsT = TypeVar("JobSettingsT")


class SelfPlayJob(NamedTuple, Generic[JobSettingsT]):
    """What all workers are given for one round."""

    weights: Weights
    device: str
    settings: JobSettingsT
    """Only those that play needs. The run's own may hold a user's agents, which cannot be sent to a cluster."""


def log_policy_of(logits: Tensor, legal: Tensor) -> Tensor:
    return logits.masked_fill(~legal, _MASKED_LOGIT).log_softmax(dim=1)


def _worker_device(settings: SelfPlaySettings) -> str:
    is_shared_mps = torch.device(settings.device).type == "mps" and settings.workers > 1  # which is not thread-safe
    return "cpu" if settings.ray or is_shared_mps else settings.device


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
        self.worker_device = _worker_device(settings)
        self.workers = new_workers(settings.ray, settings.local_cores())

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
        return Muon(self.network, self.settings.weight_decay)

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

    def learn(self, source: SampleSource, new_samples: int, progress: float) -> Metrics:
        """End an iteration by training on the recorded games, or on the newest part of the replay buffer."""
        settings = self.settings
        if source is self.recorded:
            window = len(source)
        else:
            window = max(round(settings.window_share * source.added), _FEWEST_BATCHES_IN_WINDOW * settings.batch_size)
        draw = partial(source.sample, settings.batch_size, window, self.rng)
        # Only after the workers have set theirs: on first use, a thread takes the count that any thread set last.
        torch.set_num_threads(settings.torch_threads())
        self.counters["iterations"] += 1
        steps = self.update(draw, new_samples, progress) if len(source) else [{}]
        return mean_of(steps)

    def update(self, draw: Callable[[], Sequence[Array]], new_samples: int, progress: float) -> list[Metrics]:
        settings = self.settings
        rate = interpolated(settings.learning_rate, settings.final_learning_rate, progress)
        steps = max(1, math.ceil(settings.reuse * new_samples / settings.batch_size))
        return [self.step(*self.losses(draw()), rate) for _ in range(steps)]

    def step(self, losses: dict[str, Tensor], log_policy: Tensor, rate: float) -> Metrics:
        for group in self.optimiser.param_groups:
            group["lr"] = rate
        self.optimiser.zero_grad()
        torch.stack(list(losses.values())).sum().backward()
        self.optimiser.step()
        entropy = -(log_policy.detach().exp() * log_policy.detach()).sum(dim=1).mean()
        metrics = {f"loss/{name}": loss.item() for name, loss in losses.items()}
        return metrics | {"entropy": entropy.item(), "learning_rate": rate}

    def weights(self) -> Weights:
        return replace(self.network.weights(), sims=self.settings.sims)

    def player(self) -> Agent:
        return agent_from(self.weights(), self.settings.evaluation_sims)

    def measure(self, seed: int) -> Metrics:
        """Elo over the untrained network, as a chain of matches that each play the last evaluation's network."""
        games = self.settings.evaluation_games
        sims = min(self.settings.evaluation_sims, _MOST_RATING_SIMS)
        result = match(
            self.game,
            agent_from(self.weights(), sims),
            agent_from(self.last_rated, sims),
            games=games,
            seed=seed,
            opening_plies=rating_opening_plies(self.game),
            workers=self.settings.local_cores(),
        )
        score = (result.score * games + 0.5) / (games + 1)  # one drawn game more keeps a clean sweep finite
        self.counters["elo"] += ELO_PER_LOGIT * math.log(score / (1 - score))
        self.last_rated = self.weights()
        return {"elo": self.counters["elo"]}

    def state(self) -> Tree:
        return {
            "network": self.network.state_dict(),
            "optimiser": self.optimiser.state_dict(),
            "buffer": self.buffer.state(),
            "generator": self.rng.bit_generator.state,
            "counters": self.counters,
            "last_rated": self.last_rated.arrays,
            "torch_generator": torch.get_rng_state(),  # for a user's network with dropout
        }

    def restore(self, state: Tree) -> None:
        self.network.load_state_dict(state["network"])
        restore_optimiser(self.optimiser, state["optimiser"])
        self.buffer.restore(state["buffer"])
        self.rng.bit_generator.state = state["generator"]
        self.counters = state["counters"]
        self.last_rated = replace(self.last_rated, arrays=state["last_rated"])
        torch.set_rng_state(state["torch_generator"])

    def close(self) -> None:
        self.workers.close()
