"""What the batched environments share: games, seen through a stack of transforms."""

import copy
from collections.abc import Mapping
from typing import Any, Self

from bonspiel.agents.search.crew import ThreadCount, useful_threads
from bonspiel.envs.core import Batch, GameSpec, Option, Start, State, make_game, parse_start
from bonspiel.envs.core.views import Layout, Observed, TransformFactory, TransformStack
from bonspiel.envs.kernels import Array, Seed, Threads, seeds_for

_THREADS = Option.annotated("threads", ThreadCount)


class ViewedBatch:
    """Options that are not named here go to the game."""

    views_of_a_game = 1
    """The rows of the transforms that each game has."""

    def __init__(
        self,
        game: GameSpec,
        size: int,
        /,
        *,
        strict: bool = False,
        opening_plies: int = 0,
        batched: bool = True,
        threads: int = 1,
        **options: Any,
    ) -> None:
        self.game = make_game(game, **options)
        self.games = Batch(self.game, size, strict=strict, trails=not batched, batched=batched)
        self.games.threads = Threads(useful_threads(self.game, _THREADS.parse(threads)))
        self.rows = self.games.rows
        self.stack = TransformStack(self.game, self.views_of_a_game * len(self.rows))
        self.usual_start = parse_start(self.game, None, opening_plies)

    @property
    def layout(self) -> Layout:
        return self.stack.layout

    def transformed(self, make_transform: TransformFactory) -> Self:
        """The same games through one more transform, ready to be reset."""
        outer = copy.copy(self)
        outer.stack = self.stack.extended(make_transform)
        return outer

    def seeded_start(self, seed: Seed, options: Mapping[str, Any] | None, rows: Array | None) -> Start:
        """Check the arguments of `reset`, and then seed all the games or just `rows`."""
        start = self.usual_start
        if options:
            start = parse_start(self.game, options, start.opening_plies, len(self.rows))
        seeds = seeds_for(seed, len(self.rows))
        if rows is not None:
            chosen = set(rows.tolist())
            seeds = [each if row in chosen else None for row, each in enumerate(seeds)]
        self.games.seed(seeds)
        self.stack.seed(seeds * self.views_of_a_game)
        return start

    def snapshots(self) -> list[State]:
        return [State.of(self.games, row) for row in range(len(self.rows))]

    def begin_games(self, rows: Array, start: Start) -> None:
        """Afterwards the caller is to move in each."""
        raise NotImplementedError

    def inner_actions(self, actions: Array, rows: Array) -> Array:
        return self.stack.act(actions, rows)

    def play(self, rows: Array, actions: Array) -> Array:
        """Make the caller's moves, and return its rewards."""
        raise NotImplementedError

    def look(self, rows: Array) -> Observed:
        """What the caller sees. Call it once for each position."""
        raise NotImplementedError

    def close(self) -> None:
        pass
