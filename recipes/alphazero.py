"""AlphaZero: a network guides a search, the search plays itself, and the network learns what the search found."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Annotated, Any

import numpy as np
import torch
import tyro
from torch import Tensor

from bonspiel.agents import Architecture, Weights
from bonspiel.agents.networks.board import Network
from bonspiel.agents.proving import prover_for
from bonspiel.agents.search.cache import EvaluationCache
from bonspiel.agents.search.guided import SearchSettings
from bonspiel.agents.storage import TRAP_HORIZONS
from bonspiel.agents.trained import expert_reads
from bonspiel.arena.matches import opened_agents
from bonspiel.envs.core import Amount, Array, Batch, BoardGame, CountOrZero, InputError, Range, check_memory, game_spec
from bonspiel.recipes.run.callbacks import Minibatch
from bonspiel.recipes.run.command import main
from bonspiel.recipes.run.settings import AgentSetting
from bonspiel.recipes.run.starts import random_positions
from bonspiel.recipes.run.trainer import Metrics
from bonspiel.recipes.selfplay.rounds import Moves, Round, WorkerState, play_round
from bonspiel.recipes.selfplay.trainer import SelfPlaySettings, SelfPlayTrainer
from bonspiel.recipes.selfplay.warm_start import board_samples, joined, replays_for, taught_samples

_SMALL_RESNET, _GUMBEL = Architecture("resnet", width=32, depth=3, planes=("ones",)), SearchSettings(simulations=16)
_OWNERSHIP_WEIGHT = 2.0


@dataclass(frozen=True)
class Settings(SelfPlaySettings):
    network: Architecture = _SMALL_RESNET
    search: SearchSettings = _GUMBEL
    tactics: bool = True
    """Prove short wins and losses before asking the network."""
    expert: bool = False
    """Search by the game's compiled expert, in self-play and as the trained agent. It is always PUCT, with tactics."""
    traps: Annotated[int, TRAP_HORIZONS] = 0
    """If above 1, the trained agent sets traps in even positions, for an opponent who sees this many plies ahead."""
    prove: bool = False
    """The trained agent plays only moves that the game's exact search allows, and the network picks among them."""
    cache: Annotated[int, Range(0, 2**24)] = 2**16
    """The evaluations that each worker remembers."""
    parallel_games: Annotated[int, Range(1, 65536)] = 128
    """That each worker searches in step."""
    opening_plies: Annotated[int, Range(0, 400)] = 4
    """Self-play games start with up to this many random plies."""
    opening_undecided: Annotated[int, Range(0, 4)] = 0
    """Those starts are not won or lost within this many plies."""
    opening_candidates: Annotated[int, Range(1, 64)] = 1
    """Each start is the one among this many that the network thinks most decided."""
    even_openings: bool = False
    """Take the one that it thinks least decided instead."""
    game_plies: CountOrZero = 0
    """If above 0, a game is called drawn after this many."""
    teacher: Annotated[AgentSetting, tyro.conf.arg(metavar="AGENT")] = ""
    """An agent, such as expert:nodes=1000, whose games against itself the supervised iterations learn from."""
    teacher_games: Annotated[int, Range(1, 100_000)] = 500
    """In each of those iterations."""
    kl_target: Amount = 0.0
    """If above 0, use the update of Li's study: one step for each game, by Adam at a rate that adapts."""

    def unused(self, game: BoardGame) -> Iterator[str]:
        yield from super().unused(game)
        other_root = (
            ("noise", "temperature") if self.search.root == "gumbel" and not self.expert else ("considered", "q_scale")
        )
        yield from (f"search.{name}" for name in other_root)
        yield from self.network.unused()
        if self.expert:
            yield from ("search.root", "search.leaves_per_step", "tactics", "traps", "prove", "cache")
        if self.kl_target:
            yield from ("reuse", "final_learning_rate")
        if not self.teacher:
            yield "teacher_games"
            yield from () if self.warm_start else ("supervised_iterations",)


_STRONG: dict[str, float] = dict(minutes=60, evaluation_seconds=300, checkpoint_seconds=120)
_STRONG |= dict(buffer=1_500_000, learning_rate=1e-3, weight_decay=0.1)
_SMOKE = dict(iterations=2, parallel_games=8, games=4, evaluation_games=4, sims=16)
_PAPER = (
    Settings(minutes=24 * 60, iterations=550, workers=2, parallel_games=1, games=1, opening_plies=0, tactics=False)
    .changed(network=Architecture("study", width=32, planes=("last_move", "first_player")))
    .changed(search=SearchSettings(simulations=800, root="puct", exploration=5.0, leaves_per_step=32), sims=800)
    .changed(buffer=20_000, window_share=1, batch_size=1024, value_lambda=1)
    .changed(learning_rate=1e-3, weight_decay=1e-4, kl_target=0.02)
    .changed(yardsticks=[f"mcts:playouts={playouts}" for playouts in (400, 800, 2000)])
    .changed(evaluation_games=10, evaluation_iterations=25, evaluation_sims=800)
)


class AlphaZero(SelfPlayTrainer):
    defaults = Settings(yardsticks=("random", "mcts:playouts=400"), evaluation_games=40, evaluation_seconds=60)
    presets = {"strong": _STRONG, "paper": _PAPER, "smoke": _SMOKE}
    plots = ("elo", "loss", "entropy", "learning_rate", "game_length")
    network: Network
    settings: Settings

    def __init__(self, game: BoardGame, settings: Settings) -> None:
        super().__init__(game, settings)
        self.worker_states: list[WorkerState] = []
        self.counters["rate_factor"] = 1.0

    def iterate(self, progress: float) -> Metrics:
        """Self-play adds its games to the replay buffer, and the network then learns from batches drawn from it."""
        if self.settings.teacher and self.is_supervised():
            return self.learn_from_teacher(progress)
        if self.recorded and self.is_supervised():
            return self.learn(self.recorded, len(self.recorded), progress)
        rounds = self.play()
        new_samples = sum(self.buffer.add(each.samples) for each in rounds)
        games, plies = sum(len(each.results) for each in rounds), sum(each.plies for each in rounds)
        self.counters["games"] += games
        self.counters["frames"] += plies
        metrics = {
            "games": self.counters["games"],
            "frames": self.counters["frames"],
            "game_length": plies / games,
            "evaluations": sum(each.evaluations for each in rounds),
        }
        return metrics | self.learn(self.buffer, new_samples, progress)

    def learn_from_teacher(self, progress: float) -> Metrics:
        """Its games go in the replay buffer, so that self-play takes over from them slowly."""
        settings, seed = self.settings, int(self.rng.integers(2**53))
        starts = random_positions(
            self.game, settings.teacher_games, settings.opening_plies, settings.opening_undecided, seed
        )
        samples = taught_samples(self.game, settings.teacher, starts, seed, settings.local_cores())
        return self.learn(self.buffer, self.buffer.add(samples), progress)

    def play(self) -> list[Round]:
        """Each worker plays on with the latest weights, until `games` of its games have ended."""
        settings, states = self.settings, self.worker_states
        while len(states) < settings.workers:
            states.append(WorkerState.new(self.game, settings.parallel_games, [settings.seed, len(states)]))
        rounds = self.workers.run(play_round, self.job(), states[: settings.workers])
        states[: settings.workers] = [each.worker for each in rounds]
        return rounds

    def losses(self, samples: Sequence[Array]) -> tuple[dict[str, Tensor], Tensor]:
        """Each sample is seen under a symmetry of its own."""
        (states, policies, values, final_states), network, symmetries = samples, self.network, self.network.symmetries
        games = Batch.holding(self.game, states, seed=None)
        planes, masks = network.encode(games, games.rows)
        is_canonical = network.architecture.canonical
        which = symmetries.canonical(planes) if is_canonical else self.rng.integers(len(symmetries), size=len(planes))
        legal = network.tensor(symmetries.turn_masks(masks, which))
        taught = network.tensor(symmetries.turn_masks(policies.astype(np.float32), which))
        inputs, results = network.tensor(symmetries.turn_observations(planes, which)), network.tensor(values)

        logits, predicted, owners = network.all_outputs(inputs)
        log_policy = logits.masked_fill(legal == 0, -1e4).log_softmax(dim=1)
        losses = {
            "policy": -(taught * log_policy).sum(dim=1).mean(),
            "value": (predicted - results).square().mean(),
        }
        if network.architecture.ownership:
            movers, games.states = games.movers(games.rows), final_states
            pieces = games.observe(games.rows, movers)[0].reshape(*owners.shape, -1)
            ownership = np.take_along_axis(pieces[..., 0] - pieces[..., 1], symmetries.cells[which], axis=1)
            losses["ownership"] = _OWNERSHIP_WEIGHT * (owners - network.tensor(ownership)).square().mean()
        batch = Minibatch(network, inputs, legal != 0, logits, predicted, {"policy": taught, "value": results})
        return self.callbacks.losses(batch, losses), log_policy

    def update(self, draw: Callable[[], Sequence[Array]], new_samples: int, progress: float) -> list[Metrics]:
        if not self.settings.kl_target:
            return super().update(draw, new_samples, progress)
        return [self._adaptive_step(draw()) for _ in range(self.settings.workers * self.settings.games)]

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

    @classmethod
    def check_new_run(cls, game: BoardGame, settings: Settings) -> None:
        settings.network.check_ownership(game)
        if settings.expert and not expert_reads(game, asdict(settings.network)):
            raise InputError(
                f"{game_spec(game)} has no expert search for a network of the kind {settings.network.kind}"
            )
        if settings.prove:
            prover_for(game)
        if settings.teacher and settings.warm_start:
            raise InputError("give a teacher or the files of warm_start, but not both")
        with opened_agents(game, [settings.teacher] if settings.teacher else []) as teachers:
            super().check_new_run(game, settings)
            for teacher in teachers:
                teacher.prepare()  # before the run's clock starts
        needed = settings.workers * settings.cache * EvaluationCache.slot_bytes(game)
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

    def weights(self) -> Weights:
        style = {name: getattr(self.settings, name) for name in ("tactics", "traps", "expert", "prove")}
        return replace(super().weights(), **style)

    def state(self) -> Any:
        workers = [dict(generator=w.generator, states=w.states, **w.moves._asdict()) for w in self.worker_states]
        return super().state() | {"tables": workers}

    def restore(self, state: Any) -> None:
        super().restore(state)
        self.worker_states = [WorkerState(w.pop("generator"), w.pop("states"), Moves(**w)) for w in state["tables"]]


if __name__ == "__main__":
    main("alphazero")
