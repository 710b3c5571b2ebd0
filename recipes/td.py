"""Temporal differences: an evaluator plays itself by search, and learns each position's value from those after it."""

from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from typing import Annotated, Literal

import numpy as np
import torch

from bonspiel.agents import Limits, Weights
from bonspiel.agents.agent import MOST_SIMS, Sims
from bonspiel.agents.loading import expert_reads
from bonspiel.agents.networks import tuples
from bonspiel.agents.networks.architecture import NNUE, Width
from bonspiel.agents.torch_threads import single_core_threads
from bonspiel.envs.core import BoardGame, Game, InputError, Range, Share
from bonspiel.recipes import RecipeProfile, Trainer
from bonspiel.recipes.run.budget import interpolated
from bonspiel.recipes.run.overlap import Rounds
from bonspiel.recipes.run.script import run_as_script
from bonspiel.recipes.run.settings import SEED_LIMIT, RaySetting, WorkerSettings
from bonspiel.recipes.run.sizing import power_of_two_near, size_of
from bonspiel.recipes.run.trainer import Changes, Metrics
from bonspiel.recipes.selfplay.td_games import Job, Samples, play_games
from bonspiel.recipes.selfplay.td_learners import Learner, NnueLearner, TupleLearner
from bonspiel.recipes.selfplay.workers import new_workers
from bonspiel.storage.checkpoint import Tree

_POSITIONS_AN_ITERATION = 12_000
"""For a game without a preset. Fewer would waste time on starting the workers, and more would learn from stale play."""
_MOST_MOVES_FOR_DEPTH_2 = 12
"""In a wider game, many quick games teach more than a few careful ones."""


@dataclass(frozen=True)
class Settings(WorkerSettings):
    evaluator: Literal["nnue", "tuples"] = "nnue"
    """A small network that needs no knowledge of the game, or tables for shapes of cells."""
    width: Width = 256
    """nnue: the units of its first layer."""
    batch_size: Annotated[int, Range(2, 2**20)] = 1024
    """nnue: the positions of one gradient step."""
    phases: Annotated[int, Range(1, 32)] = 1
    """tuples: stages of the game, by the number of pieces, that have tables of their own."""
    games: Annotated[int, Range(1, 100_000)] = 200
    """That each worker plays in one iteration."""
    overlap: bool = True
    """With several workers, learn from one round of games while the next is played."""
    ray: RaySetting = ""
    """The address of a Ray cluster to play on."""
    depth: Annotated[int, Range(1, 20)] = 2
    """Of the search in self-play. Tuples that no expert reads look one ply ahead."""
    tree_sims: Annotated[int, Range(2, MOST_SIMS)] = 64
    """In a game with luck, self-play uses a tree search of this many simulations instead."""
    opening_plies: Annotated[int, Range(0, 400)] = 4
    """Games start with up to this many random plies."""
    random_moves: Share = 0.06
    """The share of the later moves that are random. No return reaches back past one."""
    value_lambda: Share = 0.6
    """0 learns from the next search alone, and 1 from the end of the game."""
    learning_rate: Share = 0.15
    """tuples: the share of a position's error that one step takes away. nnue: twenty times its optimiser's rate."""
    final_learning_rate: Share = 0.01
    sims: Sims = 20_000
    """The nodes or the simulations that the trained agent searches for a move. With 0 it makes no search."""

    def unused(self, game: Game) -> Iterator[str]:
        yield from super().unused(game)
        if self.evaluator == NNUE:
            yield from ("phases", "depth" if game.has_chance else "tree_sims")
            return
        yield from ("width", "batch_size", "tree_sims")
        if not expert_reads(game, {"kind": tuples.KIND}):
            yield "depth"


_QUICK = Settings(
    yardsticks=("random", "alphabeta:depth=2"),
    evaluation_games=40,
    evaluation_seconds=60,
)

_STRONG = dict(
    minutes=30,
    evaluation_seconds=300,
)

_SMOKE = dict(
    iterations=2,
    games=8,
    sims=200,
    evaluation_games=4,
)


class TemporalDifferences(Trainer[BoardGame, Settings]):
    defaults = _QUICK
    presets = {"strong": _STRONG, "smoke": _SMOKE}
    plots = ("loss", "learning_rate", "game_length")

    def __init__(self, game: BoardGame, settings: Settings) -> None:
        super().__init__(game, settings)
        torch.manual_seed(settings.seed)
        self.threads = single_core_threads(settings.local_cores())
        self.learner: Learner
        if settings.evaluator == NNUE:
            self.learner = NnueLearner(game, settings.width, settings.batch_size, self.threads, settings.workers)
            self.network = self.learner.network
        else:
            self.learner = TupleLearner(game, RecipeProfile.of(game).tuple_shapes(), settings.phases)
        self.rng = np.random.default_rng(settings.seed)
        self.counters = {"games": 0, "frames": 0}
        self.rounds: Rounds[Samples] = Rounds(settings.overlap and settings.workers > 1)
        self.workers = new_workers(settings.ray, self.threads)

    @classmethod
    def suited_to(cls, game: BoardGame) -> Changes:
        if RecipeProfile.own(game).tuple_shapes() and not game.has_chance:
            return dict(evaluator="tuples", sims=0)
        size = size_of(game)
        for_any_rules = dict(
            depth=2 if size.branching <= _MOST_MOVES_FOR_DEPTH_2 else 1,
            tree_sims=power_of_two_near(8 * size.branching, 64, 512),
            opening_plies=size.opening_plies(),
            value_lambda=0.8,
            final_learning_rate=0.005,
        )
        if not game.compiled:  # its rules are slow, and run in one thread at a time
            games = power_of_two_near(_POSITIONS_AN_ITERATION / 16 / size.length, 4, 128)
            return for_any_rules | dict(
                workers=1, games=games, batch_size=64, learning_rate=0.06, sims=200, history=4, evaluation_games=6
            )
        games = power_of_two_near(_POSITIONS_AN_ITERATION / size.length / cls.defaults.workers, 16, 512)
        return for_any_rules | dict(games=games, learning_rate=0.12)

    @classmethod
    def check_new_run(cls, game: BoardGame, settings: Settings) -> None:
        if game.has_chance and settings.evaluator != NNUE:
            raise InputError("tuples look one ply ahead, and cannot average over luck; choose the evaluator nnue")

    def iterate(self, progress: float) -> Metrics:
        """The workers play with the evaluator as it is, which then learns from those positions."""
        settings = self.settings
        played = self.rounds.take(self.start_round)
        samples = Samples(*map(np.concatenate, zip(*played, strict=True)))
        rate = interpolated(settings.learning_rate, settings.final_learning_rate, progress)
        with self.rounds.playing_ahead(self.start_round):
            losses = self.learner.learn(samples, rate, self.rng)

        games = len(played) * settings.games
        self.counters["games"] += games
        self.counters["frames"] += len(samples.states)
        return {**self.counters, **losses, "learning_rate": rate, "game_length": len(samples.states) / games}

    def start_round(self) -> AbstractContextManager[Iterable[Samples]]:
        seeds = self.rng.integers(SEED_LIMIT, size=self.settings.workers).tolist()
        return self.workers.started(play_games, self.job(), seeds)

    def job(self) -> Job:
        settings = self.settings
        return Job(
            weights=self.learner.playing_weights(),
            limits=Limits(nodes=settings.tree_sims) if self.game.has_chance else Limits(depth=settings.depth),
            games=settings.games,
            opening_plies=settings.opening_plies,
            random_moves=settings.random_moves,
            value_lambda=settings.value_lambda,
        )

    @classmethod
    def settings_to_start_from(cls, settings: Settings, weights: Weights) -> Settings:
        if weights.kind == tuples.KIND:
            phases = len(tuples.TupleModel(weights).tables)
            return settings.changed(evaluator="tuples", phases=phases, sims=weights.sims)
        if weights.kind == NNUE:
            return settings.changed(evaluator=NNUE, width=weights.model.get("width"))
        return settings

    def start_from(self, weights: Weights) -> None:
        self.learner.start_from(weights)

    def weights(self) -> Weights:
        return replace(self.learner.weights(), sims=self.settings.sims)

    def state(self) -> Tree:
        own = {"generator": self.rng.bit_generator.state, "counters": self.counters, "ahead": self.rounds.ahead}
        return self.learner.state() | own

    def restore(self, state: Tree) -> None:
        self.learner.restore(state)
        self.rng.bit_generator.state = state["generator"]
        self.counters = state["counters"]
        self.rounds.ahead = state["ahead"]

    def close(self) -> None:
        self.workers.close()
        self.threads.close()


if __name__ == "__main__":
    run_as_script("td")
