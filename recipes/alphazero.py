"""AlphaZero: a network guides a search, the search plays itself, and the network learns what the search found."""

import math
from dataclasses import dataclass, replace
from typing import Annotated, Any

import numpy as np
import torch
from torch import Tensor

from bonspiel.agents.agent import Agent
from bonspiel.agents.guided_search import SearchSettings
from bonspiel.agents.networks import Architecture, Network, checked_device
from bonspiel.agents.storage import Weights
from bonspiel.agents.trained import agent_from
from bonspiel.arena.matches import match
from bonspiel.arena.statistics import ELO_PER_LOGIT
from bonspiel.envs.board import BoardGame
from bonspiel.envs.games import Games
from bonspiel.envs.registry import game_name
from bonspiel.envs.specs import Range
from bonspiel.recipes.command import main
from bonspiel.recipes.replay_buffer import ReplayBuffer
from bonspiel.recipes.run_folder import Metrics
from bonspiel.recipes.self_play import Orders, new_table, play_round
from bonspiel.recipes.settings import Amount, Count, RunSettings, Share
from bonspiel.recipes.training import Trainer
from bonspiel.recipes.workers import LocalWorkers, RayWorkers

_SMALL_RESNET, _GUMBEL = Architecture("resnet", 32, 3, ("ones",)), SearchSettings(16)
_STEPS_ON_ONE_BATCH = 5  # of the KL-adaptive update


@dataclass(frozen=True)
class Settings(RunSettings):
    network: Architecture = _SMALL_RESNET
    search: SearchSettings = _GUMBEL
    tactics: bool = True
    """Prove short wins and losses before asking the network."""
    parallel_games: Annotated[int, Range(1, 65536)] = 128
    """That each worker searches in step."""
    games: Count = 64
    """That each worker finishes in one iteration."""
    opening_plies: Annotated[int, Range(0, 400)] = 4
    """Self-play games start with up to this many random plies."""
    value_lambda: Share = 0.8
    """1 trains values on results alone; less mixes in the search's values along the way."""

    buffer: Annotated[int, Range(1, 10**8)] = 300_000
    window_share: Share = 0.4
    """Training draws on this most recent share of all samples so far, as far as the buffer holds them."""
    batch_size: Annotated[int, Range(2, 2**20)] = 256
    reuse: Amount = 3.0
    """How often a sample is trained on, on average."""
    learning_rate: Amount = 2e-3
    final_learning_rate: Amount = 1e-4
    weight_decay: Amount = 1e-2
    kl_target: Amount = 0.0
    """If above 0, use the Gomoku study's update: one batch after each iteration, L2 loss, and a rate that adapts."""

    sims: Annotated[int, Range(0, 100_000)] = 400
    """The trained agent's simulations a move, unless its spec says otherwise."""
    evaluation_sims: Annotated[int, Range(0, 100_000)] = 16
    workers: Annotated[int, Range(1, 4096)] = 2
    """Self-play jobs at a time: local threads, or tasks on the Ray cluster."""
    device: str = "cpu"
    ray: str = ""
    """The address of a Ray cluster to play on."""


_BY_GAME: dict[str, dict[str, Any]] = {
    "tictactoe": dict(
        minutes=0.5,
        yardsticks=("random", "perfect"),
        evaluation_seconds=10,
        network=Architecture("resmlp", 64, 1),
        opening_plies=5,
        games=256,
    ),
    "reversi": dict(
        yardsticks=("alphabeta:depth=2", "alphabeta:depth=6"),
        network=Architecture("resmlp", 256, 2, ("legal_moves",)),
        parallel_games=256,
        games=128,
        opening_plies=10,
        batch_size=512,
    ),
    "gomoku": dict(
        yardsticks=("mcts:playouts=400", "alphabeta:depth=2"),
        network=Architecture("resnet", 24, 2, ("ones",), threats=True),
        opening_plies=8,
    ),
    "duel": dict(
        yardsticks=("alphabeta:depth=2", "alphabeta:depth=4"),
        network=Architecture("resmlp", 256, 2, canonical=True),
        parallel_games=256,
        opening_plies=40,
        batch_size=512,
    ),
}
_PAPER: dict[str, Any] = dict(
    minutes=24 * 60,
    iterations=1100,
    yardsticks=tuple(f"mcts:playouts={playouts}" for playouts in (400, 800, 2000)),
    evaluation_games=10,
    evaluation_seconds=600,
    evaluation_sims=800,
    network=Architecture("study", 32, 4, ("last_move", "first_player")),
    search=SearchSettings(800, "puct", exploration=5.0, leaves_per_step=16),
    tactics=False,
    parallel_games=1,
    games=1,
    opening_plies=0,
    value_lambda=1,
    buffer=20_000,
    window_share=1,
    batch_size=1024,
    learning_rate=1e-3,
    weight_decay=1e-4,
    kl_target=0.02,
    sims=800,
    workers=1,
)


class AlphaZero(Trainer):
    name = "alphazero"
    presets = ("quick", "strong", "paper", "smoke")
    plots = ("elo", "loss", "entropy", "learning_rate", "game_length")

    @classmethod
    def preset(cls, name: str, game: BoardGame) -> Settings:
        settings = Settings(yardsticks=("random", "mcts:playouts=400"), evaluation_games=40, evaluation_seconds=60)
        settings = settings.changed(**_BY_GAME.get(game_name(game), {}))
        match name:
            case "strong":
                larger = replace(settings.network, depth=settings.network.depth + 1)
                settings = settings.changed(minutes=120, evaluation_seconds=300, checkpoint_seconds=120)
                return settings.changed(network=larger, search=SearchSettings(32), buffer=2_000_000)
            case "paper":
                return Settings(**_PAPER)
            case "smoke":
                return settings.changed(iterations=2, parallel_games=8, games=4, evaluation_games=4, sims=16)
        return settings

    def __init__(self, game: BoardGame, settings: Settings) -> None:
        self.game, self.settings, self.device = game, settings, checked_device(settings.device)
        torch.manual_seed(settings.seed)
        self.network = Network(game, settings.network).to(self.device)
        optimiser = torch.optim.Adam if settings.kl_target else torch.optim.AdamW
        self.optimiser = optimiser(self.network.parameters(), weight_decay=settings.weight_decay, fused=True)
        self.buffer, self.rng = ReplayBuffer(settings.buffer), np.random.default_rng(settings.seed)
        self.tables: list[Any] = []
        self.games, self.rate_factor = 0, 1.0
        self.elo, self.last_rated = 0.0, self.weights()
        self.workers = RayWorkers(settings.ray) if settings.ray else LocalWorkers(settings.workers)

    def iterate(self, progress: float) -> Metrics:
        settings = self.settings
        while len(self.tables) < settings.workers:
            self.tables.append(new_table(self.game, settings.parallel_games, [settings.seed, len(self.tables)]))
        device = "cpu" if settings.ray else settings.device
        orders = Orders(
            self.weights(), device, settings.search, settings.games, settings.opening_plies, settings.value_lambda
        )
        rounds = self.workers.map(play_round, orders, self.tables[: settings.workers])
        self.tables[: settings.workers] = [each.table for each in rounds]
        for each in rounds:
            self.buffer.add(each.samples)

        games = sum(len(each.results) for each in rounds)
        self.games += games
        metrics = {
            "games": self.games,
            "game_length": sum(each.plies for each in rounds) / games,
            "evaluations_per_second": sum(each.evaluations / each.seconds for each in rounds),
        }
        if not len(self.buffer):
            return metrics
        if settings.kl_target:
            return metrics | self._learn_with_adaptive_rate()
        return metrics | self._learn(sum(len(each.samples.values) for each in rounds), progress)

    def _learn(self, new_samples: int, progress: float) -> Metrics:
        settings = self.settings
        rate = settings.learning_rate + (settings.final_learning_rate - settings.learning_rate) * progress
        steps = max(1, math.ceil(settings.reuse * new_samples / settings.batch_size))
        losses = [self._step(self._batch(), rate)[0] for _ in range(steps)]
        return {name: float(np.mean([each[name] for each in losses])) for name in losses[0]}

    def _learn_with_adaptive_rate(self) -> Metrics:
        """A few steps on one batch. The rate then changes by half again, to keep their KL near the target."""
        target, batch, rate = self.settings.kl_target, self._batch(), self.settings.learning_rate * self.rate_factor
        metrics, before = self._step(batch, rate)
        divergence = 0.0
        for _ in range(_STEPS_ON_ONE_BATCH - 1):
            metrics, after = self._step(batch, rate)
            divergence = float((before.exp() * (before - after)).sum(dim=1).mean())
            if divergence > 4 * target:
                break
        if divergence > 2 * target:
            self.rate_factor = max(self.rate_factor / 1.5, 0.1)
        elif divergence < target / 2:
            self.rate_factor = min(self.rate_factor * 1.5, 10.0)
        return metrics | {"kl": divergence}

    def _batch(self) -> list[Tensor]:
        """Planes, masks, policies and values, each sample under a symmetry of its own."""
        settings, symmetries = self.settings, self.network.symmetries
        window = max(round(settings.window_share * self.buffer.added), 20 * settings.batch_size)
        states, policies, values = self.buffer.sample(settings.batch_size, window, self.rng)
        games = Games.holding(self.game, states, seed=None)
        planes, masks = self.network.encode(games, games.rows)
        which = (
            symmetries.canonical(planes)
            if settings.network.canonical
            else self.rng.integers(len(symmetries), size=len(planes))
        )
        planes = symmetries.turn_observations(planes, which)
        masks, policies = (symmetries.turn_masks(part, which) for part in (masks, policies.astype(np.float32)))
        return [torch.from_numpy(part).to(self.device).float() for part in (planes, masks, policies, values)]

    def _step(self, batch: list[Tensor], rate: float) -> tuple[Metrics, Tensor]:
        """One update. Also returns the log-policy from before it."""
        planes, masks, policies, values = batch
        logits, predicted = self.network(planes)
        log_policy = logits.masked_fill(masks == 0, -1e4).log_softmax(dim=1)
        policy_loss, value_loss = -(policies * log_policy).sum(dim=1).mean(), (predicted - values).square().mean()
        for group in self.optimiser.param_groups:
            group["lr"] = rate
        self.optimiser.zero_grad()
        (policy_loss + value_loss).backward()
        self.optimiser.step()
        log_policy = log_policy.detach()
        entropy = -(log_policy.exp() * log_policy).sum(dim=1).mean()
        losses = {"loss/policy": policy_loss.item(), "loss/value": value_loss.item()}
        return losses | {"entropy": entropy.item(), "learning_rate": rate}, log_policy

    def weights(self) -> Weights:
        return replace(self.network.weights(), sims=self.settings.sims, tactics=self.settings.tactics)

    def player(self) -> Agent:
        return agent_from(self.weights(), self.settings.evaluation_sims)

    def measure(self, seed: int) -> Metrics:
        """Elo over the untrained network, as a chain of matches that each play the last evaluation's network."""
        games, earlier = self.settings.evaluation_games, agent_from(self.last_rated, self.settings.evaluation_sims)
        plies = max(self.game.match_opening_plies, 2)
        result = match(self.game, self.player(), earlier, games=games, seed=seed, opening_plies=plies)
        score = (result.score * games + 0.5) / (games + 1)
        self.elo, self.last_rated = self.elo + ELO_PER_LOGIT * math.log(score / (1 - score)), self.weights()
        return {"elo": self.elo}

    def state(self) -> Any:
        return {
            "network": self.network.state_dict(),
            "optimiser": self.optimiser.state_dict(),
            "buffer": self.buffer.state(),
            "generator": self.rng.bit_generator.state,
            "tables": self.tables,
            "counters": (self.games, self.rate_factor, self.elo),
            "last_rated": self.last_rated.arrays,
        }

    def restore(self, state: Any) -> None:
        self.network.load_state_dict(state["network"])
        self.optimiser.load_state_dict(state["optimiser"])
        self.buffer.restore(state["buffer"])
        self.rng.bit_generator.state, self.tables = state["generator"], state["tables"]
        self.games, self.rate_factor, self.elo = state["counters"]
        self.last_rated = replace(self.last_rated, arrays=state["last_rated"])

    def close(self) -> None:
        self.workers.close()


if __name__ == "__main__":
    main(AlphaZero)
