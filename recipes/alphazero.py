"""AlphaZero: a network guides a search, the search plays itself, and the network learns what the search found."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import asdict, dataclass, replace
from typing import Annotated

import numpy as np
import torch
import tyro
from torch import Tensor

from bonspiel.agents import Architecture, Weights
from bonspiel.agents.loading import expert_reads
from bonspiel.agents.networks.architecture import COMPILED_KINDS, NNUE
from bonspiel.agents.networks.board import Network
from bonspiel.agents.networks.stored import generator_lock
from bonspiel.agents.proving import prover_for
from bonspiel.agents.search.puct.batched import SearchSettings
from bonspiel.agents.search.puct.cache import EvaluationCache
from bonspiel.agents.weights import TRAP_HORIZONS
from bonspiel.arena.matches import opened_agents
from bonspiel.envs.core import (
    Amount,
    Array,
    Batch,
    BoardGame,
    CountOrZero,
    Game,
    InputError,
    Range,
    Share,
    check_memory,
    game_spec,
)
from bonspiel.recipes.run.callbacks import Minibatch
from bonspiel.recipes.run.script import run_as_script
from bonspiel.recipes.run.settings import SEED_LIMIT, AgentSetting
from bonspiel.recipes.run.sizing import power_of_two_near, size_of
from bonspiel.recipes.run.starts import random_positions
from bonspiel.recipes.run.trainer import Changes, Measures, Metrics
from bonspiel.recipes.selfplay.replay_buffer import ReplayBuffer
from bonspiel.recipes.selfplay.rounds import Round, RoundSettings, WorkerState
from bonspiel.recipes.selfplay.trainer import SelfPlayJob, SelfPlaySettings, SelfPlayTrainer, log_policy_of
from bonspiel.recipes.selfplay.variants import MixedBuffer, Variant, network_for, play_variant, variant_game
from bonspiel.recipes.selfplay.warm_start import board_samples, joined, replays_for, taught_samples
from bonspiel.storage.checkpoint import Tree

_SMALL_RESNET = Architecture("resnet", width=32, depth=3, planes=("ones",))
_GUMBEL = SearchSettings(simulations=16)
_OWNERSHIP_WEIGHT = 2.0
"""Of that term of the loss. The policy and the value each weigh 1."""
_POSITIONS_AN_ITERATION = 8000
_BUFFER_BYTES = 2**27
"""These two are for a game without a preset."""
_RATE_STEP = 1.5
"""The study's update multiplies or divides its learning rate by this."""
_LOWEST_RATE_FACTOR = 0.1
_HIGHEST_RATE_FACTOR = 10.0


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
    opening_area: Annotated[int, Range(0, 26)] = 0
    """If above 0, those plies keep to a square of this side, which lies anywhere on the board."""
    opening_undecided: Annotated[int, Range(0, 4)] = 0
    """Those starts are not won or lost within this many plies."""
    opening_candidates: Annotated[int, Range(1, 64)] = 1
    """Each start is the one among this many that the network thinks most decided."""
    even_openings: bool = False
    """Take the one that it thinks least decided instead."""
    game_plies: CountOrZero = 0
    """If above 0, a game is called drawn after this many."""
    surprise_share: Share = 0.0
    """This share of training goes to positions by how far the search's policy is from the network's."""
    variants: Annotated[tuple[str, ...], Range(0, 16), tyro.conf.arg(metavar="[GAME ...]")] = ()
    """The same game with other options, which the network learns too. Each has as many games, and its own buffer."""
    teacher: Annotated[AgentSetting, tyro.conf.arg(metavar="AGENT")] = ""
    """An agent, such as expert:nodes=1000, whose games against itself the supervised iterations learn from."""
    teacher_games: Annotated[int, Range(1, 100_000)] = 500
    """In each of those iterations."""
    kl_target: Amount = 0.0
    """If above 0, use the update of Li's study: one step for each game, by Adam at a rate that adapts."""

    def uses_expert(self, game: Game) -> bool:
        """Some kinds of network are there to be compiled, so they need no asking."""
        return self.expert or (self.network.kind in COMPILED_KINDS and expert_reads(game, asdict(self.network)))

    def job_count(self) -> int:
        return self.workers * (1 + len(self.variants))

    def unused(self, game: Game) -> Iterator[str]:
        yield from super().unused(game)
        if self.search.root == "gumbel" and not self.uses_expert(game):
            yield from ("search.noise", "search.temperature")
        else:
            yield from ("search.considered", "search.q_scale")
        yield from self.network.unused()
        if self.uses_expert(game):
            yield from ("search.root", "search.leaves_per_step", "tactics", "traps", "prove", "cache")
        if self.kl_target:
            yield from ("reuse", "final_learning_rate")
        if not self.teacher:
            yield "teacher_games"
        if not self.teacher and not self.warm_start:
            yield "supervised_iterations"


_QUICK = Settings(
    yardsticks=("random", "mcts:playouts=400"),
    evaluation_games=40,
    evaluation_seconds=60,
)

_STRONG = dict(
    minutes=60,
    buffer=1_500_000,
    learning_rate=1e-3,
    weight_decay=0.1,
    evaluation_seconds=300,
    checkpoint_seconds=120,
)

_PAPER = Settings(
    minutes=24 * 60,
    iterations=550,
    network=Architecture("study", width=32, planes=("last_move", "first_player")),
    search=SearchSettings(simulations=800, root="puct", exploration=5.0, leaves_per_step=32),
    tactics=False,
    workers=2,
    overlap=False,
    bfloat16=False,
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
    yardsticks=("mcts:playouts=400", "mcts:playouts=800", "mcts:playouts=2000"),
    evaluation_games=10,
    evaluation_iterations=25,
    evaluation_sims=800,
)

_SMOKE = dict(
    iterations=2,
    parallel_games=8,
    games=4,
    sims=16,
    evaluation_games=4,
)


class AlphaZero(SelfPlayTrainer[BoardGame, Settings, Network]):
    defaults = _QUICK
    presets = {"strong": _STRONG, "paper": _PAPER, "smoke": _SMOKE}
    plots = ("chained_elo", "loss", "entropy", "learning_rate", "game_length")

    def __init__(self, game: BoardGame, settings: Settings) -> None:
        super().__init__(game, settings)
        self.variants = [Variant(self.network, self.buffer, [])]
        for spec in settings.variants:
            network = network_for(variant_game(game, spec), self.network)
            self.variants.append(Variant(network, ReplayBuffer(settings.buffer), []))
        self.counters["rate_factor"] = 1.0

    @classmethod
    def suited_to(cls, game: BoardGame) -> Changes:
        """A small compiled network plays far more games than a deep one, which counts for more in a short run."""
        size = size_of(game)
        for_any_rules = dict(
            network=Architecture(NNUE, width=256),
            opening_plies=size.opening_plies(),
            game_plies=max(1000, round(4 * size.length)),
            buffer=power_of_two_near(_BUFFER_BYTES / cls.sample_bytes(game), 2**12, 2**18),
            value_lambda=0.8,
        )
        if not game.compiled:  # its rules are slow, and run in one thread at a time
            games = power_of_two_near(_POSITIONS_AN_ITERATION / 40 / size.length, 2, 32)
            simulations = power_of_two_near(6 * size.branching**0.5, 16, 64)
            return for_any_rules | dict(
                # With so few games, varied ones teach more than good ones.
                search=dict(simulations=simulations, exploration=3, temperature=1.5),
                opening_plies=min(round(size.length), 400),
                workers=1,
                parallel_games=games,
                games=games,
                batch_size=128,
                reuse=4,
                learning_rate=3e-3,
                sims=200,
                history=4,
                yardsticks=("random", "alphabeta:depth=2"),
                evaluation_games=20,
            )
        games = power_of_two_near(_POSITIONS_AN_ITERATION / size.length / cls.defaults.workers, 8, 256)
        return for_any_rules | dict(
            search=dict(simulations=power_of_two_near(32 * size.branching**0.5, 32, 512)),
            parallel_games=games,
            games=games,
            batch_size=1024,
            learning_rate=7e-3,
            sims=2000,
            evaluation_sims=200,
        )

    def iterate(self, progress: float) -> Metrics:
        """Self-play adds its games to the replay buffer, and the network then learns from batches drawn from it."""
        if self.settings.teacher and self.is_supervised():
            return self.learn_from_teacher(progress)
        if self.recorded and self.is_supervised():
            return self.learn(self.recorded, len(self.recorded), progress)
        rounds = self.rounds.take(self.start_round)
        self.keep(rounds)
        new_samples = sum(len(each.samples.states) for each in rounds)
        games = sum(len(each.results) for each in rounds)
        plies = sum(each.plies for each in rounds)
        self.counters["games"] += games
        self.counters["frames"] += sum(each.frames for each in rounds)
        metrics = {
            "games": self.counters["games"],
            "frames": self.counters["frames"],
            "game_length": plies / games,
            "evaluations": sum(each.evaluations for each in rounds),
        }
        source = MixedBuffer(self.variants) if self.settings.variants else self.buffer
        with self.rounds.playing_ahead(self.start_round):
            return metrics | self.learn(source, new_samples, progress)

    def learn_from_teacher(self, progress: float) -> Metrics:
        """Its games go in the replay buffer, so that self-play takes over from them slowly."""
        settings = self.settings
        seed = int(self.rng.integers(SEED_LIMIT))
        plies, undecided = settings.opening_plies, settings.opening_undecided
        starts = random_positions(self.game, settings.teacher_games, plies, undecided, seed, settings.opening_area)
        samples = taught_samples(self.game, settings.teacher, starts, seed, settings.local_cores())
        return self.learn(self.buffer, self.buffer.add(samples), progress)

    def start_round(self) -> AbstractContextManager[Iterable[Round]]:
        """In each variant, each worker plays on with the latest weights, until `games` of its games have ended."""
        settings = self.settings
        tasks = []
        for number, (network, _, states) in enumerate(self.variants):
            while len(states) < settings.workers:
                seed = [settings.seed, len(states), number]
                states.append(WorkerState.new(network.game, settings.parallel_games, seed))
            tasks += [(number, state) for state in states[: settings.workers]]

        jobs = [self.job(variant.network.game) for variant in self.variants]
        return self.workers.started(play_variant, jobs, tasks)

    def keep(self, rounds: list[Round]) -> None:
        workers = len(rounds) // len(self.variants)  # a resume may have changed the setting since they played
        for task, played in enumerate(rounds):
            number, worker = divmod(task, workers)
            self.variants[number].workers[worker] = played.worker
            self.variants[number].buffer.add(played.samples)

    def job(self, game: BoardGame) -> SelfPlayJob[RoundSettings]:
        settings = self.settings
        for_a_round = RoundSettings(
            games=settings.games,
            search=settings.search,
            cache=settings.cache,
            opening_plies=settings.opening_plies,
            opening_area=settings.opening_area,
            opening_undecided=settings.opening_undecided,
            opening_candidates=settings.opening_candidates,
            even_openings=settings.even_openings,
            game_plies=settings.game_plies,
            value_lambda=settings.value_lambda,
            surprise_share=settings.surprise_share,
        )
        return self.job_of(replace(self.weights(), game=game), for_a_round)

    def losses(self, samples: Sequence[Array]) -> tuple[dict[str, Tensor], Tensor]:
        """Each sample is seen under a symmetry of its own."""
        states, policies, values, final_states, *variant = samples
        network = self.variants[int(*variant)].network
        symmetries = network.symmetries
        games = Batch.holding(network.game, states, seed=None)
        planes, masks = network.encode(games, games.rows)
        if network.architecture.canonical:
            which = symmetries.canonical(planes)
        else:
            which = self.rng.integers(len(symmetries), size=len(planes))
        inputs = network.tensor(symmetries.turn_observations(planes, which))
        legal = network.tensor(symmetries.turn_masks(masks, which)) != 0
        target_policy = network.tensor(symmetries.turn_masks(policies.astype(np.float32), which))
        target_values = network.tensor(values)

        logits, predicted, owners = self.outputs(network.all_outputs, inputs)
        log_policy = log_policy_of(logits, legal)
        losses = {
            "policy": -(target_policy * log_policy).sum(dim=1).mean(),
            "value": (predicted - target_values).square().mean(),
        }
        if network.architecture.ownership:
            ownership = _ownership(network.game, final_states, games.movers(games.rows))
            target_owners = network.tensor(np.take_along_axis(ownership, symmetries.cells[which], axis=1))
            losses["ownership"] = _OWNERSHIP_WEIGHT * (owners - target_owners).square().mean()
        batch = Minibatch(network, inputs, legal, logits, predicted, {"policy": target_policy, "value": target_values})
        return self.callbacks.losses(batch, losses), log_policy

    def update(self, draw: Callable[[], Sequence[Array]], new_samples: int, progress: float) -> Sequence[Measures]:
        if not self.settings.kl_target:
            return super().update(draw, new_samples, progress)
        return [self._adaptive_step(draw()) for _ in range(self.settings.workers * self.settings.games)]

    def _adaptive_step(self, batch: Sequence[Array]) -> Measures:
        """The study's update changes its rate by half again, to keep the KL divergence of a step near the target."""
        target = self.settings.kl_target
        factor = self.counters["rate_factor"]
        generator = self.rng.bit_generator.state
        measures, before = self.step(batch, self.settings.learning_rate * factor)
        self.rng.bit_generator.state = generator  # for the same symmetries
        with torch.no_grad(), generator_lock:
            _, after = self.losses(batch)
            divergence = float((before.exp() * (before - after)).sum(dim=1).mean())
        if divergence > 2 * target:
            self.counters["rate_factor"] = max(factor / _RATE_STEP, _LOWEST_RATE_FACTOR)
        elif divergence < target / 2:
            self.counters["rate_factor"] = min(factor * _RATE_STEP, _HIGHEST_RATE_FACTOR)
        return {**measures, "kl": divergence}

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
            for spec in settings.variants:
                super().check_new_run(variant_game(game, spec), settings)
                network_for(variant_game(game, spec), cls.new_network(game, settings))
            for teacher in teachers:
                teacher.prepare()  # before the run's clock starts
        if not settings.ray:
            needed = settings.workers * settings.cache * EvaluationCache.slot_bytes(game)
            check_memory(f"a cache of {settings.cache:,} evaluations for each worker", needed)

    @classmethod
    def new_network(cls, game: BoardGame, settings: Settings) -> Network:
        return Network(game, settings.network)

    @classmethod
    def sample_bytes(cls, game: BoardGame) -> int:
        """Two states, a float16 policy and a float32 value."""
        return 2 * game.start().nbytes + 2 * game.action_count() + 4

    def new_optimiser(self) -> torch.optim.Optimizer:
        if not self.settings.kl_target:
            return super().new_optimiser()
        return torch.optim.Adam(self.network.parameters(), weight_decay=self.settings.weight_decay, fused=True)

    def read_samples(self) -> Sequence[Array]:
        return joined(board_samples(self.game, replays_for(self.game, self.settings.warm_start)))

    def weights(self) -> Weights:
        settings = self.settings
        return replace(
            super().weights(),
            tactics=settings.tactics,
            traps=settings.traps,
            expert=settings.uses_expert(self.game),
            prove=settings.prove,
        )

    def state(self) -> Tree:
        own, *others = self.variants
        variants = [{"buffer": each.buffer.state(), "tables": each.state_of_workers()} for each in others]
        return super().state() | {"tables": own.state_of_workers(), "variants": variants}

    def restore(self, state: Tree) -> None:
        super().restore(state)
        own, *others = self.variants
        self.rounds.ahead = [Round.restored(each) for each in self.rounds.ahead]
        own.restore_workers(state["tables"])
        for variant, stored in zip(others, state["variants"], strict=True):
            variant.buffer.restore(stored["buffer"])
            variant.restore_workers(stored["tables"])


def _ownership(game: BoardGame, final_states: Array, players: Array) -> Array:
    """[sample, cell]: 1 where the player's piece ends the game, and -1 where the opponent's does."""
    games = Batch.holding(game, final_states, seed=None)
    planes, _ = games.observe(games.rows, players)
    return (planes[..., 0] - planes[..., 1]).reshape(len(games), -1)


if __name__ == "__main__":
    run_as_script("alphazero")
