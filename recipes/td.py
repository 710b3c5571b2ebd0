"""Temporal differences: an n-tuple evaluator plays itself, and learns each position's value from those that follow."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated, NamedTuple

import numpy as np

from bonspiel.agents import Weights
from bonspiel.agents.agent import Sims
from bonspiel.agents.limits import Limits
from bonspiel.agents.loading import expert_for, expert_reads
from bonspiel.agents.networks.tuples import KIND, TupleModel, default_shapes, new_weights
from bonspiel.agents.search.expert import Expert
from bonspiel.envs.core import MOVER, Array, Batch, BoardGame, Game, InputError, Range, Share, game_spec, sign_of
from bonspiel.envs.kernels import Threads, check_interrupt
from bonspiel.recipes import RecipeProfile, RunSettings, Trainer
from bonspiel.recipes.run.budget import interpolated
from bonspiel.recipes.run.returns import lambda_returns
from bonspiel.recipes.run.script import run_as_script
from bonspiel.recipes.run.settings import SEED_LIMIT
from bonspiel.recipes.run.trainer import Metrics
from bonspiel.storage.checkpoint import Tree

_Chooser = Callable[[Batch, Array], tuple[Array, Array]]
"""The best move in each of some games, and its value for the mover from -1 to 1."""


@dataclass(frozen=True)
class Settings(RunSettings):
    games: Annotated[int, Range(1, 100_000)] = 200
    """That each worker plays in one iteration."""
    workers: Annotated[int, Range(1, 256)] = 2
    """Each plays in a thread of its own, as far as there are cores."""
    depth: Annotated[int, Range(1, 20)] = 2
    """Of the search in self-play, where the game's expert reads the evaluator. Other games look one ply ahead."""
    opening_plies: Annotated[int, Range(0, 400)] = 4
    """Games start with up to this many random plies."""
    random_moves: Share = 0.06
    """The share of the later moves that are random. No return reaches back past one."""
    value_lambda: Share = 0.6
    """0 learns from the next search alone, and 1 from the end of the game."""
    phases: Annotated[int, Range(1, 32)] = 1
    """Stages of the game, by the number of pieces, that have tables of their own."""
    learning_rate: Share = 0.15
    """The share of a position's error that one step takes away."""
    final_learning_rate: Share = 0.01
    sims: Sims = 0
    """The trained agent's simulations a move, or its expert's nodes. 0 looks one ply ahead."""

    def worker_count(self) -> int:
        return self.workers

    def unused(self, game: Game) -> Iterator[str]:
        yield from super().unused(game)
        if not expert_reads(game, {"kind": KIND}):
            yield "depth"


_QUICK = Settings(
    yardsticks=("random", "alphabeta:depth=2"),
    evaluation_games=100,
    evaluation_seconds=60,
)

_STRONG = dict(
    minutes=30,
    evaluation_seconds=300,
)

_SMOKE = dict(
    iterations=2,
    games=8,
    evaluation_games=4,
)


class _Ply(NamedTuple):
    """A row for each game that was still going."""

    rows: Array
    states: Array
    values: Array
    """For player 0."""
    cuts: Array
    """Whether the move's return is its own value alone."""


class TemporalDifferences(Trainer[BoardGame, Settings]):
    defaults = _QUICK
    presets = {"strong": _STRONG, "smoke": _SMOKE}
    plots = ("loss", "learning_rate", "game_length")

    def __init__(self, game: BoardGame, settings: Settings) -> None:
        super().__init__(game, settings)
        shapes = RecipeProfile.of(game).tuple_shapes() or default_shapes(game)
        blank = new_weights(game, shapes, settings.phases)
        self.learnt = replace(blank, sims=settings.sims, expert=expert_reads(game, blank.model))
        self.model = TupleModel(self.learnt)
        """It shares the arrays of `learnt`."""
        self.threads = Threads(settings.local_cores())
        self.rng = np.random.default_rng(settings.seed)
        self.counters = {"games": 0, "frames": 0}

    def iterate(self, progress: float) -> Metrics:
        """The workers play with the tables as they are, which then learn from those positions in a random order."""
        settings = self.settings
        seeds = self.rng.integers(SEED_LIMIT, size=settings.workers).tolist()
        expert = expert_for(self.learnt) if self.learnt.expert else None
        played = self.threads.map(lambda seed: self.play(self.chooser(expert), seed), seeds)
        states, targets = map(np.concatenate, zip(*played, strict=True))

        order = self.rng.permutation(len(states))
        rate = interpolated(settings.learning_rate, settings.final_learning_rate, progress)
        loss = self.model.learn(states[order], targets[order], rate)

        games = settings.workers * settings.games
        self.counters["games"] += games
        self.counters["frames"] += len(states)
        return {**self.counters, "loss/value": loss, "learning_rate": rate, "game_length": len(states) / games}

    def chooser(self, expert: Expert | None) -> _Chooser:
        if expert is None:
            return partial(_look_one_ply, self.model)
        limits = Limits(depth=self.settings.depth)
        pvs = expert.new_search(limits)

        def search(games: Batch, rows: Array) -> tuple[Array, Array]:
            found = pvs.run(games.states[rows], limits, in_full=True)
            return found.actions, found.values / expert.value_scale

        return search

    def play(self, choose: _Chooser, seed: int) -> tuple[Array, Array]:
        """Some games in step. Returns their positions, and the lambda-return of each for its mover."""
        settings = self.settings
        rng = np.random.default_rng(seed)
        games = Batch(self.game, settings.games)
        games.seed(seed)
        opening_plies = rng.integers(settings.opening_plies, size=len(games), endpoint=True)
        plies: list[_Ply] = []
        rows = games.unfinished()
        while len(rows):
            check_interrupt()
            actions, values = choose(games, rows)
            is_random = (len(plies) < opening_plies[rows]) | (rng.random(len(rows)) < settings.random_moves)
            actions[is_random] = games.random_actions(rows[is_random])
            states = games.states[rows]
            values = values * sign_of(games.movers(rows))
            games.play(rows, actions)
            # A game's last search sees its end, so the returns need no result of their own.
            plies.append(_Ply(rows, states, values, cuts=is_random | games.over(rows)))
            rows = games.unfinished()

        moves = _Ply(*map(np.concatenate, zip(*plies, strict=True)))
        returns = lambda_returns(moves.rows, moves.values, np.zeros(len(games)), settings.value_lambda, moves.cuts)
        return moves.states, returns * sign_of(moves.states[:, MOVER])

    @classmethod
    def settings_to_start_from(cls, settings: Settings, weights: Weights) -> Settings:
        if weights.kind != KIND:
            return settings
        return settings.changed(phases=len(TupleModel(weights).tables))

    def start_from(self, weights: Weights) -> None:
        if weights.model != self.learnt.model or TupleModel(weights).tables.shape != self.model.tables.shape:
            raise InputError(f"it is not an evaluator with this run's shapes and phases for {game_spec(self.game)}")
        self._take(weights.arrays)

    def _take(self, arrays: dict[str, Array]) -> None:
        for name, array in self.learnt.arrays.items():
            array[:] = arrays[name]

    def weights(self) -> Weights:
        return replace(self.learnt, arrays={name: each.astype(np.float16) for name, each in self.learnt.arrays.items()})

    def state(self) -> Tree:
        return {"arrays": self.learnt.arrays, "generator": self.rng.bit_generator.state, "counters": self.counters}

    def restore(self, state: Tree) -> None:
        self._take(state["arrays"])
        self.rng.bit_generator.state = state["generator"]
        self.counters = state["counters"]

    def close(self) -> None:
        self.threads.close()


def _look_one_ply(model: TupleModel, games: Batch, rows: Array) -> tuple[Array, Array]:
    values = model.move_values(games, rows)
    return values.argmax(axis=1), values.max(axis=1)


if __name__ == "__main__":
    run_as_script("td")
