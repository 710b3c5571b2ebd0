"""Temporal differences: an n-tuple evaluator plays itself, and learns each position's value from those that follow."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated, Any, NamedTuple

import numpy as np

from bonspiel.agents import Weights
from bonspiel.agents.agent import Sims
from bonspiel.agents.networks.tuples import KIND, TupleModel, default_shapes, new_weights
from bonspiel.agents.search.budget import Budget
from bonspiel.agents.trained import expert_for, expert_reads
from bonspiel.envs.core import MOVER, Array, Batch, BoardGame, InputError, Range, Share, game_spec, sign_of
from bonspiel.envs.kernels import Threads, check_interrupt
from bonspiel.recipes import RecipeProfile, RunSettings, Trainer
from bonspiel.recipes.run.command import main
from bonspiel.recipes.run.trainer import Metrics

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

    def unused(self, game: BoardGame) -> Iterator[str]:
        yield from super().unused(game)
        if not expert_reads(game, {"kind": KIND}):
            yield "depth"


class _Ply(NamedTuple):
    rows: Array
    states: Array
    values: Array
    """For player 0."""
    is_random: Array


class TemporalDifferences(Trainer):
    defaults = Settings(yardsticks=("random", "alphabeta:depth=2"), evaluation_games=100, evaluation_seconds=60)
    presets = {
        "strong": dict(minutes=30, evaluation_seconds=300),
        "smoke": dict(iterations=2, games=8, evaluation_games=4),
    }
    plots = ("loss", "learning_rate", "game_length")
    settings: Settings

    def __init__(self, game: BoardGame, settings: Settings) -> None:
        super().__init__(game, settings)
        shapes = RecipeProfile.of(game).tuple_shapes() or default_shapes(game)
        self.learnt = replace(new_weights(game, shapes, settings.phases), sims=settings.sims)
        self.learnt = replace(self.learnt, expert=expert_reads(game, self.learnt.model))
        self.model, self.threads = TupleModel(self.learnt), Threads(settings.local_cores())
        """The model shares the arrays of `learnt`."""
        self.rng, self.counters = np.random.default_rng(settings.seed), {"games": 0, "frames": 0}

    def iterate(self, progress: float) -> Metrics:
        """The workers play with the tables as they are, which then learn from those positions in a random order."""
        settings, seeds = self.settings, self.rng.integers(2**53, size=self.settings.workers).tolist()
        expert = expert_for(self.learnt) if self.learnt.expert else None
        played = self.threads.map(lambda seed: self.play(self.chooser(expert), seed), seeds)
        states, targets = map(np.concatenate, zip(*played, strict=True))
        order, games = self.rng.permutation(len(states)), settings.workers * settings.games
        rate = settings.learning_rate + (settings.final_learning_rate - settings.learning_rate) * progress
        loss = self.model.learn(states[order], targets[order], rate)
        self.counters = {"games": self.counters["games"] + games, "frames": self.counters["frames"] + len(states)}
        return self.counters | {"loss/value": loss, "learning_rate": rate, "game_length": len(states) / games}

    def chooser(self, expert: Any) -> _Chooser:
        if expert is None:
            return partial(_look_one_ply, self.model)
        memory = expert.new_memory(budget := Budget(depth=self.settings.depth))

        def search(games: Batch, rows: Array) -> tuple[Array, Array]:
            found = expert.search(games.states[rows], budget, memory, in_full=True)
            return found.actions, found.values / expert.value_scale

        return search

    def play(self, choose: _Chooser, seed: int) -> tuple[Array, Array]:
        """Some games in step. Returns their positions, and the lambda-return of each for its mover."""
        settings, rng, plies = self.settings, np.random.default_rng(seed), list[_Ply]()
        (games := Batch(self.game, settings.games)).seed(seed)
        openings = rng.integers(settings.opening_plies, size=len(games), endpoint=True)
        while len(rows := games.unfinished()):
            check_interrupt()
            actions, values = choose(games, rows)
            is_random = (len(plies) < openings[rows]) | (rng.random(len(rows)) < settings.random_moves)
            actions[is_random] = games.random_actions(rows[is_random])
            plies.append(_Ply(rows, games.states[rows], values * sign_of(games.movers(rows)), is_random))
            games.play(rows, actions)

        # A game's last search sees its end, so the returns need no result of their own.
        later, targets = np.full(len(games), np.nan), []
        for rows, states, values, is_random in reversed(plies):
            mixed = (1 - settings.value_lambda) * values + settings.value_lambda * later[rows]
            later[rows] = np.where(is_random | np.isnan(mixed), values, mixed)
            targets.append(later[rows] * sign_of(states[:, MOVER]))
        return np.concatenate([ply.states for ply in plies]), np.concatenate(targets[::-1])

    @classmethod
    def settings_to_start_from(cls, settings: Settings, weights: Weights) -> Settings:
        return settings.changed(phases=len(TupleModel(weights).tables)) if weights.kind == KIND else settings

    def start_from(self, weights: Weights) -> None:
        if weights.model != self.learnt.model or TupleModel(weights).tables.shape != self.model.tables.shape:
            raise InputError(f"it is not an evaluator with this run's shapes and phases for {game_spec(self.game)}")
        self._take(weights.arrays)

    def _take(self, arrays: dict[str, Array]) -> None:
        for name, array in self.learnt.arrays.items():
            array[:] = arrays[name]

    def weights(self) -> Weights:
        return replace(self.learnt, arrays={name: each.astype(np.float16) for name, each in self.learnt.arrays.items()})

    def state(self) -> Any:
        return {"arrays": self.learnt.arrays, "generator": self.rng.bit_generator.state, "counters": self.counters}

    def restore(self, state: Any) -> None:
        self._take(state["arrays"])
        self.rng.bit_generator.state, self.counters = state["generator"], state["counters"]

    def close(self) -> None:
        self.threads.close()


def _look_one_ply(model: TupleModel, games: Batch, rows: Array) -> tuple[Array, Array]:
    values = model.move_values(games, rows)
    return values.argmax(axis=1), values.max(axis=1)


if __name__ == "__main__":
    main("td")
