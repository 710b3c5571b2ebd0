"""AlphaZero: a network guides a search, the search plays itself, and the network learns what the search found."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any

import numpy as np
import torch
from torch import Tensor

from bonspiel.agents.architectures import Architecture
from bonspiel.agents.guided_search import SearchSettings
from bonspiel.agents.networks import Network
from bonspiel.agents.storage import Weights
from bonspiel.envs.board import BoardGame
from bonspiel.envs.checking import Amount, Range, check_memory
from bonspiel.envs.compiling import Array
from bonspiel.envs.games import Games
from bonspiel.envs.registry import game_name
from bonspiel.recipes.command import main
from bonspiel.recipes.replay_buffer import ReplayBuffer
from bonspiel.recipes.run_folder import Metrics
from bonspiel.recipes.self_play import Orders, new_table, play_round
from bonspiel.recipes.self_play_trainer import SelfPlaySettings, SelfPlayTrainer, mean_metrics
from bonspiel.recipes.warm_start import board_samples, joined, replays_for

_SMALL_RESNET, _GUMBEL = Architecture("resnet", 32, 3, ("ones",)), SearchSettings(16)
_OWNERSHIP_WEIGHT = 2.0


@dataclass(frozen=True)
class Settings(SelfPlaySettings):
    network: Architecture = _SMALL_RESNET
    search: SearchSettings = _GUMBEL
    tactics: bool = True
    """Prove short wins and losses before asking the network."""
    cache: Annotated[int, Range(0, 2**24)] = 2**16
    """The evaluations that each worker remembers."""
    parallel_games: Annotated[int, Range(1, 65536)] = 128
    """That each worker searches in step."""
    opening_plies: Annotated[int, Range(0, 400)] = 4
    """Self-play games start with up to this many random plies."""
    kl_target: Amount = 0.0
    """If above 0, use the Gomoku study's update: one step for each game, by Adam at a rate that adapts."""

    def unused(self, game: BoardGame) -> Iterator[str]:
        yield from super().unused(game)
        other_root = ("noise", "temperature") if self.search.root == "gumbel" else ("considered", "q_scale")
        yield from (f"search.{name}" for name in other_root)
        if self.network.kind == "study":
            yield "network.depth"
        if self.kl_target:
            yield from ("reuse", "final_learning_rate")
        if not self.warm_start:
            yield "supervised_iterations"


_BY_GAME: dict[str, dict[str, Any]] = {
    "tictactoe": dict(
        minutes=0.5,
        yardsticks=("random", "perfect"),
        evaluation_seconds=10,
        network=Architecture("symmetric", 256, 2),
        tactics=False,  # or they would play most of the game, and leave the network untaught
        opening_plies=5,
        games=256,
    ),
    "reversi": dict(
        yardsticks=("alphabeta:depth=2", "alphabeta:depth=6"),
        network=Architecture("symmetric", 384, 2, ("legal_moves",), ownership=True),
        reuse=1.5,
        parallel_games=256,
        games=128,
        opening_plies=10,
        batch_size=512,
    ),
    "gomoku": dict(
        yardsticks=("mcts:playouts=400", "alphabeta:depth=2"),
        network=Architecture("convnet", 16, 2, threats=True),
        opening_plies=8,
    ),
    "duel": dict(
        yardsticks=("alphabeta:depth=2", "alphabeta:depth=4"),
        network=Architecture("symmetric", 256, 2),
        parallel_games=256,
        opening_plies=40,
        batch_size=512,
    ),
}
_STRONG: dict[str, Any] = dict(
    minutes=60, evaluation_seconds=300, checkpoint_seconds=120, buffer=1_500_000, learning_rate=1e-3, weight_decay=0.1
)
_STRONG_BY_GAME: dict[str, dict[str, Any]] = {
    "tictactoe": dict(minutes=1, evaluation_seconds=10),
    "reversi": dict(
        network=Architecture("symmetric", 512, 4, ("legal_moves",), ownership=True),
        parallel_games=384,
        games=256,
        batch_size=1024,
        reuse=2,
        window_share=0.25,
        cache=2**18,
    ),
    "gomoku": dict(network=Architecture("convnet", 24, 3, threats=True), buffer=500_000, learning_rate=1.5e-3),
    "duel": dict(network=Architecture("symmetric", 384, 3), learning_rate=2e-3),
}
_PAPER: dict[str, Any] = dict(
    minutes=24 * 60,
    iterations=550,
    yardsticks=tuple(f"mcts:playouts={playouts}" for playouts in (400, 800, 2000)),
    evaluation_games=10,
    evaluation_iterations=25,
    evaluation_sims=800,
    network=Architecture("study", 32, 4, ("last_move", "first_player")),
    search=SearchSettings(800, "puct", exploration=5.0, leaves_per_step=32),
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
    workers=2,
)


class AlphaZero(SelfPlayTrainer):
    name = "alphazero"
    plots = ("elo", "loss", "entropy", "learning_rate", "game_length")
    network: Network
    settings: Settings

    @classmethod
    def preset(cls, name: str, game: BoardGame) -> Settings:
        settings = Settings(yardsticks=("random", "mcts:playouts=400"), evaluation_games=40, evaluation_seconds=60)
        settings = settings.changed(**_BY_GAME.get(game_name(game), {}))
        match name:
            case "strong":
                return settings.changed(**_STRONG | _STRONG_BY_GAME.get(game_name(game), {}))
            case "paper":
                return Settings(**_PAPER)
            case "smoke":
                return settings.changed(iterations=2, parallel_games=8, games=4, evaluation_games=4, sims=16)
        return settings

    def __init__(self, game: BoardGame, settings: Settings) -> None:
        super().__init__(game, settings)
        self.tables: list[Any] = []
        self.counters["rate_factor"] = 1.0

    @classmethod
    def check_new_run(cls, game: BoardGame, settings: Settings) -> None:
        settings.network.check_ownership(game)
        super().check_new_run(game, settings)
        needed = settings.workers * settings.cache * (game.start().nbytes + 5 * game.action_count())
        check_memory(f"a cache of {settings.cache:,} evaluations for each worker", 0 if settings.ray else needed)

    @classmethod
    def new_network(cls, game: BoardGame, settings: Settings) -> Network:
        return Network(game, settings.network)

    @classmethod
    def sample_bytes(cls, game: BoardGame) -> int:
        return 2 * game.start().nbytes + 2 * game.action_count() + 4

    def new_optimiser(self) -> torch.optim.Optimizer:
        if not self.settings.kl_target:
            return super().new_optimiser()
        return torch.optim.Adam(self.network.parameters(), weight_decay=self.settings.weight_decay, fused=True)

    def read_samples(self) -> Sequence[Array]:
        return joined(board_samples(self.game, replays_for(self.game, self.settings.warm_start)))

    def play(self) -> tuple[list[Sequence[Array]], Metrics]:
        settings = self.settings
        while len(self.tables) < settings.workers:
            self.tables.append(new_table(self.game, settings.parallel_games, [settings.seed, len(self.tables)]))
        rules = settings.search, settings.games, settings.opening_plies, settings.value_lambda, settings.cache
        orders = Orders(self.weights(), self.worker_device, *rules)
        rounds = self.workers.map(play_round, orders, self.tables[: settings.workers])
        self.tables[: settings.workers] = [each.table for each in rounds]

        games = sum(len(each.results) for each in rounds)
        self.counters["games"] += games
        return [each.samples for each in rounds], {
            "games": self.counters["games"],
            "game_length": sum(each.plies for each in rounds) / games,
            "evaluations": sum(each.evaluations for each in rounds),
        }

    def losses(self, samples: Sequence[Array]) -> tuple[dict[str, Tensor], Tensor]:
        """Each sample is seen under a symmetry of its own."""
        (states, policies, values, final_states), network, symmetries = samples, self.network, self.network.symmetries
        games = Games.holding(self.game, states, seed=None)
        planes, masks = network.encode(games, games.rows)
        which = (
            symmetries.canonical(planes)
            if network.architecture.canonical
            else self.rng.integers(len(symmetries), size=len(planes))
        )
        legal, taught = (
            network.tensor(symmetries.turn_masks(part, which)) for part in (masks, policies.astype(np.float32))
        )

        logits, predicted, owners = network.all_outputs(network.tensor(symmetries.turn_observations(planes, which)))
        log_policy = logits.masked_fill(legal == 0, -1e4).log_softmax(dim=1)
        losses = {
            "policy": -(taught * log_policy).sum(dim=1).mean(),
            "value": (predicted - network.tensor(values)).square().mean(),
        }
        if network.architecture.ownership:
            movers, games.states = games.movers(games.rows), final_states
            pieces = games.observe(games.rows, movers)[0].reshape(*owners.shape, -1)
            ownership = np.take_along_axis(pieces[..., 0] - pieces[..., 1], symmetries.cells[which], axis=1)
            losses["ownership"] = _OWNERSHIP_WEIGHT * (owners - network.tensor(ownership)).square().mean()
        return losses, log_policy

    def learn(self, source: ReplayBuffer, window: int, new_samples: int, progress: float) -> Metrics:
        settings = self.settings
        if not settings.kl_target:
            return super().learn(source, window, new_samples, progress)
        batches = (
            source.sample(settings.batch_size, window, self.rng) for _ in range(settings.workers * settings.games)
        )
        return mean_metrics([self._adaptive_step(batch) for batch in batches])

    def _adaptive_step(self, batch: Sequence[Array]) -> Metrics:
        """The study's update changes its rate by half again, to keep the KL divergence of a step near the target."""
        settings, counters, draws = self.settings, self.counters, self.rng.bit_generator.state
        losses, before = self.losses(batch)
        metrics = self.step(losses, before, settings.learning_rate * counters["rate_factor"])
        self.rng.bit_generator.state = draws  # for the same symmetries
        with torch.no_grad():
            divergence = float((before.exp() * (before - self.losses(batch)[1])).sum(dim=1).mean())
        if divergence > 2 * settings.kl_target:
            counters["rate_factor"] = max(counters["rate_factor"] / 1.5, 0.1)
        elif divergence < settings.kl_target / 2:
            counters["rate_factor"] = min(counters["rate_factor"] * 1.5, 10.0)
        return metrics | {"kl": divergence}

    def weights(self) -> Weights:
        return replace(super().weights(), tactics=self.settings.tactics)

    def state(self) -> Any:
        return super().state() | {"tables": self.tables}

    def restore(self, state: Any) -> None:
        super().restore(state)
        self.tables = state["tables"]


if __name__ == "__main__":
    main(AlphaZero)
